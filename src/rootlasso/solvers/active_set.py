"""The exact solver for an L1 penalty on a Gram matrix: pivots on a Cholesky factor of the support.

With the support and its signs fixed, the square-root lasso has a closed form. Each pivot moves towards it,
and then drops the first column to change sign or adds the one that most violates optimality.
"""

import numpy as np
from scipy.linalg import lapack

from rootlasso._arrays import Floats, Indices
from rootlasso._jit import kernel, subroutine
from rootlasso.solvers.cost import L1Cost
from rootlasso.solvers.problem import Iterates
from rootlasso.solvers.working_set import WorkingSet

_DEPENDENT = 1e-12  # a column with no more than this share of its square outside the support's span
_FLOPS_A_CALL = 1e9  # then Python gets a turn, to notice Ctrl-C
_UNFINISHED, _SOLVED, _INTERPOLATES = 0, 1, 2


@subroutine
def _forward(factor: Floats, m: int, x: Floats) -> None:
    for i in range(m):
        row, tail, value = factor[i, i + 1 : m], x[i + 1 : m], x[i] / factor[i, i]
        x[i] = value
        for j in range(len(row)):
            tail[j] -= value * row[j]


@subroutine
def _dot(first: Floats, second: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += first[i] * second[i]
    return total


@subroutine
def _backward(factor: Floats, m: int, x: Floats) -> None:
    for i in range(m - 1, -1, -1):
        x[i] = (x[i] - _dot(factor[i, i + 1 : m], x[i + 1 : m], m - i - 1)) / factor[i, i]


@subroutine
def _delete(factor: Floats, m: int, support: Indices, place: int) -> None:
    """Take one column out of the factor, and restore its triangle by Givens rotations."""
    for i in range(m):
        row = factor[i, max(place, i - 1) : m]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(place, m - 1):
        support[i] = support[i + 1]
        top, bottom = factor[i, i : m - 1], factor[i + 1, i : m - 1]
        length = np.sqrt(top[0] * top[0] + bottom[0] * bottom[0])
        cosine, sine = top[0] / length, bottom[0] / length
        for j in range(len(top)):
            top[j], bottom[j] = cosine * top[j] + sine * bottom[j], cosine * bottom[j] - sine * top[j]


@subroutine
def _move(
    b: Floats, signs: Floats, support: Indices, m: int, direction: Floats, most: float
) -> tuple[int, float]:
    """Go along the direction until a coefficient reaches zero. Returns its place (or -1) and the length."""
    blocking = -1
    for i in range(m):
        j = support[i]
        if signs[j] * direction[i] < 0 and -b[j] / direction[i] < most:
            blocking, most = i, max(-b[j] / direction[i], 0.0)
    if most < np.inf:
        for i in range(m):
            b[support[i]] += most * direction[i]
    return blocking, most


@kernel
def _pivot(
    gram: Floats,
    cross: Floats,
    rooted: bool,
    limits: Floats,
    factor: Floats,
    support: Indices,
    m: int,
    work: Floats,
    budget: int,
) -> tuple[int, int, int]:
    """Minimise `sqrt(1 - 2 c'b + b'Gb)` if rooted, else `b'Gb / 2 - c'b`, plus the slopes in `limits`.

    Returns the status, the size of the support and the number of pivots.
    """
    lower, upper = limits[0], limits[1]
    b, signs, fit, pull, direction, gradient, barred = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[5],
        work[6],
    )
    stale, entering, steepest = True, -1, 1e-300
    for j in range(len(cross)):
        barred[j] = 0.0
        steepest = max(steepest, upper[j])
    for pivots in range(budget):
        if stale:
            for i in range(m):
                j = support[i]
                fit[i], pull[i] = cross[j], upper[j] if signs[j] > 0 else lower[j] if signs[j] < 0 else 0.0
            _forward(factor, m, fit)
            _forward(factor, m, pull)
            stale = False

        if entering >= 0:
            j, entering = entering, -1
            for i in range(m):
                direction[i] = gram[j, support[i]]
            _forward(factor, m, direction)
            square = gram[j, j] - _dot(direction, direction, m)
            if square > _DEPENDENT * gram[j, j] and m < len(factor):
                for i in range(m):
                    factor[i, m] = direction[i]
                factor[m, m], support[m] = np.sqrt(square), j
                slope = upper[j] if signs[j] > 0 else lower[j] if signs[j] < 0 else 0.0
                fit[m] = (cross[j] - _dot(direction, fit, m)) / factor[m, m]
                pull[m] = (slope - _dot(direction, pull, m)) / factor[m, m]
                barred[j] = 1.0
                m += 1
            else:
                # The column is a combination of the support: trade it for the first that this empties.
                _backward(factor, m, direction)
                sign = 1.0 if gradient[j] > 0 else -1.0
                for i in range(m):
                    direction[i] *= -sign if abs(direction[i]) > 1e-7 else 0.0
                place, length = _move(b, signs, support, m, direction, np.inf if b[j] == 0 else 0.0)
                if place < 0:
                    b[j], barred[j] = 0.0, 1.0
                else:
                    b[j], b[support[place]], barred[support[place]] = sign * length, 0.0, 0.0
                    _delete(factor, m, support, place)
                    m, stale, entering = m - 1, True, j
                    continue

        # The best point for these signs is `b_ols - scale * G^-1 slopes`; `scale` is its own loss.
        size = 1.0
        for i in range(m):
            size += abs(b[support[i]])
        left, room = 1 - _dot(fit, fit, m), 1 - _dot(pull, pull, m)
        interpolates = rooted and left < 1e-13 + 2e-16 * size * size
        unbounded = rooted and room <= 0
        # At zero residual a tiny scale breaks ties.
        scale = (
            1.0
            if unbounded or not rooted
            else 1e-9 / max(steepest, 1e-3)
            if interpolates
            else np.sqrt(left / room)
        )
        for i in range(m):
            direction[i] = -pull[i] if unbounded else fit[i] - scale * pull[i]
        _backward(factor, m, direction)
        for i in range(0 if unbounded else m):
            direction[i] -= b[support[i]]
        place, length = _move(b, signs, support, m, direction, np.inf if unbounded else 1.0)
        if place >= 0:
            # A column that leaves as soon as it came would only come again.
            b[support[place]], barred[support[place]] = 0.0, 1.0 if length == 0 and place == m - 1 else 0.0
            _delete(factor, m, support, place)
            m, stale = m - 1, True
            continue

        for i in range(m):
            direction[i] = -pull[i] if interpolates else b[support[i]]
        if interpolates:
            _backward(factor, m, direction)
            scale = 1.0
        for j in range(len(cross)):
            gradient[j] = 0.0 if interpolates else cross[j]
        for i in range(m):
            row, value = gram[support[i]], direction[i]
            barred[support[i]] = 1.0
            for j in range(len(cross)):
                gradient[j] -= value * row[j]
        worst = 1e-12 * steepest if interpolates else 1e-15 * size
        for j in range(len(cross)):
            excess = (
                max(gradient[j] - scale * upper[j], scale * lower[j] - gradient[j]) - 1e-11 * scale * upper[j]
            )
            if excess > worst and barred[j] == 0:
                worst, entering = excess, j
        if entering < 0:
            if interpolates:
                _backward(factor, m, fit)
            return _INTERPOLATES if interpolates else _SOLVED, m, pivots + 1
        signs[entering] = (
            0.0 if lower[entering] == upper[entering] else 1.0 if gradient[entering] > 0 else -1.0
        )
    if entering >= 0:
        b[entering] = 0.0
    return _UNFINISHED, m, budget


