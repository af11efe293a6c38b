"""What a reader is served."""

from collections import Counter
from datetime import timedelta

import numpy as np
import pytest

from broadsheet.client import Article, Event, FailedPrecondition, Filter, Reader, Variant
from broadsheet.server.demo import SyntheticSite
from broadsheet.storage import Database
from harness.running import Clock, ids, served


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    """A clustered site whose log ended seven years ago."""
    clock = Clock()
    synthetic = SyntheticSite(clock() - timedelta(days=7 * 365), articles=600, readers=240)
    with Database(tmp_path_factory.mktemp("site") / "site.db") as database, served(database, clock) as news:
        news.put_articles(synthetic.articles)
        news.record(synthetic.history())
        news.run_worker()
        yield news, synthetic, clock


def leaning(listed):
    return Counter(item.article.section for item in listed.items[:10]).most_common(1)[0]


def small_site(news, clock, count=9, **fields):
    """Articles a1 (the newest) to a9, in alternating sections."""
    news.put_articles(
        Article(
            f"a{n}",
            vector=np.eye(count)[n - 1],
            section=("science", "sport")[n % 2],
            published=clock() - timedelta(hours=n),
            **fields.get(f"a{n}", {}),
        )
        for n in range(1, count + 1)
    )


def test_each_planted_taste_gets_its_own_edition(paper):
    news, synthetic, _ = paper
    editions = news.editions()
    assert sorted(leaning(edition)[0] for edition in editions) == sorted(
        {a.section for a in synthetic.articles}
    )
    assert all(leaning(edition)[0] in edition.label.lower() for edition in editions)
    assert [(c.id, c.label, c.size) for c in news.clusters()] == [
        (e.cluster, e.label, e.size) for e in editions
    ]
    for edition in editions:
        tastes = Counter(
            synthetic.taste(id) for id in news.cluster_readers(edition.cluster) if id in synthetic.readers
        )
        assert tastes[leaning(edition)[0]] >= 0.9 * edition.size


def test_a_feed_is_the_readers_edition_with_reasons(paper):
    news, synthetic, _ = paper
    for reader in synthetic.readers[:12]:
        feed, placement = news.feed(reader), news.placement(reader)
        assert (feed.source, feed.cluster, feed.exhausted) == ("edition", placement.cluster, False)
        assert leaning(feed)[0] == leaning(news.edition(feed.cluster))[0] == synthetic.taste(reader)
        assert len(set(ids(feed))) == 10 and all(item.reason for item in feed.items)
        assert [item.score for item in feed.items] == sorted(
            (item.score for item in feed.items), reverse=True
        )


def test_a_reader_who_came_after_the_run_gets_the_nearest_edition(paper):
    news, synthetic, clock = paper
    assert (news.feed("late").source, news.placement("late").cluster) == ("front_page", None)
    assert set(ids(news.feed("late"))) <= set(ids(news.edition(limit=30)))
    news.record(Event("late", a.id, time=clock()) for a in synthetic.articles[:30] if a.section == "food")
    section, count = leaning(news.feed("late"))
    assert (section, news.feed("late").source) == ("food", "edition") and count >= 7


def test_a_reader_between_clusters_gets_a_blend(paper):
    news, synthetic, clock = paper
    news.record(
        Event("both", a.id, time=clock()) for a in synthetic.articles[:120] if a.section in ("food", "sport")
    )
    memberships = news.placement("both").memberships
    assert sum(membership.weight for membership in memberships) == pytest.approx(1, abs=0.01)
    assert memberships[1].weight > 0.2
    assert {"food", "sport"} <= {item.article.section for item in news.feed("both", 20).items}


def test_what_was_read_hidden_or_excluded_stays_out_at_once(paper):
    news, synthetic, clock = paper
    reader, neighbour = synthetic.readers[30], synthetic.readers[36]
    read, hidden, excluded = ids(news.feed(reader, 3))
    others = ids(news.feed(neighbour))
    news.record([Event(reader, read, time=clock()), Event(reader, hidden, "hide", time=clock())])
    everything = news.feed(reader, 1000, exclude=[excluded, "unknown"])
    assert not {read, hidden, excluded} & set(ids(everything))
    assert everything.exhausted and len(set(ids(everything))) == len(everything.items) > 400
    assert ids(news.feed(neighbour)) == others


