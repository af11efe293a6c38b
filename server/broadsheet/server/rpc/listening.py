"""Where a server listens, and with what certificate."""

import socket
import ssl
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Self

import grpc

from broadsheet.model.errors import InvalidArgument, Unavailable


@dataclass(frozen=True)
class Tls:
    """The contents of PEM files. With `client_ca`, a caller needs a certificate that it signed."""

    certificate: bytes
    private_key: bytes = field(repr=False)
    client_ca: bytes | None = None

    @classmethod
    def read(
        cls, certificate: Path, private_key: Path, client_ca: Path | None = None, prefix: str = ""
    ) -> Self:
        """Checks the files, since gRPC would say only that it cannot listen. `prefix` begins the flags."""
        authority = client_ca.read_bytes() if client_ca else None
        made = cls(certificate.read_bytes(), private_key.read_bytes(), authority)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            problem = (
                f"tls-certificate: {certificate} and {private_key} are not a matching, unlocked PEM pair"
            )
            context.load_cert_chain(certificate, private_key, password="")
            if client_ca:
                problem = f"tls-client-ca: {client_ca} holds no PEM certificate"
                context.load_verify_locations(client_ca)
        except ssl.SSLError:
            raise InvalidArgument(prefix + problem) from None
        return made


def cannot_listen(where: str, error: Exception) -> Unavailable:
    cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
    return Unavailable(f"cannot listen on {where}: {cause}")


def _resolved(host: str) -> list[Any]:
    try:
        return socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise cannot_listen(repr(host), error) from None


def is_loopback(host: str) -> bool:
    return all(ip_address(found[4][0]).is_loopback for found in _resolved(host))


def address_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def vacant(host: str, port: int) -> int:
    """`port`, or for 0 any free one. Raises if something listens there, which sharing a port would hide."""
    with listener(host, port) as probe:
        return int(probe.getsockname()[1])


def listener(host: str, port: int, shared: bool = False) -> socket.socket:
    """If it is `shared`, the kernel spreads connections over the processes that listen on the port."""
    try:
        return socket.create_server((host, port), family=_resolved(host)[0][0], reuse_port=shared)
    except OSError as error:
        raise cannot_listen(address_of(host, port), error) from None


@dataclass(frozen=True)
class Listening:
    """What the processes of one `serve` have in common."""

    host: str
    port: int
    tls: Tls | None
    #: Whether several processes take connections on the port.
    shared: bool
    #: Whether callers need a key even while the site has none.
    needs_key: bool

    def bind(self, server: grpc.Server) -> str:
        """Takes the port, and gives the address."""
        address, tls = address_of(self.host, self.port), self.tls
        try:
            if not tls:
                return address_of(self.host, server.add_insecure_port(address))
            pairs = [(tls.private_key, tls.certificate)]
            credentials = grpc.ssl_server_credentials(pairs, tls.client_ca, bool(tls.client_ca))
            return address_of(self.host, server.add_secure_port(address, credentials))
        except RuntimeError as error:
            raise cannot_listen(address, error) from None
