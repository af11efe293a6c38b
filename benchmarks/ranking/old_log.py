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
from broadsheet.server.ranking.timeline import Rehearsal, Timeline

TODAY = 1.8e9
SECTIONS = ("sports", "foodanddrink", "travel", "finance", "autos", "movies")


def main():
    site, generator = mind(), np.random.default_rng(0)
    shelf = site.catalogue.shelf(np.minimum(site.catalogue.births(site.log), TODAY - 600), TODAY, "tfidf", 0)
    clusters = clusters_at(Timeline(site.log), shelf, TODAY, 32, None, 0)
    learned, report = learn(shelf, site.log, clusters, Model())
    print(report)
    columns, first = list(vars(site.log).values()), site.log.readers.max() + 1
    for turn, name in enumerate(SECTIONS):
        slots = generator.choice(
            np.flatnonzero(shelf.sections == shelf.section_names.index(name)), 15, replace=False
        )
        clicks = ([first + turn] * 15, slots, [CLICK] * 15, TODAY + 60 * turn + np.arange(15), [-1] * 15)
        columns = [np.append(column, more) for column, more in zip(columns, clicks, strict=True)]
    rehearsal, exact = Rehearsal(Timeline(Log(*columns)), shelf, clusters), Exact(shelf)
    allowed = rehearsal.eligible(TODAY)

    def nearest(vector, count):
        return exact.search(vector[None], [count], allowed)[0]

    for label, model in (
        ("default", Model()),
        ("served", learned),
        ("no exploration", replace(learned, exploration=0)),
    ):
        before = rehearsal.press(TODAY, model)
        for turn, name in enumerate(SECTIONS):
            now = TODAY + 60 * turn + 30
            started = time.process_time()
            press = rehearsal.press(now, model)
            seconds = time.process_time() - started
            page = make_feed(
                rehearsal.profile(first + turn, now), shelf, press, allowed, (), 10, now, nearest
            )
            share = np.mean(shelf.sections[page.slots] == shelf.section_names.index(name))
            kept = len(set(before.front.slots[:10]) & set(press.front.slots[:10]))
            print(
                f"{label:15}{name:14}{share:4.0%} of the feed; front page keeps {kept} of 10; {seconds:.2f} s"
            )
        leaning = [np.bincount(shelf.sections[edition.slots[:20]]).max() / 20 for edition in before.editions]
        print(f"{label}: an edition's commonest section has {np.mean(leaning):.0%} of its first 20")


if __name__ == "__main__":
    main()
