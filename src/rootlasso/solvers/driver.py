"""The one loop that solves everything: choose columns, advance on them, and prove the gap on all."""

from dataclasses import dataclass

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso.designs import Design
from rootlasso.designs.summary import SummaryDesign
from rootlasso.solvers.cost import L1Cost
from rootlasso.solvers.objective import Objective
from rootlasso.solvers.problem import GAP_FLOOR, Iterates, Problem
from rootlasso.solvers.steps import Steps
from rootlasso.solvers.working_set import WorkingSet

_NUMBERS_A_BATCH = 1 << 21  # bounds the residuals held at once
_LOOSE = 1e-3  # the tolerance on a working set that will probably grow
_TINY = 2000  # a problem with fewer numbers is solved to the last digits, since that costs nothing


@dataclass(frozen=True)
class Solutions:
    """A row or an entry for each delta, in the user's units."""

    coefs: Floats
    intercepts: Floats
    losses: Floats
    objectives: Floats
    gaps: Floats
    converged: np.ndarray
    iterations: int


@dataclass(frozen=True)
class _Checked:
    losses: Floats
    objectives: Floats
    gaps: Floats
    gains: Floats
    gradients: Floats


class Solver:
    """Solves one objective at any deltas. Each solve starts where the last one ended."""

    def __init__(self, design: Design, objective: Objective, tol: float, with_penalty: bool = True) -> None:
        self._objective, self._tol, self._with_penalty = objective, tol, with_penalty
        self._problem = problem = Problem(design, objective, with_penalty)
        self._steps, self._failures, self._iterations = Steps(), 0, 0
        self._work: WorkingSet | None = None
        self._coefs, self._intercept = np.zeros(design.n_columns), 0.0
        # The last gradient, and the delta that it belongs to, tell which columns come next.
        self._gradient, self._delta = problem.cross, np.inf

    def start_from(self, coefs: Floats, intercept: float) -> None:
        """Use a nearby fit, in the user's units, as the first iterate."""
        problem, design = self._problem, self._problem.design
        self._coefs, self._work = coefs * problem.scales / problem.y_scale * (design.spreads > 0), None
        self._intercept = (intercept - design.y_mean + coefs @ design.means) / problem.y_scale

    def delta_max(self) -> float:
        """The least delta at which every penalised coefficient is zero. Infinite for ridge."""
        problem, cost = self._problem, self._problem.cost
        if not problem.design.y_spread:
            return 0.0
        unpenalised, gradient = np.flatnonzero(~cost.penalised), problem.cross
        if len(unpenalised) or problem.r != 2:
            work = WorkingSet(problem, unpenalised)
            iterates = Iterates(np.zeros((1, work.size)), [None])
            for step in Steps().in_order(work) if work.size else ():
                iterates, _ = step.advance(work, np.ones(1), iterates.points[0], 1e-10)
                if iterates.converged:
                    break
            losses, duals = problem.losses_and_duals(unpenalised, iterates)
            gradient = problem.dual_points(duals * (losses[0] > GAP_FLOOR))[1][0]
        return cost.delta_max(gradient)

    def solve(self, deltas: Floats) -> Solutions:
        """Deltas are best given in falling order."""
        problem, design, count = self._problem, self._problem.design, len(deltas)
        coefs, (intercepts, losses, objectives, gaps) = (
            np.zeros((count, design.n_columns)),
            np.zeros((4, count)),
        )
        done, first_iteration = 0 if design.y_spread else count, self._iterations
        while done < count:
            if deltas[done] == 0 and self._with_penalty:
                solver = Solver(design, self._objective, self._tol, with_penalty=False)
                solver._coefs, solver._intercept = (
                    self._coefs * solver._problem.scales / problem.scales,
                    self._intercept,
                )
                batch = deltas[done : done + 1]
            else:
                solver, batch = self, deltas[done:]
                batch = batch[: int(np.argmin(batch > 0)) or None]
            work, points, checked = solver._solve_some(batch)
            self._iterations += solver._iterations * (solver is not self)
            rows, k = slice(done, done + len(points)), len(work.columns)
            coefs[rows, work.columns] = points[:, :k] * (
                problem.y_scale / solver._problem.scales[work.columns]
            )
            intercepts[rows] = points[:, k] if problem.has_intercept else 0.0
            losses[rows], objectives[rows], gaps[rows] = (
                v[: len(points)] for v in (checked.losses, checked.objectives, checked.gaps)
            )
            done += len(points)
        scale, converged = problem.y_scale, gaps <= self._tol * objectives + GAP_FLOOR
        intercepts = design.y_mean - coefs @ design.means + scale * intercepts
        iterations = self._iterations - first_iteration
        return Solutions(
            coefs, intercepts, scale * losses, scale * objectives, scale * gaps, converged, iterations
        )

    def _solve_some(self, deltas: Floats) -> tuple[WorkingSet, Floats, _Checked]:
        """Finish at least the first delta."""
        problem, design = self._problem, self._problem.design
        # A step that keeps failing is no longer tried first.
        level, loose, work = int(self._failures >= 3), self._work is None, self._work or self._first_set()
        upcoming = deltas[: self._steps.in_order(work)[0].batch]
        work = self._grown(work, self._gradient, self._delta, float(upcoming[-1]), 0)
        while True:
            steps = self._steps.in_order(work)
            step = steps[level := min(level, len(steps) - 1)]
            batch = deltas[: max(_NUMBERS_A_BATCH // design.n_rows, 1)][
                : None if work.is_complete else step.batch
            ]
            loose &= (
                not (step.exact or work.is_complete)
                and len(batch) == 1
                and design.n_rows * design.n_columns < 300 * work.size**2
            )
            tol = (
                _LOOSE
                if loose
                else min(self._tol, 1e-11)
                if design.n_rows * work.size < _TINY
                else self._tol / 2
            )
            start = self._coefs[work.columns]
            iterates, iterations = step.advance(
                work, batch, np.append(start, self._intercept) if problem.has_intercept else start, tol
            )
            self._iterations += iterations
            checked = self._check(work, iterates, batch)
            good = checked.gaps <= self._tol * checked.objectives + GAP_FLOOR
            if tol < self._tol / 2 and step is not steps[-1]:
                good[-1] &= iterates.converged
            count = len(good) if good.all() else int(good.argmin())
            self._keep(work, iterates.points, checked.gradients, batch, max(count - 1, 0))
            if count:
                self._failures = self._failures + 1 if level else 0
                return work, iterates.points[:count], checked
            trusted = iterates.converged or len(good) > 1 or step is steps[-1]
            if trusted and self._lacks_columns(work, checked, float(batch[0])):
                last = len(good) - 1 if iterates.converged else 0
                work = self._grown(
                    work,
                    checked.gradients[last],
                    float(batch[last]),
                    float(batch[last]),
                    1,
                    iterates.points[last],
                )
            elif not (loose and trusted):
                if step is steps[-1] or self._only_rounding(work, iterates, checked):
                    return work, iterates.points[:1], checked
                level += 1
            loose = False

    def _keep(self, work: WorkingSet, points: Floats, gradients: Floats, deltas: Floats, row: int) -> None:
        self._work, self._gradient, self._delta = work, gradients[row], float(deltas[row])
        self._coefs[work.columns] = points[row, : len(work.columns)]
        self._intercept = points[row, -1] if self._problem.has_intercept else 0.0

    def _check(self, work: WorkingSet, iterates: Iterates, deltas: Floats) -> _Checked:
        problem, deltas = self._problem, deltas[: len(iterates.points)]
        losses, duals = problem.losses_and_duals(work.columns, iterates)
        gains, gradients = problem.dual_points(duals)
        objectives = losses + work.cost.values(iterates.points, deltas)
        bounds = np.maximum(problem.cost.dual_bounds(gains, gradients, deltas), 0)
        gaps = np.maximum(objectives - bounds, 0) + problem.rounding(work.columns, iterates.points, losses)
        return _Checked(losses, objectives, gaps, gains, gradients)

    def _only_rounding(self, work: WorkingSet, iterates: Iterates, checked: _Checked) -> bool:
        """Whether the summary is too coarse to prove the gap, whichever step is used."""
        rounding = self._problem.rounding(work.columns, iterates.points[:1], checked.losses[:1])
        return iterates.converged and bool(
            np.all(rounding > self._tol / 2 * checked.objectives[0] + GAP_FLOOR)
        )

    def _lacks_columns(self, work: WorkingSet, checked: _Checked, delta: float) -> bool:
        """Whether columns outside the working set weaken the first point's bound."""
        if work.is_complete:
            return False
        inside = checked.gradients[:1, work.columns]
        inside = np.append(inside, 0.0)[None] if self._problem.has_intercept else inside
        gap_inside = (
            checked.objectives[0] - work.cost.dual_bounds(checked.gains[:1], inside, np.array([delta]))[0]
        )
        return bool(checked.gaps[0] - gap_inside > 0.1 * self._tol * checked.objectives[0])

    def _first_set(self) -> WorkingSet:
        problem, d = self._problem, self._problem.design.n_columns
        gram_is_known = isinstance(problem.design, SummaryDesign) and isinstance(problem.cost, L1Cost)
        if d <= 32 or gram_is_known or not problem.selects:
            return WorkingSet(problem, np.arange(d))
        return WorkingSet(problem, np.flatnonzero(~problem.cost.penalised | (self._coefs != 0)))

    def _grown(
        self,
        work: WorkingSet,
        gradient: Floats,
        delta: float,
        next_delta: float,
        least: int,
        point: Floats | None = None,
    ) -> WorkingSet:
        """Add the columns that seem about to enter, given the gradient of a point solved at `delta`."""
        if work.is_complete or (least == 0 and delta == np.inf and self._coefs.any()):
            return work
        cost, d = self._problem.cost, len(gradient)
        priorities = cost.priorities(gradient)
        coefs = self._coefs[work.columns] if point is None else point[: len(work.columns)]
        support = work.columns[(coefs != 0) & cost.penalised[work.columns]]
        if len(support):
            threshold = priorities[support].min() * next_delta / delta
        else:
            threshold = priorities.max() * min(next_delta / (cost.delta_max(gradient) or np.inf), 1.0)
        priorities[work.columns] = -np.inf
        outside = d - len(work.columns)
        wanted = np.count_nonzero(priorities > 0.9 * threshold)
        if not least and len(work.columns) and not (priorities > threshold).any():
            return work
        most = max(len(support), int(min(max((20 * d) ** 0.5, 32), 200)))
        count = min(max(min(wanted, most), 10, len(work.columns) // 10 if least else 0), outside)
        chosen = np.argpartition(priorities, -count)[-count:]
        if not isinstance(cost, L1Cost) and (last := priorities[chosen[0]]) > 0:
            chosen = (priorities >= last).nonzero()[0]
        return work.extended(np.sort(chosen))
