"""Every format, however it was saved, gives the records that a clean CSV file does."""

import csv
import gzip
import io
import json
import sys
import zipfile
from datetime import UTC, date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from broadsheet.model import Article
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import import_file, source

HEADER = ["id", "title", "body", "section", "published", "author"]
ROWS = [
    [
        "007",
        "Giá vàng; bạc, giảm",
        'He said "sell".\nThen left.',
        "money",
        "2030-03-01T06:00:00+07:00",
        "Desk",
    ],
    ["7", "東京で桜", "", "", "", ""],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
WHEN = datetime(2030, 2, 28, 23, tzinfo=UTC)
EXPECTED = [
    Article(*ROWS[0][:3], section="money", published=WHEN, metadata={"author": "Desk"}),
    Article("7", "東京で桜"),
]


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


CLEAN = delimited([HEADER, *ROWS])
FILES = {
    "clean": CLEAN,
    "tabs": delimited([HEADER, *ROWS], delimiter="\t"),
    "semicolons": "sep=;\n" + delimited([HEADER, *ROWS], delimiter=";"),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows line ends in cells": CLEAN.replace(".\n", ".\r\n"),
    "title and empty rows": 'The "big export\nTitle,March\n,,\n'
    + delimited([HEADER, [], [""] * 6, *ROWS, []]),
    "spare columns": delimited([["", *row, "", ""] for row in [HEADER, *ROWS]]),
    "joined files": delimited([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "joined files with marks": "".join("\ufeff" + delimited([HEADER, row]) for row in ROWS),
    "other names": delimited(
        [["Article ID", " HEADLINE", "Content", "Category", "pubDate", "author"], *ROWS]
    ),
    "gzip": gzip.compress(CLEAN.encode()),
    "json": json.dumps(RECORDS, indent=1),
    "wrapped json": json.dumps({"title": "All", "links": [{"url": "x"}], "data": {"rows": RECORDS}, "n": 2}),
    "json lines with missing keys": '{"id": 7, "title": "東京で桜"}\n\n' + json.dumps(RECORDS[0]),
    "parquet": parquet(pa.Table.from_pylist(RECORDS)),
    "xlsx": workbook(
        Notes=[["Title"], ["Read me"]], Data=[["Export"], [], HEADER, ROWS[0], [], [7, "東京で桜"]]
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_each_form_gives_the_same_articles(site, name):
    report = site.load("articles", FILES[name], "no-suffix")
    assert site.articles() == EXPECTED
    assert (report.read, report.added) == (2, 2)


@pytest.mark.parametrize("name", ["clean", "gzip", "parquet"])
def test_standard_input(site, monkeypatch, name):
    content = FILES[name]
    data = content.encode() if isinstance(content, str) else content
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert import_file(site.database, "articles", "-").file == "standard input"
    assert site.articles() == EXPECTED


def test_one_json_object_is_one_record(site):
    site.load("articles", json.dumps(RECORDS[0] | {"authors": [{"id": 1}]}, indent=1), "one.json")
    assert [(a.id, a.metadata["authors"]) for a in site.articles()] == [("007", [{"id": 1}])]


def test_an_empty_list_or_a_bare_header_imports_nothing(site):
    assert site.load("articles", '{"count": 0, "data": []}', "none.json").added == 0
    assert site.load("articles", "[]", "none.json").added == 0
    assert site.load("articles", "id,title\n").added == 0


def test_typed_cells(site):
    table = pa.table(
        {
            "id": [12.0],
            "title": ["T"],
            "tags": [["a, b", "c"]],
            "published": pa.array([int(WHEN.timestamp()) * 10**9 + 5], pa.timestamp("ns", "Asia/Tokyo")),
            "score": [float("nan")],
            "big": [2**60],
            "day": [date(2030, 1, 2)],
            "place": [{"city": "Huế"}],
        }
    )
    site.load("articles", parquet(table))
    metadata = {"big": str(2**60), "day": "2030-01-02", "place": {"city": "Huế"}}
    assert site.articles() == [Article("12", "T", tags=["a, b", "c"], published=WHEN, metadata=metadata)]


def test_a_workbook_gives_what_its_cells_show(site):
    book = openpyxl.Workbook()
    for row in (["id", "title", "date"], [7, 1984, datetime(2030, 3, 1, 6)], [8, "Day", date(2030, 3, 1)]):
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save(path := site.folder / "book.xlsx")
    with pytest.raises(InvalidArgument, match="sheet 'Sheet', row 2, column 'date'.*--timezone"):
        site.load("articles", path)
    site.load("articles", path, timezone="+07:00")
    assert site.articles() == [
        Article("007", "1984", published=WHEN),
        Article("8", "Day", published=WHEN.replace(hour=17)),
    ]


def test_a_sheet_can_be_named(site):
    content = workbook(One=[["id"], ["a1"]], Two=[["id"], ["a2"]])
    site.load("articles", content, sheet="Two")
    assert [article.id for article in site.articles()] == ["a2"]
    with pytest.raises(InvalidArgument, match="no sheet 'Three'.*'One', 'Two'"):
        site.load("articles", content, sheet="Three")


def test_another_encoding_must_be_named(site):
    content = ("id,title\n" + "a,b\n" * 5000 + "a1,Café\n").encode("cp1252")
    with pytest.raises(InvalidArgument, match="line 5002: is not UTF-8.*--encoding"):
        site.load("articles", content, skip_bad=True)
    site.load("articles", "id,title\na1,Café\n".encode("cp1252"), encoding="cp1252")
    assert site.articles()[0].title == "Café"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_named_encoding_may_still_have_a_byte_order_mark(site, encoding):
    site.load("articles", ("\ufeff" + FILES["json"]).encode(encoding), "no-suffix", encoding=encoding)
    assert site.articles() == EXPECTED


def test_quotation_marks_can_be_plain_text(site):
    content = 'id\ttitle\na1\t"No" says minister\n'
    with pytest.raises(InvalidArgument, match="line 2.*--no-quotes"):
        site.load("articles", content)
    site.load("articles", content, quotes=False)
    assert site.articles()[0].title == '"No" says minister'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", 'id,title\na1,"open\na2,x\n', "line 2: has broken quoting"),
        ("a.csv", "id,title,title\na,b,c\n", "two columns named 'title'"),
        ("a.csv", "foo;bar\n1;2\n", "--map id=COLUMN. Its columns are 'foo', 'bar'"),
        ("a.csv", b"\xd0\xcf\x11\xe0....", "save it as xlsx"),
        ("a.csv", "ảnh,title\n".encode("utf-16-le"), "--encoding"),
        ("a.gz", FILES["gzip"][:-9], "cannot be read"),
        ("a.json", '[{"id": "a"},\n{"id": }]', "line 2: is not valid JSON"),
        ("a.json", '[{"id": "a"},\n', "is not valid JSON"),
        ("a.json", "[1, 2]", r"line 1 \(record 1\): is not a JSON object"),
        ("a.json", "[" * 100_000, "nested deeper than the limit of 32"),
        ("a.json", '{"error": "denied", "code": 1}', "has no column for the id"),
        ("a.jsonl", '{"a":' * 100_000, "line 1: is nested deeper"),
        ("a.jsonl", '{"id": "a", "title": "\\ud800"}', "line 1: holds half of a surrogate pair"),
        ("a.jsonl", '{"id": "a", "x": ' + "[" * 40 + "]" * 40 + "}", "line 1.*nested deeper"),
        ("a.parquet", FILES["parquet"][:200], "cannot be read as Parquet"),
        ("a.xlsx", FILES["xlsx"][:200], "cannot be read as an xlsx"),
        ("a.xml", "<html><body>Sign in</body></html>", "is not an RSS or Atom feed"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_named_even_when_skipping_bad_rows(site, name, content, message):
    with pytest.raises(InvalidArgument, match=f"{name}.*{message}"):
        site.load("articles", content, name, skip_bad=True)
    assert site.articles() == []


def test_a_missing_file_or_a_folder(site):
    with pytest.raises(InvalidArgument, match="absent.csv: cannot be read: No such file"):
        site.load("articles", site.folder / "absent.csv")
    with pytest.raises(InvalidArgument, match="Is a directory"):
        site.load("articles", site.folder)


def test_files_that_unpack_too_far_are_refused(site, monkeypatch):
    monkeypatch.setattr(source, "ALWAYS_UNPACKED", 1 << 20)
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (4 << 20))
    repeated = parquet(pa.table({"id": pa.repeat("a", 2 << 20)}), compression="zstd")
    for content in (gzip.compress(b"id\n" + b"a\n" * (2 << 20)), zipped.getvalue(), repeated):
        with pytest.raises(InvalidArgument, match="unpacks past the limit of 200 times"):
            site.load("articles", content)


@pytest.mark.parametrize(("name", "opening"), [("a.csv", "id,title\na,"), ("a.json", '[{"id": "')])
def test_an_endless_row_is_refused(site, name, opening):
    with pytest.raises(InvalidArgument, match="longer than the limit of 16,777,216"):
        site.load("articles", opening + "x" * (17 << 20), name)
