"""The RPCs of DeskService."""

from broadsheet.server.rpc.handlers.base import Service


class DeskService(Service):
    pass
