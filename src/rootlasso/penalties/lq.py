"""The L^q norms. The loss is one of them too."""

from numbers import Real

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso._jit import kernel
from rootlasso.penalties.base import Penalty
from rootlasso.penalties.jacobian import Jacobian
from rootlasso.penalties.l1 import L1
from rootlasso.penalties.slope import Slope


def row_norms(rows: Floats, q: float) -> Floats:
    """Along the last axis. Each is scaled by its largest entry, so that no power overflows."""
    if q == 2:
        return np.sqrt(np.vecdot(rows, rows))
    sizes = np.abs(rows, dtype=np.float64)
    if q == 1:
        return sizes.sum(axis=-1)
    largest = sizes.max(axis=-1, initial=0.0)
    if q == np.inf:
        return largest
    sizes /= (largest + (largest == 0))[..., None]
    sizes **= q
    return largest * sizes.sum(axis=-1) ** (1 / q)


def lq_norm(v: Floats, q: float) -> float:
    return float(row_norms(v, q))


def dual_exponent(q: float) -> float:
    return np.inf if q == 1 else 1.0 if q == np.inf else q / (q - 1)


@kernel
def _prox_sizes(sizes: Floats, q: float, norm: float) -> Floats:
    """The prox at step 1 is `s * z`, where `s * z + z^(q - 1) = sizes` and `|z|_q = 1`. Newton finds both."""
    z = np.zeros(len(sizes))
    power = q - 1 if q > 2 else 1 / (q - 1)
    low, high, s = 0.0, norm, max(norm - 1, norm / 2)
    for _ in range(100):
        # The unknown is z or z^(q - 1), whichever makes its equation convex.
        linear, curved = (s, 1.0) if q > 2 else (1.0, s)
        total, fall = 0.0, 0.0
        for i in range(len(sizes)):
            if sizes[i] < 1e-290:
                continue
            w, ratio = min(sizes[i] / linear, (sizes[i] / curved) ** (1 / power)), 0.0
            for _ in range(100):
                ratio = w ** (power - 1)
                move = (w * (linear + curved * ratio) - sizes[i]) / (linear + curved * power * ratio)
                if move <= 4e-16 * w:
                    break
                w -= move
            z[i] = w if q > 2 else w * ratio
            total += w * w * ratio
            fall += w * w * ratio * (1.0 if q > 2 else power * ratio) / (linear + curved * power * ratio)
        low, high = (s, high) if total > 1 else (low, s)
        move = (total ** (1 / q) - 1) * total / fall
        if abs(total - 1) <= 2e-15 * q or abs(move) <= 1e-15 * s or high - low <= 1e-15 * high:
            break
        s = s + move if low < s + move < high else max((low + high) / 2 if low else 0.0, high / 20)
    return s * z


class Lq(Penalty):
    """`sum(abs(b) ** q) ** (1 / q)`, for `q` from 1 to infinity. Only `q = 1` selects columns."""

    def __init__(self, q: float) -> None:
        if not isinstance(q, Real) or not float(q) >= 1:
            raise ValueError(f"q must be at least 1 (infinity is allowed), not {q!r}.")
        self.q: float = float(q)

    def _polyhedral(self, n_columns: int) -> Penalty | None:
        if self.q == np.inf:
            return Slope(np.arange(n_columns) == 0)
        return L1() if self.q == 1 else None

    def value(self, b: Floats) -> float:
        return lq_norm(b, self.q)

    def prox(self, v: Floats, step: float) -> Floats:
        if same := self._polyhedral(len(v)):
            return same.prox(v, step)
        if (dual := self.dual_norm(v)) <= step:
            return np.zeros(len(v))
        if self.q == 2 or step == 0:
            return v * (1 - step / dual)
        return step * np.sign(v) * _prox_sizes(np.abs(v) / step, self.q, self.value(v) / step)

    def dual_norm(self, g: Floats) -> float:
        return lq_norm(g, dual_exponent(self.q))

    def subgradient(self, b: Floats) -> Floats:
        if same := self._polyhedral(len(b)):
            return same.subgradient(b)
        return np.sign(b) * (np.abs(b) / (self.value(b) or 1.0)) ** (self.q - 1)

    def euclidean_constant(self, n_columns: int) -> float:
        return float(n_columns ** min(1 / self.q - 0.5, 0.0))

    def ignores_signs(self, n_columns: int) -> bool:
        return True

    def l1_weights(self, n_columns: int) -> Floats | None:
        return np.ones(n_columns) if self.q == 1 else None

    def priorities(self, g: Floats) -> Floats:
        return np.abs(g) if self.q == 1 else np.ones(len(g))

    def restrict(self, columns: Indices, n_columns: int) -> Penalty:
        return self

    def prox_jacobian(self, v: Floats, step: float) -> Jacobian:
        if same := self._polyhedral(len(v)):
            return same.prox_jacobian(v, step)
        b = self.prox(v, step)
        if not (norm := self.value(b)):
            return Jacobian.of_diagonal(np.zeros(len(v)))
        # The inverse of I + step * Hessian, by Sherman and Morrison.
        z, bend = np.abs(b) / norm, step * (self.q - 1) / norm
        with np.errstate(divide="ignore", over="ignore"):
            diagonal = 1 / (1 + bend * z ** (self.q - 2))
        direction = diagonal * np.sign(b) * z ** (self.q - 1)
        return Jacobian(diagonal, direction[:, None], np.array([bend / (diagonal @ z**self.q)]))
