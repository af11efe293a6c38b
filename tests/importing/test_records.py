"""Columns to the fields of articles and readers."""

import unicodedata

import numpy as np
import pytest

from broadsheet.model import Article, Reader
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import spool
from broadsheet.server.importing.markup import stripped


def test_map_and_drop(site):
    content = "Mã,Tiêu đề,title,category\na1,Giá vàng,Mr,money\n"
    report = site.load("articles", content, map={"id": "mã", "title": "tiêu đề"}, drop=["Category"])
    assert site.articles() == [Article("a1", "Giá vàng", metadata={"title": "Mr"})]
    assert report.columns == {"Mã": "id", "Tiêu đề": "title", "title": "metadata", "category": "dropped"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": {"headline": "title"}}, "no field 'headline'"),
        ({"map": {"body": "txt"}}, "no column 'txt' for --map"),
        ({"drop": ["categry"]}, "no column 'categry' for --drop"),
        ({"encoding": "klingon"}, "--encoding"),
        ({"format": "doc"}, "--format"),
    ],
)
def test_a_mistyped_flag_is_refused(site, options, message):
    with pytest.raises(InvalidArgument, match=message):
        site.load("articles", "id,title\na1,T\n", **options)


def test_a_description_is_the_body_only_when_there_is_no_other(site):
    site.load("articles", "id,description\na1,Short\n")
    site.load("articles", "id,summary,text\na2,Short,Long\n")
    assert site.articles() == [Article("a1", body="Short"), Article("a2", body="Long", teaser="Short")]


def test_without_ids_the_text_gives_them(site):
    title = "Giá vàng"
    content = f"category,title\nmoney,{title}\ngold,{unicodedata.normalize('NFD', title)}\nsport,Goal\n"
    report = site.load("articles", content)
    assert (report.read, report.added) == (3, 2)
    assert any("no id column" in note for note in report.notes)
    assert site.load("articles", content, drop=["category"]).added == 0


@pytest.mark.parametrize("chunk", [1, 2, 100])
def test_replaced_articles_are_told_from_repeated_ones(any_site, monkeypatch, chunk):
    monkeypatch.setitem(spool.CHUNK, "articles", chunk)
    any_site.load("articles", "id,title\na1,Old\n")
    report = any_site.load("articles", "id,title\na1,A\na2,B\na2,C\na1,D\na3,E\na2,F\n")
    assert (report.read, report.added, report.replaced, report.repeated) == (6, 2, 1, 3)
    assert [article.title for article in any_site.articles()] == ["D", "F", "E"]


def test_a_column_of_dates_is_found_or_asked_for(site):
    assert site.load("articles", "Tiêu đề;Ngày đăng\nT;26/12/2024\n").columns["Ngày đăng"] == "published"
    assert "--map published=" in str(site.load("articles", "id;title;Datum\n1;T;26.12.2024\n").notes)


def test_without_ids_a_url_serves(site):
    site.load("articles", "link,title\n/news/1,T\n")
    assert site.articles() == [Article("/news/1", "T", url="/news/1")]


@pytest.mark.parametrize("cell", ["a b|c", "a b; c", '"a b, c"', '"[""a b"", ""c""]"', "\"['a b', 'c']\""])
def test_lists(site, cell):
    site.load("articles", f"id,keywords\na1,{cell}\n")
    assert site.articles()[0].tags == ["a b", "c"]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>One\n<b>t</b>wo</p><p>three&nbsp;&amp; four<br>five</p>", "One two\nthree & four\nfive"),
        ("<style>p{}</style><script>run()</script><!-- note --><div>Seen</div>", "Seen"),
        ("x<y and y>z", "x<y and y>z"),
        ("AT&T &copy=1 it&#8217;s", "AT&T &copy=1 it’s"),
    ],
)
def test_html(html, text):
    assert stripped("body", html) == text


def test_html_cannot_nest_without_end():
    with pytest.raises(InvalidArgument, match="^body: has more HTML tags than the limit"):
        stripped("body", "<div>" * 100_000 + "</div>")


