"""The sorted L1 norm."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from rootlasso._arrays import Floats, Indices
from rootlasso._jit import kernel
from rootlasso.penalties._checks import checked_weights, require_length
from rootlasso.penalties.base import Penalty
from rootlasso.penalties.jacobian import Jacobian


@kernel
def _prox(v: Floats, ascending: Indices, weights: Floats, step: float) -> Floats:
    """Shrink the sorted sizes, and pool neighbours until they are in order again."""
    d = len(v)
    sums, ends, pools = np.empty(d), np.zeros(d + 1, np.intp), 0
    for rank in range(d):
        total = abs(v[ascending[d - 1 - rank]]) - step * weights[rank]
        while pools and sums[pools - 1] * (rank + 1 - ends[pools]) <= total * (ends[pools] - ends[pools - 1]):
            pools -= 1
            total += sums[pools]
        sums[pools] = total
        pools += 1
        ends[pools] = rank + 1
    b = np.zeros(d)
    for pool in range(pools):
        size = sums[pool] / (ends[pool + 1] - ends[pool])
        if size <= 0:
            break
        for rank in range(ends[pool], ends[pool + 1]):
            j = ascending[d - 1 - rank]
            b[j] = size if v[j] > 0 else -size
    return b


@lru_cache(maxsize=4)
def _default_weights(n_columns: int) -> Floats:
    return np.sqrt(1 - np.log(np.arange(1, n_columns + 1)) / np.log(2 * n_columns))


class Slope(Penalty):
    """`sum(weights * sorted(abs(b), reverse=True))`, for weights that never rise.

    They default to `sqrt(log(2d / j) / log(2d))` for `j = 1 .. d`.
    """

    def __init__(self, weights: ArrayLike | None = None) -> None:
        self.weights = None if weights is None else checked_weights(weights)
        if self.weights is not None and (not self.weights[:1].any() or (np.diff(self.weights) > 0).any()):
            raise ValueError("Slope weights must start above zero and never rise.")

    def _weights(self, n_columns: int) -> Floats:
        if self.weights is None:
            return _default_weights(n_columns)
        require_length(self.weights, n_columns, "weights")
        return self.weights

    def value(self, b: Floats) -> float:
        return float(self._weights(len(b)) @ np.sort(np.abs(b))[::-1])

    def prox(self, v: Floats, step: float) -> Floats:
        return _prox(np.asarray(v, dtype=np.float64), np.abs(v).argsort(), self._weights(len(v)), float(step))

    def dual_norm(self, g: Floats) -> float:
        return float((np.sort(np.abs(g))[::-1].cumsum() / self._weights(len(g)).cumsum()).max(initial=0.0))

    def subgradient(self, b: Floats) -> Floats:
        by_rank = np.empty(len(b))
        by_rank[np.argsort(-np.abs(b))] = self._weights(len(b))
        return by_rank * np.sign(b)

    def euclidean_constant(self, n_columns: int) -> float:
        return float((self._weights(n_columns).cumsum() / np.sqrt(np.arange(1, n_columns + 1))).min())

    def ignores_signs(self, n_columns: int) -> bool:
        return True

    def l1_weights(self, n_columns: int) -> Floats | None:
        weights = self._weights(n_columns)
        return weights if weights[0] == weights[-1] else None

    def restrict(self, columns: Indices, n_columns: int) -> Penalty:
        part = Slope()
        part.weights = self._weights(n_columns)[: len(columns)]
        return part

    def prox_jacobian(self, v: Floats, step: float) -> Jacobian:
        # Each cluster of equal sizes moves as one, by the mean of its members' moves.
        b = self.prox(v, step)
        members = np.flatnonzero(b)
        _, clusters, sizes = np.unique(np.abs(b[members]), return_inverse=True, return_counts=True)
        pooled = sizes[clusters] > 1
        diagonal = np.zeros(len(v))
        diagonal[members[~pooled]] = 1
        members, blocks = members[pooled], ((sizes > 1).cumsum() - 1)[clusters[pooled]]
        return Jacobian.of_blocks(diagonal, members, blocks, np.sign(b[members]), 1 / sizes[sizes > 1])
