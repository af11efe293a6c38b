import html
import re

from broadsheet.client import Article
from examples.news_site import create_app


def test_it_shows_feeds_and_records_impressions_and_clicks(news):
    news.put_articles(Article(f"a/{n}&", f"<b>Story</b> {n}", section=f"s{n % 2}") for n in range(20))
    app = create_app(news.address)
    browser = app.test_client()

    def links(address):
        page = browser.get(address).text
        assert "<b>" not in page and "&lt;b&gt;Story" in page
        assert app.extensions["recorder"].flush()
        return [html.unescape(link) for link in re.findall(r'href="(/story[^"]*)"', page)]

    first = links("/")
    assert (len(first), len(links(first[0]))) == (10, 3)
    assert news.status().events == 10 + 1 + 3
    assert first[0].split("&shown")[0] not in [link.split("&shown")[0] for link in links("/")]
    news.retract("a/1&")
    assert browser.get("/story?id=a/1%26").status_code == 404
    assert browser.get("/story?id=unknown").status_code == 404
