"""A semismooth Newton augmented Lagrangian. It serves every exponent and penalty, and zero residuals.

The problem and its dual both have the form `min F(M x) + H(x)`, and the method needs only the proximal maps
of F and H. It runs on whichever has fewer variables.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from rootlasso._arrays import Floats, Matrix
from rootlasso.designs.sparse import weighted_gram
from rootlasso.penalties.jacobian import Jacobian
from rootlasso.penalties.lq import Lq
from rootlasso.solvers.problem import GAP_FLOOR
from rootlasso.solvers.uneven import repaired_duals, repaired_points
from rootlasso.solvers.working_set import WorkingSet

_LARGEST_FACTOR = 4000  # beyond this, Newton's equations are solved by conjugate gradients
_MOST_ROUNDS, _MOST_NEWTON_STEPS = 80, 30


@dataclass(frozen=True)
class Map:
    """The proximal map of a function, or of its conjugate, as a function of a point and a step."""

    prox: Callable[[Floats, float], Floats]
    jacobian: Callable[[Floats, float], Jacobian]

    def conjugate(self) -> "Map":
        return Map(
            lambda v, step: v - step * self.prox(v / step, 1 / step),
            lambda v, step: self.jacobian(v / step, 1 / step).complement(),
        )


class Lagrangian:
    """Finds multipliers with `M' outer + inner = target`, by proximal steps on both at once."""

    def __init__(
        self,
        M: Matrix,
        maps: tuple[Map, Map],
        offset: Floats | float,
        target: Floats | float,
        units: Floats | float = 1.0,
    ) -> None:
        """`units` are the lengths of any long columns of M, by which steps and gradients are measured."""
        self.M, self.maps, self.offset, self.target, self.units = M, maps, offset, target, units
        self._gram: Floats | None = None
        self._damping = 1.0

    def _gram_times(self, weights: Floats) -> Floats:
        if weights.min() < weights.max():
            return weighted_gram(self.M, np.maximum(weights, 0))
        if self._gram is None:
            self._gram = weighted_gram(self.M, np.ones(len(weights)))
        return weights[0] * self._gram

    def _direction(
        self,
        points: tuple[Floats, Floats],
        steps: tuple[float, float],
        gradient: Floats,
        damping: Floats | float,
    ) -> Floats:
        M = self.M
        outer, inner = (
            part.jacobian(point, step) for part, point, step in zip(self.maps, points, steps, strict=True)
        )
        if len(gradient) > _LARGEST_FACTOR:
            from scipy.sparse.linalg import LinearOperator, cg

            def multiply(v: Floats) -> Floats:
                return steps[0] * (M.T @ (outer @ (M @ v))) + steps[1] * (inner @ v) + damping * v

            return cg(
                LinearOperator((len(gradient),) * 2, multiply, dtype=np.float64),
                -gradient,
                rtol=1e-2,
                maxiter=500,
            )[0]
        hessian = self._gram_times(outer.diagonal)
        if len(outer.gains):
            side = M.T @ outer.factor
            hessian += (side * outer.gains) @ side.T
        hessian *= steps[0]
        hessian += steps[1] * inner.dense()
        diagonal = np.abs(hessian.diagonal())
        for rounding in (1e-14, 1e-10, 1e-6, 1e-2, 1e2):
            np.fill_diagonal(hessian, diagonal * (1 + rounding) + damping + rounding * steps[1])
            _, direction, failed = lapack.dposv(hessian.T, -gradient)
            if not failed:
                break
        return direction

    def minimise(
        self, x: Floats, outer: Floats, inner: Floats, steps: tuple[float, float], objective: float
    ) -> tuple[Floats, tuple[Floats, Floats], tuple[Floats, Floats], int]:
        """Newton's method in x. Returns x, the arguments of the two maps, their values and the step count."""
        points = outer + steps[0] * (self.M @ x + self.offset), inner + steps[1] * x
        values = self._values(points, steps)
        for count in range(_MOST_NEWTON_STEPS):
            gradient = self.M.T @ values[0] + values[1] - self.target
            size, extent = np.linalg.norm(gradient / self.units), np.linalg.norm(x * self.units)
            moved = np.sqrt(
                np.sum((values[0] - outer) ** 2) * steps[1] / steps[0] + np.sum((values[1] - inner) ** 2)
            )
            if count and size <= max(
                0.1 * moved * min(1, objective / (steps[1] * (x @ x) + 1e-300)),
                1e-16 * steps[1] * np.linalg.norm(x),
            ):
                return x, points, values, count
            direction = self._direction(
                points, steps, gradient, self._damping * size / (extent or 1.0) * self.units**2
            )
            length, points, values = self._search(
                points, values, steps, direction, float(gradient @ direction)
            )
            self._damping = float(
                np.clip(self._damping * (0.25 if length >= 1 else 1 if length > 0.3 else 4), 1e-4, 1e2)
            )
            if not length:
                return x, points, values, count + 1
            x = x + length * direction
        return x, points, values, _MOST_NEWTON_STEPS

    def _values(self, points: tuple[Floats, Floats], steps: tuple[float, float]) -> tuple[Floats, Floats]:
        return self.maps[0].prox(points[0], steps[0]), self.maps[1].prox(points[1], steps[1])

    def _search(
        self,
        points: tuple[Floats, Floats],
        values: tuple[Floats, Floats],
        steps: tuple[float, float],
        direction: Floats,
        first: float,
    ) -> tuple[float, tuple[Floats, Floats], tuple[Floats, Floats]]:
        """Nearly minimise along the direction. Slopes keep digits that values have long lost."""
        image, best = self.M @ direction, (0.0, points, values)
        low, low_slope, high, high_slope, length = 0.0, first, 1.0, 0.0, 1.0
        for _ in range(30 if first < 0 else 0):
            trial = points[0] + length * steps[0] * image, points[1] + length * steps[1] * direction
            new = self._values(trial, steps)
            slope = first + (new[0] - values[0]) @ image + (new[1] - values[1]) @ direction
            if slope <= -0.01 * first:
                best = length, trial, new
                if length == 1 or slope >= 0.3 * first:
                    break
                low, low_slope = length, slope
            else:
                high, high_slope = length, slope
            length = low + (high - low) * min(
                max(low_slope / (low_slope - high_slope), 0.1 if low else 0.01), 0.9
            )
            if low:
                length = max(length, np.sqrt(low * high))
        return best