def test_a_filtered_feed_is_full_and_candidates_can_be_ranked(paper):
    news, synthetic, _ = paper
    reader = synthetic.readers[0]
    assert leaning(news.feed(reader, filter=Filter(sections=["culture"]))) == ("culture", 10)
    ranked = news.rank(reader, [article.id for article in synthetic.articles[-30:]] + ["unknown"])
    assert len(ranked) == 30 and ranked[0].article.section == synthetic.taste(reader)


def test_with_no_run_a_feed_falls_back_and_says_so(site, clock):
    assert (site.feed("r1").items, site.feed("r1").exhausted, site.editions()) == ([], True, [])
    small_site(site, clock, 6)
    site.put_readers([Reader("r2", interests=["science"])])
    assert (ids(site.feed("r1", 3)), site.feed("r1").source) == (["a1", "a2", "a3"], "newest")
    assert (ids(site.feed("r2", 3)), site.feed("r2").source) == (["a2", "a4", "a6"], "interests")


def test_a_reader_whose_clicks_cancel_gets_the_fallback(site, clock):
    site.put_articles(
        Article(id, vector=v) for id, v in {"a": [1, 0, 0], "b": [-1, 0, 0], "c": [0, 1, 0]}.items()
    )
    site.record([Event("r1", "a", time=clock()), Event("r1", "b", time=clock())])
    feed = site.feed("r1")
    assert (ids(feed), feed.source) == (["c"], "newest") and np.isfinite(feed.items[0].score)


def test_eligibility_is_decided_when_serving_on_every_path(site, clock):
    small_site(site, clock, a1={"expires": clock() + timedelta(minutes=5)})
    site.put_articles([Article("soon", vector=np.ones(9), published=clock() + timedelta(minutes=8))])
    site.record(Event(f"r{n}", f"a{n % 2 + 1}", time=clock()) for n in range(12))
    site.run_worker(1)

    def paths():
        lists = (site.feed("new", 99), site.search(vector=np.ones(9), k=99), site.similar("a9", 99))
        return [
            set(ids(listed)) & {"a1", "a2", "soon"} for listed in (*lists, site.editions()[0], site.edition())
        ]

    assert paths() == [{"a1", "a2"}] * 5
    site.delete_articles(["a2"])
    clock.advance(minutes=10)
    assert paths() == [{"soon"}] * 3 + [set()] * 2
    assert len(site.feed("new", 3).items) == 3
    site.configure(max_age_hours=4)
    assert sorted(ids(site.feed("new"))) == ["a3", "soon"]


def test_an_article_with_no_publication_time_ages_from_its_first_event(site, clock):
    site.put_articles([Article("old", vector=[1, 0]), Article("unseen", vector=[0, 1])])
    site.record([Event("r1", "old", time=clock() - timedelta(days=3)), Event("r1", "unseen", undated=True)])
    site.configure(max_age_hours=24)
    assert ids(site.feed("r2")) == ["unseen"]


@pytest.mark.parametrize("readers", [0, 1, 5, 100])
def test_tiny_sites_get_full_feeds(site, clock, readers):
    synthetic = SyntheticSite(clock(), articles=90, readers=readers)
    site.put_articles(synthetic.articles)
    site.record(synthetic.history())
    run = site.run_worker()
    assert (run.readers, len(site.editions())) == (readers, run.clusters)
    assert run.clusters <= max(min(readers, 1), readers // 5)
    for reader in ["stranger", *synthetic.readers[:5]]:
        assert len(site.feed(reader, 5).items) == 5


def test_an_experiment_splits_readers_and_reports_click_rates(news):
    news.put_articles(Article(f"a{n}", vector=[1, n]) for n in range(5))
    news.start_experiment("march", [Variant("control"), Variant("plain", "trending")])
    with pytest.raises(FailedPrecondition, match="is running"):
        news.start_experiment("april", [Variant("a"), Variant("b")])
    variants = {f"r{n}": news.feed(f"r{n}").variant for n in range(200)}
    assert 70 < Counter(variants.values())["control"] < 130
    for reader, variant in variants.items():
        shown = [Event(reader, f"a{n}", "impression") for n in range(4)]
        clicked = [Event(reader, f"a{n}") for n in range(2 if variant == "control" else 1)]
        news.record([*shown, *clicked, Event(reader, "a4")])  # the last was never shown
    report = news.stop_experiment("march").report
    assert {name: row["click_rate"] for name, row in report["variants"].items()} == {
        "control": 0.5,
        "plain": 0.25,
    }
    assert (report["winner"], news.feed("r1").variant, news.experiments()[0].report) == (
        "control",
        "",
        report,
    )
