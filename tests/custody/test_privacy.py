"""Exporting, erasing and merging readers, and opting them out."""

import random
from datetime import timedelta

import numpy as np
import pytest

from broadsheet.client import BroadsheetError, Event, InvalidArgument, NotFound, Query, Reader
from broadsheet.model.records import now
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.newsroom.writing.intake import Intake
from broadsheet.storage import Database, scrubbing
from harness.running import eventually, ids, served
from tests.custody.sites import command, files_naming, stock, tables_naming

HER = "zelda@example.org"


@pytest.fixture
def news(news):
    stock(news, now() - timedelta(hours=1))
    news.put_readers([Reader(HER, interests=["s1"], metadata={"town": "Zennor"})])
    news.record(Event(HER, f"a{n}", id=f"{HER}/{n}", feed=f"for {HER}") for n in (0, 3))
    return news


def audience(news):
    return {hit.reader for hit in news.search_readers([Query(vector=[1, 0, 0])], 100)[0]}


def test_an_export_has_all_that_is_held(db, news):
    sent = [Event(HER, "unstored", "hide", None, undated=True), Event(HER, "a6", "like", feed="home")]
    news.record(sent)
    news.run_worker(3)
    held = news.export_reader(HER)
    assert [held.events[0], held.events[-1]] == sent and len(held.events) == 4
    assert held.reader == Reader(HER, interests=["s1"], metadata={"town": "Zennor"}, last_seen=sent[1].time)
    assert np.argmax(held.reader.vector) == 0 and not held.opted_out
    assert held.placement.cluster == news.placement("r0").cluster is not None
    printed = command("reader", "export", HER, "--db", db)
    assert [event["id"] for event in printed["events"]] == [event.id for event in held.events]

    nobody = news.export_reader("nobody")
    assert (nobody.reader, nobody.events, nobody.placement.cluster) == (None, [], None)


def test_an_erased_reader_is_in_no_table_no_file_and_no_server(database, news):
    news.run_worker(3)
    with served(database) as other:
        assert HER in audience(other) and "a0" not in ids(other.feed(HER, 20))
        assert {"events", "readers", "reader_vectors"} <= set(tables_naming(database, HER))
        assert not database.is_sqlite or files_naming(database, HER)

        assert news.delete_readers([HER, "nobody"]) == 1
        assert "a0" in ids(news.feed(HER, 20)) and HER not in audience(news)
        eventually(lambda: "a0" in ids(other.feed(HER, 20)) and HER not in audience(other))
    for text in (HER, "Zennor"):
        assert tables_naming(database, text) == []
        assert not database.is_sqlite or files_naming(database, text) == []
    assert news.status().events == 60


def test_the_index_of_readers_gives_up_the_slots_of_the_erased(database):
    with Newsroom(database) as room:
        for turn in range(5):
            room.put_readers(come := [Reader(f"{turn} {n}", vector=[1, n]) for n in range(400)])
            assert room.search.readers([Query(vector=[1, 0])], 1)[0][0].reader == f"{turn} 0"
            room.delete_readers([reader.id for reader in come])
        assert len(room.search._readers.ids) < 5 * 400


def test_compacting_leaves_no_byte_of_many_erased_readers(database, postgres):
    chance, intake = random.Random(0), Intake(database)
    names = [f"{chance.randrange(10**6)}-{'erased' if n % 2 else 'kept'}" for n in range(400)]
    for _ in range(20):
        intake.record([Event(chance.choice(names), f"a{chance.randrange(50)}") for _ in range(300)])
    intake.delete_readers(names[1::2])
    scrubbing.compact(database)
    if database.is_sqlite:
        assert files_naming(database, "-erased") == [] != files_naming(database, "-kept")
        return
    with database.read() as transaction:
        transaction.connection.exec_driver_sql("CHECKPOINT")
        paths = transaction.connection.exec_driver_sql(
            "SELECT pg_relation_filepath(oid) FROM pg_class WHERE relnamespace = 'public'::regnamespace"
        )
        stored = b"".join((postgres.folder / "data" / path).read_bytes() for path in paths.scalars())
    assert b"-kept" in stored and b"-erased" not in stored


