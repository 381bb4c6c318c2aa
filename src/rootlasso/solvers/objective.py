"""The objective as the user states it, and its translation into the units that solvers work in."""

from dataclasses import dataclass

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.designs import Design
from rootlasso.penalties import Penalty
from rootlasso.solvers.cost import GRADIENT_SLACK, Cost, L1Cost, PenaltyCost


@dataclass(frozen=True)
class Objective:
    """`R_n(b) + delta * rho(b) + shift_slopes @ abs(b)`, for `b >= 0` if `positive`.

    `rho(b)` is `outcome_scale * penalty.value(column_scales * b / outcome_scale)`.
    """

    r: float
    penalty: Penalty
    column_scales: Floats
    outcome_scale: float
    shift_slopes: Floats
    positive: bool = False

    def standardised(self, design: Design, with_penalty: bool) -> tuple[Floats, Cost]:
        """What solvers divide each column by, and the cost of the coefficients of those columns.

        The outcome is divided by its spread. `with_penalty=False` gives the cost at delta = 0.
        """
        d = design.n_columns
        spreads = np.where(design.spreads > 0, design.spreads, 1.0)
        penalised = (self.column_scales > 0) & ~self.penalty.unpenalised(d) & with_penalty
        weights = self.penalty.l1_weights(d) if penalised.any() else np.zeros(d)
        if weights is not None:
            slopes = self._slopes(spreads, 1.0)
            return spreads, L1Cost(*slopes, penalised, weights * self.column_scales / spreads)

        # A proximal map needs the penalty's own scales, up to a factor that brings columns near unit size.
        ratios = (spreads / np.where(penalised, self.column_scales, 1.0))[penalised]
        common = float(ratios[0] if (ratios == ratios[0]).all() else np.median(ratios))
        scales = np.where(penalised, common * self.column_scales, spreads)
        penalty = self.penalty if penalised.all() else self.penalty.restrict(np.flatnonzero(penalised), d)
        gain = self.outcome_scale / (design.y_spread or 1.0)
        gain, unit = (1 / common, 1.0) if penalty.is_norm else (gain, 1 / (common * gain))
        return scales, PenaltyCost(*self._slopes(scales, spreads / scales), penalised, penalty, gain, unit)

    def _slopes(self, scales: Floats, norms: Floats | float) -> tuple[Floats, Floats, Floats]:
        upper = self.shift_slopes / scales
        lower = np.full(len(upper), -np.inf) if self.positive else -upper
        return lower, upper, np.full(len(upper), GRADIENT_SLACK) * norms
