"""Passes for r = 1, after Portnoy and Koenker: only the rows near the fit matter one by one.

A pass keeps those rows, and a sample of the others that thins out with their distance. Weighted by its
inverse chances, that sample stands for the whole loss, and gives the next point. The kept rows beside the
means of all others can only have less loss than the rows themselves, and give the lower bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rootlasso._arrays import Floats, Indices
from rootlasso.chunks.passes import Line, Search
from rootlasso.chunks.source import Piece
from rootlasso.tuning.folds import uniform_draws

_KEPT_ROWS, _KEPT_A_COLUMN = 40_000, 100
_TIE = 1e-11  # of the outcome's spread
# Rows on the fit may be any number, so they are pooled: by their side of some planes, and then by a hash.
_PLANES, _HASHES = 8, 16
_SEED = 2**32 + 1


class _Band(NamedTuple):
    """Totals are weighted sums of (1, x, y): of the rows below and above that were not kept, and of cells."""

    loss: float
    kept: Piece
    chances: Floats
    sides: Floats
    cells: Floats | float

    @classmethod
    def merge(cls, bands: Sequence["_Band"]) -> "_Band":
        loss, kept, chances, sides, cells = zip(*bands, strict=True)
        return cls(sum(loss), Piece.join(kept), np.concatenate(chances), np.sum(sides, 0), sum(cells))


@dataclass(frozen=True)
class _Sieve:
    line: Line
    factors: Floats  # that standardise the columns
    tie: float
    planes: Floats
    rate: float = np.inf  # a row's chance of being kept is this times its importance

    def weigh(self, centred: Piece) -> tuple[Floats, Floats]:
        """Residuals, and how soon and how much each row would matter if the fit moved. Ties get 0."""
        residuals = self.line.residuals(centred)
        residuals[np.abs(residuals) <= self.tie] = 0
        leverages = np.sqrt(1 + np.square(centred.X) @ np.square(self.factors))
        return residuals, centred.row_weights * leverages / np.where(residuals, np.abs(residuals), np.inf)

    def __call__(self, piece: Piece) -> _Band:
        loss, kept, kept_chances, sides = 0.0, [], [], np.zeros((2, len(self.factors) + 2))
        cells: Floats | float = 0.0
        for slab in piece.slabs():
            rows, weights = slab.centred(self.line.means, self.line.y_mean), slab.row_weights
            residuals, importances = self.weigh(rows)
            chances = np.minimum(importances, 1 / self.rate) * self.rate
            keep = uniform_draws(rows.positions, _SEED) < chances
            loss += float(weights @ np.abs(self.line.residuals(rows)))
            kept.append(rows.take(keep))
            kept_chances.append(chances[keep])
            sides += _totals(np.array([residuals < 0, residuals > 0]) * (weights * ~keep), rows)
            if len((tied := rows.take(residuals == 0)).y):
                places = self._cells(tied), np.arange(len(tied.y))
                shape = _HASHES << _PLANES, len(tied.y)
                cells += _totals(sparse.csr_array((tied.row_weights, places), shape=shape), tied)
        return _Band(loss, Piece.join(kept), np.concatenate(kept_chances), sides, cells)

    def _cells(self, rows: Piece) -> Indices:
        heights = (rows.X * self.factors) @ self.planes[1:] + self.planes[0]
        hashes = np.floor(heights[:, 0] * 1e4 % _HASHES).astype(np.intp) % _HASHES
        return (hashes << _PLANES) + (heights > 0) @ (1 << np.arange(_PLANES))


def _totals(summing: Floats | sparse.csr_array, rows: Piece) -> Floats:
    return np.column_stack([summing.sum(axis=1), summing @ rows.X, summing @ rows.y])


def _mean_rows(totals: Floats) -> Piece:
    totals = totals[totals[:, 0] > 0]
    means = totals[:, 1:] / totals[:, :1]
    return Piece.of(means[:, :-1], means[:, -1], totals[:, 0])


def _rate(importances: Floats, wanted: float) -> float:
    """At which rows of these importances are expected to keep so many."""
    falling = np.sort(importances[importances > 0])[::-1]
    if len(falling) <= wanted:
        return 1e150
    rates = (wanted - np.arange(len(falling))) / falling[::-1].cumsum()[::-1]
    return float(rates[np.argmax(rates * falling <= 1)])


def _stand_ins(band: _Band, line: Line, total_weight: float, distance: float) -> Piece:
    """The kept rows with raised weights, and two far rows that make their slope exactly that of all rows."""
    kept, weights = band.kept, band.kept.row_weights
    raised = np.sign(line.residuals(kept)) * weights * (1 / band.chances - 1)
    slope = band.sides[1] - band.sides[0] - _totals(raised[None], kept)[0]
    signs = np.array([-1.0, 1.0])
    pair = (total_weight + abs(slope[0]) + signs * slope[0]) / 2
    X = np.outer(signs / (2 * pair), slope[1:-1])
    far = Piece.of(X, X @ line.coef + line.offset + signs * distance, pair)
    return Piece.join([kept._replace(weights=weights / band.chances), far])


def solve_on_bands(search: Search) -> None:
    design, scale, point = search.design, search.problem.y_scale, search.point
    planes = np.random.default_rng(0).standard_normal((design.n_columns + 1, _PLANES))
    factors = np.divide(1, design.spreads, out=np.zeros(design.n_columns), where=design.spreads > 0)
    wanted = (_KEPT_ROWS + _KEPT_A_COLUMN * design.n_columns) * design.survey.plan.sampled_share
    while True:
        sieve = _Sieve(search.line(point), factors, _TIE * scale, planes)
        band = design.reduce(replace(sieve, rate=_rate(sieve.weigh(search.sample)[1], wanted)), _Band.merge)
        loss = band.loss / design.total_weight
        improves = search.record(point, loss / scale)
        if search.converged:
            return
        ties = [_mean_rows(band.cells)] if isinstance(band.cells, np.ndarray) else []
        pooled = Piece.join(
            [band.kept._replace(weights=band.kept.row_weights), _mean_rows(band.sides), *ties]
        )
        search.bound = max(search.bound, search.solve_on(pooled, 1.0)[1])
        if search.is_over:
            return
        if improves:
            rows = Piece.join(
                [_stand_ins(band, sieve.line, design.total_weight, 3 * loss + scale / 1e3), *ties]
            )
            point = search.solve_on(rows, rows.row_weights.sum() / design.total_weight)[0]
        else:
            point = (point + search.point) / 2
