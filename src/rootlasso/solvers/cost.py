"""All of the objective but the loss: the penalty, the shift's cost and the sign constraint."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso.penalties import Penalty
from rootlasso.penalties.jacobian import Jacobian

# The rounding error allowed in the product of a standardised column and a dual point.
GRADIENT_SLACK = 5e-14


@dataclass
class Cost(ABC):
    """`delta * penalty(b)`, plus a slope of `upper` where `b > 0` and of `lower` where `b < 0`.

    `lower` is minus infinity for a coefficient that may not be negative. Gradients are trusted to `slack`.
    Methods that take `deltas` take a row of coefficients or gradients for each.
    """

    lower: Floats
    upper: Floats
    slack: Floats
    penalised: Mask

    @abstractmethod
    def values(self, coefs: Floats, deltas: Floats) -> Floats: ...

    @abstractmethod
    def prox(self, v: Floats, step: float, delta: float) -> Floats: ...

    @abstractmethod
    def prox_jacobian(self, v: Floats, step: float, delta: float) -> Jacobian: ...

    @abstractmethod
    def dual_bounds(self, gains: Floats, gradients: Floats, deltas: Floats) -> Floats:
        """Lower bounds on the optimum from dual points u in the loss's ball, given `u @ y` and `u @ X`."""

    @abstractmethod
    def priorities(self, gradient: Floats) -> Floats:
        """How much each penalised column gains by leaving zero."""

    @abstractmethod
    def delta_max(self, gradient: Floats) -> float:
        """The least delta at which every penalised column stays at zero under this gradient."""

    @abstractmethod
    def restrict(self, columns: Indices, intercept: bool) -> "Cost":
        """The cost of some columns, followed by a free intercept if asked."""

    def _restricted(self, columns: Indices, intercept: bool) -> tuple[Floats, Floats, Floats, Mask]:
        lower, upper, slack, penalised = (
            self.lower[columns],
            self.upper[columns],
            self.slack[columns],
            self.penalised[columns],
        )
        if not intercept:
            return lower, upper, slack, penalised
        return (
            np.append(lower, 0.0),
            np.append(upper, 0.0),
            np.append(slack, GRADIENT_SLACK),
            np.append(penalised, False),
        )

    def __post_init__(self) -> None:
        self.unpenalised = (~self.penalised).nonzero()[0]
        # Columns that cost nothing to raise. A dual point must be orthogonal to them.
        self.free = self.unpenalised[self.upper[self.unpenalised] == 0]

    @cached_property
    def null_space(self) -> Floats:
        """Further directions that cost nothing."""
        return np.empty((len(self.upper), 0))

    @abstractmethod
    def typical_slope(self, delta: float) -> float:
        """Roughly the size of the gradient on the support, for scaling tolerances and steps."""

    def excess(self, gradients: Floats) -> Floats:
        """What the slopes leave of a gradient for the penalty to answer."""
        return gradients - np.minimum(np.maximum(gradients, self.lower - self.slack), self.upper + self.slack)


def _largest_scale(gradient: Floats, lower: Floats, upper: Floats) -> float:
    """The largest factor, at most 1, that brings the gradient within its limits."""
    return 1 / float(np.maximum(gradient / upper, gradient / lower).max(initial=1.0))


@dataclass
class L1Cost(Cost):
    """A weighted L1 penalty, which only adds to the slopes."""

    weights: Floats

    def restrict(self, columns: Indices, intercept: bool) -> Cost:
        weights = np.append(self.weights[columns], 0.0) if intercept else self.weights[columns]
        return L1Cost(*self._restricted(columns, intercept), weights)

    def slopes(self, delta: float | Floats) -> tuple[Floats, Floats]:
        extra = delta * self.weights
        return self.lower - extra, self.upper + extra

    def values(self, coefs: Floats, deltas: Floats) -> Floats:
        sizes = np.abs(coefs)
        return deltas * (sizes @ self.weights) + sizes @ self.upper

    def prox(self, v: Floats, step: float, delta: float) -> Floats:
        lower, upper = self.slopes(delta)
        return v - np.minimum(np.maximum(v, step * lower), step * upper)

    def prox_jacobian(self, v: Floats, step: float, delta: float) -> Jacobian:
        lower, upper = self.slopes(delta)
        return Jacobian.of_diagonal(((v <= step * lower) | (v >= step * upper)).astype(float))

    @cached_property
    def _inverse_weights(self) -> Floats:
        return np.divide(1, self.weights, out=np.zeros(len(self.weights)), where=self.penalised)

    def dual_bounds(self, gains: Floats, gradients: Floats, deltas: Floats) -> Floats:
        sizes = (
            np.where(np.isinf(self.lower), gradients, np.abs(gradients))
            if self._signed
            else np.abs(gradients)
        )
        margins = self.upper + self.slack
        if sizes.size > 100_000:
            # Only columns that break the tightest of the limits can break any.
            near = np.flatnonzero(sizes.max(axis=0) > deltas.min() * self.weights + margins)
            sizes = sizes[:, near] / (deltas[:, None] * self.weights[near] + margins[near])
        else:
            sizes /= deltas[:, None] * self.weights + margins
        return gains / sizes.max(axis=1, initial=1.0)

    @cached_property
    def _signed(self) -> bool:
        return len(self.lower) > 0 and self.lower[0] == -np.inf

    def priorities(self, gradient: Floats) -> Floats:
        return ((gradient if self._signed else np.abs(gradient)) - self.upper) * self._inverse_weights

    def typical_slope(self, delta: float) -> float:
        return float(self.slopes(delta)[1].mean()) or 1e-3

    def delta_max(self, gradient: Floats) -> float:
        return float(self.priorities(gradient).max(initial=0.0))


