"""Which solver advances an iterate, and which takes over when it cannot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.solvers.active_set import ActiveSetStep
from rootlasso.solvers.cost import L1Cost
from rootlasso.solvers.descent import solve_by_descent
from rootlasso.solvers.group_sweeps import solve_by_sweeps, suits_sweeps
from rootlasso.solvers.lagrangian import LagrangianSolver
from rootlasso.solvers.least_squares import least_squares
from rootlasso.solvers.newton import solve_by_newton
from rootlasso.solvers.problem import Iterates
from rootlasso.solvers.simplex import Simplex, fits_simplex
from rootlasso.solvers.uneven import is_uneven
from rootlasso.solvers.working_set import WorkingSet

_LARGEST_FACTOR = 4000

# From a working set, a delta, a start and a tolerance to a point, its dual, success and the iterations used.
Method = Callable[[WorkingSet, float, Floats, float], tuple[Floats, Floats | None, bool, int]]


class Step(Protocol):
    batch: int  # how many deltas to solve between looks at all columns
    exact: bool  # whether a looser tolerance would save nothing

    def advance(
        self, work: WorkingSet, deltas: Floats, start: Floats, tol: float
    ) -> tuple[Iterates, int]: ...


@dataclass
class OneAtATime:
    method: Method
    batch: int = 1
    exact: bool = False

    def advance(self, work: WorkingSet, deltas: Floats, start: Floats, tol: float) -> tuple[Iterates, int]:
        points, duals, total, converged = [], [], 0, True
        for delta in deltas.tolist():
            start, dual, converged, iterations = self.method(work, delta, start, tol)
            points.append(start)
            duals.append(dual)
            total += iterations
            if not converged:
                break
        return Iterates(np.array(points), duals, converged), total


def _by_least_squares(
    work: WorkingSet, delta: float, start: Floats, tol: float
) -> tuple[Floats, None, bool, int]:
    return least_squares(work.block, work.y), None, True, 1


class Steps:
    """The steps of one problem, some of which remember where they stopped."""

    def __init__(self) -> None:
        self._simplex = OneAtATime(Simplex(), exact=True)
        self._lagrangian = OneAtATime(LagrangianSolver())
        self._uneven = OneAtATime(LagrangianSolver(uneven=True))

    def in_order(self, work: WorkingSet) -> list[Step]:
        cost = work.cost
        steps: list[Step] = []
        if work.r == 1:
            steps += [self._simplex] if isinstance(cost, L1Cost) and fits_simplex(work) else []
        elif work.r != 2:
            steps += [OneAtATime(solve_by_newton)] if work.size <= _LARGEST_FACTOR else []
        elif len(cost.free) == work.size and not cost.lower.any():
            rows = work.problem.design.n_rows
            if work.size < min(rows, _LARGEST_FACTOR) and rows * work.size > 200_000:
                steps.append(ActiveSetStep())
            steps.append(OneAtATime(_by_least_squares, exact=True))
        else:
            pivots = isinstance(cost, L1Cost) and work.size <= _LARGEST_FACTOR
            if suits_sweeps(work):
                steps.append(OneAtATime(solve_by_sweeps, batch=4))
            if not pivots or (work.problem.design.is_sparse and work.size > 300):
                steps.append(OneAtATime(solve_by_descent, batch=4))
            if pivots:
                steps.append(ActiveSetStep())
        return [
            *steps,
            self._lagrangian,
            *[self._uneven] * (not isinstance(cost, L1Cost) and is_uneven(work)),
        ]
