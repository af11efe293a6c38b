"""Parquet's odd types, and small files that would take great memory or time."""

import io
from datetime import UTC, datetime, timedelta

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import source

NEVER = datetime(9999, 12, 31)


def parquet(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), compression="zstd", **options)
    return file.getvalue()


@pytest.mark.parametrize(("hours", "zone"), [(0, "UTC"), (23, "America/New_York")])
def test_sparks_far_times_stay_far(site, hours, zone):
    columns = {"id": ["a"], "expires": pa.array([NEVER + timedelta(hours=hours)], pa.timestamp("us"))}
    site.load("articles", parquet(columns, use_deprecated_int96_timestamps=True), timezone=zone)
    assert site.articles()[0].expires >= NEVER.replace(tzinfo=UTC)


def test_nanoseconds_anywhere(site):
    stamp, span = pa.timestamp("ns", "UTC"), pa.duration("ns")
    columns = {
        "id": ["a"],
        "seen": pa.array([{"at": 10**9 + 5, "all": [5]}], pa.struct({"at": stamp, "all": pa.list_(stamp)})),
        "took": pa.array([42 * 10**9 + 5], span),
        "laps": pa.array([[("one", 10**9 + 5)]], pa.map_(pa.string(), span)),
        "clock": pa.array([10**9 + 5], pa.time64("ns")),
    }
    site.load("articles", parquet(columns))
    seen = {"at": "1970-01-01T00:00:01+00:00", "all": ["1970-01-01T00:00:00+00:00"]}
    expected = {"seen": seen, "took": "0:00:42", "laps": {"one": "0:00:01"}, "clock": "00:00:01"}
    assert site.articles()[0].metadata == expected


def test_one_text_that_many_rows_share_counts_for_each(site, monkeypatch):
    monkeypatch.setattr(source, "ALWAYS_UNPACKED", 1 << 20)
    ids, text = list(range(200)), "x" * 30_000
    book = openpyxl.Workbook()
    for row in [("id", "body"), *((id, text) for id in ids)]:
        book.active.append(row)
    book.save(sheet := io.BytesIO())
    for content in (
        parquet({"id": ids, "body": [text] * 200}),
        parquet({"id": ids, "more": [{"parts": [text]}] * 200}),
        parquet(
            {"id": ids, "body": [text] * 200},
            use_dictionary=False,
            column_encoding={"body": "DELTA_BYTE_ARRAY"},
        ),
        parquet({"id": ids, "more": pa.array([text.encode()] * 200, pa.binary(len(text)))}),
        parquet({"id": [1], "vector": [[0] * 500_000]}),
        sheet.getvalue(),
    ):
        with pytest.raises(InvalidArgument, match="unpacks past the limit"):
            site.load("articles", content, "file")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "id," + ",".join(map("c{}".format, range(200_000))) + "\n1\n",
            "more columns than the limit of 16,384",
        ),
        ('<rss version="2.0"><channel><item>' + "<a>" * 1_000_000, "nested deeper than the limit of 500"),
        ("<urlset>" + "<a></b>" * 1000, "nested deeper than the limit of 500"),
        ("<urlset><url><loc>https://news.example/</loc></url></urlset>", "no news entries"),
        ("<sitemapindex/>", "an index of sitemaps"),
    ],
    ids=["columns", "depth", "unclosed", "no news", "index"],
)
def test_refusals(site, content, message):
    with pytest.raises(InvalidArgument, match=message):
        site.load("articles", content, "file")