class ActiveSet:
    """A support and its factor, carried from one set of slopes to the next."""

    def __init__(
        self, gram: Floats, cross: Floats, cost: L1Cost, start: Floats, rank: int, rooted: bool
    ) -> None:
        self._problem, self._cost = (gram, cross, rooted), cost
        capacity = min(len(cross), rank)
        self._factor, self._support = np.empty((capacity, capacity)), np.empty(capacity, dtype=np.intp)
        self._work, self._limits, self._size = np.zeros((7, len(cross))), np.empty((2, len(cross))), 0
        self.pivots = 0
        if len(support := start.nonzero()[0]):
            block = gram.take(support, 0).take(support, 1)
            triangle, order, m, _ = lapack.dpstrf(
                block.T, tol=_DEPENDENT * block.diagonal().max(), overwrite_a=True
            )
            self._size = m = min(m, capacity)
            self._factor[:m, :m], self._support[:m] = triangle[:m, :m], support[order[:m] - 1]
            self._work[0, self._support[:m]] = start[self._support[:m]]
            self._work[1] = np.sign(start) * (cost.penalised | (cost.lower != 0))

    def solve(self, delta: float, out: Floats) -> tuple[bool, Floats | None]:
        """Write the optimum to `out`. Returns success and, at zero residual, `v` with `A v` the dual point."""
        self._limits[0], self._limits[1] = self._cost.slopes(delta)
        k, status = len(out), _UNFINISHED
        budget, limit = int(_FLOPS_A_CALL / (k * k + 1000)) + 10, self.pivots + 30 * k + 200
        while status == _UNFINISHED and self.pivots < limit:
            state = self._factor, self._support, self._size, self._work, min(budget, limit - self.pivots)
            status, self._size, pivots = _pivot(*self._problem, self._limits, *state)
            self.pivots += pivots
        out[:] = self._work[0]
        if status != _INTERPOLATES:
            return status == _SOLVED, None
        support, dual = self._support[: self._size], np.zeros(k)
        exact = self._work[2, : self._size]
        kept = (np.abs(exact) > 1e-11 * np.abs(exact).max()) & (
            (exact > 0) | np.isfinite(self._limits[0, support])
        )
        out[support], dual[support] = np.where(kept, exact, 0.0), -self._work[4, : self._size]
        return True, dual


class ActiveSetStep:
    """For r = 2 with an L1 penalty."""

    batch = 8
    exact = True

    def advance(self, work: WorkingSet, deltas: Floats, start: Floats, tol: float) -> tuple[Iterates, int]:
        assert isinstance(work.cost, L1Cost)
        solver = ActiveSet(work.gram, work.cross, work.cost, start, work.problem.design.n_rows, rooted=True)
        points, duals, solved = np.empty((len(deltas), work.size)), [], True
        for point, delta in zip(points, deltas.tolist(), strict=True):
            solved, dual = solver.solve(delta, point)
            duals.append(None if dual is None else work.problem.products(work.columns, dual[None])[0])
            if not solved:
                break
        return Iterates(points[: len(duals)], duals, solved), solver.pivots
