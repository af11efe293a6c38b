"""What the text package needs to know of an article."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Document:
    """An article's words, section and tags. Any of them may be empty."""

    title: str = ""
    body: str = ""
    section: str = ""
    tags: tuple[str, ...] = ()
