"""The short form of `benchmarks.faults`, and proof that its checks can fail."""

from dataclasses import replace

import pytest

from broadsheet.server.newsroom.writing.intake import Intake
from broadsheet.storage import Database, schema
from harness.faults.campaign import Campaign
from harness.faults.traffic import Traffic, check_whole
from harness.postgres import Postgres
from harness.running import served


def test_kills_on_sqlite_lose_nothing(tmp_path):
    with Campaign(tmp_path / "site.db", tmp_path, seed=1) as campaign:
        counts = campaign.run(kills=8)
    assert counts["sets of editions checked"] and counts["import jobs finished"]


def test_kills_and_restarts_of_postgres_lose_nothing(tmp_path, postgres):
    with Postgres() as own, Campaign(own.new_database(), tmp_path, seed=2, postgres=own) as campaign:
        assert campaign.run(kills=4, restarts=2)["postgres restarts"] == 2


def test_the_ledger_notices_a_lost_event_a_double_and_half_a_move(tmp_path):
    with Database(tmp_path / "site.db") as database, served(database) as news:
        traffic = Traffic(news, seed=0)
        traffic.stock(database)
        traffic.check(database), check_whole(database)
        traffic.record([event := traffic.event()])
        Intake(database).record([replace(event, id="again")])
        with pytest.raises(AssertionError, match="counted twice"):
            traffic.check(database)
        with database.write() as write:
            write.connection.execute(schema.events.delete().where(schema.events.c.feed == event.feed))
            write.connection.execute(schema.article_vectors.delete())
        with pytest.raises(AssertionError, match="lost 1 events"):
            traffic.check(database)
        with pytest.raises(AssertionError, match="is lost"):
            check_whole(database)
