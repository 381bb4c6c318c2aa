"""The one loop that solves everything: choose columns, advance on them, and prove the gap on all."""

from typing import NamedTuple

import numpy as np

from rootlasso._arrays import Floats, Mask
from rootlasso._threads import one_scipy_thread
from rootlasso.designs import Design
from rootlasso.solvers.growth import first_set, grown
from rootlasso.solvers.objective import Objective
from rootlasso.solvers.problem import GAP_FLOOR, Iterates, Problem
from rootlasso.solvers.steps import Step, Steps
from rootlasso.solvers.working_set import Checked, WorkingSet

_NUMBERS_A_BATCH = 1 << 21  # bounds the residuals held at once
_LOOSE = 3e-2  # the tolerance on a working set that will probably grow
_TINY = 2000  # a problem with fewer numbers is solved to the last digits, since that costs nothing
_PATIENCE = 3  # a step that has failed at this many deltas running is no longer tried


class Solutions(NamedTuple):
    """A row or an entry for each delta, in the user's units."""

    coefs: Floats
    intercepts: Floats
    losses: Floats
    objectives: Floats
    gaps: Floats
    converged: Mask
    iterations: int


class _Last(NamedTuple):
    """Where the last round ended. Its gradient tells which columns come next."""

    work: WorkingSet
    point: Floats
    gradient: Floats
    delta: float


class Solver:
    """Solves one objective at any deltas. Each solve starts where the last one ended."""

    def __init__(self, design: Design, objective: Objective, tol: float, with_penalty: bool = True) -> None:
        self._objective, self._tol, self._with_penalty = objective, tol, with_penalty
        self._problem, self._steps = Problem(design, objective, with_penalty), Steps()
        self._last: _Last | None = None
        self._failures = self._iterations = 0
        self._reach = np.inf

    @one_scipy_thread
    def delta_max(self) -> float:
        """The least delta at which every penalised coefficient is zero. Infinite for ridge."""
        problem, cost = self._problem, self._problem.cost
        if not problem.design.y_spread:
            return 0.0
        if problem.r == 2 and not len(cost.unpenalised):
            return cost.delta_max(problem.cross)
        work, any_delta = WorkingSet(problem, cost.unpenalised), np.ones(1)
        iterates = Iterates(np.zeros((1, work.size)), [None])
        for step in Steps().in_order(work) if work.size else ():
            iterates, _ = step.advance(work, any_delta, iterates.points[0], 1e-10)
            if iterates.converged:
                break
        checked = work.check(iterates, any_delta)
        return cost.delta_max(checked.gradients[0]) if checked.losses[0] > GAP_FLOOR else 0.0

    @one_scipy_thread
    def solve(self, deltas: Floats) -> Solutions:
        """Deltas are best given in falling order, and any zeros must come last."""
        design, count, y_scale = self._problem.design, len(deltas), self._problem.y_scale
        coefs, figures = np.zeros((count, design.n_columns)), np.zeros((4, count))
        done, iterations = 0 if design.y_spread else count, 0
        end = np.count_nonzero(deltas) if self._with_penalty else count
        while done < count:
            # At delta = 0 every column is free, which is another problem.
            solver = self if done < end else Solver(design, self._objective, self._tol, with_penalty=False)
            work, points, checked = solver._solve_some(deltas[done : end if done < end else None])
            rows, k = slice(done, done := done + len(points)), len(work.columns)
            coefs[rows, work.columns] = points[:, :k] * (y_scale / work.problem.scales[work.columns])
            figures[0, rows] = points[:, k] if work.size > k else 0.0
            figures[1:, rows] = [figure[: len(points)] for figure in checked[:3]]
            iterations, solver._iterations = iterations + solver._iterations, 0
        converged = self._within_tolerance(figures[3], figures[2])
        figures *= y_scale
        intercepts = design.y_mean - coefs @ design.means + figures[0]
        return Solutions(coefs, intercepts, figures[1], figures[2], figures[3], converged, iterations)

    def _within_tolerance(self, gaps: Floats, objectives: Floats) -> Mask:
        return gaps <= self._tol * objectives + GAP_FLOOR

    def _solve_some(self, deltas: Floats) -> tuple[WorkingSet, Floats, Checked]:
        """Finish at least the first delta, if need be with a gap above the tolerance."""
        design, last, level = self._problem.design, self._last, int(self._failures >= _PATIENCE)
        deltas = deltas[: max(_NUMBERS_A_BATCH // design.n_rows, 1)]
        if last is None:
            work, self._reach = first_set(self._problem, deltas)
        elif deltas[0] >= self._reach:
            work = grown(last.work, last.point, last.gradient, 1.0, needed=False)
        else:
            upcoming = deltas[: self._steps.in_order(last.work)[0].batch][-1]
            work = grown(last.work, last.point, last.gradient, upcoming / (last.delta or 1.0), needed=False)
        loose = last is None and len(deltas) == 1
        while True:
            steps = self._steps.in_order(work)
            step = steps[level := min(level, len(steps) - 1)]
            batch, tol = (
                deltas
                if work.is_complete
                else deltas[: max(step.batch, np.count_nonzero(deltas >= self._reach))],
                self._step_tolerance(work, step, loose),
            )
            start = np.zeros(work.size) if last is None else work.padded(last.point)
            iterates, iterations = step.advance(work, batch, start, tol)
            self._iterations += iterations
            checked = work.check(iterates, batch)
            good = self._within_tolerance(checked.gaps, checked.objectives).tolist()
            good[-1] &= iterates.converged or step is steps[-1] or tol >= self._tol / 2
            count = good.index(False) if False in good else len(good)
            row = max(count - 1, 0)
            self._last = last = _Last(work, iterates.points[row], checked.gradients[row], batch[row])
            if 0 < count < len(good) and batch[count] >= self._reach:
                # The points that failed show which columns the rest of the batch lacks.
                later = np.abs(checked.gradients[row:]) * (batch[row] / batch[row : len(good), None])
                self._last = last._replace(gradient=later.max(axis=0))
            if count:
                self._failures = self._failures + 1 if level else 0
                return work, iterates.points[:count], checked

            trusted = iterates.converged or len(good) > 1
            if (trusted or step is steps[-1]) and work.lacks_columns(checked, batch[0], self._tol):
                row = -1 if iterates.converged else 0
                work = grown(work, iterates.points[row], checked.gradients[row], 1.0, needed=True)
            elif not (trusted and tol == _LOOSE > self._tol):
                too_coarse = trusted and design.rounding and checked.rounding[0] > checked.gaps[0] / 2
                if step is steps[-1] or too_coarse:
                    return work, iterates.points[:1], checked
                level += 1
            loose = loose and work.size > 1.2 * last.work.size and work.r in (1, 2)

    def _step_tolerance(self, work: WorkingSet, step: Step, loose: bool) -> float:
        n, d = self._problem.design.n_rows, self._problem.design.n_columns
        if step.exact:
            return self._tol
        if n * work.size < _TINY:
            return min(self._tol / 2, 1e-11)
        passes_are_cheap = n * d < 300 * work.size**2 or work.r == 1
        return (
            _LOOSE
            if loose and passes_are_cheap and not work.is_complete and self._tol < _LOOSE
            else self._tol / 2
        )
