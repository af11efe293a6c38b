"""A feed's time with 100 rules in force, against its time with none. No transport hides the difference."""

import random
import sys
import time
from dataclasses import replace

from benchmarks.load.sites import TOPICS, generated
from broadsheet.model import Rule
from broadsheet.model.records import now
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.newsroom.state.rule_plans import RulePlanCache
from broadsheet.server.newsroom.writing.rules import completed
from broadsheet.storage import Database

READERS, TARGET = 1000, 1.2


def hundred_rules(clusters):
    """Every kind, on popular articles; a third of them are for chosen clusters."""
    chance = random.Random(0)
    articles, sections = [f"a{n}" for n in range(400)], [f"section {n}" for n in range(TOPICS)]
    rules = [Rule("pin", article=chance.choice(articles), slot=2 + 4 * n) for n in range(10)]
    rules += [Rule("cap", section=section, share=0.3) for section in sections[:10]]
    rules += [Rule("block", article=chance.choice(articles)) for _ in range(18)]
    rules += [Rule("block", section=section) for section in sections[-2:]]
    for action in ("boost", "bury"):
        rules += [Rule(action, section=chance.choice(sections), strength=2) for _ in range(10)]
        rules += [Rule(action, article=chance.choice(articles)) for _ in range(20)]
    rules = [replace(rule, id=str(n)) for n, rule in enumerate(rules)]
    return [
        replace(rule, clusters=chance.sample(clusters, 4)) if n % 3 == 0 else rule
        for n, rule in enumerate(rules)
    ]


def main():
    with Database(generated(100_000)) as database, Newsroom(database) as room:
        plain = room.mirror.view
        rule_plans = plain.rule_plans
        for rule in hundred_rules(plain.clusters.ids.tolist()):
            rule_plans = rule_plans.trying(completed(rule, plain, now()))
        views = {
            "none": plain,
            "100": replace(plain, rule_plans=rule_plans, eligibility=rule_plans.eligibility),
        }
        ratios = []
        for label, prefix in (("known readers", "r"), ("new readers", "new")):
            times, pages = {name: [] for name in views}, {}
            for _ in range(12):
                for name, view in views.items():
                    room.mirror.view = view
                    started = time.process_time()
                    pages[name] = [room.feeds.feed(f"{prefix}{n}").items for n in range(READERS)]
                    times[name].append((time.process_time() - started) / READERS * 1e6)
                    pages[name] = [hash(tuple(item.article.id for item in page)) for page in pages[name]]
            changed = sum(one != other for one, other in zip(*pages.values(), strict=True)) / READERS
            none, hundred = map(min, times.values())
            ratios.append(hundred / none)
            print(f"{label}: {none:.0f} µs with no rules, {hundred:.0f} µs with 100: {ratios[-1]:.2f} times")
            print(f"  the rules changed {changed:.0%} of the feeds")
        fresh, started = RulePlanCache(*rule_plans.made_from), time.process_time()
        for cluster in plain.clusters.ids.tolist():
            fresh.plan(cluster, now().timestamp())
        spent = 1000 * (time.process_time() - started) / len(plain.clusters)
        print(
            f"after a change of rules, articles or editions, a cluster's first feed takes {spent:.1f} ms more"
        )
    return max(ratios) > TARGET


if __name__ == "__main__":
    sys.exit(main())
