"""Timing, and the rows of the table that the docs show."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Row:
    """One job, timed beside its fastest peer (or its floor) in the same run."""

    job: str
    case: str
    seconds: float
    peer: str
    peer_seconds: float

    def markdown(self) -> str:
        ratio = self.peer_seconds / self.seconds
        times = f"{self.seconds:.3g} | {self.peer} | {self.peer_seconds:.3g}"
        return f"| {self.job} | {self.case} | {times} | {ratio:.1f} |"


def timed(call: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    """What one call returns, and its seconds."""
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def best_time(call: Callable[[], object], budget: float = 0.5) -> float:
    """The least of up to 50 timings that fit in the budget. Call once beforehand to leave out compilation."""
    times: list[float] = []
    while len(times) < 50 and sum(times) < budget:
        times.append(timed(call)[1])
    return min(times)
