"""Splits of the rows, as choices among disjoint parts, so that work on a part is shared by all splits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso._jit import kernel
from rootlasso.designs import RowDesign

# A shuffle makes folds of equal size, but must be held whole. Beyond this many rows, chance evens them out.
MOST_SHUFFLED = 100_000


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


@kernel
def _scramble(positions: Indices, start: np.uint64, out: Floats) -> None:
    for i in range(len(positions)):
        bits = start + np.uint64(positions[i]) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        out[i] = np.int64(bits >> np.uint64(11)) * 2.0**-53


def uniform_draws(positions: Indices, seed: int) -> Floats:
    """A number in [0, 1) for each position, whichever others are asked for: the SplitMix64 generator."""
    draws = np.empty(len(positions))
    _scramble(positions, np.random.SeedSequence(seed).generate_state(1, np.uint64)[0], draws)
    return draws


@dataclass(frozen=True)
class Folding:
    """Deals rows into folds by position alone, so that any chunk of them can be dealt by itself.

    `n_rows` rows are shuffled as by scikit-learn's `KFold`. Without it, each row draws its own fold.
    """

    count: int
    seed: int
    n_rows: int | None = None

    @classmethod
    def of(cls, count: int, seed: int, n_rows: int) -> "Folding":
        return cls(count, seed) if n_rows > MOST_SHUFFLED else cls(min(count, n_rows), seed, n_rows)

    def nested(self) -> "Folding":
        """For tuning within the folds of another folding, which these must not repeat."""
        return replace(self, seed=(self.seed + 7919) % 2**32)

    def labels(self, positions: Indices) -> Indices:
        kind = np.min_scalar_type(self.count)
        if self.n_rows is None:
            return (uniform_draws(positions, self.seed) * self.count).astype(kind)
        sizes = self.n_rows // self.count + (np.arange(self.count) < self.n_rows % self.count)
        folds = np.empty(self.n_rows, dtype=kind)
        order = np.random.RandomState(self.seed).permutation(self.n_rows)
        folds[order] = np.arange(self.count, dtype=kind).repeat(sizes)
        return folds[positions]


@dataclass(frozen=True)
class ListedFolding(Folding):
    """Folds that were made with all rows in view."""

    folds: bytes = b""  # as 32-bit integers, in a form that can be compared and hashed

    def labels(self, positions: Indices) -> Indices:
        return np.frombuffer(self.folds, np.uint32)[positions].astype(np.min_scalar_type(self.count))


def shuffled_folds(
    design: RowDesign, count: int, clusters: Indices | None, seed: int
) -> tuple[Indices, Splits]:
    """Each row's part. Clusters stay whole, and rows without weight change nothing."""
    rows = slice(None) if design.weights is None else np.flatnonzero(design.weights)
    if clusters is None:
        units = np.arange(len(design.y[rows]))
    else:
        units = np.unique(clusters[rows], return_inverse=True)[1]
    folding = Folding.of(count, seed, int(units.max()) + 1)
    folds = folding.labels(units)
    labels = np.zeros(design.n_rows, dtype=folds.dtype)
    labels[rows] = folds
    return labels, Splits.leaving_one_out(folding.count)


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