def test_html_is_stripped_unless_kept(site):
    site.load("articles", '{"id": 1, "title": {"rendered": "A &amp; B"}, "content": "<p>x</p>"}', "a.jsonl")
    site.load("articles", "id,body\n2,<p>x</p>\n", keep_html=True)
    assert site.articles() == [Article("1", "A & B", "x"), Article("2", body="<p>x</p>")]


def test_an_id_that_a_spreadsheet_rounded_is_refused(site):
    with pytest.raises(InvalidArgument, match="line 2, column 'id'.*rounded"):
        site.load("articles", "id,title\n1.50683E+15,T\n")


def test_what_spreadsheets_add_is_not_taken_silently(site):
    report = site.load("articles", "id,title,views\n12.0,T,5\nTotal,,5\n", skip_bad=True)
    assert [article.id for article in site.articles()] == ["12.0"]
    assert "row of totals" in report.problems[0] and "12.0 is not the same as 12" in str(report.notes)


def test_readers(any_site):
    report = any_site.load("readers", "User ID,Topics,plan\n007,sport|food,paid\n7,,\n")
    expected = [Reader("007", interests=["sport", "food"], metadata={"plan": "paid"}), Reader("7")]
    assert (any_site.readers(), report.added) == (expected, 2)


def vectors_of(site):
    return {article.id: article.vector.tolist() for article in site.articles()}


def test_vectors_from_a_column(site):
    site.load("articles", 'id,embedding\na1,"[1, 0.5]"\na2,0 -2e0\na3,3; 4;\n')
    assert vectors_of(site) == {"a1": [1, 0.5], "a2": [0, -2], "a3": [3, 4]}


@pytest.mark.parametrize("cell", ["0,5; 1,25", "[0,5 1,25]"])
def test_a_decimal_comma_does_not_make_two_numbers(site, cell):
    with pytest.raises(InvalidArgument, match="not a list of numbers"):
        site.load("articles", f'id,vector\na1,"{cell}"\n')


@pytest.mark.parametrize(
    ("cell", "message"),
    [("1 2 3", "has 3 values"), ("nan 1", "NaN"), ("0 0", "zeros"), ("", "missing"), ("a b", "not a list")],
)
def test_a_bad_vector_refuses_the_file(site, cell, message):
    with pytest.raises(InvalidArgument, match=f"line 3, column 'vector': .*{message}"):
        site.load("articles", f"id,vector\na1,1 0\na2,{cell}\n")
    assert site.articles() == []


def test_vectors_from_a_file_keep_in_step_with_skipped_rows(site):
    np.save(path := site.folder / "v.npy", [[1, 0], [2, 0], [3, 0]])
    site.load("articles", "id,title\na1,A\n,B\na3,C\n", vectors=path, skip_bad=True)
    assert vectors_of(site) == {"a1": [1, 0], "a3": [3, 0]}
    for content in ("id\nb1\nb2\n", "id\nb1\nb2\nb3\nb4\n"):
        with pytest.raises(InvalidArgument, match="has 3 vectors for .* --vector-ids"):
            site.load("articles", content, vectors=path, skip_bad=True)


def test_vectors_from_a_file_by_id(site):
    np.save(path := site.folder / "v.npy", [[1, 0], [2, 0]])
    np.save(ids := site.folder / "ids.npy", [30, 10])
    with pytest.raises(InvalidArgument, match="line 3, column 'id': '20' has no vector"):
        site.load("articles", "id\n10\n20\n30\n", vectors=path, vector_ids=ids)
    site.load("articles", "id\n10\n20\n30\n", vectors=path, vector_ids=ids, skip_bad=True)
    assert vectors_of(site) == {"10": [2, 0], "30": [1, 0]}
    site.load("readers", "id\nr1\n", vectors=path, vector_ids=site.write("r0\nr1\n", "ids.txt"))
    assert site.readers()[0].vector.tolist() == [2, 0]


def test_a_vector_file_must_be_plain_numbers(site):
    np.save(pickled := site.folder / "p.npy", np.array([{}], object))
    np.save(flat := site.folder / "f.npy", [1.0])
    for path in (pickled, flat, site.write("text", "t.npy"), site.folder / "absent.npy"):
        with pytest.raises(InvalidArgument, match=path.name):
            site.load("articles", "id\na1\n", vectors=path)
