"""Independent calls, through joblib so that any of its backends can spread them."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs

Result = TypeVar("Result")


def parallel_map(
    function: Callable[..., Result], arguments: Iterable[tuple[Any, ...]], n_jobs: int | None
) -> list[Result]:
    # Starting joblib costs more than a small fit. Threads share X, and the kernels release the GIL.
    if effective_n_jobs(n_jobs) == 1:
        return [function(*some) for some in arguments]
    return list(Parallel(n_jobs, prefer="threads")(delayed(function)(*some) for some in arguments))
