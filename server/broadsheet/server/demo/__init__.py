"""A generated newsroom with planted tastes, for the demo and for tests."""

from broadsheet.server.demo.gazette import Gazette

__all__ = ["Gazette"]
