"""The problem on some of its columns, with the rest held at zero."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rootlasso._arrays import Floats, Indices, Matrix
from rootlasso.penalties import Lq
from rootlasso.penalties.lq import row_norms
from rootlasso.solvers.problem import Dual, Iterates, Problem

_LARGEST_KEPT_BLOCK = 1 << 21  # numbers; at r = 2 a larger block is only ever seen in chunks


class Checked(NamedTuple):
    """For each point, on all columns. `gains` and `gradients` are `u @ y` and `u @ A` of its dual point."""

    losses: Floats
    objectives: Floats
    gaps: Floats
    gains: Floats
    gradients: Floats
    bounds: Floats
    rounding: Floats


class WorkingSet(Dual):
    """Its variables are the coefficients of `columns`, and then the intercept if the problem has one."""

    def __init__(self, problem: Problem, columns: Indices) -> None:
        self.problem, self.columns, self.r, design = problem, columns, problem.r, problem.design
        self.cost = problem.cost.restrict(columns, problem.has_intercept)
        self.size = len(columns) + problem.has_intercept
        self.is_complete = len(columns) == design.n_columns
        self._keeps_block = self.r != 2 or (
            not design.is_sparse and design.n_rows * self.size <= _LARGEST_KEPT_BLOCK
        )
        self._gram: Floats | None = None

    def extended(self, columns: Indices) -> "WorkingSet":
        """With more columns, and without repeating what has been computed for these."""
        larger = WorkingSet(self.problem, np.concatenate([self.columns, columns]))
        larger._gram = self._gram
        if larger._keeps_block and not self.problem.design.is_sparse:
            old = self.block[:, : len(self.columns)]
            larger.block = np.concatenate([old, self.problem.block(columns)], axis=1)
        return larger

    def padded(self, point: Floats) -> Floats:
        """A point of a set that this one extends, with zeros for the new columns."""
        padded, known = np.zeros(self.size), len(point) - self.problem.has_intercept
        padded[:known], padded[len(self.columns) :] = point[:known], point[known:]
        return padded

    @property
    def y(self) -> Floats:  # type: ignore[override]
        return self.problem.y

    @cached_property
    def cross(self) -> Floats:
        return self.problem.cross[self.columns]

    @cached_property
    def lengths(self) -> Floats:
        """The root mean square of each column, or 1 if it is less."""
        lengths = self.problem.design.spreads[self.columns] / self.problem.scales[self.columns]
        return np.append(np.maximum(lengths, 1.0), np.ones(self.size - len(lengths)))

    @cached_property
    def block(self) -> Matrix:
        return self.problem.block(self.columns)

    def _products_from(self, first: int) -> Floats:
        """The rows of the Gram matrix from `first` on."""
        if self._keeps_block:
            return self.block[:, first:].T @ self.block
        inverse = 1 / self.problem.divisors[self.columns]
        rows = self.problem.design.gram(self.columns[first:], self.columns if first else None)
        rows *= inverse
        rows *= inverse[first:, None]
        return np.ascontiguousarray(rows)

    @property
    def gram(self) -> Floats:
        """For r = 2."""
        if self._gram is None or 2 * len(self._gram) < self.size:
            self._gram = self._products_from(0)
        elif (known := len(self._gram)) < self.size:
            gram = np.empty((self.size, self.size))
            gram[:known, :known], gram[known:] = self._gram, self._products_from(known)
            gram[:known, known:] = gram[known:, :known].T
            self._gram = gram
        return self._gram

    def products(self, points: Floats) -> Floats:
        """The fitted values of each point, a row each."""
        if not self._keeps_block:
            used = np.flatnonzero(points.any(axis=0))
            columns = self.columns[used]
            return self.problem.design.products(columns, points[:, used] / self.problem.divisors[columns])
        if self.problem.design.is_sparse:
            return np.ascontiguousarray((self.block @ points.T).T)
        return points @ self.block.T

    def gradients(self, duals: Floats) -> Floats:
        return (self.block.T @ duals.T).T

    def costless_block(self, columns: Indices) -> Matrix:
        return self.problem.block(self.columns[columns[columns < len(self.columns)]])

    def lower_bound(self, dual: Floats, delta: float) -> float:
        """On the optimum over this set."""
        return float(self.cost.dual_bounds(*self.dual_points(dual[None].copy()), np.array([delta]))[0])

    def cost_of(self, point: Floats, delta: float) -> float:
        return float(self.cost.values(point[None], np.array([delta]))[0])

    def check(self, iterates: Iterates, deltas: Floats) -> Checked:
        """Each point's objective, from the data itself, and its gap to the optimum over all columns."""
        problem, points, deltas = self.problem, iterates.points, deltas[: len(iterates.points)]
        duals = self.products(points)
        losses = row_norms(np.subtract(problem.y, duals, out=duals), self.r)
        if self.r == 2:
            duals *= 1 / (losses[:, None] + 1e-300)
        for row, dual in enumerate(iterates.duals):
            if dual is not None or self.r != 2:
                duals[row] = Lq(self.r).subgradient(duals[row]) if dual is None else dual
        gains, gradients = problem.dual_points(duals)
        objectives = losses + self.cost.values(points, deltas)
        bounds = np.maximum(problem.cost.dual_bounds(gains, gradients, deltas), 0)
        # A gradient is forgiven its rounding, and the gap pays for that in proportion to the coefficients.
        proved = np.maximum(bounds - np.abs(points) @ self.cost.slack, 0)
        rounding = problem.rounding(self.columns, points, losses)
        gaps = np.maximum(objectives - proved, 0) + rounding
        return Checked(losses, objectives, gaps, gains, gradients, bounds, rounding)

    def lacks_columns(self, checked: Checked, delta: float, tol: float) -> bool:
        """Whether columns outside this set weaken the first point's bound."""
        if self.is_complete:
            return False
        inside = np.zeros((1, self.size))
        inside[0, : len(self.columns)] = checked.gradients[0, self.columns]
        bound = self.cost.dual_bounds(checked.gains[:1], inside, np.array([delta]))[0]
        return bool(bound - checked.bounds[0] > 0.1 * tol * checked.objectives[0])
