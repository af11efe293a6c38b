"""A reader's say over what is held about them."""

from broadsheet.client.calls.base import Calls


class PrivacyCalls(Calls):
    pass
