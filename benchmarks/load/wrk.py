"""Load from `wrk`. It speaks only HTTP/1.1, so gRPC is reached through `nghttpx`."""

import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harness.postgres import free_port
from harness.running import eventually

CONNECTIONS = 16
_SCRIPT = """
local requests, turn = {}, 0
init = function(arguments)
  local file = io.open(arguments[1], "rb")
  for size in file:lines() do requests[#requests + 1] = file:read(tonumber(size)) end
end
request = function() turn = turn % #requests + 1; return requests[turn] end
done = function(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  local median, p99 = latency:percentile(50), latency:percentile(99)
  print(summary.requests, summary.duration, summary.bytes, failed, median, p99)
end
"""


class Load(NamedTuple):
    calls: int
    per_second: float
    bytes_each: float
    median_ms: float
    p99_ms: float
    #: Of the server's process alone.
    cpu_microseconds: float


def http(path, key=None, body=None, content_type="application/json"):
    head = f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\nHost: localhost\r\n"
    head += f"Authorization: Bearer {key}\r\n" if key else ""
    if body is not None:
        head += f"Content-Type: {content_type}\r\nContent-Length: {len(body)}\r\n"
    return head.encode() + b"TE: trailers\r\n" * ("grpc" in content_type) + b"\r\n" + (body or b"")


def grpc(path, key, message):
    return http(path, key, b"\0" + len(message).to_bytes(4) + message, "application/grpc")


def drive(server, address, requests, seconds, connections=CONNECTIONS, pause_ms=0):
    """Sends `requests` in turn to `address`, which the psutil process `server` answers.

    Each connection waits `pause_ms` after a reply. wrk counts the calls that a stall kept from being sent.
    """
    with tempfile.TemporaryDirectory() as folder:
        script, file = Path(folder, "load.lua"), Path(folder, "requests")
        script.write_text(_SCRIPT + f"delay = function() return {pause_ms} end" * bool(pause_ms))
        file.write_bytes(b"".join(b"%d\n%s" % (len(request), request) for request in requests))
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "-s", script]
        before = sum(server.cpu_times()[:2])
        report = subprocess.check_output([*command, f"http://{address}", "--", file], text=True)
        cpu = sum(server.cpu_times()[:2]) - before
    calls, microseconds, size, failed, median, p99 = map(float, report.splitlines()[-1].split())
    assert calls and not failed, report
    return Load(calls, calls / microseconds * 1e6, size / calls, median / 1000, p99 / 1000, cpu / calls * 1e6)


@contextmanager
def bridge(address):
    """The address of a proxy that passes HTTP/1.1 requests to a gRPC server, over one connection."""
    port = free_port()
    ends = [f"--frontend=127.0.0.1,{port};no-tls", f"--backend={address.replace(':', ',')};;proto=h2"]
    command = ["nghttpx", f"--conf={os.devnull}", "--single-process", "--log-level=ERROR", *ends]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(
        command, env={"PATH": f"{os.environ['PATH']}:/usr/sbin"}, stderr=subprocess.DEVNULL
    ) as process:
        try:
            eventually(listening, 10)
            yield f"127.0.0.1:{port}"
        finally:
            process.terminate()
