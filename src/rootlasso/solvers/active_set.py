"""The exact solver for an L1 penalty on a Gram matrix: pivots on a Cholesky factor of the support.

With the support and its signs fixed, the square-root lasso has a closed form. Each pivot moves towards it,
and then drops the first column to change sign or adds one that violates optimality.
"""

import numpy as np
from scipy.linalg import blas, lapack

from rootlasso._arrays import Floats
from rootlasso.solvers import pivots
from rootlasso.solvers.cost import L1Cost
from rootlasso.solvers.problem import Iterates
from rootlasso.solvers.working_set import WorkingSet

_FLOPS_A_CALL = 1e9  # then Python gets a turn, to notice Ctrl-C
_MOST_SWEEPS = 30
_FEW_COLUMNS = 64  # up to here pivots alone are as quick


class ActiveSet:
    """A support and its factor, carried from one delta to the next."""

    def __init__(
        self, gram: Floats, cross: Floats, cost: L1Cost, start: Floats, rank: int, rooted: bool
    ) -> None:
        self._gram, self._cross, self._rooted, self._cost = gram, cross, rooted, cost
        capacity = min(len(cross), rank)
        self._factor, self._support = np.empty((capacity, capacity)), np.empty(capacity, dtype=np.intp)
        self._work, self._limits = np.zeros((pivots.ROWS, len(cross))), np.empty((2, len(cross)))
        self._work[pivots.COEFS], self._size = start, 0
        self.pivots: int = 0

    def _factorise(self) -> None:
        b = self._work[pivots.COEFS]
        if len(b) > _FEW_COLUMNS:
            gradient = self._work[pivots.GRADIENT]
            pivots.sweep(self._gram, self._cross, self._rooted, self._limits, b, gradient, _MOST_SWEEPS)
        if not len(support := b.nonzero()[0]):
            return
        block = self._gram.take(support, 0).take(support, 1)
        least, m = pivots.DEPENDENT * block.diagonal().max(), len(support)
        triangle, failed = lapack.dpotrf(block.T, lower=True, clean=False)
        if failed or m > len(self._support) or triangle.diagonal().min() ** 2 < 1e4 * least:
            triangle, order, m, _ = lapack.dpstrf(block.T, tol=least, lower=True)
            support, m = support[order - 1], min(m, len(self._support))
            b[support[m:]] = 0
        self._factor[:m, :m], self._support[:m], self._size = triangle.T[:m, :m], support[:m], m
        self._work[pivots.SIGNS] = np.sign(b) * (self._limits[0] != self._limits[1])

    def solve(self, delta: float, out: Floats) -> tuple[bool, Floats | None]:
        """Write the optimum to `out`. Returns success and, at zero residual, `v` with dual `A v`."""
        self._limits[0], self._limits[1] = self._cost.slopes(delta)
        if not self.pivots:
            self._factorise()
        k, status = len(out), pivots.UNFINISHED
        budget, limit = int(_FLOPS_A_CALL / (k * k + 1000)) + 10, self.pivots + 30 * k + 200
        while status == pivots.UNFINISHED and self.pivots < limit:
            most = min(budget, limit - self.pivots)
            status, self._size, count = pivots.pivot(
                self._gram,
                self._cross,
                self._rooted,
                self._limits,
                self._factor,
                self._support,
                self._size,
                self._work,
                most,
            )
            self.pivots += count
        out[:] = self._work[pivots.COEFS]
        if status != pivots.INTERPOLATES:
            return status == pivots.SOLVED, None
        m = self._size
        support, exact = self._support[:m], blas.dtrsv(self._factor[:m, :m], self._work[pivots.FIT, :m])
        allowed = (exact > 0) | np.isfinite(self._limits[0, support])
        out[support] = np.where(allowed & (np.abs(exact) > 1e-11 * np.abs(exact).max()), exact, 0.0)
        return True, -self._work[pivots.PROBE]


class ActiveSetStep:
    """For r = 2 with an L1 penalty."""

    batch = 10
    exact = True

    def advance(self, work: WorkingSet, deltas: Floats, start: Floats, tol: float) -> tuple[Iterates, int]:
        assert isinstance(work.cost, L1Cost)
        solver = ActiveSet(work.gram, work.cross, work.cost, start, work.problem.design.n_rows, rooted=True)
        points, duals, solved = np.empty((len(deltas), work.size)), [], True
        for point, delta in zip(points, deltas.tolist(), strict=True):
            solved, dual = solver.solve(delta, point)
            duals.append(None if dual is None else work.products(dual[None])[0])
            if not solved:
                break
        return Iterates(points[: len(duals)], duals, solved), solver.pivots
