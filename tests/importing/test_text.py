"""An article's text is the story's own, and its links work."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import import_file
from broadsheet.server.importing.markup import prose
from tests.importing.files import SAMPLES

OWN_BRACKETS = "He said [sic] that rows[row_id] is [updated] in [video] [a link](x) [[gallery]] [1]"


@pytest.mark.parametrize(
    ("field", "given", "expected"),
    [
        ("body", '[vc_row][vc_column width="1/2"]Kept.[/vc_column][/vc_row][related_posts]', "Kept."),
        ("body", '[video src="a.mp4"]One. [video]b.mp4[/video]Two.[embed]https://x[/embed]', "One. Two."),
        ("teaser", '[caption id="7"]<img src="a"> At dawn[/caption]<b>One</b>\n\nTwo', "One\nTwo"),
        ("body", '<figure class="caption"><figcaption>At dawn</figcaption></figure><p>One</p>', "One"),
        ("body", '<div><p class="wp-caption-text">At dawn</p></div><p>One</p>', "One"),
        ("body", OWN_BRACKETS, OWN_BRACKETS),
        ("title", "Why <img> and <br> need no </p> &amp; more", "Why <img> and <br> need no </p> & more"),
        ("title", "<em>Hamlet</em> returns", "Hamlet returns"),
        ("title", "[gallery] The floods", "[gallery] The floods"),
    ],
)
def test_prose(field, given, expected):
    assert prose(field, given) == expected


def test_text_that_is_declared_plain_stays(site):
    item = '{"id": "1", "title": "<b>Bold</b> &amp; it&#8217;s", "content_text": "Use <p>x</p>"}'
    site.load("articles", f'{{"version": "https://jsonfeed.org/version/1", "items": [{item}]}}', "feed")
    assert [(a.title, a.body) for a in site.articles()] == [("<b>Bold</b> &amp; it’s", "Use <p>x</p>")]


def test_an_excerpt_is_the_teaser_and_the_first_category_the_section(site):
    site.load("articles", "ID,Title,Excerpt,Categories\n1,T,Short,Uncategorized|Local News|Roads\n")
    assert [(a.teaser, a.body, a.section) for a in site.articles()] == [("Short", "", "Local News")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_caption_is_known_under_any_prefix(site, encoding):
    text = (SAMPLES / "media-desc.xml").read_text().replace("media:", "m:").replace(":media", ":m")
    text = text.replace("<description>Traders sold as the dollar rose.</description>", "")
    site.load("articles", text.replace("UTF-8", encoding).encode(encoding), "feed")
    assert [a.body + a.teaser for a in site.articles()] == ["Traffic is back after a year of repairs.", ""]


def test_links_start_from_the_flag_the_feed_or_the_article(site):
    site.load("articles", "id,url,image\n1,https://news.example/a/1,//cdn.example/1.jpg\n")
    site.load("articles", "id,url,image\n2,a/2,/2.jpg\n", base_url="https://news.example/")
    channel = "<link>https://news.example/</link><item><guid>3</guid><link>/a/3</link></item>"
    site.load("articles", f'<rss version="2.0"><channel>{channel}</channel></rss>', "feed")
    assert [a.url for a in site.articles()] == [f"https://news.example/a/{n}" for n in (1, 2, 3)]
    assert [a.image for a in site.articles()] == [
        "https://cdn.example/1.jpg",
        "https://news.example/2.jpg",
        "",
    ]
    with pytest.raises(InvalidArgument, match="--base-url"):
        site.load("articles", "id\n1\n", base_url="news.example")


@contextmanager
def serving(content, headers):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.parametrize("stored_before", [False, True])
def test_a_feeds_charset_and_base_come_from_its_headers(site, stored_before):
    item = "<item><guid>дня</guid><title>Новости дня</title><link>1</link></item>"
    content = f'<rss version="2.0"><channel>{item}</channel></rss>'.encode("cp1251")
    if stored_before:  # with no header, as release 0.1 read it
        site.load("articles", content, "feed")
    headers = {"Content-Type": "text/xml; charset=windows-1251", "Content-Location": "/ru/feed?key=1"}
    with serving(content, headers) as address:
        import_file(site.database, "articles", f"{address}/feed")
    expected = ("äíÿ" if stored_before else "дня", "Новости дня", f"{address}/ru/1")
    assert [(a.id, a.title, a.url) for a in site.articles()] == [expected]
