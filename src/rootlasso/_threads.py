"""Keeps the two BLAS libraries of NumPy's and SciPy's wheels from fighting over the cores.

Each has its own threads, which spin after a call. Calls that alternate between them then run up to ten times
slower than on one thread. The large products go through NumPy, so it is SciPy's library that gives way.
"""

from contextlib import ContextDecorator
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any


@cache
def _scipys_own() -> list[Any]:
    import scipy.linalg
    from threadpoolctl import ThreadpoolController

    # A wheel keeps it in scipy.libs or in scipy/.dylibs. Any other SciPy shares NumPy's.
    folder = str(Path(scipy.__file__).resolve().parent)
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    return [library for library in libraries if library.filepath.startswith(folder)]


class _OneScipyThread(ContextDecorator):
    """The first to enter, from any thread, sets the limit, and the last to leave lifts it."""

    def __init__(self) -> None:
        self._lock, self._inside = Lock(), 0
        self._before: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._before = [(each, count) for each in _scipys_own() if (count := each.num_threads) > 1]
                for library, _ in self._before:
                    library.set_num_threads(1)
            self._inside += 1

    def __exit__(self, *failure: object) -> None:
        with self._lock:
            self._inside -= 1
            for library, count in () if self._inside else self._before:
                library.set_num_threads(count)


one_scipy_thread = _OneScipyThread()
