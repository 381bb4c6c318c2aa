"""The lasso's penalty."""

import numpy as np
from numpy.typing import ArrayLike

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso.penalties._checks import checked_weights, require_length
from rootlasso.penalties.base import Penalty
from rootlasso.penalties.jacobian import Jacobian


def soft_threshold(v: Floats, threshold: Floats | float) -> Floats:
    return v - np.minimum(np.maximum(v, -threshold), threshold)


class L1(Penalty):
    """`sum(weights * abs(b))`. Weights default to one, and a zero leaves its column unpenalised."""

    def __init__(self, weights: ArrayLike | None = None) -> None:
        self.weights = None if weights is None else checked_weights(weights)

    def l1_weights(self, n_columns: int) -> Floats:
        if self.weights is None:
            return np.ones(n_columns)
        require_length(self.weights, n_columns, "weights")
        return self.weights

    def value(self, b: Floats) -> float:
        return float(self.l1_weights(len(b)) @ np.abs(b))

    def prox(self, v: Floats, step: float) -> Floats:
        return soft_threshold(v, step if self.weights is None else step * self.weights)

    def dual_norm(self, g: Floats) -> float:
        return float(self.priorities(g).max(initial=0.0))

    def subgradient(self, b: Floats) -> Floats:
        return self.l1_weights(len(b)) * np.sign(b)

    def euclidean_constant(self, n_columns: int) -> float:
        return float(self.l1_weights(n_columns).min())

    def ignores_signs(self, n_columns: int) -> bool:
        return True

    def unpenalised(self, n_columns: int) -> Mask:
        return self.l1_weights(n_columns) == 0

    def priorities(self, g: Floats) -> Floats:
        if self.weights is None:
            return np.abs(g)
        with np.errstate(divide="ignore"):
            return np.divide(np.abs(g), self.weights, out=np.zeros(len(g)), where=g != 0)

    def restrict(self, columns: Indices, n_columns: int) -> Penalty:
        return self if self.weights is None else L1(self.weights[columns])

    def prox_jacobian(self, v: Floats, step: float) -> Jacobian:
        return Jacobian.of_diagonal((np.abs(v) >= step * self.l1_weights(len(v))).astype(float))
