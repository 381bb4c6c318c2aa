"""Passes for exponents other than 1 and 2: proximal Newton, with a pass for each step.

A pass takes the loss, its gradient and its curvature at one point. The quadratic model there has a dual
point that meets the penalty's constraint. The next pass measures that point's norm, which proves the gap.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rootlasso._arrays import Floats
from rootlasso._threads import one_scipy_thread
from rootlasso.chunks.passes import Line, Search
from rootlasso.chunks.source import Piece
from rootlasso.penalties.lq import dual_exponent, lq_norm
from rootlasso.solvers.active_set import ActiveSet
from rootlasso.solvers.cost import L1Cost
from rootlasso.solvers.descent import descend

# A norm is flat along its own argument. Keeping a little curvature there keeps the model bounded.
_FLATNESS = 0.999
_ZERO_LOSS = 1e-6


@dataclass(frozen=True)
class _Expansion:
    """The loss about a line. Its variables z are the centred columns, a column of ones and the residual."""

    line: Line
    r: float
    unit: float  # about the size of a residual, so that no power overflows
    least: float  # below r = 2, the curvature is taken no nearer to zero than this many units

    def derivatives(self, centred: Piece) -> tuple[Floats, Floats, Floats]:
        """Each row's residual, and the first and second derivative of `abs(residual) ** r / r`, in units."""
        residuals = self.line.residuals(centred) / self.unit
        sizes = np.abs(residuals)
        bends = (np.maximum(sizes, self.least) if self.r < 2 else sizes) ** (self.r - 2)
        return residuals, np.copysign(sizes ** (self.r - 1), residuals), (self.r - 1) * bends


class _DualPoint(NamedTuple):
    """The first derivatives of an expansion, less the second times `z @ move`. It is not yet normalised."""

    expansion: _Expansion
    move: Floats

    def on(self, centred: Piece) -> Floats:
        residuals, slopes, bends = self.expansion.derivatives(centred)
        return slopes - bends * (centred.X @ self.move[:-2] + self.move[-2] + residuals * self.move[-1])


class _Moments(NamedTuple):
    """Weighted means of z times the first derivative and of z z' times the second, and a dual's norm."""

    slopes: Floats
    bends: Floats
    dual_norm: float


def _measure(search: Search, expansion: _Expansion, dual: _DualPoint | None) -> _Moments:
    total, q, line = search.design.total_weight, dual_exponent(expansion.r), expansion.line

    def merge(parts: list[_Moments]) -> _Moments:
        slopes, bends, norms = zip(*parts, strict=True)
        return _Moments(np.sum(slopes, 0), np.sum(bends, 0), lq_norm(np.array(norms), q))

    def of_slab(slab: Piece) -> _Moments:
        rows, shares = slab.centred(line.means, line.y_mean), slab.row_weights / total
        residuals, slopes, bends = expansion.derivatives(rows)
        z = np.column_stack([rows.X, np.ones(len(shares)), residuals])
        slope = (shares * slopes) @ z
        z *= np.sqrt(shares * bends)[:, None]
        return _Moments(
            slope, z.T @ z, 0.0 if dual is None else lq_norm(dual.on(rows) * shares ** (1 / q), q)
        )

    def of_piece(piece: Piece) -> _Moments:
        slabs = piece.slabs()
        moments = of_slab(next(slabs))
        for slab in slabs:
            moments = merge([moments, of_slab(slab)])
        return moments

    return search.design.reduce(of_piece, merge)


