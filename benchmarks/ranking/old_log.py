"""MIND, served years later: does a new reader of one section get it? `python -m benchmarks.ranking.old_log`.

Each new reader clicks fifteen articles drawn from the whole of a section, and the editions are printed again,
so the only clicks of the day are those of the readers before them.
"""

import time
from dataclasses import replace

import numpy as np

from benchmarks.ranking.logs import CLICK, mind
from broadsheet.server.evaluation.baselines import Exact
from broadsheet.server.evaluation.catalogue import clusters_at
from broadsheet.server.ranking import Log, Model, learn, make_feed
from broadsheet.server.ranking.training.timeline import PastState, Timeline

TODAY = 1.8e9
SECTIONS = ("sports", "foodanddrink", "travel", "finance", "autos", "movies")


def main():
    site, generator = mind(), np.random.default_rng(0)
    articles = site.catalogue.articles(
        np.minimum(site.catalogue.births(site.log), TODAY - 600), TODAY, "tfidf", 0
    )
    clusters = clusters_at(Timeline(site.log), articles, TODAY, 32, None, 0)
    learned, report = learn(articles, site.log, clusters, Model())
    print(report)
    columns, first = list(vars(site.log).values()), site.log.readers.max() + 1
    for turn, name in enumerate(SECTIONS):
        rows = generator.choice(
            np.flatnonzero(articles.sections == articles.section_names.index(name)), 15, replace=False
        )
        clicks = ([first + turn] * 15, rows, [CLICK] * 15, TODAY + 60 * turn + np.arange(15), [-1] * 15)
        columns = [np.append(column, more) for column, more in zip(columns, clicks, strict=True)]
    past_state, exact = PastState(Timeline(Log(*columns)), articles, clusters), Exact(articles)
    allowed = past_state.eligible(TODAY)

    def nearest(vector, count):
        return exact.search(vector[None], [count], allowed)[0]

    for label, model in (
        ("default", Model()),
        ("served", learned),
        ("no exploration", replace(learned, exploration=0)),
    ):
        before = past_state.editions(TODAY, model)
        for turn, name in enumerate(SECTIONS):
            now = TODAY + 60 * turn + 30
            started = time.process_time()
            editions = past_state.editions(now, model)
            seconds = time.process_time() - started
            page = make_feed(
                past_state.profile(first + turn, now), articles, editions, allowed, (), 10, now, nearest
            )
            share = np.mean(articles.sections[page.rows] == articles.section_names.index(name))
            kept = len(set(before.front.rows[:10]) & set(editions.front.rows[:10]))
            print(
                f"{label:15}{name:14}{share:4.0%} of the feed; front page keeps {kept} of 10; {seconds:.2f} s"
            )
        leaning = [
            np.bincount(articles.sections[edition.rows[:20]]).max() / 20 for edition in before.editions
        ]
        print(f"{label}: an edition's commonest section has {np.mean(leaning):.0%} of its first 20")


if __name__ == "__main__":
    main()
