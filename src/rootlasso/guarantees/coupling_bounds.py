"""What a coupling proves: no direction separates two samples by more than their rows move along it.

`moves` has a row for each pair of the coupling and `mass` its share, so each bound here is at least the
largest `||moves @ g||_r` over directions `g` of norm 1. All are exact when the rows move along one line.
"""

from typing import Protocol

import numpy as np
from scipy import sparse

from rootlasso._arrays import Floats, Indices, Matrix
from rootlasso.guarantees.slices import power_mean
from rootlasso.penalties import Lq, Penalty

# The largest matrix of products that a sparse bound may form.
_MOST_PRODUCTS = 1024


class Gauge(Protocol):
    """The norm that directions are measured in."""

    norm: Penalty
    # Whether each column's own move matters to the user, and not the bound alone.
    by_column: bool

    def bound(self, moves: Matrix, mass: Floats, r: float) -> float: ...

    def strain(self, moves: Floats, columns: Indices, r: float) -> Floats:
        """A quadratic form on some columns that is largest where these equally heavy moves set the bound."""


class EuclideanGauge:
    norm: Penalty = Lq(2)
    by_column = False

    def bound(self, moves: Matrix, mass: Floats, r: float) -> float:
        return _euclidean_bound(moves, mass, r)

    def strain(self, moves: Floats, columns: Indices, r: float) -> Floats:
        return moves.T @ moves / len(moves)


class _WithOutcome(Penalty):
    """`penalty(g) + abs(t)` for a direction `(g, t)`."""

    def __init__(self, penalty: Penalty) -> None:
        self.penalty = penalty

    def value(self, b: Floats) -> float:
        return self.penalty.value(b[:-1]) + abs(b[-1])

    def prox(self, v: Floats, step: float) -> Floats:
        return np.append(self.penalty.prox(v[:-1], step), v[-1] - min(max(v[-1], -step), step))

    def subgradient(self, b: Floats) -> Floats:
        return np.append(self.penalty.subgradient(b[:-1]), np.sign(b[-1]))


class BallGauge:
    """The paper's `sigma |t| + rho(g)`, on rows in standard units with the outcome last."""

    by_column = True

    def __init__(self, penalty: Penalty, n_columns: int) -> None:
        self.penalty, self.n_columns = penalty, n_columns
        self.norm: Penalty = _WithOutcome(penalty)
        self.l1_weights = penalty.l1_weights(n_columns)

    def bound(self, moves: Matrix, mass: Floats, r: float) -> float:
        norms = column_norms(moves, mass, r)
        if self.l1_weights is not None:
            return max(self.penalty.dual_norm(norms[:-1]), norms[-1])
        if self.penalty.ignores_signs(self.n_columns):
            bound = self.penalty.dual_norm(norms[:-1])
        else:
            bound = self._bound_by_components(moves[:, :-1], mass, r)
        if least_ratio := self.penalty.euclidean_constant(self.n_columns):
            bound = min(bound, _euclidean_bound(moves[:, :-1], mass, r) / least_ratio)
        return max(bound, norms[-1])

    def _bound_by_components(self, moves: Matrix, mass: Floats, r: float) -> float:
        """The triangle inequality over principal components, or over columns if the moves are sparse."""
        if sparse.issparse(moves):
            norms = column_norms(moves, mass, r)
            axes = (np.eye(1, self.n_columns, j)[0] for j in range(self.n_columns))
        else:
            components = np.linalg.svd(moves * np.sqrt(mass[:, None]), full_matrices=False)[2]
            norms, axes = column_norms(moves @ components.T, mass, r), (axis for axis in components)
        return float(sum(norm * self.penalty.dual_norm(axis) for norm, axis in zip(norms, axes, strict=True)))

    def strain(self, moves: Floats, columns: Indices, r: float) -> Floats:
        norms = np.zeros(self.n_columns + 1)
        norms[columns] = column_norms(moves, np.full(len(moves), 1 / len(moves)), r)
        if self.l1_weights is not None:
            norms[:-1] /= self.l1_weights
        elif largest := norms[:-1].max():
            norms[:-1] *= self.penalty.dual_norm(norms[:-1]) / largest
        return np.diag(norms[columns] ** 2)


def column_norms(moves: Matrix, mass: Floats, r: float) -> Floats:
    """How far each column moves, in L^r."""
    if r == 2:
        return np.sqrt(mass @ moves**2)
    sizes = abs(moves)
    largest = sizes.max(axis=0).toarray().ravel() if sparse.issparse(sizes) else sizes.max(axis=0)
    return largest * (mass @ (sizes / np.where(largest > 0, largest, 1.0)) ** r) ** (1 / r)


def _euclidean_bound(moves: Matrix, mass: Floats, r: float) -> float:
    """Exact at r = 2. Otherwise Hoelder's inequality, with each move weighted by its length to the r - 2."""
    if r == 2:
        return _largest_stretch(moves, mass)
    lengths = np.sqrt((moves**2).sum(axis=1))
    if not (typical := power_mean(lengths, mass, r)):
        return 0.0
    stretch = _largest_stretch(moves, mass * np.where(lengths > 0, lengths / typical, 1.0) ** (r - 2))
    return typical * (stretch / typical) ** (2 / r) if r > 2 else min(stretch, _largest_stretch(moves, mass))


def _largest_stretch(moves: Matrix, weights: Floats) -> float:
    """The largest singular value of the weighted moves, or for a large sparse matrix a bound on it."""
    scaled = moves * np.sqrt(weights[:, None])
    if scaled.shape[0] < scaled.shape[1]:
        scaled = scaled.T
    if not sparse.issparse(scaled):
        return float(np.sqrt(np.linalg.eigvalsh(scaled.T @ scaled)[-1]))
    if scaled.shape[1] <= _MOST_PRODUCTS:
        return float(np.sqrt(np.linalg.eigvalsh((scaled.T @ scaled).toarray())[-1]))
    # Collatz and Wielandt: no eigenvalue of a non-negative matrix exceeds its gain on a positive vector.
    sizes, vector = abs(scaled), np.ones(scaled.shape[1])
    for _ in range(20):
        image = sizes.T @ (sizes @ vector)
        gain, vector = (image / vector).max(), image / (image.max() or 1.0) + 1e-30
    return float(np.sqrt(gain))
