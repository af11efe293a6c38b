"""Feeds as bytes. Most of a feed is articles that many others hold too, so each is encoded once."""

from collections.abc import Iterable
from functools import lru_cache

from broadsheet.model import Feed, Item, Summary
from broadsheet.v1 import feeds_pb2
from broadsheet.wire import encode


def encoded_feeds(feeds: Iterable[Feed]) -> bytes:
    """A BatchGetFeedsResponse. With one feed it is a GetFeedResponse too: both hold them as their field 1."""
    reply = feeds_pb2.BatchGetFeedsResponse()
    for feed in feeds:
        message = reply.feeds.add(
            source=feed.source,
            cluster=feed.cluster,
            exhausted=feed.exhausted,
            variant=feed.variant,
            next_page_token=feed.next_page_token,
        )
        add = message.items.add
        for item in feed.items:
            added = add()
            added.MergeFromString(_unscored(item.article, item.reason))
            added.score = item.score
    return reply.SerializeToString()


@lru_cache(8192)
def _unscored(article: Summary, reason: str) -> bytes:
    return encode(feeds_pb2.Item, Item(article, 0.0, reason)).SerializeToString()