class _Model:
    """The quadratic model of the loss at a point, its minimiser, and its dual point's gain and gradient."""

    def __init__(self, search: Search, expansion: _Expansion, moments: _Moments, precision: float) -> None:
        problem, cost, x = search.problem, search.cost, search.point
        # From z to the standardised columns, the intercept if there is one, and the standardised residual.
        unit = expansion.unit / problem.y_scale
        factors = np.append(1 / problem.divisors, [1.0, unit])
        used = np.delete(np.arange(len(factors)), [] if problem.has_intercept else [-2])
        # The factor that gives the first derivatives a dual norm of 1.
        self.gauge = moments.slopes[-1] ** (1 / expansion.r - 1)
        slopes = (self.gauge * moments.slopes * factors)[used]
        bends = (self.gauge / unit * moments.bends * factors * factors[:, None])[np.ix_(used, used)]
        flat = _FLATNESS * bends[-1, :-1] / bends[-1, -1]
        hessian = bends[:-1, :-1] - np.outer(flat, bends[-1, :-1])
        self.target = _minimiser(search, hessian, slopes[:-1] + hessian @ x, precision)

        move = np.append(self.target - x, -flat @ (self.target - x))
        # An inexact minimiser leaves a trace of gradient along what costs nothing, and no bound allows any.
        pulls = (slopes - bends @ move)[cost.free]
        free = cost.free[np.isfinite(cost.lower[cost.free]) | (pulls > -1e-7)]
        costless = np.hstack([np.eye(len(x))[:, free], cost.null_space])
        block = costless.T @ bends[:-1, :-1] @ costless
        move[:-1] += costless @ np.linalg.lstsq(block, (slopes - bends @ move)[:-1] @ costless)[0]
        products = slopes - bends @ move
        self.gain, self.gradient = products[-1] + products[:-1] @ x, products[:-1]
        whole_move = np.zeros(len(factors))
        whole_move[used] = move
        self.dual = _DualPoint(expansion, whole_move * factors / unit)
        self.decrease = slopes[:-1] @ (self.target - x) + search.cost_of(x) - search.cost_of(self.target)

    def lower_bound(self, search: Search, dual_norm: float) -> float:
        norm, deltas = max(self.gauge * dual_norm, 1.0), np.array([search.delta])
        return float(
            search.cost.dual_bounds(np.array([self.gain]) / norm, self.gradient[None] / norm, deltas)[0]
        )


@one_scipy_thread
def _minimiser(search: Search, hessian: Floats, cross: Floats, precision: float) -> Floats:
    cost, x, delta = search.cost, search.point, search.delta
    if not isinstance(cost, L1Cost):
        precision = max(precision * cost.typical_slope(delta), 1e-15)
        return descend(hessian.dot, cross, cost, delta, x, False, precision, 20_000)[0]
    target = np.empty(len(x))
    ActiveSet(hessian, cross, cost, x, len(x), rooted=False).solve(delta, target)
    return target


def solve_by_newton_passes(search: Search) -> None:
    r, scale, sample, point = search.objective.r, search.problem.y_scale, search.sample, search.point
    shares = sample.row_weights / sample.row_weights.sum()
    loss = lq_norm(search.line(point).residuals(sample) * shares ** (1 / r), r) / scale
    model, progress = None, 1e-3
    while True:
        unit = scale * max(min(loss, search.loss), 1e-15)
        expansion = _Expansion(search.line(point), r, unit, 0.1 * progress**0.5)
        moments = _measure(search, expansion, None if model is None else model.dual)
        loss = unit / scale * moments.slopes[-1] ** (1 / r)
        improves = search.record(point, loss)
        if model is not None:
            search.bound = max(search.bound, model.lower_bound(search, moments.dual_norm))
        if search.loss < _ZERO_LOSS and not search.converged:
            # An exact fit has no curvature, but then the sample's share of the loss is enough to pin it.
            share = (sample.row_weights.sum() / search.design.total_weight) ** (1 / r)
            search.bound = max(search.bound, search.solve_on(sample, share)[1])
        if search.is_over or not search.loss:
            return
        if improves:
            model = _Model(search, expansion, moments, search.tol / 100)
            point, progress = model.target, max(model.decrease / search.value, 1e-20)
        else:
            point = search.point + (point - search.point) / 3
