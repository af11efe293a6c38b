import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from broadsheet.client import Client, Event, InvalidArgument, Unavailable, streaming
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.service import serving
from harness.postgres import free_port
from harness.running import PATIENCE, eventually


def batch(number, size=10):
    return [Event(f"r{at}", f"a{number}", id=f"{number}/{at}") for at in range(size)]


def test_batches_that_wait_share_a_commit(database, news):
    sent, acknowledged = threading.Event(), []

    def batches():
        yield from map(batch, [*range(200), 0])
        sent.set()

    with ThreadPoolExecutor(1) as pool:
        with database.write():  # the first commit waits for this one
            count = pool.submit(news.record_stream, batches(), acknowledged.append)
            assert sent.wait(PATIENCE) and not acknowledged
        assert count.result() == news.status().events == 2000
    assert acknowledged == sorted(set(acknowledged)) and acknowledged[-1] == 201 and len(acknowledged) < 100
    assert news.record_stream([]) == news.record_stream([[], batch(1)]) == 0


@pytest.mark.parametrize(
    ("bad", "message"),
    [([*batch(3), Event("r", "a", "stare")], r"events\[10\].kind"), ([Event(7, "a")], r"events\[0\].reader")],
)
def test_a_refused_batch_ends_the_stream_after_those_before_it(site, bad, message):
    acknowledged = []
    with pytest.raises(InvalidArgument, match=message):
        site.record_stream([batch(0), batch(1), batch(2), bad, batch(4)], acknowledged.append)
    assert acknowledged[-1] == 3 and site.status().events == 30


def test_a_stream_outlasts_a_restart_and_its_own_renewals(sqlite, monkeypatch):
    monkeypatch.setattr(streaming, "STREAM_SECONDS", 0.2)
    port, source, safe = free_port(), queue.SimpleQueue(), [0]
    with Client(f"127.0.0.1:{port}") as news, ThreadPoolExecutor(1) as pool:
        count = pool.submit(news.record_stream, iter(source.get, None), safe.append)
        try:
            for first in (0, 20):
                source.put(batch(first))  # while no server is there
                with serving(sqlite, port=port, worker=False):
                    for number in range(first + 1, first + 20):
                        source.put(batch(number))
                    eventually(lambda wanted=first + 20: safe[-1] == wanted)
                    assert news.status().events == 10 * safe[-1]
        finally:
            source.put(None)
        assert count.result() == 400


@pytest.mark.parametrize("size", [1, 8000])
@pytest.mark.parametrize("send", [Client.record, lambda news, events: news.record_stream([events])])
def test_a_write_whose_reply_is_lost_is_sent_again_and_counts_once(site, monkeypatch, send, size):
    record, calls = Newsroom.record, []

    def losing(room, events):
        calls.append(record(room, events))
        if len(calls) == 1:
            raise Unavailable("the reply was lost")
        return calls[-1]

    monkeypatch.setattr(Newsroom, "record", losing)
    send(site, [Event("r1", f"a{number}", id="") for number in range(size)])
    assert calls == [size, 0] and site.status().events == size


def test_a_stream_gives_up_on_a_server_that_stays_away():
    with Client(f"127.0.0.1:{free_port()}", write_timeout=0.5) as news, pytest.raises(Unavailable):
        news.record_stream([batch(0)])
