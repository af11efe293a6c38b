"""What the gRPC and web servers say when they cannot have their port."""

from broadsheet.model.errors import Unavailable


def cannot_listen(where: str, error: Exception) -> Unavailable:
    cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
    return Unavailable(f"cannot listen on {where}: {cause}")
