"""Readers arrive in shards. A run fits on a sample of them that does not depend on the sharding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from broadsheet.model.errors import InvalidArgument

from .geometry import Floats, Ints, Mask

Keys = NDArray[np.uint64]

_LARGEST = 1e15  # Sums of squares of anything larger overflow float32.


@dataclass(frozen=True, eq=False)
class Shard:
    """Some readers, one a row."""

    vectors: Floats
    """float32 (n, d)."""
    clicks: Floats
    """float32 (n,): how many articles the reader opened; 0 if the caller gave the vector."""
    focus: Floats
    """float32 (n,) in [0, 1]: the length of the weighted mean of their articles' unit vectors."""
    keys: Keys
    """uint64 (n,): a stable hash of the reader's id."""

    @classmethod
    def of(cls, vectors: Floats, first_key: int = 0) -> "Shard":
        """Readers known only by their vectors, with keys that count up from `first_key`."""
        rows = len(vectors)
        keys = np.arange(first_key, first_key + rows, dtype=np.uint64)
        return cls(vectors, np.zeros(rows, np.float32), np.ones(rows, np.float32), keys)

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Shard":
        return Shard(self.vectors[rows], self.clicks[rows], self.focus[rows], self.keys[rows])

    def marks(self) -> NDArray[np.uint32]:
        """A hash of each reader's key and clicks, (n,): it stays the same until they click again."""
        return lots(lots(self.keys, 0) + self.clicks.astype(np.int64).astype(np.uint64), 0).astype(np.uint32)

    def checked(self) -> "Shard":
        """The same readers in the documented dtypes. Raises InvalidArgument if they are malformed."""
        vectors, clicks, focus = (np.asarray(a, np.float32) for a in (self.vectors, self.clicks, self.focus))
        keys = np.asarray(self.keys, np.uint64)
        if vectors.ndim != 2 or (len(vectors) and not vectors.shape[1]):
            raise InvalidArgument(f"reader vectors must have shape (n, d), not {vectors.shape}")
        if not clicks.shape == focus.shape == keys.shape == (len(vectors),):
            raise InvalidArgument(f"clicks, focus and keys must each have shape ({len(vectors)},)")
        for name, values in (("reader vectors", vectors), ("clicks", clicks), ("focus", focus)):
            # The sum of squares takes one quick pass, and nearly always settles it.
            if not (np.vdot(values, values) < _LARGEST**2 or np.abs(values).max() < _LARGEST):
                raise InvalidArgument(f"{name} must be finite and below {_LARGEST:g}")
        return Shard(vectors, clicks, focus, keys)


ShardLoader = Callable[[], Shard]
"""Reads one shard. It may be called more than once, and in another process, so it must be picklable."""


def lots(keys: Keys, seed: int) -> Keys:
    """Each reader's place in the draw for `seed`: the SplitMix64 finaliser, which is one to one."""
    mixed = keys + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    result: Keys = mixed ^ (mixed >> np.uint64(31))
    return result


def draw(load: ShardLoader, seed: int, cutoff: int) -> tuple[int, Shard]:
    """How many readers a shard has, and those whose lot is at most `cutoff`."""
    shard = load().checked()
    drawn = lots(shard.keys, seed) <= np.uint64(cutoff)
    return len(shard), shard if drawn.all() else shard[drawn]


def thin(parts: list[Shard], seed: int, size: int) -> int:
    """Leaves in `parts` only the `size` readers with the lowest lots, and gives the highest of those."""
    drawn = lots(np.concatenate([part.keys for part in parts]), seed)
    order = np.argsort(drawn, kind="stable")[:size]
    kept = np.zeros(len(drawn), bool)
    kept[order] = True
    for at, rows in enumerate(np.split(kept, np.cumsum([len(part) for part in parts[:-1]]))):
        parts[at] = parts[at][rows]
    return int(drawn[order[-1]])


def lowest(parts: Sequence[Shard], seed: int, size: int) -> Shard:
    """The `size` readers with the lowest lots, in that order, so any prefix is a fair sample too."""
    filled = [part for part in parts if len(part)]
    widths = sorted({part.vectors.shape[1] for part in filled})
    if len(widths) > 1:
        raise InvalidArgument(f"shards differ in dimension: {widths[0]} and {widths[-1]}")
    if not filled:
        return parts[-1]
    keys = np.concatenate([part.keys for part in filled])
    order = np.argsort(lots(keys, seed), kind="stable")[:size]
    # Gathered part by part, so that the candidates' vectors are never copied whole.
    vectors = np.empty((len(order), widths[0]), np.float32)
    start = 0
    for part in filled:
        here = (order >= start) & (order < start + len(part))
        vectors[here] = part.vectors[order[here] - start]
        start += len(part)
    clicks = np.concatenate([part.clicks for part in filled])
    focus = np.concatenate([part.focus for part in filled])
    return Shard(vectors, clicks[order], focus[order], keys[order])
