"""Each state of a site, as `status` tells it. The desk's Health page shows the same line."""

from dataclasses import replace

import pytest

from broadsheet.client import Event, InvalidArgument
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.newsroom.operating import health
from broadsheet.server.worker import refreshing, runs
from broadsheet.server.worker.schedule import Worker
from broadsheet.storage import audits, publications
from broadsheet.storage import site as site_row
from tests.desk import paper

WELL = "All is well."


def test_editions_are_stale_only_when_news_has_waited_for_them(database, clock):
    def line():
        return health.check(database, clock()).line

    with Newsroom(database, clock) as room:
        assert line() == "Not serving yet: no article is stored."
        room.put_articles(paper.articles(clock))
        assert line() == "Starting: no worker has made editions yet."
        clock.advance(minutes=6)
        assert "no worker has ever made editions: news has waited 6 minutes" in line()
        refreshing.Refresher(database).refresh(room.mirror)
        clock.advance(hours=9)
        assert line() == WELL
        room.record([Event("r", "arts-1", undated=True)])
        assert line() == WELL
        clock.advance(minutes=20)
        room.record([Event("r", "arts-2")])
        assert "the editions are stale: news has waited 20 minutes" in line()
        refreshing.Refresher(database).refresh(room.mirror)
        assert line() == WELL
        room.record([Event("r", f"/arts/{n}") for n in range(6)])
        assert "6 of the latest 8 clicks name no stored article, such as '/arts/" in line()


def test_a_run_is_told_as_under_way_killed_or_failed_and_an_audit_as_missed(sqlite, site, clock):
    site.put_articles(paper.articles(clock))
    site.record(Event(f"r{n}", f"arts-{n}") for n in range(9))
    during = []

    def stop_with(error):
        def progress(stage, done, total):
            during.append(site.status().health)
            raise error

        with Newsroom(sqlite, clock) as room, pytest.raises(error):
            runs.run_now(room.mirror, progress=progress)
        return site.status()

    killed = stop_with(SystemExit)  # as with a kill, no failure is recorded
    assert during == ["Starting: the first run is under way."]
    assert killed.health == f"Needs attention: {killed.warnings[0]}." and "a run has begun" in killed.health
    assert "run 1 was not published: MemoryError" in stop_with(MemoryError).health
    site.run_worker()
    assert site.status().health == WELL
    missed = replace(site.audit(), recall=0.5, passed=False)
    with sqlite.write() as write:
        audits.add(write, missed, site_row.get(write).index_version, serving=True)
    assert "recall 0.500, below the target" in site.status().health


def test_editions_that_a_run_left_behind_are_refreshed_on_a_quiet_site(sqlite, site, clock):
    site.put_articles(paper.articles(clock))
    worker = Worker(sqlite, clock)
    worker.quick_step()
    with sqlite.write() as write:  # as a run does that began before the articles came
        publications.publish(write, "editions", publications.data(write, "editions"), 0, clock())
    clock.advance(minutes=6)
    assert "stale" in site.status().health
    worker.quick_step()
    assert site.status().health == WELL


def test_the_time_zone_is_a_setting(site):
    assert site.configure().time_zone == "UTC"
    assert site.configure(time_zone=" asia/ho chi minh").time_zone == "Asia/Ho_Chi_Minh"
    with pytest.raises(InvalidArgument, match="did you mean Europe/London"):
        site.configure(time_zone="Londn")
    for wrong in ("", "+07:00", "localtime", "../UTC", "Asia"):
        with pytest.raises(InvalidArgument, match="^time_zone: "):
            site.configure(time_zone=wrong)
    assert site.status().settings.time_zone == "Asia/Ho_Chi_Minh"
