"""The API on the wire: its methods, and the one conversion between messages and plain records."""

from broadsheet.wire.backlog import Backlog
from broadsheet.wire.codec import decode, encode, listed
from broadsheet.wire.methods import MAX_MESSAGE_BYTES, METHODS, Method

__all__ = ["MAX_MESSAGE_BYTES", "METHODS", "Backlog", "Method", "decode", "encode", "listed"]
