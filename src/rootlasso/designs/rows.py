"""What dense and sparse data share: weights, the outcome, and the results of the first pass."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rootlasso._arrays import Floats, Indices, Matrix
from rootlasso.designs.base import LAST_BITS, Design, constant_to_zero

# Rows are worked through in chunks of about this many numbers, which stay in the cache.
CHUNK = 1 << 16
# Beyond this ratio of mean to spread, centring after a product instead of before it loses too many digits.
FAR_FROM_ZERO = 100.0


class Scan(NamedTuple):
    """Weighted means, for each column, of `x - origin`, its square and its product with the centred y."""

    origins: Floats
    offsets: Floats
    squares: Floats
    cross: Floats


@lru_cache(maxsize=4)
def key_factors(count: int) -> NDArray[np.uint32]:
    """A row's key sums its numbers' float32 bits times these. Model files need them unchanged."""
    mixed = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return (mixed >> np.uint64(32)).astype(np.uint32) | np.uint32(1)


def positions(rows: slice | Indices) -> Indices:
    return np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows


class RowDesign(Design):
    """Data held row by row. X is never copied, centred or changed."""

    def __init__(self, X: Matrix, y: Floats, weights: Floats | None, centre: bool, names: list[str] | None):
        self.X, self.y, self.weights, self.centre, self.names = X, y, weights, centre, names
        self.n_rows, self.n_columns = X.shape
        self.total_weight = self.effective_rows = float(self.n_rows)
        # Each row's share of the weight, or a single share for all.
        self.shares: Floats = np.array([1 / self.n_rows])
        self._heaviest = 0
        if weights is not None:
            self.total_weight = float(weights.sum())
            self.shares = weights / self.total_weight
            self.effective_rows = 1 / float(self.shares @ self.shares)
            self._heaviest = int(weights.argmax())
        self._row_scales: dict[float, Floats | float] = {}
        with np.errstate(all="ignore"):
            self._measure()

    def _measure(self) -> None:
        # A mean is kept as a value from the data plus an offset, so that large offsets cost no digits.
        self._y_origin = float(self.y[self._heaviest]) if self.centre else 0.0
        y = self.y - self._y_origin
        self._y_offset = self._mean(y) if self.centre else 0.0
        y -= self._y_offset
        self.y_mean = self._y_origin + self._y_offset
        spread = self._mean(y * y) ** 0.5
        self.y_spread = spread if spread > LAST_BITS * abs(self.y_mean) else 0.0
        if not 1e-150 < spread < 1e150 and (y * (self.shares > 0)).any():
            raise ValueError("The spread of y is outside 1e-150 to 1e150. Change its units.")
        y *= self.shares
        self._key_sums = np.zeros(self.n_rows, dtype=np.uint64)
        self._origins, offsets, squares, self.cross = self._scan(y, key_factors(self.n_columns + 1)[1:])
        if not squares.max() < 1e300 or (squares.min() < 1e-300 and offsets[squares < 1e-300].any()):
            self._refuse(int(np.argmax(~(squares < 1e300) | ((squares < 1e-300) & (offsets != 0)))))
        self._offsets = offsets if self.centre else np.zeros(self.n_columns)
        self.means = self._origins + self._offsets
        self.spreads = constant_to_zero(np.sqrt(np.maximum(squares - self._offsets**2, 0)), self.means)
        self.cross[self.spreads == 0] = 0

    @cached_property
    def row_keys(self) -> NDArray[np.uint32]:
        """A hash of each row, however stored, by which guarantees tell training rows from fresh ones."""
        sums = self._key_sums
        del self._key_sums
        keys = np.empty(self.n_rows, dtype=np.uint32)
        for rows in self.chunks(1):
            bits = (self.y[rows].clip(-3e38, 3e38).astype(np.float32) + np.float32(0)).view(np.uint32)
            mixed = sums[rows] + bits * np.uint64(0x7F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x94D049BB133111EB)
            keys[rows] = mixed >> np.uint64(32)
        return keys

    @property
    def counted_keys(self) -> NDArray[np.uint32]:
        """Of the rows that have weight."""
        return self.row_keys if self.weights is None else self.row_keys[self.weights > 0]

    def _mean(self, values: Floats) -> float:
        return float(values.sum()) / self.n_rows if self.weights is None else float(values @ self.shares)

    def _refuse(self, column: int) -> None:
        values = self.X[:, [column]]
        bad = ~np.isfinite(values.toarray() if self.is_sparse else values)
        name = repr(self.names[column]) if self.names else column
        if bad.any():
            raise ValueError(f"X contains NaN or infinity in column {name}, first in row {bad.argmax()}.")
        raise ValueError(f"The spread of column {name} of X is outside 1e-150 to 1e150. Change its units.")

    @abstractmethod
    def _scan(self, weighted_y: Floats, factors: NDArray[np.uint32]) -> Scan:
        """The first pass. It also adds each row's hash to `_key_sums`."""

    @abstractmethod
    def gather(self, rows: slice | Indices, columns: Indices, r: float | None) -> Floats:
        """A dense, centred piece. With `r=None` its rows are not scaled."""

    def chunks(self, width: int, least: int = 1) -> Iterator[slice]:
        size = max(CHUNK // max(width, 1), least)
        return (slice(start, min(start + size, self.n_rows)) for start in range(0, self.n_rows, size))

    def reweighted(self, factors: Floats) -> Self:
        """The same rows with their weights multiplied: how a fold is taken without a copy."""
        weights = factors if self.weights is None else factors * self.weights
        return type(self)(self.X, self.y, weights, self.centre, self.names)

    @cached_property
    def far_columns(self) -> Indices:
        return (np.abs(self.means) > FAR_FROM_ZERO * self.spreads).nonzero()[0]

    def row_scales(self, r: float = 2.0) -> Floats | float:
        if r not in self._row_scales:
            self._row_scales[r] = self.n_rows ** (-1 / r) if self.weights is None else self.shares ** (1 / r)
        return self._row_scales[r]

    def centred_outcome(self, rows: slice | Indices) -> Floats:
        y = self.y[rows] - self._y_origin
        y -= self._y_offset
        return y if self.y_spread else np.zeros(len(y))

    def outcome(self, r: float = 2.0) -> Floats:
        y = self.centred_outcome(slice(None))
        y *= self.row_scales(r)
        return y

    def columns(self, columns: Indices, r: float = 2.0) -> Floats:
        return self.gather(slice(0, self.n_rows), columns, r)

    def bordered(self, rows: slice | Indices, order: Indices | None = None) -> Floats:
        """A column of ones, all centred columns and the centred outcome, for unscaled rows in that order."""
        rows = rows if order is None else positions(rows)[order]
        y = self.centred_outcome(rows)
        return np.column_stack([np.ones(len(y)), self.gather(rows, np.arange(self.n_columns), None), y])

    def fitted(self, rows: Indices, columns: Indices, coefs: Floats) -> Floats:
        """Centred fitted values on some rows, unscaled: a row for each row of `coefs`."""
        return coefs @ self.gather(rows, columns, None).T

    @abstractmethod
    def score_norms(self, summing: Matrix) -> Floats:
        """The length of each column of `summing @ X`, for a sparse `summing` and the centred, unscaled X."""
