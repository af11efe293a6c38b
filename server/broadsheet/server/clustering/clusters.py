"""The clusters as they are served. Answering for a reader loads none of the code that fits them."""

import io
import json
import zipfile
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from broadsheet.model.errors import InvalidArgument

from .distances import table_of
from .geometry import Cells, Floats, Ints, Mask, middles, squares, unit
from .memberships import weigh, weigh_one
from .outliers import LENIENT, Detector, fit_detector
from .shards import Shard, lots

OUTLIER = -2
"""Stands in place of a cluster's position."""
_FORMAT = 1
# Another cluster's weight falls by e to this power between the border and the reader's own centroid.
_SHARPNESS = 10.0


@dataclass(frozen=True, eq=False)
class Clusters:
    """K clusters in ascending order of id. K may be 0. Immutable, so threads can share it."""

    ids: Ints
    """int64 (K,), lasting from run to run."""
    centroids: Floats
    """float32 (K, d); of length 1 if `spherical`."""
    sizes: Ints
    """int64 (K,): the readers nearest to each centroid when the run was made, without outliers."""
    spherical: bool = False
    detector: Detector = LENIENT
    request: str = ""
    """What the operator asked for, such as "at most 64". Runs compare only if they had the same."""
    marks: Ints = field(default_factory=lambda: np.empty(0, np.uint32))
    """`Shard.marks` of some sampled readers, by which the next run knows who has been idle."""

    def __post_init__(self) -> None:
        for name, dtype in (("ids", np.int64), ("centroids", np.float32), ("sizes", np.int64)):
            frozen = np.array(getattr(self, name), dtype)
            frozen.flags.writeable = False
            object.__setattr__(self, name, frozen)
        if self.centroids.ndim != 2 or not self.ids.shape == self.sizes.shape == self.centroids.shape[:1]:
            raise InvalidArgument("clusters need one id and one size for each row of centroids")

    @classmethod
    def empty(cls, dimension: int = 0) -> "Clusters":
        """No clusters, as on a site with no readers."""
        return cls(np.empty(0, np.int64), np.empty((0, dimension), np.float32), np.empty(0, np.int64))

    def __len__(self) -> int:
        return len(self.ids)

    def nearest(self, vectors: Floats) -> Ints:
        """The position (not the id) of each reader's cluster: (n, d) to (n,). Needs K > 0."""
        vectors = self._checked(vectors)
        return self._cells.nearest(vectors)[0]

    def memberships(self, vectors: Floats) -> Floats:
        """Soft memberships, (n, d) to float64 (n, K). Rows sum to 1 and peak at `nearest`.

        A weight depends on how far the reader is from the border with that cluster, as a fraction of
        the way from the border to their own centroid. So it means the same in any space, at any scale.
        """
        vectors = self._checked(vectors)
        if not len(self):
            return np.empty((len(vectors), 0))
        return weigh(table_of(vectors, self._cells.blocks), self._steepness)

    def standing(self, vector: Floats, clicks: int, focus: float) -> tuple[Floats, bool]:
        """`memberships` and `outliers` of one reader, quickly. Needs K > 0 and a finite float32 vector."""
        if vector.shape != self.centroids.shape[1:]:
            raise InvalidArgument(f"the vector must have shape {self.centroids.shape[1:]}")
        weights, least = weigh_one(vector, self._cells.blocks, self._steepness)
        if not self.detector.suspects(least, clicks, focus):
            return weights, False
        return weights, bool(self.detector.flags(*np.array([[least], [clicks], [focus]]))[0])

    def outliers(self, vectors: Floats, clicks: Floats, focus: Floats) -> Mask:
        """Which readers fit no cluster, bool (n,). The arguments are as in `Shard`."""
        vectors = self._checked(vectors)
        far = len(self) and not self.spherical
        distances = self._cells.nearest(vectors)[1] if far else np.zeros(len(vectors))
        return self._flags(distances, clicks, focus)

    def place(self, vectors: Floats, clicks: Floats, focus: Floats) -> Ints:
        """As `nearest`, but `OUTLIER` for a reader who fits no cluster."""
        vectors = self._checked(vectors)
        positions, distances = self._cells.nearest(vectors)
        return np.where(self._flags(distances, clicks, focus), OUTLIER, positions)

    def moved(self, old: Shard, new: Shard, *, spherical: bool | None = None) -> "Clusters":
        """The same clusters and ids in a new space, given the same readers, row for row, in both.

        The new space counts as spherical if its vectors have length 1, unless `spherical` says. With
        no readers to go by, nothing can be carried over and the result is empty.
        """
        old, new = old.checked(), new.checked()
        if not np.array_equal(old.keys, new.keys):
            raise InvalidArgument("moving clusters needs the same readers, in the same order, in both spaces")
        if not len(self) or not len(new):
            return Clusters.empty(new.vectors.shape[1])
        if spherical is None:
            spherical = bool(np.allclose(squares(new.vectors), 1, atol=1e-3))
        order = np.argsort(lots(new.keys, 0))
        old, new = old[order], new[order]
        ordinary = ~self.outliers(old.vectors, old.clicks, old.focus)
        before, after = (s.vectors[ordinary] if ordinary.any() else s.vectors for s in (old, new))
        table = self._cells.distances(before)
        labels = table.argmin(axis=1)
        # A cluster with nobody in the sample goes where the reader nearest to it went.
        centroids = after[table.argmin(axis=0)]
        centroids[np.unique(labels)] = middles(after, labels)
        centroids = unit(centroids) if spherical else centroids
        detector = fit_detector(new, Cells(centroids).nearest(new.vectors)[1], spherical)
        return replace(self, centroids=centroids, spherical=spherical, detector=detector)

    def to_bytes(self) -> bytes:
        """Everything that `from_bytes` needs, as an `.npz` file with no pickles."""
        header = json.dumps({"format": _FORMAT, "spherical": self.spherical, "request": self.request})
        arrays = {"ids": self.ids, "centroids": self.centroids, "sizes": self.sizes, **vars(self.detector)}
        buffer = io.BytesIO()
        np.savez(buffer, header=np.array(header), marks=self.marks, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Clusters":
        """The inverse of `to_bytes`. Raises InvalidArgument for anything else."""
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as stored:
                header = json.loads(stored["header"].item())
                if header["format"] != _FORMAT:
                    raise ValueError(f"format {header['format']} is not {_FORMAT}")
                detector = Detector(stored["usual"], stored["widths"], stored["weights"])
                ids, centroids, sizes = stored["ids"], stored["centroids"], stored["sizes"]
                return cls(
                    ids, centroids, sizes, header["spherical"], detector, header["request"], stored["marks"]
                )
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InvalidArgument(f"cannot read the stored clusters: {error}") from error

    @cached_property
    def _cells(self) -> Cells:
        if not len(self):
            raise InvalidArgument("there are no clusters to be nearest to")
        return Cells(self.centroids)

    @cached_property
    def _steepness(self) -> Floats:
        return _SHARPNESS / np.maximum(self._cells.distances(self.centroids), 1e-30, dtype=np.float64)

    def _flags(self, distances: Floats, clicks: Floats, focus: Floats) -> Mask:
        clicks, focus = np.asarray(clicks), np.asarray(focus)
        if not clicks.shape == focus.shape == distances.shape:
            raise InvalidArgument(f"clicks and focus must each have shape ({len(distances)},)")
        return self.detector.flags(distances, clicks, focus)

    def _checked(self, vectors: Floats) -> Floats:
        vectors = np.asarray(vectors, np.float32)
        if vectors.ndim != 2 or (len(self) and vectors.shape[1] != self.centroids.shape[1]):
            raise InvalidArgument(
                f"vectors must have shape (n, {self.centroids.shape[1]}), not {vectors.shape}"
            )
        if not np.isfinite(vectors).all():
            raise InvalidArgument("reader vectors must be finite")
        return vectors
