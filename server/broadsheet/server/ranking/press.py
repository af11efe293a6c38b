"""One printing: every edition, and the tables from which feeds are finished."""

from dataclasses import asdict, dataclass, field
from enum import IntEnum

import numpy as np

from broadsheet.server.ranking.arrays import Floats, Ints, pack, stable_order, unpack
from broadsheet.server.ranking.closeness import Scale
from broadsheet.server.ranking.inputs import Shelf
from broadsheet.server.ranking.model import CLUSTER_SIGNALS, COLUMN, Model
from broadsheet.server.ranking.neighbours import Pool
from broadsheet.server.ranking.read_next import GRAIN, ReadNext
from broadsheet.server.ranking.trend import BLANKS, OLD_ROW

NEIGHBOUR_POOL = 256


class Reason(IntEnum):
    """Why an article is in a list. The numbers are stored."""

    EDITION = 0
    TRENDING = 1
    NEWEST = 2
    EXPLORE = 3
    READ_NEXT = 4
    SIMILAR = 5
    INTERESTS = 6


REASONS = tuple(reason.name.lower() for reason in Reason)


@dataclass(frozen=True, eq=False)
class Edition:
    """A ranked list, best first."""

    slots: Ints
    scores: Floats
    codes: Ints
    """Int8 positions in `REASONS`."""
    signals: Floats
    """(n, CLUSTER_SIGNALS)."""

    @property
    def reasons(self) -> list[str]:
        return [REASONS[code] for code in self.codes.tolist()]


@dataclass(frozen=True, eq=False)
class Lookups:
    """Ways into a press that are worked out on loading it, so that a feed need not search."""

    rows: Ints
    """Each slot's table row, or OLD_ROW. Slots beyond its end are newer than the press."""
    by_trend: Ints
    """The table's slots, best first."""
    by_section: Ints
    section_starts: Ints
    """Section s is `by_section[section_starts[s]:section_starts[s + 1]]`, best first."""
    main_section: int
    """The section that holds more than half of the table, or else -1."""
    next_slots: Ints
    """The slots of `read_next.targets`."""
    pool: Pool
    front_scores: Floats
    """By row."""
    by_cluster: Floats
    """(editions, rows + BLANKS, 1 + CLUSTER_SIGNALS): each edition's score and signals for each row."""


@dataclass(eq=False)
class Press:
    """What `print_editions` makes. It is never changed afterwards, so threads may share it."""

    front: Edition
    editions: list[Edition]
    """By cluster position."""
    model: Model
    printed: float
    clicks: int
    """How many it was printed from."""
    has_impressions: bool
    slots: Ints
    """The article in each table row; -1 for one that has left the shelf."""
    table: Floats
    """(rows + BLANKS, ARTICLE_SIGNALS)."""
    read_next: ReadNext
    scale: Scale
    lookups: Lookups = field(init=False)

    def bind(self, shelf: Shelf) -> "Press":
        """Work out the lookups. Any later view of the same shelf may be served with them."""
        present = np.flatnonzero(self.slots >= 0)
        rows = np.full(len(shelf), OLD_ROW, np.int32)
        rows[self.slots[present]] = present
        by_trend = self.slots[present[np.argsort(-self.table[present, COLUMN["trend"]], kind="stable")]]
        by_section = by_trend[stable_order(shelf.sections[by_trend] + 1)]
        starts = np.searchsorted(shelf.sections[by_section], np.arange(len(shelf.section_names) + 1))
        starts = starts.astype(np.int32)

        pool = Pool.of(self.front.slots[:NEIGHBOUR_POOL], shelf.vectors, self.scale)
        by_cluster = np.zeros((len(self.editions), len(self.slots) + BLANKS, 1 + len(CLUSTER_SIGNALS)), "f4")
        for cells, edition in zip(by_cluster, self.editions, strict=True):
            cells[:, 0] = edition.scores.min(initial=0) - 1
            cells[rows[edition.slots]] = np.column_stack([edition.scores, edition.signals])
        front = np.zeros(len(self.slots), np.float32)
        front[rows[self.front.slots]] = self.front.scores
        main = int(np.flatnonzero(2 * np.diff(starts) > len(self.slots)).max(initial=-1))
        following = self.slots[self.read_next.targets]
        self.lookups = Lookups(rows, by_trend, by_section, starts, main, following, pool, front, by_cluster)
        return self

    def to_bytes(self, shelf: Shelf) -> bytes:
        """Articles are stored by id, so any process with the same space can load them."""
        editions = [self.front, *self.editions]
        facts = {
            "ids": [shelf.ids[slot] if slot >= 0 else None for slot in self.slots.tolist()],
            "lengths": [len(edition.slots) for edition in editions],
            "printed": self.printed,
            "clicks": self.clicks,
            "has_impressions": self.has_impressions,
            "scale": asdict(self.scale),
        }
        arrays = {
            "rows": np.concatenate([self.lookups.rows[each.slots] for each in editions]).astype(np.int16),
            "scores": np.concatenate([each.scores for each in editions]),
            "codes": np.concatenate([each.codes for each in editions]),
            "signals": np.concatenate([each.signals for each in editions]).astype(np.float16),
            "model": np.frombuffer(self.model.to_bytes(), np.uint8),
            "table": self.table.astype(np.float16),
            "starts": self.read_next.starts,
            "targets": self.read_next.targets,
            "pairs": (self.read_next.values / GRAIN).astype(np.int8),
        }
        return pack("press", facts, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, shelf: Shelf) -> "Press":
        """Articles that are no longer on the shelf drop out."""
        facts, arrays = unpack(data, "press")
        arrays = {name: a.astype(np.float32) if a.dtype == np.float16 else a for name, a in arrays.items()}
        slots = np.array([shelf.slots.get(name, -1) for name in facts["ids"]], np.int32)
        columns = (slots[arrays["rows"]], arrays["scores"], arrays["codes"], arrays["signals"])
        front, *editions = (
            Edition(*(column[part[columns[0][part] >= 0]] for column in columns))
            for part in np.split(np.arange(len(columns[0])), np.cumsum(facts["lengths"])[:-1])
        )
        return cls(
            front,
            editions,
            Model.from_bytes(arrays["model"].tobytes()),
            facts["printed"],
            facts["clicks"],
            facts["has_impressions"],
            slots,
            arrays["table"],
            ReadNext(arrays["starts"], arrays["targets"], arrays["pairs"] * np.float32(GRAIN)),
            Scale(**facts["scale"]),
        ).bind(shelf)
