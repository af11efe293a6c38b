"""Which stories are one audience's own."""

from collections import defaultdict
from collections.abc import Sequence

from broadsheet.model import Edition, Item

#: How far down the editions are compared.
DEPTH = 120
#: An own story is not this high on the front page, and is this many times as far down any other edition.
_FRONT, _LEAD = 20, 1.2
#: A card shows this many stories, beginning with this many of the edition's first.
_CARD, _LEADING = 4, 2


def owners(front: Edition, editions: Sequence[Edition]) -> dict[str, int | None]:
    """By article, the one audience in whose edition it stands clearly highest. Each is `DEPTH` long."""
    places: defaultdict[str, list[tuple[int, int | None]]] = defaultdict(list)
    for edition in editions:
        for place, item in enumerate(edition.items, 1):
            if item.reason != "explore":  # a story on trial is there by lot
                places[item.article.id].append((place, edition.cluster))
    common, found = {item.article.id for item in front.items[:_FRONT]}, {}
    for id, held in places.items():
        (best, owner), (second, _) = sorted([*held, (DEPTH + 1, None)], key=lambda pair: pair[0])[:2]
        if id not in common and second >= _LEAD * best:
            found[id] = owner
    return found


def highlights(edition: Edition, owned: dict[str, int | None]) -> list[tuple[int, Item]]:
    """A card's (place, item), in order. On a day of big news, the first few are the same on every card."""
    placed = list(enumerate(edition.items, 1))
    rest = sorted(placed[_LEADING:], key=lambda pair: owned.get(pair[1].article.id) != edition.cluster)
    return placed[:_LEADING] + sorted(rest[: _CARD - _LEADING], key=lambda pair: pair[0])
