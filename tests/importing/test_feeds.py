import csv
import json
import re
import threading
from base64 import b64encode
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from broadsheet.model import Article
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import import_file
from broadsheet.storage import Database
from tests.datasets import dataset
from tests.importing.files import Site

RSS = """<?xml version="1.0" encoding="ISO-8859-1"?>
<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel>
<title>Daily</title><language>fr</language>
<item><guid isPermaLink="false">a1</guid><title>Café &amp; thé</title><link>/1</link><category>food</category>
<description>Short</description><content:encoded><![CDATA[<p>Long</p>]]></content:encoded>
<pubDate>Tue, 05 Mar 2024 21:30:00 +0700</pubDate><enclosure url="/1.jpg" type="image/jpeg"/></item>
<item><link>/2</link><description>&lt;p&gt;No title here&lt;/p&gt;</description></item>
</channel></rss>""".encode("latin-1")
JSON_FEED = {
    "items": [
        {"id": "a1", "title": "Café & thé", "url": "/1", "tags": ["food"], "summary": "Short"}
        | {"content_html": "<p>Long</p>", "date_published": "2024-03-05T14:30:00Z", "image": "/1.jpg"},
        {"url": "/2", "content_text": "No title here"},
    ],
    "version": "https://jsonfeed.org/version/1.1",
    "title": "Daily",
    "language": "fr",
}
COMMON = {"language": "fr", "metadata": {"source": "Daily"}}
EXPECTED = [
    Article("/2", "No title here", "No title here", url="/2", **COMMON),
    Article(
        *("a1", "Café & thé", "Long"),
        teaser="Short",
        tags=["food"],
        url="/1",
        image="/1.jpg",
        published=datetime(2024, 3, 5, 14, 30, tzinfo=UTC),
        **COMMON,
    ),
]


def in_rss(base=""):
    """RSS has categories, where JSON Feed has only tags."""
    one, other = (replace(article, url=base + article.url) for article in EXPECTED)
    return [one, replace(other, section="food", image=base + other.image)]


@pytest.mark.parametrize("content", [RSS, json.dumps(JSON_FEED)], ids=["rss", "json"])
def test_entries_become_articles(site, content):
    site.load("articles", content, "feed")
    assert site.articles() == (in_rss() if content is RSS else EXPECTED)


def test_two_stories_under_one_id_are_both_kept(site):
    items = [
        {"id": 1, "title": f"Day {day}", "date_published": f"2024-03-0{day}T00:00Z"} for day in (1, 2, 1)
    ]
    assert site.load("articles", json.dumps(JSON_FEED | {"items": items}), "feed").added == 2


def test_a_feed_with_no_entries_imports_nothing(site):
    assert site.load("articles", json.dumps(JSON_FEED | {"items": []}), "feed").read == 0


def test_a_feed_that_stops_short_is_refused(site):
    with pytest.raises(InvalidArgument, match="ends before the feed does"):
        site.load("articles", RSS[:-60], "feed")


def declaring(entities):
    item = "<item><guid>a</guid><title>T&e;</title></item>"
    return f'<?xml version="1.0"?><!DOCTYPE rss [{entities}]><rss version="2.0">{item}</rss>'


@pytest.mark.parametrize("entities", ['<!ENTITY e SYSTEM "site.db">', '<!ENTITY a "ha"><!ENTITY e "&a;&a;">'])
def test_only_plain_entities_are_unpacked(site, entities):
    with pytest.raises(InvalidArgument, match="declares XML entities"):
        site.load("articles", declaring(entities), "feed")
    site.load("articles", declaring('<!ENTITY e "&#233;">'), "feed")
    assert site.articles()[0].title == "Té"


def test_a_url(site):
    site.write(RSS, "feed.xml")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site.folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            address = f"http://127.0.0.1:{server.server_port}"
            report = import_file(site.database, "articles", f"{address}/feed.xml?key=private")
            with pytest.raises(InvalidArgument, match="absent.xml: cannot be read: HTTP Error 404"):
                import_file(site.database, "articles", f"{address}/absent.xml")
        finally:
            server.shutdown()
    assert (site.articles(), report.file) == (in_rss(address), f"{address}/feed.xml")


def test_a_password_in_a_url_is_sent_and_never_shown(site):
    class Guarded(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] == "Basic " + b64encode(b"desk:s@cret").decode():
                return super().do_GET()
            return self.send_error(401)

    site.write(RSS, "feed.xml")
    with HTTPServer(("127.0.0.1", 0), partial(Guarded, directory=site.folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            place = f"127.0.0.1:{server.server_port}/feed.xml"
            report = import_file(site.database, "articles", f"http://desk:s%40cret@{place}")
            with pytest.raises(InvalidArgument, match=f"^http://{place}: cannot be read: HTTP Error 401"):
                import_file(site.database, "articles", f"http://desk:wrong@{place}")
        finally:
            server.shutdown()
    assert (site.articles(), report.file) == (
        in_rss(f"http://{place}".removesuffix("/feed.xml")),
        f"http://{place}",
    )


def test_real_feeds_give_their_entries_with_readable_titles(tmp_path):
    folder = dataset("feeds")
    index = list(csv.DictReader((folder / "index.csv").read_text().splitlines()))
    assert len(index) == 24
    for row in index:
        with Database(tmp_path / f"{row['file']}.db") as database:
            report = import_file(database, "articles", folder / row["file"])
            assert report.read == report.added == int(row["entries"]), row["file"]
            for article in Site(database, tmp_path).articles():
                debris = re.search(r"\ufffd|Ã[\x80-\xbf]|â€|&#?\w+;|</?\w+>|CDATA", article.title)
                assert article.title and not debris, (row["file"], article.title)
