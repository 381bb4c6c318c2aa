"""A race in which each peer runs at the loosest tolerance that comes within 1e-6 of the best objective."""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from sklearn.base import clone

from benchmarks.harness import Row, best_time

ACCURACY = 1e-6
TOLERANCES = 10.0 ** -np.arange(2, 15)


@dataclass
class Task:
    """Standardised X and centred y, with the answer that peers must reach and what an oracle is told."""

    model: object
    X: np.ndarray
    y: np.ndarray
    deltas: np.ndarray
    best: np.ndarray = field(init=False)
    lambdas: np.ndarray = field(init=False)

    def __post_init__(self):
        tight = clone(self.model).set_params(delta=self.deltas[-1], tol=1e-9)
        self.penalty = tight.fit(self.X, self.y).penalty_
        path = tight.path(self.X, self.y, self.deltas)
        self.best, self.lambdas = path.objectives, self.deltas * self.losses(path.coefs)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    def losses(self, coefs: np.ndarray, intercepts: np.ndarray | None = None) -> np.ndarray:
        residuals = self.y[:, None] - self.X @ coefs.T
        residuals -= residuals.mean(axis=0) if intercepts is None else intercepts
        return np.mean(np.abs(residuals) ** self.model.r, axis=0) ** (1 / self.model.r)

    def reached(self, answer: "Answer") -> bool:
        coefs = np.atleast_2d(answer.coefs)
        if len(coefs) != len(self.deltas):
            return False
        penalties = self.deltas * [self.penalty.value(b) for b in coefs]
        return bool((self.losses(coefs, answer.intercepts) + penalties <= self.best * (1 + ACCURACY)).all())

    def run(self) -> None:
        """Through the public estimator, at its default tolerance, with validation and standardising."""
        if len(self.deltas) > 1:
            self.model.path(self.X, self.y, self.deltas)
        else:
            self.model.delta = self.deltas[0]
            self.model.fit(self.X, self.y)


@dataclass
class Answer:
    coefs: np.ndarray
    intercepts: np.ndarray | None = None  # None: the mean residual
    seconds: float | None = None  # from a peer that times itself in another process


Peer = Callable[[Task, float], Answer]


class Unavailable(Exception):
    """The peer is not installed, or does not take this input."""


def _seconds(peer: Peer, task: Task, to_beat: float) -> float:
    for attempt, tol in enumerate([TOLERANCES[0], *TOLERANCES]):
        start = time.perf_counter()
        answer = peer(task, tol)
        took = answer.seconds or time.perf_counter() - start
        # The first call may compile.
        if attempt or took > 30 or answer.seconds:
            if task.reached(answer):
                return (
                    took
                    if answer.seconds or took > 1
                    else min(took, best_time(lambda tol=tol: peer(task, tol), 0.3))
                )
            if took > 2 * to_beat or took > 30:
                break
    return np.inf


def fastest(peers: Mapping[str, Peer], task: Task) -> tuple[str, float]:
    winner = "none gets there", np.inf
    for name, peer in peers.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                seconds = _seconds(peer, task, winner[1])
        except (ImportError, Unavailable):
            continue
        winner = (name, seconds) if seconds < winner[1] else winner
    return winner


def race(job: str, case: str, task: Task, *fields: Mapping[str, Peer]) -> Iterator[Row]:
    """A row for the fastest of each field of peers."""
    task.run()
    seconds = best_time(task.run)
    for peers in fields:
        yield Row(job, case, seconds, *fastest(peers, task))
