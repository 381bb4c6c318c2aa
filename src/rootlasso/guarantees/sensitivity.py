"""What a shift adds to the error of a linear model, at worst: Theorem 1 of the paper."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.penalties import Penalty
from rootlasso.shifts import Ball, Shift, drifts

AnyShift: TypeAlias = float | Shift | Ball


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """Coefficients, with the units that shifts are measured in.

    Attributes:
        column_spreads, outcome_spread: The units of a number or a `Shift`.
        column_scales, outcome_scale: The model's standard units, which are those of a `Ball`.
    """

    coef: Floats
    names: list[str] | None
    column_spreads: Floats
    outcome_spread: float
    column_scales: Floats
    outcome_scale: float

    def moves(self, shift: AnyShift) -> tuple[Floats, float]:
        """How far each column and the outcome move, at worst, in a row whose residual is typical."""
        if not isinstance(shift, Ball):
            columns, outcome = drifts(shift, self.names, len(self.coef))
            return -columns * self.column_spreads * np.sign(self.coef), outcome * self.outcome_spread
        direction = shift.penalty.subgradient(self._standard_coef)
        sigma = self.outcome_scale if shift.sigma is None else shift.sigma
        return -shift.radius * direction * self.column_scales, shift.radius * sigma

    def costs(self, shift: AnyShift) -> tuple[Floats, float]:
        """What the move of each column, and of the outcome, adds to the error."""
        moves, outcome = self.moves(shift)
        columns = 0.0 - moves * self.coef
        if isinstance(shift, Ball) and (total := columns.sum()):
            # The parts add up to the penalty only for a norm, and only as well as its subgradient is known.
            columns *= shift.radius * self.size(shift.penalty) / total
        return columns, outcome

    def cost(self, shift: AnyShift) -> float:
        columns, outcome = self.costs(shift)
        return float(columns.sum() + outcome)

    def size(self, penalty: Penalty) -> float:
        """The paper's `rho(b)`, in the outcome's units."""
        return (self.outcome_scale or 1.0) * penalty.value(self._standard_coef)

    @property
    def _standard_coef(self) -> Floats:
        return self.coef * self.column_scales / (self.outcome_scale or 1.0)


def is_exact(shift: AnyShift) -> bool:
    """Whether some distribution attains the cost. Otherwise it is only an upper bound."""
    return not isinstance(shift, Ball) or shift.penalty.is_norm or shift.radius == 0


def in_words(shift: AnyShift) -> str:
    """A clause that follows "if"."""
    if isinstance(shift, Ball):
        return f"the data moves by up to {shift.radius:g} in the {type(shift.penalty).__name__} distance"
    if isinstance(shift, Shift):
        return "the data drifts by up to the amounts stated for each column and the outcome"
    unit = "standard deviation" if shift == 1 else "standard deviations"
    return f"every column and the outcome drift by up to {shift:g} {unit}"
