"""A site's writes and reads, with a ledger of what was acknowledged to hold the database against."""

import itertools
import random
import time
from collections import Counter
from datetime import timedelta

from broadsheet.client import Article, DeadlineExceeded, Event, LimitExceeded, Unavailable
from broadsheet.model.records import now
from broadsheet.server.clustering import Clusters
from broadsheet.server.demo.headlines import SECTIONS, story
from broadsheet.server.newsroom.state.mirror import Mirror
from broadsheet.server.worker.runs import run_now
from broadsheet.storage import articles, events, runs, site, spaces
from harness.faults.processes import until

CLUSTERS, PAGE = 3, 20
PASSING = (Unavailable, DeadlineExceeded, LimitExceeded)


class Traffic:
    """One thread may call `write`, and another `read`. A broken promise raises AssertionError."""

    def __init__(self, news, seed, *, articles=60, readers=90):
        self.news, self.counts = news, Counter()
        #: Each article that should be stored, oldest first, with its title.
        self.titles = {}
        #: Every event has a mark of its own as its `feed`, which would show it twice under any ids.
        self.marks = set()
        self._chance, self._reading = random.Random(seed), random.Random(seed)
        self._size, self._readers, self._numbers = articles, readers, itertools.count()

    def stock(self, database):
        self.put([self.article() for _ in range(self._size)])
        self.record([self.event(f"r{n}") for n in range(self._readers) for _ in range(4)])
        run_now(Mirror(database), CLUSTERS)
        until(self.news.editions, "the first editions")

    def article(self, id=None, **fields):
        id = id or f"a{next(self._numbers)}"
        section = SECTIONS[int(id[1:]) % CLUSTERS]
        title, body = story(section, self._chance)
        return Article(id, f"{title} ({next(self._numbers)})", body, section=section, **fields)

    def event(self, reader=None):
        """A reader keeps to one section."""
        reader = reader or f"r{self._chance.randrange(self._readers)}"
        theirs = [id for id in self.titles if int(id[1:]) % CLUSTERS == int(reader[1:]) % CLUSTERS]
        kind = self._chance.choice(["click", "click", "impression", "like"])
        when = now() - timedelta(seconds=self._chance.uniform(0, 5))
        return Event(
            reader, self._chance.choice(theirs or ["a0"]), kind, when, feed=f"e{next(self._numbers)}"
        )

    def write(self):
        """One write, sent again until it is acknowledged."""
        draw = self._chance.random()
        if draw < 0.7:
            self.record([self.event() for _ in range(self._chance.randint(1, 8))], stream=draw < 0.2)
        elif len(self.titles) > self._size:
            self._persist(self.news.delete_articles, [oldest := next(iter(self.titles))])
            del self.titles[oldest]
        else:
            self.put([self.article(), self.article(self._chance.choice(list(self.titles)))])

    def put(self, batch):
        assert self._persist(self.news.put_articles, batch) == len(batch)
        self.titles |= {article.id: article.title for article in batch}

    def record(self, events, stream=False):
        # None is new if an earlier try was stored and its reply was lost.
        new = self._persist(*((self.news.record_stream, [events]) if stream else (self.news.record, events)))
        assert new in (0, len(events)), f"{new} of a batch of {len(events)} events were new"
        self.counts["lost replies"] += not new
        self.marks.update(event.feed for event in events)

    def _persist(self, call, argument):
        def attempt():
            try:
                return [call(argument)]
            except PASSING:
                self.counts["writes sent again"] += 1
                time.sleep(0.05)

        (result,) = until(attempt, "a write to be acknowledged")
        self.counts["writes"] += 1
        return result

    def read(self):
        """Checks that the editions are one whole set, and that a feed is sound."""
        try:
            editions = self.news.editions(limit=PAGE)
            feed = self.news.feed(f"r{self._reading.randrange(self._readers)}")
        except PASSING:
            self.counts["reads refused"] += 1
            return
        assert len(editions) == CLUSTERS, f"{len(editions)} editions were served"
        assert len({edition.made for edition in editions}) == 1 and editions[0].made, "mixed printings"
        for edition in editions:
            listed = {item.article.id for item in edition.items if item.article.title}
            assert len(listed) == PAGE and edition.label and edition.size, f"half an edition: {edition}"
        assert len({item.article.id for item in feed.items}) == len(feed.items)
        assert len(feed.items) == 10 or feed.exhausted
        self.counts["sets of editions checked"] += 1

    def check(self, database, imported=()):
        """With no write under way, the database holds exactly what was acknowledged, once each."""
        with database.read() as transaction:
            stored = Counter(feed for *_, feed in events.as_recorded(transaction))
            found = articles.page(transaction, "", 10**6, bodies=False, space=None)
        assert not (lost := self.marks.union(imported) - stored.keys()), f"lost {len(lost)} events"
        assert not (twice := [mark for mark in stored if stored[mark] > 1]), f"counted twice: {twice[:5]}"
        assert len(stored) == len(self.marks) + len(imported), "holds events that nobody sent"
        assert {article.id: article.title for article in found} == self.titles, "the articles differ"


def check_whole(database):
    """At any moment, the space, the clusters and the editions that the site names are there and fit."""
    with database.read() as transaction:
        state = site.get(transaction)
        dimension = spaces.get(transaction, state.space).dimension
        for article in articles.page(transaction, "", 10**6, bodies=False, space=state.space):
            assert article.vector is not None and len(article.vector) == dimension, f"{article.id} is lost"
        clusters = Clusters.from_bytes(runs.found(transaction, state.run).centroids)
        assert clusters.centroids.shape == (CLUSTERS, dimension)
    view = Mirror(database).view
    assert len(view.editions.by_cluster) == len(view.clusters)
