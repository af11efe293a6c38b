"""Why an article is in a feed or is not, and what a rule would do. Nothing here writes."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from broadsheet.model import Filter, Item
from broadsheet.model.desk import Explanation, Preview, Rule, ScorePart
from broadsheet.model.errors import InvalidArgument, NotFound
from broadsheet.server import desk, ranking
from broadsheet.server.newsroom import checks, limits
from broadsheet.server.newsroom.serving.editions import edition, position_of
from broadsheet.server.newsroom.serving.feeds import arranged, cluster_of, items, variant_for
from broadsheet.server.newsroom.state.mirror import Mirror, View
from broadsheet.server.newsroom.state.profiles import Profiles
from broadsheet.server.newsroom.writing.rules import completed, described

USUAL_DEPTH = 50

#: Each reason that an item may have, as the end of "It is here because ...".
BECAUSE = {
    "edition": "it is in the edition of their cluster",
    "trending": "it is being read across the site",
    "newest": "it is among the newest",
    "explore": "it is new and is being tried out",
    "read_next": "others read it after what this reader read",
    "similar": "it is like what they read",
    "interests": "it matches an interest that they declared",
    "pinned": "an editor pinned it",
    "boosted": "an editor boosted it",
    "balance": "it stands in for articles that are capped or buried",
}


class Explaining:
    def __init__(self, mirror: Mirror, profiles: Profiles) -> None:
        self._mirror, self._profiles = mirror, profiles

    def article(
        self, reader: str, article: str, limit: int = USUAL_DEPTH, filter: Filter | None = None
    ) -> Explanation:
        """Raises NotFound for an article that is not stored."""
        checks.identifier("article", article)
        feed = self._feed(reader, limit, filter)
        if (row := feed.view.catalogue.row(article, feed.view.articles)) is None:
            raise NotFound(f"article: no article has the id {checks.quoted(article)}")
        return feed.explain(row)

    def feed(self, reader: str, limit: int) -> list[Explanation]:
        """A reader's feed, with each article explained."""
        feed = self._feed(reader, limit, None)
        return [feed.explain(row) for row in feed.made.rows]

    def preview(
        self, rule: Rule, reader: str | None = None, cluster: int | None = None, limit: int = 10
    ) -> Preview:
        """The rule is taken to be in force, whatever its times."""
        checks.between("limit", limit, 1, limits.HITS)
        if reader is not None and cluster is not None:
            raise InvalidArgument("reader: give a reader or a cluster, not both")
        view, time = self._mirror.view, self._mirror.clock()
        rule, now = replace(completed(rule, view, time), start=None, end=None), time.timestamp()
        rule_plans = view.rule_plans.trying(rule)
        views = view, replace(view, rule_plans=rule_plans, eligibility=rule_plans.eligibility)
        lists: list[list[Item]]
        if reader is not None:
            checks.identifier("reader", reader)
            profile, variant = self._profiles.get(view, reader), variant_for(view, reader)
            cluster = cluster_of(view, profile)
            lists = [items(view, *arranged(each, profile, variant, limit, now)[:3]) for each in views]
        else:
            if cluster is None and rule.clusters:
                cluster = rule_plans.successors.get(rule.clusters[0], rule.clusters[0])
            position = None if cluster is None else position_of(view, cluster)
            lists = [edition(each, position, limit, now).items for each in views]
        return Preview(lists[0], lists[1], len(view.eligibility.named(rule)), cluster, _label(view, cluster))

    def _feed(self, reader: str, limit: int, filter: Filter | None) -> "_Feed":
        checks.identifier("reader", reader)
        checks.between("limit", limit, 1, limits.HITS)
        view, now = self._mirror.view, self._mirror.clock().timestamp()
        return _Feed(view, reader, self._profiles.get(view, reader), limit, now, filter)


class _Feed:
    """One reader's feed, made by the code that serves it."""

    def __init__(
        self, view: View, reader: str, profile: ranking.Profile, limit: int, now: float, filter: Filter | None
    ) -> None:
        self.view, self._profile, self._limit, self._now, self._filter = view, profile, limit, now, filter
        self._variant, self._cluster = variant_for(view, reader), cluster_of(view, profile)
        self.made = arranged(view, profile, self._variant, limit, now, filter)

    def explain(self, row: int) -> Explanation:
        view, made = self.view, self.made
        covering = view.rule_plans.covering(self._cluster, self._now)
        rules = [rule for rule in covering if row in view.eligibility.named(rule)]
        parts = ranking.score_parts(
            self._profile, view.articles, view.editions, row, self._now, variant=self._variant.ranking
        )
        if lift := sum(desk.lift(rule) for rule in rules if rule.strength):
            parts["rules"] = lift
        place, ranked = _place(made.rows, row), _place(made.ranking.rows.tolist(), row)
        if place:
            reason, left_out = made.reasons[place - 1], ""
            verdict = f"It is number {place}, because {BECAUSE[reason]}."
        else:
            reason = made.ranking.reasons[ranked - 1] if ranked else ""
            left_out, verdict = self._left_out(row, rules)
        return Explanation(
            article=view.catalogue.summaries[row],
            verdict=verdict,
            cluster=self._cluster,
            label=_label(view, self._cluster),
            source=made.ranking.source,
            reason=reason,
            place=place,
            ranked=ranked,
            left_out=left_out,
            score=sum(parts.values()),
            parts=[ScorePart(*part) for part in parts.items()],
            rules=rules,
        )

    def _left_out(self, row: int, rules: Sequence[Rule]) -> tuple[str, str]:
        view, now, barred = self.view, self._now, self._profile.barred.tolist()
        opens, expires = view.eligibility.opens[row], view.catalogue.expires[row]
        if expires == float("-inf"):
            return "withdrawn", "It is withdrawn, until it is published again."
        if now < opens:
            return "embargoed", f"It is under embargo until {_time(opens)}."
        if expires <= now:
            return "expired", f"It expired at {_time(expires)}."
        if view.eligibility.closes[row] <= now:
            return (
                "too_old",
                f"It is older than the site's limit of {view.eligibility.max_age_hours:g} hours.",
            )
        if rules and rules[0].action == "block":
            return "blocked", f"Rule {rules[0].id} keeps it out: {described(rules[0])}."
        if not view.eligibility.allowed(now, self._filter).mask[row]:
            return "filtered", "It does not match the feed's filter."
        if row in barred:
            return "read", "They have read or hidden it."
        stories = view.eligibility.stories
        for others, which in ((barred, "they have read or hidden"), (self.made.rows, "is in their feed")):
            for other in others:
                if other < len(stories) and stories[other] == stories[row]:
                    return "copy", f"It is a copy of {view.articles.ids[other]}, which {which}."
        held = [described(rule) for rule in rules if rule.action in ("cap", "bury")]
        verdict = f"It may be served, but is not among their first {self._limit:,}."
        return "outranked", f"{verdict} Held back by: {'; '.join(held)}." if held else verdict


def _place(rows: list[int], row: int) -> int | None:
    return rows.index(row) + 1 if row in rows else None


def _label(view: View, cluster: int | None) -> str:
    return "" if cluster is None else str(view.labels[position_of(view, cluster)]["label"])


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
