from broadsheet.client import Client, Event, Recorder
from broadsheet.server.service import serving
from broadsheet.storage import Database
from tests.postgres import free_port


def test_a_bad_event_takes_no_other_with_it(news):
    with Recorder(news) as recorder:
        recorder.record(Event("" if n == 17 else f"r{n}", "a1") for n in range(50))
    assert (news.status().events, recorder.dropped) == (49, 1)


def test_it_holds_what_it_can_until_the_server_comes(tmp_path):
    port = free_port()
    with Client(f"127.0.0.1:{port}") as client, Recorder(client, capacity=30) as recorder:
        recorder.record(Event(f"r{n}", "a1", id="", time=None) for n in range(40))
        assert not recorder.flush(timeout=0.2)
        with Database(tmp_path / "site.db") as database, serving(database, port=port, worker=False):
            assert recorder.flush(timeout=60)
            assert (client.status().events, recorder.dropped) == (30, 10)
