"""What content systems, databases and analytics tools really write."""

import bz2
import io
import json
import lzma
import zipfile
from datetime import UTC, datetime

import pytest

from broadsheet.model import Article
from broadsheet.model.errors import InvalidArgument
from tests.importing.files import noted

WHEN = datetime(2024, 3, 5, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize("timezone", [None, "+07:00"])
@pytest.mark.parametrize("column", ["post_date_gmt", "date_gmt", "published_utc", "Time (GMT)"])
def test_a_column_named_for_utc_is_in_utc(site, column, timezone):
    site.load("articles", f"id,title,{column}\n1,T,2024-03-05 14:30:00\n", timezone=timezone)
    site.load("events", "reader,article,time_utc\nr,1,2024-03-05 14:30:00\n", timezone=timezone)
    assert site.articles()[0].published == site.events()[0][4] == WHEN


def test_each_column_has_its_own_zone(site):
    site.load("articles", "id,date_gmt,expires\n1,2024-03-05 14:30,2024-03-06 21:30\n", timezone="+07:00")
    assert [(a.published, a.expires) for a in site.articles()] == [(WHEN, WHEN.replace(day=6))]


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("date,time", "2024-03-05,21:30:00", {}),
        ("date,time", "2024-03-05 00:00:00,21:30", {}),
        ("Date,Time", "05/03/2024,9:30 PM", {"day_first": True}),
        ("date,time_utc", "20240305,14:30", {}),
        ("date,clock", "2024-03-05,21:30", {"map": {"time_of_day": "clock"}}),
    ],
)
def test_a_date_and_a_time_of_day_are_joined(site, header, cells, options):
    report = site.load("articles", f"id,title,{header}\n1,T,{cells}\n", timezone="+07:00", **options)
    site.load("events", f"reader,article,{header}\nr,1,{cells}\n", timezone="+07:00", **options)
    assert site.articles()[0].published == site.events()[0][4] == WHEN
    assert noted(report, "read as one time") == 1


def test_a_whole_time_is_joined_to_nothing(site):
    site.load("events", "reader,article,date,time\nr,1,2024-03-06,1709649000\n")
    site.load("articles", "id,title,date,time\n1,T,2024-03-05T14:30Z,3:20\n")
    assert site.articles()[0].published == site.events()[0][4] == WHEN


@pytest.mark.parametrize("value", ["2024030514", "45356.6"])
def test_a_number_that_a_flag_would_settle_is_not_skipped(site, value):
    with pytest.raises(InvalidArgument, match="line 3.*--time-format"):
        site.load("events", f"reader,article,time\nr,1,2024-03-05T14:30Z\nr,2,{value}\n", skip_bad=True)


def test_a_flag_settles_a_date_and_hour(site):
    site.load("events", "reader,article,time\nr,1,2024030514\n", time_format="%Y%m%d%H", timezone="UTC")
    assert site.events()[0][4] == WHEN.replace(minute=0)


@pytest.mark.parametrize("column", ["status", "post_status", "wp:status"])
def test_unpublished_articles_are_left_out(site, column):
    content = f"id,title,{column}\n1,A,publish\n2,B,Draft\n3,C,trash\n4,D,future\n5,E,\n"
    report = site.load("articles", content)
    assert [a.id for a in site.articles()] == ["1", "4", "5"]
    assert site.articles()[0].metadata == {column: "publish"}
    assert (report.read, noted(report, "left out")) == (3, 2)
    assert site.load("articles", content, drop=[column]).read == 5


def test_an_embargo_puts_off_publication(site):
    embargoes = ["2030-03-05T14:30Z", "", "2020-01-01T00:00Z", "false"]
    rows = "".join(f"{id},T,2024-03-05T14:30Z,{embargo}\n" for id, embargo in enumerate(embargoes))
    report = site.load("articles", "id,title,created_at,embargo\n" + rows)
    assert [a.published for a in site.articles()] == [WHEN.replace(year=2030), WHEN, WHEN, WHEN]
    assert noted(report, "embargo") == 1


def test_map_takes_a_path(site):
    record = {"_id": {"$oid": "a1"}, "_source": {"title": "T", "by": "Desk", "pictures": [{"url": "/1"}]}}
    content = json.dumps({"hits": {"hits": [record]}})
    paths = {"id": "_id.$oid", "title": "_source.title", "image": "_source.pictures.0.url"}
    with pytest.raises(InvalidArgument, match="--map id=COLUMN.KEY"):
        site.load("articles", content, "a.json")
    with pytest.raises(InvalidArgument, match="no record with '_source.titel'"):
        site.load("articles", content, "a.json", map=paths | {"title": "_source.titel"})
    assert site.articles() == []
    site.load("articles", content, "a.json", map=paths)
    rest = {"_source": {"by": "Desk", "pictures": [{}]}}
    assert site.articles() == [Article("a1", "T", image="/1", metadata=rest)]


