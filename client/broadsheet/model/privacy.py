"""A reader's say over what is held about them."""

__all__: list[str] = []