def test_a_merged_reader_is_as_if_they_had_always_been_signed_in(database, news):
    early, late = now() - timedelta(days=9), now()
    news.put_readers([Reader("account", interests=["s2", "s1"], metadata={"town": "Ayr", "plan": 1})])
    news.record([Event("account", "a1", time=early), Event("twin", "a1", time=early)])
    news.record([Event(HER, "a2", time=late), Event("twin", "a2", time=late)])
    moved = news.export_reader(HER).events
    news.record(Event("twin", event.article, time=event.time) for event in moved[:2])
    assert "a0" in ids(news.feed("account", 20))

    assert news.merge_readers(HER, "account") == 3
    assert news.merge_readers(HER, "account") == 0
    assert news.record(moved) == 0  # a late retry is still known, and brings nobody back
    merged, twin = (news.get_reader(id, with_vector=True) for id in ("account", "twin"))
    assert merged == Reader(
        "account", interests=["s2", "s1"], metadata={"town": "Ayr", "plan": 1}, last_seen=late
    )
    np.testing.assert_allclose(merged.vector, twin.vector, atol=1e-6)
    assert not {"a0", "a1", "a2", "a3"} & set(ids(news.feed("account", 20)))
    assert "a0" in ids(news.feed(HER, 20))
    with pytest.raises(NotFound):
        news.get_reader(HER)


@pytest.mark.parametrize("account", ["r0", "opted out"])
def test_a_merge_leaves_the_anonymous_id_nowhere(database, news, account):
    news.opt_out(["opted out"])
    news.record([Event("cookie-17", "a1")])
    news.merge_readers("cookie-17", account)
    assert tables_naming(database, "cookie-17") == []
    assert not database.is_sqlite or files_naming(database, "cookie-17") == []


def test_merging_makes_the_account_if_need_be(db, news):
    assert command("reader", "merge", HER, "new", "--db", db) == {"count": 2}
    assert (news.get_reader("new").interests, news.get_reader("new").metadata) == (["s1"], {"town": "Zennor"})
    assert news.merge_readers("nobody", "unmade") == 0 and news.export_reader("unmade").reader is None
    with pytest.raises(InvalidArgument, match="must differ"):
        news.merge_readers("new", "new")


def test_nothing_is_stored_after_opting_out_by_any_way_in(db, database, news, tmp_path):
    news.run_worker(3)
    assert news.opt_out([HER, HER]) == 1 and news.opt_out([HER]) == 0
    assert news.delete_readers([HER]) == 0  # which does not lift it

    assert news.record([Event(HER, "a1"), Event("r0", "a1")]) == 1
    assert news.record_stream([[Event(HER, "a1")], [Event("r1", "a2")]]) == 1
    assert news.put_readers([Reader(HER, interests=["s1"]), Reader("r0")]) == 1
    assert news.merge_readers("r2", HER) == 0 and news.export_reader("r2").reader is None
    (events := tmp_path / "events.csv").write_text(f"reader,article\n{HER},a1\nr3,a1\n")
    (readers := tmp_path / "readers.csv").write_text(f"id,interests\n{HER},s1\nfresh,s1\n")
    command("import", "events", events, "--db", db)
    command("import", "readers", readers, "--db", db)

    assert tables_naming(database, HER) == [] and news.get_reader("fresh")
    held = news.export_reader(HER)
    assert held.opted_out and (held.reader, held.events) == (None, [])
    feed = news.feed(HER)
    assert (feed.source, feed.cluster, len(feed.items)) == ("front_page", None, 10)

    assert news.opt_in([HER, "nobody"]) == 1
    assert news.record([Event(HER, "a1")]) == 1 and not news.export_reader(HER).opted_out


def test_the_commands_count_what_they_changed(tmp_path):
    with Database(db := tmp_path / "site.db") as database:
        Intake(database).record([Event(HER, "a1"), Event("r1", "a1")])
    for action, count in [("erase", 1), ("erase", 0), ("opt-out", 2), ("opt-in", 2), ("opt-in", 0)]:
        assert command("reader", action, HER, "r2", "--db", db) == {"count": count}


@pytest.mark.parametrize(
    "words",
    [
        *(["reader", action, HER] for action in ("export", "erase", "opt-out", "opt-in")),
        ["reader", "merge", HER, "r1"],
        ["tidy"],
        ["backup"],
    ],
    ids=" ".join,
)
def test_a_command_does_not_seem_to_succeed_on_a_mistyped_path(tmp_path, words):
    with pytest.raises(BroadsheetError, match="mistyped.db"):
        command(*words, "--db", tmp_path / "mistyped.db")
    assert list(tmp_path.iterdir()) == []
