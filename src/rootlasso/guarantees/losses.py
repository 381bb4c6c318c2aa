"""A small, mergeable summary of losses: all that the confidence bound needs of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rootlasso._arrays import Floats, Indices

# How many of the largest losses are kept, which is the most that the tail's estimate can use.
TAIL_ROOM = 512
_POWERS = np.arange(4)


@dataclass(frozen=True, eq=False)
class LossSummary:
    """Independent units (rows, or clusters of rows), each with a total weight and a total weighted loss.

    Attributes:
        scale: A row's loss is `abs(residual / scale) ** r`, which cannot overflow.
        sums: `sums[a, b]` adds up `loss ** a * weight ** b` over the units, for `a + b <= 3`.
        largest: The largest losses, in falling order.
        largest_weights: The weights of their units.
    """

    r: float
    scale: float
    sums: Floats
    largest: Floats
    largest_weights: Floats

    @classmethod
    def of(
        cls, residuals: Floats, r: float, weights: Floats | None = None, clusters: Indices | None = None
    ) -> "LossSummary":
        """Summarise some rows, or none. Each cluster must lie wholly among them."""
        if weights is not None and not (kept := weights > 0).all():
            return cls.of(residuals[kept], r, weights[kept], None if clusters is None else clusters[kept])
        losses = np.abs(residuals)
        scale = float(losses.max(initial=0.0))
        losses /= scale or 1.0
        losses **= r
        if weights is not None:
            losses *= weights
        if clusters is not None:
            totals = np.array([np.bincount(clusters, losses), np.bincount(clusters, weights)], np.float64)
            losses, weights = totals[:, totals[1] > 0]
        cut = len(losses) - TAIL_ROOM
        top = np.argpartition(losses, cut)[cut:] if cut > 0 else slice(None)
        largest = _largest(losses[top], np.ones_like(losses[top]) if weights is None else weights[top])
        return cls(r, scale, _power_sums(losses, weights), *largest)

    @classmethod
    def merge(cls, parts: Sequence["LossSummary"]) -> "LossSummary":
        """The summary of all the parts' units together."""
        r, scale = parts[0].r, max(part.scale for part in parts)
        scaled = [(part, (part.scale / (scale or 1.0)) ** r) for part in parts]
        sums = np.sum([part.sums * factor ** _POWERS[:, None] for part, factor in scaled], axis=0)
        losses = np.concatenate([part.largest * factor for part, factor in scaled])
        weights = np.concatenate([part.largest_weights for part in parts])
        return cls(r, scale, sums, *_largest(losses, weights))

    @property
    def count(self) -> int:
        return round(self.sums[0, 0])

    @property
    def effective_count(self) -> float:
        """How many units of equal weight these are worth."""
        return float(self.sums[0, 1] ** 2 / self.sums[0, 2])

    @property
    def mean(self) -> float:
        return float(self.sums[1, 0] / self.sums[0, 1])

    @property
    def error(self) -> float:
        """The weighted L^r norm of the residuals."""
        return self.as_error(self.mean)

    def as_error(self, mean_loss: float) -> float:
        """A mean loss, in the outcome's units."""
        return float(self.scale * max(mean_loss, 0.0) ** (1 / self.r))

    def sums_with(self, loss: float, weight: float) -> Floats:
        """`sums` with one more unit."""
        return self.sums + _power_sums(np.array([loss]), np.array([weight]))


def _power_sums(losses: Floats, weights: Floats | None) -> Floats:
    sums = np.zeros((4, 4))
    if weights is None:
        sums[:] = np.array([len(losses), losses.sum(), losses @ losses, (losses * losses) @ losses])[:, None]
        return sums
    power = np.ones(len(losses))
    for a in _POWERS:
        term = power.copy()
        for b in range(4 - a):
            sums[a, b] = term.sum()
            term *= weights
        power *= losses
    return sums


def _largest(losses: Floats, weights: Floats) -> tuple[Floats, Floats]:
    order = np.lexsort([weights, -losses])[:TAIL_ROOM]
    return losses[order], weights[order]
