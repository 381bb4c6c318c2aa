"""The problem on some of its columns, with the rest held at zero."""

from functools import cached_property

import numpy as np

from rootlasso._arrays import Floats, Indices, Matrix
from rootlasso.solvers.problem import Dual, Problem


class WorkingSet(Dual):
    """Its variables are the coefficients of `columns`, and then the intercept if the problem has one."""

    def __init__(self, problem: Problem, columns: Indices, known_gram: Floats | None = None) -> None:
        self.problem, self.columns, self.r = problem, columns, problem.r
        self.cost = problem.cost.restrict(columns, problem.has_intercept)
        self.size = len(columns) + problem.has_intercept
        self.is_complete = len(columns) == problem.design.n_columns
        self._gram = known_gram

    def extended(self, columns: Indices) -> "WorkingSet":
        return WorkingSet(self.problem, np.concatenate([self.columns, columns]), self._gram)

    @property
    def y(self) -> Floats:  # type: ignore[override]
        return self.problem.y

    @cached_property
    def cross(self) -> Floats:
        return self.problem.cross[self.columns]

    @property
    def gram(self) -> Floats:
        """For r = 2. Only the products of columns new to this set are computed."""
        old, design = self._gram, self.problem.design
        known = 0 if old is None else len(old)
        if old is None or known < self.size:
            inverse = 1 / self.problem.divisors[self.columns]
            if old is None or 2 * known < self.size:
                gram = np.ascontiguousarray(design.gram(self.columns))
                gram *= inverse
                gram *= inverse[:, None]
            else:
                gram = np.empty((self.size, self.size))
                gram[:known, :known] = old
                gram[known:] = (
                    design.gram(self.columns[known:], self.columns) * inverse * inverse[known:, None]
                )
                gram[:known, known:] = gram[known:, :known].T
            self._gram = old = gram
        return old

    @cached_property
    def block(self) -> Matrix:
        return self.problem.costless_block(self.columns)

    def gradients(self, duals: Floats) -> Floats:
        return (self.block.T @ duals.T).T

    def costless_block(self, columns: Indices) -> Matrix:
        return self.problem.costless_block(self.columns[columns[columns < len(self.columns)]])

    def combinations(self, directions: Floats) -> Floats:
        return self.block @ directions

    def lower_bound(self, dual: Floats, delta: float) -> float:
        return float(self.cost.dual_bounds(*self.dual_points(dual[None].copy()), np.array([delta]))[0])

    def penalty_value(self, point: Floats, delta: float) -> float:
        return float(self.cost.values(point[None], np.array([delta]))[0])