class LagrangianSolver:
    """Keeps its dual point from one delta or working set to the next. `uneven` adds those repairs."""

    def __init__(self, uneven: bool = False) -> None:
        self._uneven = uneven
        self._dual: Floats | None = None

    def __call__(
        self, work: WorkingSet, delta: float, start: Floats, tol: float
    ) -> tuple[Floats, Floats, bool, int]:
        A, y, loss = work.block, work.y, Lq(work.r)
        fit = Map(loss.prox, loss.prox_jacobian)
        cost = Map(
            lambda v, step: work.cost.prox(v, step, delta),
            lambda v, step: work.cost.prox_jacobian(v, step, delta),
        )
        b, square = start, float(y @ y)
        residual = y - A @ b
        u = loss.subgradient(residual) if self._dual is None else self._dual
        slope = work.cost.typical_slope(delta)
        tall = len(y) >= work.size or self._uneven
        units = work.lengths if self._uneven else 1.0
        if tall:
            method = Lagrangian(A, (fit.conjugate(), cost.conjugate()), -y, 0.0, units)
            x, outer, inner, strength = b, -u, np.zeros(len(b)) if self._dual is None else A.T @ u, 3.0
        else:
            method = Lagrangian(A.T, (cost, fit), 0.0, y)
            x, outer, inner, strength = u, b, residual, 0.3 / max(slope, 1e-6)
        best_value, best_bound, best_point, best_dual = (
            loss.value(residual) + work.cost_of(b, delta),
            0.0,
            b,
            u,
        )
        total, stalled = 0, 0
        for _ in range(_MOST_ROUNDS):
            steps = (strength / square, strength) if tall else (strength, strength * square)
            x, points, (outer, inner), count = method.minimise(x, outer, inner, steps, best_value)
            if tall:
                b, u = cost.prox(points[1] / steps[1], 1 / steps[1]), -outer
            else:
                b, u = outer, x
            gap, total = best_value - best_bound, total + count
            for point in [b, *(repaired_points(work, b, x) if self._uneven else ())]:
                # A repair may fill in a zero, so it must gain more than rounding.
                margin = 1 + 1e-15 if point is b else 1 - tol / 10
                if (value := loss.value(y - A @ point) + work.cost_of(point, delta)) <= best_value * margin:
                    best_value, best_point = value, point
            for dual in [u, *(repaired_duals(work, u, inner) if self._uneven else ())]:
                if (bound := work.lower_bound(dual, delta)) > best_bound:
                    best_bound, best_dual = bound, dual
            if solved := best_value - best_bound <= tol * best_value + GAP_FLOOR / 2:
                break
            stalled = 0 if best_value - best_bound < 0.9 * gap else stalled + 1
            if stalled > (30 if self._uneven else 12):
                break
            strength *= 5 if count <= 3 else 3 if count <= 8 else 1.5 if count < _MOST_NEWTON_STEPS else 0.5
            strength = min(strength, 1e7 * np.max(units) if tall else 1e7 / max(slope, 1e-6))
        self._dual = best_dual
        return best_point, best_dual, solved, total
