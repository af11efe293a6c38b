"""Editors' rules and explanations."""

__all__: list[str] = []
