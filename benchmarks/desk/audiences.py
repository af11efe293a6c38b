"""How well labels and marked stories tell a site's audiences apart, and what labelling costs.

    python -m benchmarks.desk.audiences DB

DB is a site that has been clustered. Nothing is written to it.
"""

import sys
import time
from collections import Counter

from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.web import own_stories
from broadsheet.server.worker import labels
from broadsheet.storage import Database


def main(db: str) -> None:
    with Database(db, existing=True) as database, Newsroom(database) as room:
        view, began = room.mirror.view, time.process_time()
        described = labels.describe(database, view, view.clusters, 0, time.time())
        print(f"{len(described)} labels in {time.process_time() - began:.1f} s of CPU time")
        terms = Counter(
            term
            for each in described
            for term in each["terms"]
            if term in each["label"].partition(": ")[2].split(", ")
        )
        print(f"the commonest term is in {max(terms.values(), default=0)} of them")
        least = min(each["shares"][0] for each in described if each["shares"])
        print(f"a label's first section has at least {least:.0%} of its audience's clicks")

        editions = list(room.editions.after(limit=own_stories.DEPTH))
        owners = own_stories.owners(room.editions.get(), editions)
        marked = [
            [
                item.article.id
                for _, item in own_stories.highlights(each, owners)
                if owners.get(item.article.id) == each.cluster
            ]
            for each in editions
        ]
        cards = Counter(id for ids in marked for id in ids)
        print(f"{sum(map(bool, marked))} cards have marked stories")
        print(f"the commonest story is marked on {max(cards.values(), default=0)} of them")


if __name__ == "__main__":
    main(sys.argv[1])
