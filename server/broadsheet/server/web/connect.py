"""Every unary RPC, by the Connect protocol: connectrpc.com/docs/protocol."""

import asyncio
import zlib

from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge

from broadsheet.model.errors import InvalidArgument, LimitExceeded, PermissionDenied
from broadsheet.server.rpc.answering import Answerer
from broadsheet.server.rpc.encodings import JSON, PROTOBUF, Encoding
from broadsheet.server.web.messages import STATUS, Headers, Request, Response, as_json
from broadsheet.server.web.port import Port
from broadsheet.wire import MAX_MESSAGE_BYTES, METHODS

#: How the path of every RPC begins.
PREFIX = "/broadsheet."
_METHODS = {method.path: method for method in METHODS.values()}
_ENCODINGS = {encoding.content_type: encoding for encoding in (JSON, PROTOBUF)}


async def answer(port: Port, request: Request) -> Response:
    if (method := _METHODS.get(request.scope["path"])) is None:
        return _error("UNIMPLEMENTED", "path: names no RPC; /openapi.json lists them", 404)
    if method.streaming:
        return _error("UNIMPLEMENTED", f"path: {method.name} is a stream, which only gRPC carries")
    if request.method != "POST":
        return _error("UNIMPLEMENTED", "method: an RPC takes POST", 405, [(b"allow", b"POST")])
    answerer = port.calls.answerers[method.name]
    try:
        port.check_source(request)
        if port.needs_certificate and not request.certified:
            raise PermissionDenied(
                "certificate: this server's RPCs need a client certificate, and so over HTTP they need "
                "the web port to have TLS (--web-tls-certificate)"
            )
        port.gate.admit(method.path, request.bearer)
        if (encoding := _ENCODINGS.get(request.content_type)) is None:
            accepted = [(b"accept-post", b", ".join(_ENCODINGS))]
            problem = "content-type: must be application/json or application/proto"
            return _error("INVALID_ARGUMENT", problem, 415, accepted)
        if request.headers.get(b"content-encoding", b"gzip") not in (b"gzip", b"identity"):
            accepted = [(b"accept-encoding", b"gzip")]
            return _error("UNIMPLEMENTED", "content-encoding: must be gzip or identity", headers=accepted)
        reply = await _reply(port, request, answerer, encoding)
    except Exception as error:
        told = answerer.failure(error)
        return _error(told.code, str(told))
    return Response(200, [(b"content-type", encoding.content_type)], reply)


async def _reply(port: Port, request: Request, answerer: Answerer, encoding: Encoding) -> bytes:
    headers = request.headers
    if headers.get(b"connect-protocol-version", b"1") != b"1":
        raise InvalidArgument("connect-protocol-version: must be 1")
    timeout = headers.get(b"connect-timeout-ms")
    if timeout is not None and not (timeout.isdigit() and len(timeout) <= 10):
        raise InvalidArgument("connect-timeout-ms: must be a whole number of up to 10 digits")
    try:
        body = await request.body(MAX_MESSAGE_BYTES)
    except RequestEntityTooLarge:
        raise _too_large() from None
    except ClientDisconnected as error:
        raise InvalidArgument(error.description) from None
    if body and headers.get(b"content-encoding") == b"gzip":
        body = await asyncio.to_thread(_unzipped, body)
    return await port.calls.answer(answerer, body, encoding, int(timeout) / 1000 if timeout else None)


def _unzipped(body: bytes) -> bytes:
    stream = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    try:
        data = stream.decompress(body, MAX_MESSAGE_BYTES + 1)
    except zlib.error:
        data = b""
    if len(data) > MAX_MESSAGE_BYTES:
        raise _too_large()
    if not stream.eof or stream.unused_data:
        raise InvalidArgument("body: is not one whole gzip stream")
    return data


def _too_large() -> LimitExceeded:
    return LimitExceeded(f"body: is larger than the limit of {MAX_MESSAGE_BYTES} bytes")


def _error(code: str, message: str, status: int | None = None, headers: Headers = ()) -> Response:
    return as_json({"code": code.lower(), "message": message}, status or STATUS[code], headers)
