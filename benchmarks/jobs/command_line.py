"""`rootlasso fit`, certificate included, beside pandas' `read_csv` and scikit-learn's `LassoCV`.

Each is a new process, timed from start to exit, on the same CSV file: 50 AR(1) columns (correlation 0.5) and
an outcome that depends on 10 of them, written to six decimals. Both readers may use every core. The peak
memory is the process's resident size, as a multiple of the table's size as an array of float64.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Row

COLUMNS = 50
PEER = """
import sys, pandas
from sklearn.linear_model import LassoCV
table = pandas.read_csv(sys.argv[1])
y = table.pop("y")
LassoCV().fit(table, y)
"""


def write_table(path: Path, n_rows: int) -> None:
    """In pieces, since a child process's peak memory starts from that of its parent."""
    rng, steps = np.random.default_rng(0), np.arange(COLUMNS)
    factor = np.linalg.cholesky(0.5 ** np.abs(steps[:, None] - steps))
    with path.open("wb") as file:
        for start in range(0, n_rows, 20_000):
            X = rng.normal(size=(min(20_000, n_rows - start), COLUMNS)) @ factor.T
            y = X[:, ::5].sum(axis=1) + rng.normal(size=len(X))
            frame = pl.DataFrame(X, schema=[f"x{j}" for j in steps], orient="row").with_columns(y=y)
            frame.write_csv(file, include_header=start == 0, float_precision=6)


def run(*arguments: str) -> tuple[float, int]:
    """The seconds and peak bytes of a new Python process."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def rows() -> Iterator[Row]:
    ours, floor = (
        min(run(*arguments)[0] for _ in range(3))
        for arguments in (["-m", "rootlasso", "--help"], ["-c", "import click"])
    )
    yield Row("`rootlasso --help`", "new process", ours, "floor: importing click", floor)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        fit = ["-m", "rootlasso", "fit", str(path), "--target", "y"]
        for n_rows in (1_000, 1_000_000):
            write_table(path, n_rows)
            # The first run of each may compile, or find the file not yet cached.
            (seconds, peak), (peer_seconds, _) = (
                min(run(*arguments) for _ in range(3)) for arguments in (fit, ["-c", PEER, str(path)])
            )
            memory = f", memory {peak / (8 * n_rows * COLUMNS):.1f}x" if n_rows > 1_000 else ""
            case = f"CSV of {n_rows:,} x {COLUMNS}{memory}"
            yield Row("`rootlasso fit`", case, seconds, "pandas and `LassoCV`", peer_seconds)
