"""What pages say of a site as it starts, runs and fails, in Chromium at a phone's width."""

import re
import shlex
import sqlite3
from dataclasses import replace

import pytest
from sqlalchemy import event

from broadsheet.client import Article, Event
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.worker import runs
from broadsheet.storage import Database
from harness.running import PATIENCE, Clock, eventually, ids
from tests.desk import paper
from tests.web.visiting import PHONE, opened, press, text

FAN = "arts-fan-0"
NEXT = re.compile("^Next")
TITLES = {"arts-0": "Opera house reopens", "money-30": "Bank raises rates", "money-31": "Bank cuts rates"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    clock = Clock()
    with Database(tmp_path_factory.mktemp("desk") / "site.db") as database, opened(database, clock) as site:
        site.news.put_articles(paper.articles(clock, 40))
        site.news.record(Event("keen", f"sport-{n}") for n in range(35))
        site.of, site.clock = paper.fill(site.news, clock), clock
        site.news.put_articles(
            replace(a, title=TITLES[a.id]) for a in paper.articles(clock, 40) if a.id in TITLES
        )
        yield site


@pytest.fixture(scope="module")
def page(browser, site):
    with browser.new_context(**PHONE, base_url=site.url) as context:
        context.set_default_timeout(PATIENCE * 1000)
        yield context.new_page()


def test_a_new_site_says_what_is_happening_and_warns_every_editor_when_it_is_stale(start, clock, page):
    site = start(keyed=True)

    def read(path="/", role="admin"):
        page.set_extra_http_headers({"Authorization": f"Bearer {site.keys[role]}"})
        page.goto(site.url + path)
        return text(page)

    assert f"import articles articles.csv --db {shlex.quote(site.database.name)}" in read()
    assert site.database.name not in read(role="read")
    site.news.put_articles(paper.articles(clock))
    assert "import events" in read() and "no worker has made editions yet" in read("/health")
    site.news.record(Event(f"r{n}", f"/arts/{n}") for n in range(4))
    assert "4 of the latest 4 clicks name no stored article" in read() and "import events" not in text(page)
    site.news.record(Event(f"r{n}", f"arts-{n}") for n in range(9))
    assert "The clicks are stored. A worker starts on them" in read()

    def watch_and_die(stage, done, total):
        for path in ("/", "/readers"):
            assert "finding the audiences now" in read(path) and "import" not in text(page)
        raise SystemExit  # as with a kill, no failure is recorded

    with Newsroom(site.database, clock) as room, pytest.raises(SystemExit):
        runs.run_now(room.mirror, progress=watch_and_die)
    assert "Needs attention: a run has begun and not ended" in read("/health")
    site.news.run_worker()
    clock.advance(hours=3)
    site.news.record([Event("r0", "arts-9")])
    assert "stale" not in read("/health") and text(page, ".verdict") == "All is well."
    clock.advance(minutes=10)
    assert "The editions are stale" in read("/articles", "read") and "waited 10 minutes" in text(page)
    assert site.news.status().health in read("/health") and "stale" in text(page, ".verdict")


def test_every_cut_list_gives_its_count_and_a_way_on(site, page):
    arts = site.of["arts"]
    whole = site.news.edition(arts).items
    page.goto(f"/clusters/{arts}")
    tops = [
        page.get_by_role("heading", name=name).bounding_box()["y"] for name in ("apart", "Rules", "stories")
    ]
    assert tops == sorted(tops) and f"1 to 60 of {len(whole)} stories" in text(page)
    press(page.locator(".more").first, NEXT, "link")
    assert page.locator(".story .id, .story .headline").first.inner_text() == whole[60].article.id
    press(page, "List them →", "link")
    assert page.locator(".traits li").count() == 40

    page.goto("/articles?section=arts")
    assert "1 to 30 of 40 articles" in text(page)
    press(page, NEXT, "link")
    assert page.locator(".story").count() == 10

    page.goto("/reader?id=keen")
    assert "1 to 30 of 35 events" in text(page) and "1 to 15 of up to 120 stories" in text(page)
    press(page.locator("aside"), NEXT, "link")
    assert page.locator(".history li").count() == 5
    page.goto("/reader?id=keen&from=60")
    press(page.locator("section"), NEXT, "link")
    assert "76 to 85 of 85 stories" in text(page)
    assert page.locator(".story .headline").count() == len(ids(site.news.feed("keen", 100))[75:])


def test_pasted_ids_and_headlines_are_understood(site, page):
    page.goto("/readers")
    page.get_by_label("A reader’s id").fill(f"{FAN} ")
    press(page, "Look up")
    assert "Nothing is stored" not in text(page) and "Last seen" in text(page)
    for asked, answer in (
        ("opera house reopens! ", "They have read or hidden it"),
        ("\u200bsport-39 ", "Compared with the stories in their feed, "),
        ("zebra", "no headline has all those words"),
        ("bank rates", "Which one? Bank raises rates"),
    ):
        page.get_by_label("A headline").fill(asked)
        press(page, "Explain")
        assert answer in text(page, "aside")
    assert page.goto("/article?id=arts-0%20").ok
    site.news.put_articles([Article("arts-0 ", "Spaced", vector=[0, 1, 0])])
    assert '<h1 dir="auto">Spaced' in site.get("/article?id=arts-0%20").text
    site.news.opt_out(["shy"])
    page.goto("/reader?id=shy")
    assert "This reader has opted out" in text(page) and "new visitor" not in text(page)


def test_a_failing_database_is_not_described_and_the_form_is_kept(site, page, caplog):
    def fail(*_):
        raise sqlite3.OperationalError("disk I/O error")

    def while_down(step):
        event.listen(site.database._writer, "do_execute", fail)
        try:
            step()
        finally:
            event.remove(site.database._writer, "do_execute", fail)
        assert "database is not answering" in text(page)
        assert "site.db" not in page.content() and "disk" not in page.content()

    page.goto("/rule?action=pin&name=arts-9")
    page.get_by_label("Note").fill("Exclusive")
    while_down(lambda: press(page, "Save"))
    assert f"{site.database.name}: disk I/O error" in caplog.text
    press(page, "Save")
    assert [rule.note for rule in site.news.rules()] == ["Exclusive"]
    while_down(lambda: press(page, re.compile("^Undo")))
    press(page, "Try again")
    assert site.news.rules() == []


def test_a_name_lasts_across_runs_and_outlives_its_audience(site, page):
    names = {site.of[section]: f"{section.title()} <b>lovers</b>" for section in paper.SECTIONS}
    for cluster, name in names.items():
        page.goto("/")
        assert page.locator(".overview").bounding_box()["y"] < page.locator(".front").bounding_box()["y"]
        page.goto(page.locator(f".overview a[href$='/{cluster}']").get_attribute("href"))
        page.get_by_label("Name this audience").fill(f" {name} ")
        press(page, "Save name")
        assert name in text(page, "h1")
    for form, refusal in (({"called": "sport <b>LOVERS</b>"}, "is taken"), ({"seen": ""}, "Another editor")):
        assert refusal in site.get(f"/clusters/{cluster}", form=form).text
    site.news.run_worker(clusters=3)
    assert {cluster.id: cluster.label for cluster in site.news.clusters()} == names

    site.news.run_worker(clusters=1)
    [heir] = (cluster.id for cluster in site.news.clusters())
    retired = min(names.keys() - {heir})
    eventually(
        lambda: page.goto(f"/clusters/{retired}") and f"{names[retired]}, which has retired" in text(page)
    )
    assert names[heir] in text(page, "h1") and "The generated label changed" in text(page)
    page.goto("/readers")
    assert all(name in text(page, ".change") for name in names.values()) and "label changed" in text(page)
    for path in ("/", "/readers", f"/clusters/{heir}", f"/reader?id={FAN}", "/rules", "/rule", "/health"):
        words = re.sub(r"<code>.*?</code>|<[^>]*>", " ", site.get(path).text)
        assert "cluster" not in words.lower(), path
    site.news.restore_run(1)
