"""Files in the shapes that content systems and analytics tools export, each with its right result."""

import csv
import io
import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from broadsheet.model.errors import InvalidArgument
from tests.importing.files import SAMPLES, noted

SITE = "https://news.example"
#: Some fields of each article, and how many rows are left out.
ARTICLES = {
    "substack.csv": ([{"id": "501.bridge", "teaser": "Traffic is back"}], 1),
    "strapi.json": ([{"id": "200"}], 1),
    "wxr.xml": (
        [{"id": f"{SITE}/?p=11", "teaser": "Traffic is back.", "section": "Local News"}],
        6,
    ),
    "wxr-caption.xml": (
        [{"teaser": "", "body": "The ferry sailed again on Monday.\n\nFares stay the same."}],
        0,
    ),
    "ghost.json": ([{"id": "p1", "teaser": "Short.", "body": "Text of Bridge reopens."}, {"id": "p2"}], 1),
    "media-desc.xml": (
        [
            {"teaser": "", "body": "Traffic is back after a year of repairs."},
            {"teaser": "", "body": "Traders sold as the dollar rose.", "image": f"{SITE}/c.jpg"},
        ],
        0,
    ),
    "atom-text-title.xml": (
        [{"title": "Why the <img> tag needs a width"}, {"title": "Tables lose the <col> tag"}],
        0,
    ),
    "news-sitemap.xml": (
        [
            {
                "id": f"{SITE}/a1",
                "title": "Bridge reopens",
                "published": datetime(2024, 3, 5, 7, 30, tzinfo=UTC),
            }
        ],
        0,
    ),
}
SEGMENT = {
    "map": {"reader": "anonymousId", "article": "context.page.path"},
    "kinds": {"Article Shared": "share"},
}
BRIDGE, VISITOR = "http://avis.example/bru.ece", "1234567890.1709620000"
#: The flags, each event's reader, article and kind, and how many rows are left out.
EVENTS = {
    "two-ids.jsonl": (
        {"skip_bad": True},
        [("cx:aa:1", "http://avis.example", "click")]
        + [(reader, BRIDGE, "click") for reader in ("cx:aa:1", "cx:bb:2", "cx:cc:3")],
        0,
    ),
    "ga4.jsonl": ({}, [(VISITOR, f"{SITE}/a1", "click"), (VISITOR, f"{SITE}/a2", "click")], 1),
    "lists.parquet": (
        {"timezone": "UTC"},
        [("7", "900", "click"), ("7", "903", "click"), *(("7", f"90{n}", "impression") for n in range(4))],
        0,
    ),
    "segment.jsonl": (SEGMENT, [("an1", "/a1", "click"), ("an1", "/a1", "share")], 0),
    "star.csv": ({"kinds": {"star": "like"}}, [("71", "9001", "click"), ("71", "9002", "like")], 0),
}


def rows_of(name):
    path = SAMPLES / name
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".csv":
        return list(csv.DictReader(path.read_text().splitlines()))
    if path.suffix == ".jsonl":
        return list(map(json.loads, path.read_text().splitlines()))
    document = json.loads(path.read_text())
    return document["data"] if "data" in document else document["db"][0]["data"]["posts"]


def saved_as(form, name):
    """The file's records in another format."""
    if form == "as it is" or name.endswith(".xml"):
        return SAMPLES / name
    rows = rows_of(name)
    header = list({key: None for row in rows for key in row})
    if form == "json":
        return json.dumps({"result": [{"page": {"rows": rows}}]}, default=str)
    if form == "parquet":
        pq.write_table(
            pa.table({key: [row.get(key) for row in rows] for key in header}), file := io.BytesIO()
        )
        return file.getvalue()
    writer = csv.DictWriter(text := io.StringIO(), header)
    writer.writeheader()
    writer.writerows(
        {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()} for row in rows
    )
    return text.getvalue()


def cases(names):
    forms = ("as it is", "csv", "json", "parquet")
    return [(name, form) for name in names for form in forms[: 1 if name.endswith(".xml") else None]]


@pytest.mark.parametrize(("name", "form"), cases(ARTICLES))
def test_articles(site, name, form):
    expected, left_out = ARTICLES[name]
    report = site.load("articles", saved_as(form, name), "file")
    pairs = zip(site.articles(), expected, strict=True)
    assert [{field: getattr(article, field) for field in fields} for article, fields in pairs] == expected
    assert report.left_out == noted(report, "is left out if") == left_out


@pytest.mark.parametrize(("name", "form"), cases(EVENTS))
def test_events(site, name, form):
    options, expected, left_out = EVENTS[name]
    report = site.load("events", saved_as(form, name), "file", **options)
    assert sorted(event[1:4] for event in site.events()) == sorted(expected)
    assert (report.left_out, report.skipped) == (left_out, 0) and all(event[4] for event in site.events())
    assert site.load("events", saved_as(form, name), "file", **options).added == 0


def test_lists_never_bring_advice_to_skip_rows(site):
    with pytest.raises(InvalidArgument, match="--timezone") as refusal:
        site.load("events", SAMPLES / "lists.parquet")
    assert "--skip-bad" not in str(refusal.value)


def test_ghosts_pictures_take_the_sites_address(site):
    assert noted(site.load("articles", SAMPLES / "ghost.json"), "--base-url") == 2
    site.load("articles", SAMPLES / "ghost.json", base_url=SITE)
    assert site.articles()[0].image == f"{SITE}/content/images/a.jpg"


def test_a_position_among_keys_and_values_must_always_be_one_key(site):
    with pytest.raises(InvalidArgument, match="line 2.*'page_referrer'.*'event_params.page_location'"):
        site.load("events", SAMPLES / "ga4.jsonl", map={"article": "event_params.0.value.string_value"})
