"""Penalties as a user would write them, with nothing but NumPy and the required methods."""

import cvxpy as cp
import numpy as np

from rootlasso.penalties import Penalty


class Pinball(Penalty):
    """Heeds signs: a negative coefficient costs three times as much."""

    def value(self, b):
        return np.maximum(b, -3 * b).sum()

    def prox(self, v, step):
        return v - np.clip(v, -3 * step, step)

    def expression(self, b):
        return cp.sum(cp.maximum(b, -3 * b))


class Huber(Penalty):
    """No norm, and its conjugate is infinite outside a box."""

    is_norm = False

    def value(self, b):
        return np.where(np.abs(b) < 1, b**2 / 2, np.abs(b) - 0.5).sum()

    def prox(self, v, step):
        return v - step * np.clip(v / (1 + step), -1, 1)

    def conjugate(self, g):
        return g @ g / 2 if np.abs(g).max() <= 1 else np.inf

    def expression(self, b):
        return cp.sum(cp.huber(b)) / 2


class Spread(Penalty):
    """A seminorm: the distance of the coefficients from their mean."""

    def value(self, b):
        return np.linalg.norm(b - b.mean())

    def prox(self, v, step):
        return v.mean() + (v - v.mean()) * (1 - step / max(self.value(v), step))

    def dual_norm(self, g):
        return self.value(g)

    def null_space(self, n_columns):
        return np.ones((n_columns, 1))

    def expression(self, b):
        return cp.norm2(b - cp.mean(b))


class SumOfTwo(Penalty):
    """A norm that ignores signs: L1 plus L2."""

    def value(self, b):
        return np.abs(b).sum() + np.linalg.norm(b)

    def prox(self, v, step):
        b = np.sign(v) * np.maximum(np.abs(v) - step, 0)
        return b * (1 - step / max(np.linalg.norm(b), step))

    def expression(self, b):
        return cp.norm1(b) + cp.norm2(b)
