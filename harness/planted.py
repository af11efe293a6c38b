"""Generated readers whose tastes are known."""

from functools import partial

import numpy as np

from broadsheet.server.clustering import Shard, cluster_readers


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


class Newsroom:
    """Articles on some topics, and readers who mostly click one topic.

    With `sections`, topics come in families that have much in common. `loyalty` is the share of a
    reader's clicks that go to their own topic; the rest go anywhere.
    """

    def __init__(self, topics, seed=0, *, dimension=64, noise=1.0, sections=None, loyalty=0.75, clicks=15):
        self.random = np.random.default_rng(seed)
        self.loyalty, self.clicks, self.issued = loyalty, clicks, 0
        themes = self._directions(topics, dimension)
        if sections:
            themes = unit(themes + self._directions(sections, dimension)[np.arange(topics) % sections])
        self.articles = unit(themes[:, None] + noise * self._directions(topics, 40, dimension))

    def _directions(self, *shape):
        return unit(self.random.normal(size=shape))

    def tastes(self, count, skew=0.0):
        """A topic for each of `count` readers; the k-th is 1 / k**skew as popular as the first."""
        odds = np.arange(1.0, len(self.articles) + 1) ** -skew
        return self.random.choice(len(odds), count, p=odds / odds.sum())

    def readers(self, tastes):
        """New readers, one for each topic number in `tastes`."""
        clicks = 2 + self.random.poisson(self.clicks - 2, len(tastes))
        topics = np.repeat(tastes, clicks)
        strays = self.random.random(len(topics)) > self.loyalty
        topics[strays] = self.random.integers(len(self.articles), size=strays.sum())
        opened = self.articles[topics, self.random.integers(self.articles.shape[1], size=len(topics))]
        return self._shard(np.add.reduceat(opened, np.cumsum(clicks) - clicks) / clicks[:, None], clicks)

    def crawlers(self, count):
        """Readers who open nearly every article."""
        articles = self.articles.reshape(-1, self.articles.shape[-1])
        opened = self.random.random((count, len(articles))) < 0.95
        return self._shard(opened @ articles / opened.sum(axis=1, keepdims=True), opened.sum(axis=1))

    def _shard(self, means, clicks):
        keys = np.arange(self.issued, self.issued + len(means), dtype=np.uint64)
        self.issued += len(means)
        focus = np.linalg.norm(means, axis=1).astype(np.float32)
        return Shard(unit(means), clicks.astype(np.float32), focus, keys)


def join(*shards):
    return Shard(
        *(np.concatenate(column) for column in zip(*(vars(s).values() for s in shards), strict=True))
    )


def loaders(readers, size=20_000):
    """Picklable loaders of `size` readers each."""
    return [partial(readers[at : at + size].checked) for at in range(0, len(readers), size)]


def run(readers, spherical=True, **options):
    return cluster_readers(loaders(readers), spherical=spherical, **options)


def served(outcome, readers):
    """Each reader's cluster id."""
    return outcome.clusters.ids[outcome.clusters.nearest(readers.vectors)]


def shaded(count, seed=0, first_key=0):
    """Readers who each mix 12 sections in their own way, and form no groups. 4 more sections go unread."""
    shares = np.random.default_rng(seed).dirichlet(np.arange(1.0, 13) ** -0.3, count)
    return Shard.of(unit(np.pad(shares, [(0, 0), (0, 4)])), first_key)
