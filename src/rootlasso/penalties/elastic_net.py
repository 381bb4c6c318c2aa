"""A mixture of the lasso's penalty and ridge's."""

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso.penalties._checks import checked_ratio
from rootlasso.penalties.base import Penalty
from rootlasso.penalties.jacobian import Jacobian
from rootlasso.penalties.l1 import soft_threshold


class ElasticNet(Penalty):
    """`l1_ratio * |b|_1 + (1 - l1_ratio) * |b|_2^2 / 2`, with the outcome in standard units too."""

    def __init__(self, l1_ratio: float = 0.5) -> None:
        self.l1_ratio = checked_ratio(l1_ratio)
        self.is_norm = self.l1_ratio == 1

    def value(self, b: Floats) -> float:
        return float(self.l1_ratio * np.abs(b).sum() + (1 - self.l1_ratio) * (b @ b) / 2)

    def prox(self, v: Floats, step: float) -> Floats:
        return soft_threshold(v, step * self.l1_ratio) / (1 + step * (1 - self.l1_ratio))

    def conjugate(self, g: Floats) -> float:
        excess = soft_threshold(g, self.l1_ratio)
        if self.is_norm:
            return np.inf if excess.any() else 0.0
        return float(excess @ excess) / (2 * (1 - self.l1_ratio))

    def dual_norm(self, g: Floats) -> float:
        largest = float(np.abs(g).max(initial=0.0))
        if self.l1_ratio == 0:
            return np.inf if largest else 0.0
        return largest / self.l1_ratio

    def subgradient(self, b: Floats) -> Floats:
        return self.l1_ratio * np.sign(b) + (1 - self.l1_ratio) * b

    def euclidean_constant(self, n_columns: int) -> float:
        return self.l1_ratio

    def ignores_signs(self, n_columns: int) -> bool:
        return True

    def l1_weights(self, n_columns: int) -> Floats | None:
        return np.ones(n_columns) if self.is_norm else None

    def restrict(self, columns: Indices, n_columns: int) -> Penalty:
        return self

    def prox_jacobian(self, v: Floats, step: float) -> Jacobian:
        return Jacobian.of_diagonal((np.abs(v) >= step * self.l1_ratio) / (1 + step * (1 - self.l1_ratio)))
