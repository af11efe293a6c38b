"""An index that follows puts and deletes.

It is a tuple of immutable segments: the main index, then a few flat ones with what was put since. A write
swaps in a new tuple, so searches take no lock. A background thread folds the small segments together,
and rebuilds the main index once a twentieth of it has changed. Every rebuild tunes LSH and makes
`auto`'s choice afresh, which is how both follow drifting data.
"""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from broadsheet.model.errors import InvalidArgument

from . import segments
from .arrays import Doubles, Longs
from .auditing import audit
from .checks import check_alpha, check_whole
from .choosing import build
from .flat import Flat, Work
from .metrics import Metric, Vectors
from .points import keep_points
from .rows import Picked, Rows, by_id
from .segments import Segment, Selection, gather
from .settings import IndexSettings

log = logging.getLogger(__name__)

STALE_SHARE = 0.05
SMALL_SEGMENT = 128  # rows; a put copies a last segment this small, rather than start another
QUIET_SECONDS = 0.05  # a rebuild waits for such a lull in the writes, so that a bulk load causes few
MAX_SEGMENTS = 16  # but no longer than this allows


@dataclass(frozen=True)
class IndexDescription:
    kind: str  # what really serves: flat, kdtree or lsh
    reason: str
    mode: str  # how it searches, such as "probed bins" or "scanned all codes"
    size: int
    bytes: int


