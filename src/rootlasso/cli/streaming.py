"""When a command reads its files a part at a time, and on which scheduler."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from rootlasso.cli.options import Options

if TYPE_CHECKING:
    from rootlasso.tables.parts import Part
    from rootlasso.tables.table import ReadOptions

# Up to this many bytes, a table is read into memory, which is faster and serves every option.
STREAMED_FROM = 1 << 30
_COPIES_IN_JOINING = 3


def large_parts(path: str, options: "ReadOptions", always: bool = False) -> "list[Part] | None":
    """The parts of FILE, unless it is small enough to read whole."""
    from rootlasso.tables.parts import files_of, parts_of, size_in_memory

    files = files_of(path)
    if always or size_in_memory(files) * (_COPIES_IN_JOINING if len(files) > 1 else 1) > STREAMED_FROM:
        return parts_of(files, options)
    return None


def parts_for_dask(
    path: str, options: "ReadOptions", scheduler: str | None, obstacles: list[str]
) -> "list[Part] | None":
    """None means that the table is read whole. `obstacles` are the options given that need it so."""
    obstacles = [*obstacles, *["Standard input"] * (path == "-")]
    if scheduler is None:
        return None if obstacles or not find_spec("dask") else large_parts(path, options)
    if obstacles:
        raise click.UsageError(f"{obstacles[0]} needs the whole table in memory, so not --scheduler.")
    if not find_spec("distributed"):
        raise click.UsageError("--scheduler needs Dask. Install it with: pip install 'rootlasso[dask]'")
    return large_parts(path, options, always=True)


def obstacles(sets: dict[str, Options], cluster: str | None, time_ordered: bool | None) -> list[str]:
    fitting, certifying = sets.get("fitting", {}), sets["certifying"]
    given = {
        "--report": sets["saving"]["report"],
        "--cluster": cluster,
        "--time-ordered": time_ordered,
        f"--delta {fitting.get('delta')}": fitting.get("delta") in ("robust", "uniform"),
        "--refit with this --r": fitting.get("refit") and sets["penalty"]["r"] != 2,
        "--method uniform": certifying["method"] == "uniform",
        "--max-residual": certifying.get("max_residual") is not None,
    }
    return [flag for flag, value in given.items() if value]


@contextmanager
def on_scheduler(address: str | None) -> Iterator[None]:
    """Without an address, Dask uses this machine's threads."""
    if address is None:
        yield
        return
    from distributed import Client

    with Client(address, timeout=10):
        yield
