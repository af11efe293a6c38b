"""The RPCs of PrivacyService."""

from broadsheet.server.rpc.handlers.base import Service


class PrivacyService(Service):
    pass
