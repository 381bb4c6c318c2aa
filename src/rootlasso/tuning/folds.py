"""Splits of the rows, as choices among disjoint parts, so that work on a part is shared by all splits."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from rootlasso._arrays import Indices
from rootlasso.designs import RowDesign


@dataclass(frozen=True)
class Splits:
    """How many times each split (a row) takes each part (a column) for training, and for testing."""

    train: Indices
    test: Indices

    @classmethod
    def leaving_one_out(cls, n_parts: int) -> "Splits":
        test = np.eye(n_parts, dtype=np.intp)
        return cls(1 - test, test)

    @property
    def n_parts(self) -> int:
        return self.train.shape[1]

    def within(self, counts: Indices) -> "Splits":
        return Splits(self.train * counts, self.test * counts)


def shuffled_folds(
    design: RowDesign, count: int, clusters: Indices | None, seed: int
) -> tuple[Indices, Splits]:
    """Each row's part. Clusters stay whole, and rows without weight change nothing."""
    rows = slice(None) if design.weights is None else np.flatnonzero(design.weights)
    if clusters is not None:
        units = np.unique(clusters[rows], return_inverse=True)[1]
    n_units = len(design.y[rows]) if clusters is None else int(units.max()) + 1
    count = min(count, n_units)
    sizes = n_units // count + (np.arange(count) < n_units % count)
    folds = np.empty(n_units, dtype=np.min_scalar_type(count))
    # The same folds as scikit-learn's KFold with this seed.
    folds[np.random.RandomState(seed).permutation(n_units)] = np.arange(count, dtype=folds.dtype).repeat(
        sizes
    )
    labels = np.zeros(design.n_rows, dtype=folds.dtype)
    labels[rows] = folds if clusters is None else folds[units]
    return labels, Splits.leaving_one_out(count)


def _refined(labels: Indices, finer: Indices) -> tuple[Indices, Indices, Indices]:
    """Labels for the pairs of labels that occur, and the two halves of each such pair."""
    base = int(finer.max()) + 1
    pairs = labels.astype(np.intp) * base + finer
    present = np.bincount(pairs) > 0
    codes = (present.cumsum() - 1).astype(np.min_scalar_type(present.sum()))
    return codes[pairs], *np.divmod(np.flatnonzero(present), base)


def listed_folds(pairs: Iterable[tuple[Any, Any]], n_rows: int) -> tuple[Indices, Splits]:
    """From (train, test) rows, given as positions or masks. They may overlap, repeat or leave rows out."""
    labels, counts = np.zeros(n_rows, dtype=np.intp), np.empty((0, 1), dtype=np.intp)
    everything = np.arange(n_rows)
    for pair in pairs:
        try:
            train, test = (np.bincount(everything[np.asarray(rows)], minlength=n_rows) for rows in pair)
        except (IndexError, ValueError):
            raise ValueError(f"cv must give (train, test) pairs of positions among {n_rows} rows.") from None
        base = int(test.max()) + 1
        labels, parents, roles = _refined(labels, train * base + test)
        counts = np.vstack([counts[:, parents], *np.divmod(roles, base)])
    return labels, Splits(counts[0::2], counts[1::2])


def make_folds(cv: Any, design: RowDesign, clusters: Indices | None, seed: int) -> tuple[Indices, Splits]:
    if isinstance(cv, Integral):
        return shuffled_folds(design, int(cv), clusters, seed)
    if hasattr(cv, "split"):
        cv = cv.split(design.X, design.y) if clusters is None else cv.split(design.X, design.y, clusters)
    return listed_folds(cv, design.n_rows)


def crossed(outer: tuple[Indices, Splits], inner: tuple[Indices, Splits]) -> tuple[Indices, Splits, Splits]:
    """Parts fine enough for both, and the two sets of splits in terms of those parts."""
    labels, *parents = _refined(outer[0], inner[0])
    first, second = (
        Splits(s.train[:, p], s.test[:, p]) for s, p in zip((outer[1], inner[1]), parents, strict=True)
    )
    return labels, first, second
