"""A small site, and ways to call it below the client."""

from contextlib import contextmanager
from datetime import timedelta

import grpc
import numpy as np
from grpc_health.v1 import health_pb2, health_pb2_grpc

from broadsheet.model import Article, Event
from broadsheet.model.records import now
from broadsheet.wire import METHODS
from harness.running import PATIENCE

READERS = [f"r{number}" for number in range(30)]


def fill(news):
    """60 articles in three sections, and readers who have each read five of one section."""
    vectors = np.eye(3)[np.arange(60) % 3] + np.random.default_rng(0).normal(0, 0.1, (60, 3))
    news.put_articles(
        Article(f"a{n}", f"Story {n}", section=f"s{n % 3}", vector=vectors[n]) for n in range(60)
    )
    news.record(
        Event(reader, f"a{(n + 3 * step) % 60}", time=now() - timedelta(minutes=step))
        for n, reader in enumerate(READERS)
        for step in range(5)
    )


@contextmanager
def channel_to(address):
    """A connection of its own, with no retries."""
    with grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)]) as channel:
        yield channel


def code_of(channel, path, key=None, request=b""):
    """The name of the status that one request gets. On the wire, every call is a stream."""
    headers = [("authorization", f"Bearer {key}")] if key else []
    try:
        list(channel.stream_stream(path)(iter([request]), PATIENCE, headers))
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def begin(channel, name, **fields):
    """A call under way."""
    method = METHODS[name]
    stub = channel.unary_unary(method.path, None, method.response.FromString)
    return stub.future(method.request(**fields).SerializeToString(), PATIENCE)


def healthy(channel):
    reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=PATIENCE)
    return reply.status == reply.SERVING
