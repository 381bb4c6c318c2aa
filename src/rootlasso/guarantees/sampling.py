"""How the rows were drawn: independently, in clusters or in time. Folds and bounds both follow from it."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso.chunks.sketch import Keys
from rootlasso.designs.inputs import check_labels
from rootlasso.tuning.folds import Folding

# A row that occurs more often than this is a common value of discrete data, and no copy.
_MOST_COPIES = 10
# With this many rows a column, a fit gains next to nothing from having seen a row's copy.
_AMPLE_ROWS = 200


@dataclass(frozen=True, eq=False)
class Sampling:
    """`clusters` are codes for the user's labels, and `weights` are at most 1."""

    n_rows: int
    weights: Floats | None
    clusters: Indices | None
    time_ordered: bool

    @classmethod
    def of(cls, n_rows: int, weights: Floats | None, clusters: Any, time_ordered: bool) -> "Sampling":
        if clusters is not None and time_ordered:
            raise ValueError("Give clusters or time_ordered, not both. For a panel, cluster by unit.")
        codes = None if clusters is None else check_labels(clusters, n_rows, "clusters")
        return cls(n_rows, None if weights is None else weights / weights.max(), codes, bool(time_ordered))

    @property
    def is_dependent(self) -> bool:
        return self.clusters is not None or self.time_ordered

    def take(self, rows: Indices) -> "Sampling":
        weights = None if self.weights is None else self.weights[rows]
        clusters = None if self.clusters is None else self.clusters[rows]
        return Sampling(len(rows), weights, clusters, self.time_ordered)

    def counted(self) -> Indices:
        """The rows of positive weight."""
        return np.arange(self.n_rows) if self.weights is None else np.flatnonzero(self.weights)

    def units(self) -> Indices | None:
        """Codes 0 to k - 1 for groups of rows that are nearly independent, or None if single rows are."""
        if self.time_ordered:
            # Short stretches hide dependence, while few of them only widen the bound, so they are long.
            return np.arange(self.n_rows) * max(round(self.n_rows**0.4), 2) // self.n_rows
        if self.clusters is None:
            return None
        return (np.cumsum(np.bincount(self.clusters) > 0) - 1)[self.clusters]

    def require_units(self, least: int) -> None:
        count = self.n_rows if self.clusters is None else np.count_nonzero(np.bincount(self.clusters))
        if count < least:
            kind = "rows" if self.clusters is None else "clusters"
            raise ValueError(f"This needs at least {least} usable {kind}, but has {count}.")

    def split(self, n_parts: int, random_state: Any, together: Indices | None = None) -> Indices:
        """A part for each row. Clusters, stretches of time, or else the groups in `together`, stay whole."""
        if self.time_ordered:
            return np.arange(self.n_rows) * min(n_parts, self.n_rows) // self.n_rows
        groups = together if self.clusters is None else self.units()
        count = self.n_rows if groups is None else int(groups.max()) + 1
        parts = Folding.of(n_parts, whole_seed(random_state), count).labels(np.arange(count))
        return parts if groups is None else parts[groups]

    def assumption(self) -> str:
        if self.time_ordered:
            claim = (
                "The rows are a stationary series whose memory is short beside a stretch of "
                f"{round(self.n_rows**0.6):,} rows. A trend is a shift, and must be stated as one."
            )
        elif self.clusters is not None:
            count = np.count_nonzero(np.bincount(self.clusters))
            claim = (
                f"The {count:,} clusters, and those of new rows, are independent draws from one distribution."
            )
        else:
            claim = "The rows are independent draws from the distribution that new rows shift from."
        return claim if self.weights is None else f"{claim} Errors are weighted as these rows are."


def copies(n_rows: int, n_columns: int, keys: Callable[[], Keys]) -> Indices | None:
    """Codes that join rows to their copies, where a copy among the training rows would flatter a model."""
    if n_rows >= _AMPLE_ROWS * n_columns:
        return None
    _, first, kinds, counts = np.unique(keys(), return_index=True, return_inverse=True, return_counts=True)
    if not (is_copy := ((counts > 1) & (counts <= min(_MOST_COPIES, n_rows // 20)))[kinds]).any():
        return None
    return np.unique(np.where(is_copy, first[kinds], np.arange(n_rows)), return_inverse=True)[1]


def generator(random_state: Any) -> np.random.Generator:
    """None counts as 0, so that the same call gives the same numbers."""
    return np.random.default_rng(0 if random_state is None else random_state)


def whole_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral | None) and 0 <= int(random_state or 0) < 2**32:
        return int(random_state or 0)
    return int(generator(random_state).integers(2**32))