class LiveIndex:
    """Vectors under handles: small non-negative integers that the caller assigns, one for each id.

    A vector keeps its handle, whereas its row within a segment changes with every rebuild.
    Ids only break ties. Dense vectors are kept as float32. Every method is safe to call from any thread.
    """

    def __init__(
        self,
        settings: IndexSettings,
        handles: ArrayLike,
        ids: Sequence[str],
        vectors: Vectors,
        *,
        by_handle: bool = False,
    ) -> None:
        """Build the index now, on its own copy of `vectors`. They have shape (n, d), and n may be 0.

        With `by_handle`, `vectors` is a float32 table with a row a handle, of which it reads `handles`.
        That spares the caller a copy.
        """
        self.settings = settings
        self._metric = Metric(settings.metric, settings.weights)
        rows = self._rows(handles, ids, vectors, None, by_handle)
        self._dimension = rows.vectors.shape[1]
        self._plan = settings  # what rebuilds follow; a repair may change it
        self._repair_note = ""
        index, self._reason = build(settings, keep_points(rows.vectors, self._metric))
        self.segments: tuple[Segment, ...] = (Segment.of(index, rows),)
        self._writing = threading.Lock()
        self._compacting = threading.RLock()
        self._sealed = 1  # leading segments that a put must not merge, since a compaction may be reading them
        self._written = threading.Event()
        self._tidier: threading.Thread | None = None
        self._closed = False

    def __len__(self) -> int:
        return sum(segment.alive.size for segment in self.segments)

    def search(
        self,
        queries: Vectors,
        k: int,
        *,
        among: Selection | None = None,
        alpha: float | None = None,
        exact: bool = False,
    ) -> list[tuple[Doubles, Longs]]:
        """For each query, the distances and handles of its min(k, eligible) nearest, ties by id.

        `exact` overrules alpha and LSH's hashing. It suits queries of another kind than the stored vectors,
        such as a typed word among articles, for which LSH was not tuned.
        """
        checked = self._check(queries, "queries", self._dimension)
        alpha = self.settings.alpha if alpha is None else check_alpha(alpha)
        return segments.search(self.segments, checked, check_whole(k, "k", 1), among, alpha, Work(), exact)

    def put(self, handles: ArrayLike, ids: Sequence[str], vectors: Vectors) -> None:
        """Insert or replace. If a handle comes twice, the last wins. A refused batch changes nothing."""
        rows = self._rows(handles, ids, vectors, self._dimension)
        if not len(rows.handles):
            return
        new = self._flat(rows)
        with self._writing:
            kept = [segment.without(rows.handles) for segment in self.segments]
            if len(kept) > self._sealed and kept[-1].alive.size <= SMALL_SEGMENT:
                new = self._flat(gather([kept.pop(), new])[0])
            self._publish((*kept, new))

    def delete(self, handles: ArrayLike) -> None:
        """Remove the handles that are present."""
        doomed = np.asarray(handles, np.int64).ravel()
        with self._writing:
            self._publish(tuple(segment.without(doomed) for segment in self.segments))

    def describe(self) -> IndexDescription:
        now = self.segments
        size, memory = sum(s.alive.size for s in now), sum(s.nbytes for s in now)
        return IndexDescription(
            now[0].index.kind, self._repair_note or self._reason, now[0].index.mode, size, memory
        )

    def switch(self, settings: IndexSettings) -> None:
        """Serve from an index with other settings, but the same metric. The two share their vectors."""
        if (settings.metric, settings.weights) != (self.settings.metric, self.settings.weights):
            raise InvalidArgument("metric: cannot change in a live index; make a new one")
        with self._compacting:
            index, reason = build(settings, self.segments[0].index.points)
            with self._writing:
                self.segments = (replace(self.segments[0], index=index), *self.segments[1:])
                self.settings = self._plan = settings
                self._reason, self._repair_note = reason, ""

    def repair(self) -> str:
        """Rebuild with a new seed and audit; if that fails too, serve flat search from now on. Says which."""
        with self._compacting:
            self._plan = replace(self._plan, seed=self._plan.seed + 1)
            self._compact(0)
            result = audit(self, seed=self._plan.seed)
            worst = min(result.recall, result.filtered_recall)
            recall = f"recall {worst:.3f} against a target of {result.target:g}"
            if result.passed:
                self._repair_note = f"Rebuilt as {result.kind} after a failed audit, and now has {recall}."
            else:
                self._plan = replace(self._plan, kind="flat")
                self._compact(0)
                self._reason = f"Fell back to flat search, because even a rebuilt {result.kind} had {recall}."
            return self.describe().reason

    def settle(self) -> None:
        """Wait until no background work is left."""
        while tidier := self._tidier:
            tidier.join()

    def close(self) -> None:
        """Stop background work, after the step in hand. Searches still work."""
        self._closed = True
        self.settle()

    def _check(self, vectors: Vectors, field: str, dimension: int | None) -> Any:
        checked = self._metric.check(vectors, field, dimension)
        if checked.dtype == np.float64 and not self._metric.on_sets:
            return self._metric.check(checked.astype(np.float32), field)
        return checked

    def _rows(
        self,
        handles: ArrayLike,
        ids: Sequence[str],
        vectors: Vectors,
        dimension: int | None,
        by_handle: bool = False,
    ) -> Rows:
        table: Any = vectors if by_handle else self._check(vectors, "vectors", dimension)
        numbers, names = np.asarray(handles, np.int64), np.array(ids, np.object_)
        places = numbers if by_handle else np.arange(table.shape[0])
        if not numbers.shape == names.shape == places.shape or np.any(numbers < 0):
            raise InvalidArgument("handles: expected one id and one non-negative handle for each vector")
        order = by_id(names, np.sort(len(numbers) - 1 - np.unique(numbers[::-1], return_index=True)[1]))
        copy = Picked([table], places)[order]
        return Rows(
            numbers[order], names[order], self._check(copy, "vectors", dimension) if by_handle else copy
        )

    def _flat(self, rows: Rows) -> Segment:
        return Segment.of(Flat(keep_points(rows.vectors, self._metric)), rows)

    def _publish(self, latest: tuple[Segment, ...]) -> None:
        self.segments = latest
        self._written.set()
        if self._tidier is None and self._untidy_from() is not None:
            tidier = threading.Thread(target=self._tidy, name="index-compaction", daemon=True)
            tidier.start()
            self._tidier = tidier  # only now, since `settle` cannot join a thread that has not started

    def _untidy_from(self) -> int | None:
        """The first segment of those that are due to be merged, if any are."""
        main, *recent = self.segments
        if self._closed:
            return None
        changed = len(main.index) - main.alive.size + sum(len(segment.index) for segment in recent)
        if changed > STALE_SHARE * len(main.index):
            return 0
        return 1 if len(recent) > 2 else None

    def _tidy(self) -> None:
        while True:
            self._written.clear()
            if self._written.wait(QUIET_SECONDS) and not self._closed and not self._overdue():
                self._written.clear()
                continue
            with self._writing:
                first = self._untidy_from()
                if first is None:
                    self._tidier = None
                    return
            try:
                self._compact(first)
            except Exception:
                log.exception("Could not compact the index; it still serves, and the next write tries again")
                with self._writing:
                    self._tidier = None
                return

    def _overdue(self) -> bool:
        now = self.segments
        dead = sum(len(segment.index) - segment.alive.size for segment in now)
        return len(now) > MAX_SEGMENTS or dead > len(self)

    def _compact(self, first: int) -> None:
        """Replace the segments from `first` on with one, while writes go on."""
        with self._compacting:
            with self._writing:
                sources, self._sealed = self.segments[first:], len(self.segments)
            if not sources:
                return
            rows, taken = gather(sources)
            if first:
                merged = self._flat(rows)
            else:
                index, reason = build(self._plan, keep_points(rows.vectors, self._metric))
                merged = Segment.of(index, rows)
            with self._writing:
                now, end = self.segments, self._sealed
                alive = np.concatenate([segment.alive.mask for segment in now[first:end]])[taken]
                self.segments, self._sealed = (*now[:first], merged.keeping(alive), *now[end:]), 1
                if not first and self._plan.kind == self.settings.kind:
                    self._reason = reason
                if not first:
                    self._repair_note = ""
