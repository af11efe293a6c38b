"""How long work says where it is."""

from collections.abc import Callable
from typing import TypeAlias

#: Takes the stage's name, how much of it is done, and its total if that is known.
Progress: TypeAlias = Callable[[str, int, int | None], None]


def quiet(stage: str, done: int, total: int | None) -> None:
    """Progress that nobody watches."""
