"""The short form of `benchmarks.soak`: its load runs, and leaves nothing behind that retention misses."""

from broadsheet.model.records import now
from broadsheet.storage import Database
from harness.faults.soaking import LIFE, MixedLoad, levels_off
from harness.faults.traffic import Traffic
from harness.running import served
from tests.custody.sites import rows, tidied


def test_mixed_load_leaves_only_the_lasting_articles(tmp_path):
    with Database(tmp_path / "site.db") as database, served(database) as news:
        traffic = Traffic(news, seed=0)
        traffic.stock(database)
        load = MixedLoad(traffic, strangers=5)
        for _ in range(12):
            load.turn()
        tidied(database, now() + 2 * LIFE)
        tidied(database, now() + 100 * LIFE)
        left = {table: len(found) for table, found in rows(database).items()}
    assert left["articles"] == left["article_vectors"] == len(traffic.titles) >= left["debuts"]
    assert left["events"] == left["readers"] == left["reader_vectors"] == left["deletions"] == 0


def test_a_slow_leak_is_told_from_warming_up():
    assert levels_off([300 + min(second, 100) for second in range(360)])
    assert not levels_off([300 + second / 10 for second in range(360)])
