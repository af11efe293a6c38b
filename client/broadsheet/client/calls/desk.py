"""Editors' rules and explanations."""

from broadsheet.client.calls.base import Calls


class DeskCalls(Calls):
    pass
