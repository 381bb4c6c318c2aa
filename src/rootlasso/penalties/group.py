"""Penalties that keep or drop whole groups of columns."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso._jit import kernel
from rootlasso.penalties._checks import checked_ratio, checked_weights, require_length
from rootlasso.penalties.base import Penalty
from rootlasso.penalties.jacobian import Jacobian
from rootlasso.penalties.l1 import soft_threshold


@kernel
def _prox(v: Floats, codes: Indices, l1_ratio: float, weights: Floats, step: float) -> Floats:
    b = np.empty(len(v))
    factors = np.zeros(len(weights))
    for j in range(len(v)):
        b[j] = v[j] - min(max(v[j], -step * l1_ratio), step * l1_ratio)
        factors[codes[j]] += b[j] * b[j]
    for k in range(len(weights)):
        norm = np.sqrt(factors[k])
        factors[k] = 1 - step * weights[k] / norm if norm > step * weights[k] else 0.0
    for j in range(len(v)):
        b[j] = b[j] * factors[codes[j]] + 0.0
    return b


@kernel
def _dual_norms(g: Floats, codes: Indices, l1_ratio: float, weights: Floats) -> Floats:
    """For each group, the t at which `|soft(g, t * l1_ratio)| = t * weight`, by Newton's method from 0."""
    roots = np.zeros(len(weights))
    for _ in range(100):
        squares, sums = np.zeros(len(weights)), np.zeros(len(weights))
        for j in range(len(g)):
            excess = max(abs(g[j]) - l1_ratio * roots[codes[j]], 0.0)
            squares[codes[j]] += excess * excess
            sums[codes[j]] += excess
        moved = False
        for k in range(len(weights)):
            norm = np.sqrt(squares[k])
            if norm > weights[k] * roots[k]:
                move = (norm - weights[k] * roots[k]) / (weights[k] + l1_ratio * sums[k] / norm)
                roots[k] += move
                moved |= move > 1e-9 * roots[k]
        if not moved or l1_ratio == 0:
            break
    return roots


class SparseGroup(Penalty):
    """`l1_ratio * L1 + (1 - l1_ratio) * Group(groups, weights)`."""

    def __init__(
        self, groups: ArrayLike, l1_ratio: float = 0.5, weights: ArrayLike | Mapping[Any, float] | None = None
    ) -> None:
        self.groups, self.l1_ratio = np.array(groups), checked_ratio(l1_ratio)
        if self.groups.ndim != 1 or (self.groups != self.groups).any():
            raise ValueError("groups must be a flat list with one label for each column, none missing.")
        try:
            labels, self.codes, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        except TypeError:
            raise ValueError("groups must be all numbers or all strings, none missing.") from None
        if isinstance(weights, Mapping):
            if set(weights) != set(labels.tolist()):
                raise ValueError("weights must name every label in groups, and no other.")
            weights = [weights[label] for label in labels.tolist()]
        self.weights = None if weights is None else checked_weights(weights)
        if self.weights is not None and len(self.weights) != len(labels):
            raise ValueError(f"weights has {len(self.weights)} entries, but there are {len(labels)} groups.")
        self.largest_size = int(sizes.max(initial=0))
        self.norm_weights = (1 - self.l1_ratio) * (np.sqrt(sizes) if self.weights is None else self.weights)

    def _fitting(self, values: Floats) -> Floats:
        require_length(self.codes, len(values), "groups")
        return np.asarray(values, dtype=np.float64)

    def _norms(self, b: Floats) -> Floats:
        return np.sqrt(np.bincount(self.codes, np.square(self._fitting(b)), len(self.norm_weights)))

    def value(self, b: Floats) -> float:
        value = float(self.norm_weights @ self._norms(b))
        return value + self.l1_ratio * float(np.abs(b).sum()) if self.l1_ratio else value

    def prox(self, v: Floats, step: float) -> Floats:
        return _prox(self._fitting(v), self.codes, self.l1_ratio, self.norm_weights, float(step))

    def dual_norm(self, g: Floats) -> float:
        return float(self.priorities(g).max(initial=0.0))

    def subgradient(self, b: Floats) -> Floats:
        norms = self._norms(b)
        return (
            self.l1_ratio * np.sign(b) + b * (self.norm_weights / np.where(norms > 0, norms, 1))[self.codes]
        )

    def euclidean_constant(self, n_columns: int) -> float:
        return self.l1_ratio + float(self.norm_weights.min())

    def ignores_signs(self, n_columns: int) -> bool:
        return True

    def unpenalised(self, n_columns: int) -> Mask:
        require_length(self.codes, n_columns, "groups")
        return (self.norm_weights + self.l1_ratio == 0)[self.codes]

    def l1_weights(self, n_columns: int) -> Floats | None:
        if self.l1_ratio == 1 or len(self.norm_weights) == n_columns:
            return self.l1_ratio + self.norm_weights[self.codes]
        return None

    def priorities(self, g: Floats) -> Floats:
        return _dual_norms(self._fitting(g), self.codes, self.l1_ratio, self.norm_weights)[self.codes]

    def restrict(self, columns: Indices, n_columns: int) -> Penalty:
        part, codes = copy.copy(self), self.codes[columns]
        present = np.zeros(len(self.norm_weights), dtype=bool)
        present[codes] = True
        part.groups, part.codes = self.groups[columns], (present.cumsum() - 1)[codes]
        part.weights = None if self.weights is None else self.weights[present]
        part.norm_weights = self.norm_weights[present]
        return part

    def prox_jacobian(self, v: Floats, step: float) -> Jacobian:
        shrunk = soft_threshold(v, step * self.l1_ratio)
        norms = self._norms(shrunk)
        active = norms > step * self.norm_weights
        pulls = np.divide(step * self.norm_weights, norms, out=np.ones(len(norms)), where=active)
        diagonal = (1 - pulls)[self.codes] * (np.abs(v) >= step * self.l1_ratio)
        members = np.flatnonzero(active[self.codes])
        codes = self.codes[members]
        blocks = (active.cumsum() - 1)[codes]
        return Jacobian.of_blocks(diagonal, members, blocks, shrunk[members] / norms[codes], pulls[active])


class Group(SparseGroup):
    """The sum over groups of `weight * |b_group|_2`.

    `groups` has one label for each column. `weights` maps labels to weights, or lists them in the
    sorted order of the labels. They default to the root of each group's size; zero means unpenalised.
    """

    def __init__(self, groups: ArrayLike, weights: ArrayLike | Mapping[Any, float] | None = None) -> None:
        super().__init__(groups, 0.0, weights)
