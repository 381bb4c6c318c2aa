"""Two samples, and the Wasserstein distance between their projections on a line."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rootlasso._arrays import Floats, Indices, Matrix

# Starts and matchings are computed from at most this many columns. Distances always use all of them.
_MOST_LEADING = 256
# Less mass than this is the rounding error of a running sum.
_SLIVER = 1e-15


class Plan(NamedTuple):
    """A coupling: `mass[k]` moves from row `first[k]` of one sample to row `second[k]` of the other."""

    first: Indices
    second: Indices
    mass: Floats


@dataclass(frozen=True)
class Sample:
    """Rows, dense or CSR, and their shares of the weight, which are positive and sum to 1."""

    rows: Matrix
    shares: Floats

    def __len__(self) -> int:
        return len(self.shares)

    @cached_property
    def is_even(self) -> bool:
        return bool(self.shares.min() == self.shares.max())

    def take(self, rows: Indices) -> "Sample":
        return Sample(self.rows[rows], self.shares[rows] / self.shares[rows].sum())

    def dense(self, columns: Indices) -> "Sample":
        if sparse.issparse(self.rows):
            return Sample(self.rows[:, columns].toarray(), self.shares)
        return self if len(columns) == self.rows.shape[1] else Sample(self.rows[:, columns], self.shares)

    def covariance(self) -> Floats:
        centred = (self.rows - self.shares @ self.rows) * np.sqrt(self.shares[:, None])
        return centred.T @ centred


def monotone_plan(shares: Floats, other_shares: Floats) -> Plan:
    """The coupling that keeps both orders. Between sorted values it is optimal for every r."""
    ends, other_ends = _running_total(shares), _running_total(other_shares)
    cuts = np.sort(np.concatenate([[0.0], ends, other_ends]), kind="stable")
    mass = np.diff(cuts)
    kept = mass > _SLIVER
    tops = cuts[1:][kept]
    return Plan(np.searchsorted(ends, tops), np.searchsorted(other_ends, tops), mass[kept])


def _running_total(shares: Floats) -> Floats:
    # Equal shares become whole numbers, which add up exactly.
    totals = np.cumsum(shares / shares.max())
    return totals / totals[-1]


def power_mean(values: Floats, mass: Floats, r: float) -> float:
    """The L^r norm of values under a distribution, without overflow at large r."""
    if r == 2:
        return float(np.sqrt(mass @ (values * values)))
    sizes = np.abs(values)
    largest = sizes.max(initial=0.0)
    return float(largest * (mass @ (sizes / largest) ** r) ** (1 / r)) if largest else 0.0


@dataclass(frozen=True)
class Slices:
    """The order-r Wasserstein distance between two samples along any direction."""

    first: Sample
    second: Sample
    r: float

    @property
    def width(self) -> int:
        return self.first.rows.shape[1]

    @cached_property
    def _plan_of_ranks(self) -> Plan | None:
        """Without weights, ranks pair in the same way along every direction."""
        even = self.first.is_even and self.second.is_even
        return monotone_plan(self.first.shares, self.second.shares) if even else None

    def _plan(self, a: Floats, b: Floats) -> Plan:
        order, other_order = a.argsort(), b.argsort()
        ranks = self._plan_of_ranks or monotone_plan(
            self.first.shares[order], self.second.shares[other_order]
        )
        return Plan(order[ranks.first], other_order[ranks.second], ranks.mass)

    def _between(self, a: Floats, b: Floats) -> float:
        plan = self._plan_of_ranks
        a, b, plan = (np.sort(a), np.sort(b), plan) if plan else (a, b, self._plan(a, b))
        return power_mean(a[plan.first] - b[plan.second], plan.mass, self.r)

    def plan_along(self, direction: Floats) -> Plan:
        return self._plan(self.first.rows @ direction, self.second.rows @ direction)

    def distances(self, directions: Floats) -> Floats:
        """The distance along each row of `directions`."""
        found: list[float] = []
        for start in range(0, len(directions), 16):
            batch = directions[start : start + 16]
            found.extend(map(self._between, batch @ self.first.rows.T, batch @ self.second.rows.T))
        return np.array(found)

    def distance_and_gradient(self, direction: Floats) -> tuple[float, Floats]:
        a, b = self.first.rows @ direction, self.second.rows @ direction
        plan = self._plan(a, b)
        gaps = a[plan.first] - b[plan.second]
        distance = power_mean(gaps, plan.mass, self.r)
        gaps /= distance or 1.0
        pulls = plan.mass * (gaps if self.r == 2 else np.sign(gaps) * np.abs(gaps) ** (self.r - 1))
        gradient = np.bincount(plan.first, pulls, len(a)) @ self.first.rows
        return distance, gradient - np.bincount(plan.second, pulls, len(b)) @ self.second.rows

    @cached_property
    def column_distances(self) -> Floats:
        A, B = self.first.rows, self.second.rows
        if not sparse.issparse(A):
            return np.array(list(map(self._between, A.T, B.T)))
        A, B = A.tocsc(), B.tocsc()
        found = np.empty(self.width)
        for j in range(self.width):
            a, shares = _sorted_column(A, j, self.first.shares)
            b, other_shares = _sorted_column(B, j, self.second.shares)
            plan = monotone_plan(shares, other_shares)
            found[j] = power_mean(a[plan.first] - b[plan.second], plan.mass, self.r)
        return found

    @cached_property
    def leading_columns(self) -> Indices:
        """The columns that moved most, by position: all of them, unless the data is wide or sparse."""
        count = _MOST_LEADING
        if sparse.issparse(self.first.rows):
            stored = (self.first.rows.nnz + self.second.rows.nnz) / (len(self.first) + len(self.second))
            count = min(count, 16 + int(2 * stored))
        return np.sort(np.argsort(-self.column_distances, kind="stable")[:count])

    @cached_property
    def leading(self) -> "Slices":
        """The same samples on their leading columns, dense."""
        return Slices(self.first.dense(self.leading_columns), self.second.dense(self.leading_columns), self.r)

    def pairing(self) -> Plan | None:
        """Row i with row i, if that is a coupling."""
        rows = np.arange(len(self.first))
        same = np.array_equal(self.first.shares, self.second.shares)
        return Plan(rows, rows, self.first.shares) if same else None

    def moves(self, plan: Plan) -> Matrix:
        return self.second.rows[plan.second] - self.first.rows[plan.first]

    def reshuffled(self, rng: np.random.Generator) -> "Slices":
        """Two samples of one law, of the same sizes: the rows pooled and dealt out again."""
        stack = sparse.vstack if sparse.issparse(self.first.rows) else np.vstack
        samples = self.first, self.second
        pool = Sample(
            stack([sample.rows for sample in samples]),
            np.concatenate([np.ones(len(s)) if s.is_even else s.shares * len(s) for s in samples]),
        )
        rows, other_rows = np.split(rng.permutation(len(pool)), [len(self.first)])
        return Slices(pool.take(rows), pool.take(other_rows), self.r)


def _sorted_column(matrix: sparse.csc_array, j: int, shares: Floats) -> tuple[Floats, Floats]:
    """A sparse column's values and their shares, with all its absent entries as one zero."""
    stored = slice(matrix.indptr[j], matrix.indptr[j + 1])
    values, mass = matrix.data[stored], shares[matrix.indices[stored]]
    if len(values) < len(shares):
        values, mass = np.append(values, 0.0), np.append(mass, max(1 - mass.sum(), 0.0))
    order = values.argsort()
    return values[order], mass[order]
