"""Click logs, and the promises of every import: all or nothing, and nothing twice."""

import json
from datetime import UTC, datetime

import pytest

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import import_file, spool
from broadsheet.server.newsroom.writing import privacy

WHEN = datetime(2024, 3, 5, 14, 30, tzinfo=UTC)
LOG = "reader,article,time\n" + "".join(f"r{n % 3},a{n},{1709649000 + n}\n" for n in range(10))


def test_only_rows_identical_in_every_column_are_one_event(any_site):
    rows = ["1,5,1709649000000,90", "1,5,1709649000000,90", "1,5,1709649000000,91", "1,5,1709649000001,90"]
    report = any_site.load("events", "user_id,article_id,timestamp_ms,session_id\n" + "\n".join(rows))
    assert (report.read, report.added, report.repeated, report.columns["session_id"]) == (4, 3, 1, "ignored")
    assert any_site.events()[0][1:] == ("1", "5", "click", WHEN, "")


def test_the_same_log_in_another_form_adds_nothing(site):
    site.load("events", "user_id,item_id,ts,session,city\n1,5,1709649000,90,\n")
    record = {"Session": 90, "Time": "2024-03-05T21:30+07:00", "article": 5.0, "reader": 1, "event": "view"}
    assert site.load("events", json.dumps(record), "log.jsonl").added == 0


def test_derived_ids_never_change(site):
    """Sites import overlapping logs across upgrades."""
    site.load("events", "reader,article,time,session\nr1,a1,1709649000,s\n")
    assert site.events()[0][0] == "18e0f057640f6940c9ebcba7b808b53"


def test_an_analytics_view_is_a_click_and_the_report_says_so(site):
    kinds = ["pageview", "Page_View", "view", "READ", "Impression", "like", ""]
    rows = "".join(f"r,a{n},{kind},1709649000\n" for n, kind in enumerate(kinds))
    report = site.load("events", "user,page,Event Name,time\n" + rows)
    stored = [event[3] for event in sorted(site.events(), key=lambda event: event[2])]
    assert stored == ["click"] * 4 + ["impression", "like", "click"]
    assert report.notes["'pageview' is read as 'click'"] == 2


def test_a_clicked_column_gives_impressions_and_clicks(site):
    site.load("events", "id,user,item,clicked\ne1,r,a1,1\ne2,r,a2,0\n")
    expected = {("a1", "impression"), ("a1", "click"), ("a2", "impression")}
    assert {event[2:4] for event in site.events()} == expected


def test_given_ids_kinds_and_undated_history(any_site):
    report = any_site.load("events", "event_id,reader,article,time,feed\ne1,r,a,,home\n", kind="share")
    assert any_site.events() == [("e1", "r", "a", "share", None, "home")]
    assert any("no time" in note for note in report.notes)


def test_the_report_warns_of_what_would_spoil_the_feeds(site):
    site.load("articles", "id,title\na1,T\n")
    notes = site.load("events", "reader,article,seen on\nr,a1,today\nr,NULL,today\n").notes
    for words, rows in {"--map time=": 2, "'NULL' is not taken for a missing": 1, "none is yet": 1}.items():
        assert [count for note, count in notes.items() if words in note] == [rows]


def test_readers_who_opted_out_are_counted_apart(any_site):
    privacy.opt_out(any_site.database, ["r0"], WHEN)
    events, readers = any_site.load("events", LOG), any_site.load("readers", "id\nr0\nr1\nr9\n")
    assert (events.added, events.repeated, events.opted_out) == (6, 0, 4)
    assert (readers.added, readers.replaced, readers.repeated, readers.opted_out) == (1, 1, 0, 1)


BAD_ROWS = {
    "r,,click,1709649000": "line 3, column 'Item': must not be empty",
    "r,a,click,soon": "line 3, column 'When': 'soon' is not a time",
    "r\0,a,click,1709649000": "line 3, column 'User': must not hold a NUL",
    "r,a": "line 3: has 2 cells where 4 are expected",
    "r,a,b,click,1709649000": "line 3: has 5 cells where 4 are expected",
    'r,"a"b,click,1709649000': "line 3: has broken quoting",
}


@pytest.mark.parametrize("row", BAD_ROWS)
def test_a_bad_row_is_named_and_refuses_the_file_unless_skipped(site, monkeypatch, row):
    monkeypatch.setitem(spool.CHUNK, "events", 1)
    content = f"User,Item,Type,When\nr,a1,click,1709649000\n{row}\nr,a2,click,1709649000\n"
    with pytest.raises(InvalidArgument, match=f"file.csv, {BAD_ROWS[row]}") as refusal:
        site.load("events", content, map={"time": "when"})
    assert site.events() == []
    report = site.load("events", content, map={"time": "when"}, skip_bad=True)
    assert (report.added, report.skipped) == (2, 1)
    assert str(refusal.value) == f"{report.problems[0]} (--skip-bad leaves such rows out)"


def test_lines_are_counted_through_titles_and_cells_of_several_lines(site):
    with pytest.raises(InvalidArgument, match="line 6, column 'article'"):
        site.load("events", 'Log\n\nreader,article,note\nr,a,"one\ntwo"\nr,,x\n')
    with pytest.raises(InvalidArgument, match=r"line 6 \(record 2\), column 'article'"):
        site.load(
            "events", json.dumps([{"reader": "r", "article": "a"}, {"reader": "r"}], indent=1), "a.json"
        )


def test_skipping_never_hides_a_missing_flag(site):
    with pytest.raises(InvalidArgument, match="line 3.*--day-first"):
        site.load("events", "reader,article,time\nr,a,13/02/2024\nr,a,01/02/2024\n", skip_bad=True)


def test_a_dry_run_shows_records_and_stores_none(site):
    report = site.load("events", LOG, dry_run=True)
    assert (report.dry_run, report.read, report.added, site.events()) == (True, 10, 0, [])
    assert [record["article"] for record in report.sample] == ["a0", "a1", "a2"]
    assert report.sample[0]["time"] == WHEN.isoformat()


def test_running_again_finishes_an_interrupted_import(any_site, monkeypatch):
    monkeypatch.setitem(spool.CHUNK, "events", 4)

    def interrupt(stage, done, total):
        if stage == "storing events":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_file(any_site.database, "events", any_site.write(LOG), progress=interrupt)
    assert len(any_site.events()) == 4
    assert [any_site.load("events", LOG).added for _ in range(2)] == [6, 0]
    assert [event[2] for event in any_site.events()] == [f"a{n}" for n in range(10)]
    assert max(reader.last_seen for reader in any_site.readers()) == WHEN.replace(second=9)
