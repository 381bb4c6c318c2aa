"""The search for the direction along which two samples differ most."""

from collections import deque

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.guarantees.slice_starts import start_families
from rootlasso.guarantees.slices import Slices
from rootlasso.penalties import Penalty

_STARTS_PER_FAMILY = 2
# (steps for each climb, climbs kept): the distance has many local peaks, so many start and few finish.
_ROUNDS = ((6, 4), (20, 1), (150, 1))


class _Climb:
    """Proximal ascent of distance / norm, with Barzilai-Borwein steps. Directions are kept at norm 1."""

    def __init__(self, slices: Slices, norm: Penalty, direction: Floats) -> None:
        self.slices, self.norm = slices, norm
        self.direction = self.best_direction = direction
        self.distance, self.gradient = slices.distance_and_gradient(direction)
        self.best = self.distance
        self.recent = deque([self.distance], maxlen=5)
        # This first step is one of the power method, which is exact for a shift in mean.
        self.step = 4 * float(direction @ direction) / self.distance if self.distance else 0.0
        self.idle = 0

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            if self.idle > 15 or not self.step:
                return
            self._try_step()

    def _try_step(self) -> None:
        trial = self.norm.prox(self.direction + self.step * self.gradient, self.step * self.distance)
        trial = trial / (self.norm.value(trial) or 1.0)
        move = trial - self.direction
        if move @ move <= 1e-16 * (trial @ trial):
            self.step = 0.0
            return
        distance, gradient = self.slices.distance_and_gradient(trial)
        self.idle = 0 if distance > self.best * (1 + 1e-5) else self.idle + 1
        if distance > self.best:
            self.best, self.best_direction = distance, trial
        if distance < min(self.recent):
            self.step /= 4
            return
        bend = float(move @ (self._net(self.direction, self.gradient) - self._net(trial, gradient)))
        self.step = min(float(move @ move) / bend if bend > 0 else np.inf, 8 * self.step, 1e6 / distance)
        self.direction, self.distance, self.gradient = trial, distance, gradient
        self.recent.append(distance)

    def _net(self, direction: Floats, gradient: Floats) -> Floats:
        """The gradient less the norm's own: what is left to climb."""
        return gradient - float(gradient @ direction) * self.norm.subgradient(direction)


def widest_slice(slices: Slices, norm: Penalty, rng: np.random.Generator) -> tuple[float, Floats]:
    """The largest distance found along a direction of norm 1, and that direction."""
    climbs = []
    for family in start_families(slices, rng):
        sizes = np.array([norm.value(direction) for direction in family])
        directions = family[sizes > 0] / sizes[sizes > 0, None]
        best = np.argsort(-slices.distances(directions), kind="stable")
        count = max(_STARTS_PER_FAMILY, len(family) // 32)
        climbs += [_Climb(slices, norm, direction) for direction in directions[best[:count]]]
    for steps, kept in _ROUNDS:
        for climb in climbs:
            climb.advance(steps)
        climbs = sorted(climbs, key=lambda climb: -climb.best)[:kept]
    direction = climbs[0].best_direction
    return climbs[0].best, direction * np.sign(direction[np.abs(direction).argmax()]) + 0.0
