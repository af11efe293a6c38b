"""What a rule would do to each list that it covers."""

from dataclasses import dataclass
from datetime import datetime

from broadsheet.model import Item
from broadsheet.model.desk import Rule
from broadsheet.server.desk import composed
from broadsheet.server.newsroom.serving.editions import edition
from broadsheet.server.newsroom.serving.explaining import under
from broadsheet.server.newsroom.state.mirror import View
from broadsheet.server.newsroom.writing.rule_edits import audience_of


@dataclass(frozen=True)
class Comparison:
    """One list without and with a rule."""

    cluster: int | None
    label: str
    before: list[Item]
    after: list[Item]

    def moves(self) -> list[int | None]:
        """For each of `after`, how many places it rose; None if it was not in `before`."""
        places = {item.article.id: place for place, item in enumerate(self.before)}
        found = (places.get(item.article.id) for item in self.after)
        return [None if was is None else was - place for place, was in enumerate(found)]

    @property
    def change(self) -> tuple[int, int]:
        """How many articles come or go, and how far the others move in all. Larger is more."""
        moves = self.moves()
        lost = max(len(self.before) - len(self.after), 0)
        return moves.count(None) + lost, sum(abs(move) for move in moves if move)

    def in_section(self, section: str) -> tuple[int, int]:
        before, after = (
            sum(composed(item.article.section) == composed(section) for item in items)
            for items in (self.before, self.after)
        )
        return before, after


def of_editions(view: View, rule: Rule, places: int, now: datetime) -> list[Comparison]:
    """Every edition that the rule covers, with those that change most first."""
    audience, trial = audience_of(rule, view.rule_plans.successors), under(view, rule)
    ids = view.clusters.ids.tolist() if view.clusters else []
    compared = []
    for position in (
        [at for at, id in enumerate(ids) if id in audience] if audience else [None, *range(len(ids))]
    ):
        before, after = (edition(each, position, places, now.timestamp()) for each in (view, trial))
        compared.append(Comparison(before.cluster, before.label, before.items, after.items))
    return sorted(compared, key=lambda each: each.change, reverse=True)
