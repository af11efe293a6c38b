"""A generated newsroom with planted tastes, for the demo and for tests."""

from broadsheet.server.demo.synthetic_site import SyntheticSite

__all__ = ["SyntheticSite"]