def test_a_path_leads_into_json_in_a_cell(site):
    site.load(
        "events", 'reader,event,properties\nr,Page Viewed,"{""id"": 7}"\n', map={"article": "properties.id"}
    )
    assert site.events()[0][1:4] == ("r", "7", "click")


def test_articles_with_no_text_are_noted(site):
    report = site.load("articles", '[{"id": 1, "props": {"title": "T"}}]', "a.json")
    assert noted(report, "no column gives a title or a body") == 1


def test_anonymous_readers_are_not_skipped_unasked(site):
    content = "user_pseudo_id,user_id,article\np1,,1\np2,u2,1\n"
    with pytest.raises(InvalidArgument, match="'user_id': is empty.*--map reader=user_pseudo_id"):
        site.load("events", content, skip_bad=True)
    assert site.load("events", content, map={"reader": "user_pseudo_id"}).read == 2
    assert site.load("events", content, map={"reader": "user_id"}, skip_bad=True).skipped == 1


@pytest.mark.parametrize(
    ("cell", "tags"),
    [('{news,"world cup"}', ["news", "world cup"]), ("{}", []), (r'{"a, \"b\"",NULL}', ['a, "b"'])],
)
def test_postgres_arrays(site, cell, tags):
    site.load("articles", f"id\ttitle\ttags\n1\tT\t{cell}\n")
    assert list(site.articles()[0].tags) == tags


def test_a_dumped_null_is_missing_but_an_id_is_text(site):
    site.load("articles", "id,title,section,tags,by\n1,T,\\N,\\N,\\N\nNULL,NULL,NULL,NULL,NULL\n")
    assert site.articles() == [Article("1", "T"), Article("NULL", "NULL", metadata={"by": "NULL"})]


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", content)
    return file.getvalue()


@pytest.mark.parametrize("pack", [zipped, bz2.compress, lzma.compress])
def test_other_packing_is_named(site, pack):
    with pytest.raises(InvalidArgument, match="unpack it first"):
        site.load("articles", pack(b"id,title\n1,T\n"))


def feed(*insides):
    items = "".join(f"<item><guid>{n}</guid><title>T</title>{each}</item>" for n, each in enumerate(insides))
    return f'<rss version="2.0" xmlns:wp="http://wordpress.org/export/1.2/"><channel>{items}</channel></rss>'


@pytest.mark.parametrize(
    ("written", "options", "assumed"),
    [
        ("Tue, 05 Mar 2024 21:30:00 GMT+7", {}, 0),
        ("Tue, 05 Mar 2024 21:30:00 +07", {}, 0),
        ("Tue, 05 Mar 2024 08:30:00 CST", {}, 0),
        ("ter, 05 Mar 2024 11:30:00 -0300", {}, 0),
        ("Tue, 05 Mar 2024 15:30:00 CET", {"timezone": "Europe/Paris"}, 0),
        ("3/5/2024 9:30:00 PM", {"timezone": "+07:00", "day_first": False}, 0),
        ("2024-03-05 21:30:00", {"timezone": "+07:00"}, 0),
        ("2024-03-05 14:30:00", {}, 1),
        ("Tue, 05 Mar 2024 14:30:00 CET", {}, 1),
    ],
)
def test_a_feeds_dates(site, written, options, assumed):
    report = site.load("articles", feed(f"<pubDate>{written}</pubDate>"), "feed", **options)
    assert (site.articles()[0].published, noted(report, "read as UTC")) == (WHEN, assumed)


def test_a_feeds_doubtful_dates_are_never_silent(site):
    with pytest.raises(InvalidArgument, match="entry 1.*--day-first"):
        site.load("articles", feed("<pubDate>3/5/2030 9:30:00 PM</pubDate>"), "feed")
    report = site.load("articles", feed("<pubDate>soon</pubDate>", ""), "feed")
    assert (report.read, noted(report, "cannot be read")) == (2, 1)


def test_a_feeds_drafts_are_left_out(site):
    site.load("articles", feed("<wp:status>draft</wp:status>", "<wp:status>publish</wp:status>"), "feed")
    assert [a.id for a in site.articles()] == ["1"]
