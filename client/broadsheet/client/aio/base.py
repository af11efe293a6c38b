"""Calls and pages over a channel of `grpc.aio`."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any, Self

import grpc

from broadsheet.client.connection import OPTIONS, PAUSES, File, credentials, headers, pause_or_raise
from broadsheet.wire import METHODS, decode, encode


class AsyncBase:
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
        self._address, self._headers = address, headers(key)
        self._read, self._write, self._job = timeout, write_timeout, job_timeout
        if secured := credentials(tls, ca, certificate, private_key):
            self._channel = grpc.aio.secure_channel(address, secured, OPTIONS)
        else:
            self._channel = grpc.aio.insecure_channel(address, OPTIONS)

    async def _call(self, name: str, timeout: float, /, **fields: Any) -> Any:
        method, deadline, pauses = METHODS[name], time.monotonic() + timeout, iter(PAUSES)
        stub: Any = self._channel.unary_unary(method.path, None, method.response.FromString)
        request = encode(method.request, fields).SerializeToString()
        while True:
            try:
                return decode(
                    await stub(request, timeout=deadline - time.monotonic(), metadata=self._headers)
                )
            except grpc.RpcError as error:
                await asyncio.sleep(pause_or_raise(self._address, error, pauses, deadline - time.monotonic()))

    async def _pages(self, name: str, timeout: float, items: str, /, **fields: Any) -> AsyncIterator[Any]:
        token = None
        while token != "":
            reply = await self._call(name, timeout, page_size=1000, page_token=token, **fields)
            for item in reply[items]:
                yield item
            token = reply["next_page_token"]

    async def close(self) -> None:
        await self._channel.close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
