import threading
from contextlib import contextmanager

import grpc
import pytest

from broadsheet.client import Article, Client, Event, Filter, InvalidArgument, LimitExceeded, Query, Reader
from broadsheet.server.newsroom import limits
from broadsheet.server.rpc.handlers import Handlers
from broadsheet.server.service import serving
from broadsheet.wire import MAX_MESSAGE_BYTES
from harness.running import PATIENCE, eventually
from tests.operations.sites import begin, channel_to, healthy


@contextmanager
def stalled(sqlite, monkeypatch, handler):
    """A server whose `handler` waits until the event that comes with it is set."""
    going, usual = threading.Event(), getattr(Handlers, handler)
    monkeypatch.setattr(Handlers, handler, lambda *given, **named: going.wait() and usual(*given, **named))
    with serving(sqlite, worker=False) as address, channel_to(address) as channel:
        try:
            yield channel, address, going
        finally:
            going.set()


def test_overload_is_shed_while_health_checks_and_writes_are_answered(sqlite, monkeypatch):
    monkeypatch.setattr(limits, "QUICK_CALLS", 20)
    with stalled(sqlite, monkeypatch, "get_feed") as (channel, address, going), Client(address) as news:
        calls = [begin(channel, "GetFeed", reader="r1") for _ in range(50)]
        eventually(lambda: sum(call.done() for call in calls) == 30)
        assert healthy(channel) and news.record([Event("r1", "a1")]) == 1
        going.set()
        shed = [call for call in calls if call.code() != grpc.StatusCode.OK]
        assert len(shed) == 30 and {call.code() for call in shed} == {grpc.StatusCode.UNAVAILABLE}
        assert "limit of 20 feeds and searches" in shed[0].details()
        assert news.feed("r1").source == "newest"


def test_a_flood_of_writes_holds_up_no_feed(sqlite, monkeypatch):
    with stalled(sqlite, monkeypatch, "record_events") as (channel, address, going), Client(address) as news:
        calls = [begin(channel, "RecordEvents") for _ in range(limits.DATABASE_CALLS + 1)]
        eventually(lambda: any(call.done() for call in calls))
        assert news.feed("r1").source == "newest" and news.status().events == 0 and healthy(channel)
        going.set()
        assert sum(call.code() == grpc.StatusCode.OK for call in calls) == limits.DATABASE_CALLS


def test_streams_beyond_the_limit_are_refused_at_once(sqlite, monkeypatch):
    monkeypatch.setattr(limits, "STREAMS", 2)
    ending = threading.Event()

    def idle():
        yield b""
        ending.wait()

    with serving(sqlite, worker=False) as address, channel_to(address) as channel:
        stub = channel.stream_stream("/broadsheet.v1.ReaderService/StreamEvents")
        held = [stub(idle(), PATIENCE) for _ in range(2)]
        assert all(map(next, held))
        with pytest.raises(grpc.RpcError, match="limit of 2 streams"):
            next(stub(idle(), PATIENCE))
        assert healthy(channel)
        ending.set()
        assert [list(stream) for stream in held] == [[], []]


def article(**fields):
    return lambda news, size: news.put_articles(
        [Article(**{"id": "a", "vector": [1, 0]} | {name: make(size) for name, make in fields.items()})]
    )


def text(size):
    return "x" * size


def names(size):
    return [f"n{number}" for number in range(size)]


EDGES = {
    "id": (limits.ID_BYTES, article(id=lambda size: "é" * (size // 2) + "x" * (size % 2))),
    "section": (limits.NAME, article(section=text)),
    "title": (limits.TITLE, article(title=text)),
    "teaser": (limits.TEASER, article(teaser=text)),
    "body": (limits.BODY, article(body=text)),
    "url": (limits.URL, article(url=text)),
    "tags": (limits.TAGS, article(tags=names)),
    "metadata": (limits.METADATA, article(metadata=lambda size: {"k": text(size - len('{"k": ""}'))})),
    "nested": (16, article(metadata=lambda size: nested(size))),
    "interests": (limits.TAGS, lambda news, size: news.put_readers([Reader("r", interests=names(size))])),
    "ids": (limits.BATCH, lambda news, size: news.delete_articles(names(size))),
    "k": (limits.HITS, lambda news, size: news.search(vector=[1, 0], k=size)),
    "limit": (limits.HITS, lambda news, size: news.feed("r", size)),
    "queries": (20, lambda news, size: news.search_many([Query(vector=[1, 0])] * size, limits.HITS)),
    "filter": (limits.FILTER_VALUES, lambda news, size: news.feed("r", filter=Filter(tags=names(size)))),
    "requests": (limits.FEEDS, lambda news, size: news.feeds(names(size))),
}


def nested(depth):
    return {"k": nested(depth - 1)} if depth else 1


def test_each_limit_can_be_reached_and_is_named_when_passed(site):
    for name, (limit, call) in EDGES.items():
        call(site, limit)
        with pytest.raises(InvalidArgument, match=rf"\b{name}\b.*\b{limit:,}\b"):
            call(site, limit + 1)


def test_the_longest_vector_and_the_largest_request(site):
    with pytest.raises(InvalidArgument, match=f"vector.*{limits.DIMENSION:,}"):
        site.put_articles([Article("a", vector=[1] * (limits.DIMENSION + 1))])
    assert site.put_articles([Article("a", vector=[1] * limits.DIMENSION)]) == 1
    with pytest.raises(LimitExceeded, match=str(MAX_MESSAGE_BYTES)):
        site.put_articles([Article("a", body=text(MAX_MESSAGE_BYTES))])
