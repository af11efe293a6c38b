"""What every group of calls stands on."""

from typing import Self

from broadsheet.client.connection import Connection, File, credentials


class Calls:
    def __init__(
        self,
        address: str = "localhost:50051",
        *,
        key: str | None = None,
        tls: bool = False,
        ca: File | None = None,
        certificate: File | None = None,
        private_key: File | None = None,
        timeout: float = 10,
        write_timeout: float = 120,
        job_timeout: float = 3600,
    ) -> None:
        self._connection = Connection(address, key, credentials(tls, ca, certificate, private_key))
        self._call, self._pages = self._connection.call, self._connection.pages
        self._read, self._write, self._job = timeout, write_timeout, job_timeout

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
