"""Mixed load on a site whose size stays the same, and the judgement of whether memory levels off."""

import itertools
from datetime import timedelta
from statistics import median

from broadsheet.client import Event, Filter, Query, Reader, Rule
from broadsheet.model.records import now

#: Articles expire, and events are deleted, at this age, so the stored site stops growing.
LIFE = timedelta(minutes=3)
#: How much more memory the last third of a run may use than the middle third.
LEVEL = 1.03


class MixedLoad:
    """Every kind of call, with ids that never come back, which is what finds a cache with no bound."""

    def __init__(self, traffic, strangers):
        self._traffic, self._news, self._strangers = traffic, traffic.news, strangers
        self._turns, self._numbers = itertools.count(), itertools.count()
        self._news.configure(keep_expired_hours=0.001, keep_events_days=LIFE / timedelta(days=1))

    def turn(self):
        """About a dozen calls."""
        traffic, news, turn = self._traffic, self._news, next(self._turns)
        traffic.write(), traffic.write(), traffic.read()
        kernel_with_gil = traffic.article(expires=now() + LIFE, tags=[f"tag {turn}"], metadata={"turn": turn})
        news.put_articles([kernel_with_gil])
        visitors = [f"visitor {next(self._numbers)}" for _ in range(self._strangers)]
        feeds = news.feeds(visitors)
        news.record(
            Event(visitors[0], item.article.id, kind, feed=f"page {turn}")
            for item, kind in zip(feeds[0].items, ["click", *["impression"] * 4], strict=False)
        )
        news.feed(visitors[0], page_token=news.feed(visitors[0]).next_page_token)
        news.search(kernel_with_gil.title, filter=Filter(tags=[f"tag {turn}"]))
        news.similar(kernel_with_gil.id)
        news.edition(limit=1 + turn % 200)
        if turn % 10 == 0:
            news.put_readers([Reader(visitors[1], interests=[f"tag {turn}"])])
            news.merge_readers(visitors[0], visitors[1])
            news.search_readers([Query(article=kernel_with_gil.id)])
            news.export_reader(visitors[1])
            news.delete_readers([visitors[1]])
            news.delete_rule(news.put_rule(Rule("boost", tag=f"tag {turn}", strength=2)).id)
            news.status()


def thirds(samples):
    """The median of each third of the samples."""
    size = len(samples) // 3
    return [median(samples[third * size : (third + 1) * size]) for third in range(3)]


def levels_off(samples):
    _, middle, last = thirds(samples)
    return last <= middle * LEVEL
