"""The stories of a small paper, and readers who each favour one section."""

import math
import random
from datetime import datetime, timedelta

from broadsheet.client import Client
from broadsheet.model import Article, Event
from broadsheet.server.demo.headlines import SECTIONS, story

_SPAN = timedelta(days=2)
_FRESH_HOURS = 8
#: The share of a reader's clicks that go to their own section.
_LOYALTY = 0.8
_LIVE_STORIES = 5000


class SyntheticSite:
    """Two days of stories up to `now`. The same seed gives the same paper."""

    def __init__(self, now: datetime, articles: int = 1200, readers: int = 600, seed: int = 0) -> None:
        self._now, self._chance = now, random.Random(seed)
        self.readers = [f"reader-{number}" for number in range(readers)]
        self.articles: list[Article] = []
        #: Each story's publication time, and how appealing it is.
        self._draws: list[tuple[datetime, float]] = []
        for number in range(articles):
            self._publish(now - _SPAN * (1 - number / articles))

    def taste(self, reader: str) -> str:
        """The section that was planted as this reader's favourite."""
        return SECTIONS[int(reader.removeprefix("reader-")) % len(SECTIONS)]

    def history(self, visits: int = 4, clicks: int = 3) -> list[Event]:
        """Every reader's clicks, over a few visits."""
        events = []
        for reader in self.readers:
            for _ in range(visits):
                time = self._now - _SPAN * self._chance.uniform(0.005, 0.9)
                weights = self._weights(reader, time)
                opened = dict.fromkeys(self._chance.choices(range(len(weights)), weights, k=clicks))
                for turn, at in enumerate(opened):
                    events.append(Event(reader, self.articles[at].id, time=time + timedelta(minutes=turn)))
        return events

    def live(self, news: Client, now: datetime) -> None:
        """One moment of a running site: perhaps a new story, and a few readers who see a feed and click."""
        if self._chance.random() < 0.1 and len(self.articles) < _LIVE_STORIES:
            news.put_articles([self._publish(now)])
        events = []
        for reader in self._chance.choices(self.readers, k=5):
            page = f"{reader}/{now.isoformat()}"
            for item in news.feed(reader).items:
                events.append(Event(reader, item.article.id, "impression", now, feed=page))
                if self._chance.random() < (0.15 if item.article.section == self.taste(reader) else 0.02):
                    events.append(Event(reader, item.article.id, "click", now, feed=page))
        news.record(events)

    def _publish(self, time: datetime) -> Article:
        section = SECTIONS[len(self.articles) % len(SECTIONS)]
        title, body = story(section, self._chance)
        self.articles.append(
            Article(f"story-{len(self.articles)}", title, body, section=section, published=time)
        )
        self._draws.append((time, self._chance.lognormvariate(0, 0.8)))
        return self.articles[-1]

    def _weights(self, reader: str, time: datetime) -> list[float]:
        """How likely the reader is to open each story published by then."""
        taste, others = self.taste(reader), (1 - _LOYALTY) / (len(SECTIONS) - 1)
        return [
            appeal
            * math.exp((published - time).total_seconds() / 3600 / _FRESH_HOURS)
            * (_LOYALTY if article.section == taste else others)
            for article, (published, appeal) in zip(self.articles, self._draws, strict=True)
            if published <= time
        ]
