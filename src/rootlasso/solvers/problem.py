"""The standardised problem `min |y - A b|_r + cost(b)`, and its dual."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rootlasso._arrays import Floats, Indices, Matrix
from rootlasso.designs import Design
from rootlasso.penalties.lq import dual_exponent, row_norms
from rootlasso.solvers.cost import Cost
from rootlasso.solvers.least_squares import least_squares
from rootlasso.solvers.objective import Objective

# No gap smaller than this share of the outcome's spread can be told from rounding.
GAP_FLOOR = 1e-12


class Dual(ABC):
    """Turns any vectors into feasible dual points, and so into proved lower bounds."""

    r: float
    y: Floats
    cost: Cost

    @abstractmethod
    def gradients(self, duals: Floats) -> Floats:
        """`duals @ A`."""

    @abstractmethod
    def costless_block(self, columns: Indices) -> Matrix:
        """Those columns of A, and the intercept's."""

    def _orthogonalise(self, duals: Floats, gradients: Floats) -> bool:
        """Remove from each dual its part along whatever costs nothing. Says whether any had such a part."""
        cost, free, changed = self.cost, self.cost.free, False
        signed = np.isinf(cost.lower[free])
        for u, gradient in zip(duals, gradients, strict=True):
            size = np.sqrt((u @ u) * (self.y @ self.y))
            pull = np.where(signed, gradient[free], np.abs(gradient[free]))
            if (pull > cost.slack[free]).any() or cost.null_space.size:
                block = self.costless_block(free[pull > -1e-7 * size])
                if cost.null_space.size:
                    everything = self.costless_block(np.arange(len(gradient)))
                    directions = np.zeros((everything.shape[1], cost.null_space.shape[1]))
                    directions[: len(gradient)] = cost.null_space
                    block = np.column_stack([block @ np.eye(block.shape[1]), everything @ directions])
                u -= block @ least_squares(block, u)
                changed = True
        return changed

    def dual_points(self, duals: Floats) -> tuple[Floats, Floats]:
        """`u @ y` and `u @ A`, once each row u of `duals` is in the loss's dual ball. Overwrites `duals`."""
        gradients = self.gradients(duals)
        if len(self.cost.free) or self.cost.null_space.size:
            for _ in range(2):
                if self._orthogonalise(duals, gradients):
                    gradients = self.gradients(duals)
        norms = np.maximum(row_norms(duals, dual_exponent(self.r)), 1.0)
        gradients /= norms[:, None]
        return duals @ self.y / norms, gradients


class Iterates(NamedTuple):
    """What a step returns, a row for each delta that it reached: coefficients on the working set.

    The intercept, if it is a variable, comes last. A missing dual means the one that the residual implies.
    """

    points: Floats
    duals: list[Floats | None]
    converged: bool = True  # of the last point; the others always are


class Problem(Dual):
    def __init__(self, design: Design, objective: Objective, with_penalty: bool = True) -> None:
        self.design, self.r = design, objective.r
        self.scales, self.cost = objective.standardised(design, with_penalty)
        self.y_scale = design.y_spread or 1.0
        # Dividing by infinity makes a constant column exactly zero.
        self.divisors = np.where(design.spreads > 0, self.scales, np.inf)
        # At r = 2 centring settles the intercept.
        self.has_intercept = design.centre and self.r != 2
        self.selects = objective.penalty.ignores_signs(design.n_columns)
        self.cross = design.cross / (self.divisors * self.y_scale)

    @cached_property
    def y(self) -> Floats:  # type: ignore[override]
        y = self.design.outcome(self.r)
        y /= self.y_scale
        return y

    @cached_property
    def _ones(self) -> Floats:
        return np.broadcast_to(self.design.row_scales(self.r), self.design.n_rows)

    def gradients(self, duals: Floats) -> Floats:
        if self.has_intercept:
            duals -= np.outer(duals @ self._ones / (self._ones @ self._ones), self._ones)
        gradients = self.design.gradients(duals, self.r)
        gradients /= self.divisors
        return gradients

    def block(self, columns: Indices) -> Matrix:
        """Some columns of A, and then the intercept's if it is a variable."""
        return self.design.block(columns, self.divisors[columns], self.r, self.has_intercept)

    costless_block = block

    def rounding(self, columns: Indices, coefs: Floats, losses: Floats) -> Floats:
        """How far a loss taken from a summary may be from the rows' own."""
        if not self.design.rounding:
            return np.zeros(len(losses))
        norms = (self.design.spreads / self.scales)[columns]
        squared = self.design.rounding * (1 + np.abs(coefs) @ norms) ** 2
        return squared / np.maximum(losses, np.sqrt(squared))