@dataclass
class PenaltyCost(Cost):
    """Any penalty, as `gain * penalty.value(unit * b[penalised])`."""

    penalty: Penalty
    gain: float
    unit: float

    def restrict(self, columns: Indices, intercept: bool) -> Cost:
        ranks = (self._ranks[columns])[self.penalised[columns]]
        count = int(self._ranks[-1]) + 1
        whole = len(ranks) == count and (np.diff(ranks) > 0).all()
        penalty = self.penalty if whole else self.penalty.restrict(ranks, count)
        return PenaltyCost(*self._restricted(columns, intercept), penalty, self.gain, self.unit)

    @cached_property
    def _ranks(self) -> Indices:
        return self.penalised.cumsum() - 1

    @cached_property
    def _part(self) -> slice | Indices:
        return self.penalised.nonzero()[0] if len(self.unpenalised) else slice(None)

    @cached_property
    def _sloped(self) -> bool:
        return bool(self.lower.any())

    @cached_property
    def null_space(self) -> Floats:
        directions = self.penalty.null_space(int(self.penalised.sum()))
        padded = np.zeros((len(self.upper), directions.shape[1]))
        padded[self._part] = directions
        return padded

    def values(self, coefs: Floats, deltas: Floats) -> Floats:
        penalties = np.array([self.penalty.value(self.unit * b[self._part]) for b in coefs])
        return deltas * self.gain * penalties + np.abs(coefs) @ self.upper

    def _shrunk(self, v: Floats, step: float) -> Floats:
        # For a penalty that ignores signs, the prox of the sum is this threshold and then its own.
        return v - np.minimum(np.maximum(v, step * self.lower), step * self.upper)

    def prox(self, v: Floats, step: float, delta: float) -> Floats:
        if self.unit == 1 and not self._sloped and isinstance(self._part, slice):
            return self.penalty.prox(v, step * delta * self.gain)
        b = self._shrunk(v, step)
        own_step = step * delta * self.gain * self.unit**2
        b[self._part] = self.penalty.prox(self.unit * b[self._part], own_step) / self.unit
        return b

    def prox_jacobian(self, v: Floats, step: float, delta: float) -> Jacobian:
        shrunk = self.unit * self._shrunk(v, step)[self._part]
        jacobian = self.penalty.prox_jacobian(shrunk, step * delta * self.gain * self.unit**2)
        if not isinstance(self._part, slice):
            jacobian = jacobian.within_identity(self._part, len(v))
        return (
            jacobian.masked((v <= step * self.lower) | (v >= step * self.upper)) if self._sloped else jacobian
        )

    def dual_bounds(self, gains: Floats, gradients: Floats, deltas: Floats) -> Floats:
        return np.array([self._dual_bound(*point) for point in zip(gains, gradients, deltas, strict=True)])

    def _dual_bound(self, gain: float, gradient: Floats, delta: float) -> float:
        lower, upper = self.lower - self.slack, self.upper + self.slack
        if not isinstance(self._part, slice):
            rest = ~self.penalised
            scale = _largest_scale(gradient[rest], lower[rest], upper[rest])
            gain, gradient = gain * scale, gradient * scale
        if self.penalty.is_norm:
            if (needed := self.delta_max(gradient)) <= delta:
                return gain
            # The need is convex in the scale, and zero up to the scale that the slopes alone allow.
            safe = _largest_scale(gradient, lower, upper) if self._sloped else 0.0
            return gain * (safe + (1 - safe) * delta / needed)
        # A conjugate may be infinite just outside its domain.
        weight = delta * self.gain
        for scale in (1.0, *(1 - 10.0**power for power in range(-14, 0))):
            conjugate = self.penalty.conjugate(
                self.excess(scale * gradient)[self._part] / (weight * self.unit)
            )
            if conjugate < np.inf:
                return scale * gain - weight * conjugate
        return 0.0

    def priorities(self, gradient: Floats) -> Floats:
        priorities = np.zeros(len(gradient))
        priorities[self._part] = self.penalty.priorities(
            (self.excess(gradient) if self._sloped else gradient)[self._part]
        )
        return priorities

    def typical_slope(self, delta: float) -> float:
        return delta * self.gain * self.unit + float(self.upper.mean())

    def delta_max(self, gradient: Floats) -> float:
        excess = gradient if self.null_space.size else self.excess(gradient)
        return self.penalty.dual_norm(excess[self._part]) / (self.gain * self.unit)
