"""The errors that the service raises and the client raises again, one class for each gRPC status."""

from typing import ClassVar


class BroadsheetError(Exception):
    """Any failed call. `code` is the name of its gRPC status."""

    code: ClassVar[str] = "INTERNAL"


class InvalidArgument(BroadsheetError, ValueError):
    """The request is wrong as it stands. The message names the field."""

    code = "INVALID_ARGUMENT"


class NotFound(BroadsheetError, LookupError):
    """No article, reader, cluster or run has the given id."""

    code = "NOT_FOUND"


class Unauthenticated(BroadsheetError):
    """The server needs an API key, and was given none that is in use."""

    code = "UNAUTHENTICATED"


class PermissionDenied(BroadsheetError):
    """The key's role does not allow this call."""

    code = "PERMISSION_DENIED"


class FailedPrecondition(BroadsheetError):
    """The request is well formed, but the stored data does not allow it yet."""

    code = "FAILED_PRECONDITION"


class Conflict(BroadsheetError):
    """Another process is doing the same work, or took it over. Try again later."""

    code = "ABORTED"


class LimitExceeded(BroadsheetError):
    """The request is larger than the service allows, or the key is over its rate."""

    code = "RESOURCE_EXHAUSTED"


class Unavailable(BroadsheetError):
    """The server or its database cannot be reached, or is overloaded. Every call is safe to retry."""

    code = "UNAVAILABLE"


class DeadlineExceeded(BroadsheetError):
    """No reply came in time. A write may still have been stored, and is safe to send again."""

    code = "DEADLINE_EXCEEDED"
