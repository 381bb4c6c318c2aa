"""Falling deltas, spaced so that the fit changes about evenly from each to the next."""

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.tuning.recipe import Fitter

_ZERO_LOSS = 1e-6  # relative to the first


def first_delta(fitter: Fitter) -> float:
    """Where the model is empty or, for a penalty that never empties it, nearly so."""
    top = fitter.delta_max()
    if top < np.inf:
        return top
    scales = fitter.objective.column_scales
    return 100 * float(np.max(fitter.design.spreads[scales > 0] / scales[scales > 0]))


class Grid:
    """Steps evenly in `log(delta * loss)`, which at r = 2 is the lasso's own lambda.

    Near interpolation the loss collapses within a few percent of delta, so even steps in delta would
    pass over most of the models that matter.
    """

    def __init__(self, top: float) -> None:
        self._top = top
        self.deltas: list[float] = []
        self.losses: list[float] = []

    def record(self, deltas: Floats, losses: Floats) -> None:
        self.deltas += deltas.tolist()
        self.losses += losses.tolist()

    @property
    def interpolates(self) -> bool:
        return self.losses[-1] <= _ZERO_LOSS * self.losses[0]

    def fall(self, since: int) -> float:
        """How many times smaller lambda has become."""
        return self.deltas[since] * self.losses[since] / max(self.deltas[-1] * self.losses[-1], 1e-300)

    def upcoming(self, count: int, step: float) -> Floats:
        """The next deltas, for lambda to fall by `step` on the log scale each time."""
        if len(self.deltas) < 2:
            return self._top * np.exp(-step * np.arange(len(self.deltas), len(self.deltas) + count))
        moved = np.log(self.deltas[-2] / self.deltas[-1])
        slope = max(np.log(self.fall(-2)) / moved, 1.0)
        return self.deltas[-1] * np.exp(-np.arange(1, count + 1) * max(step / slope, 0.002))
