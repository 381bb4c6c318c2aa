"""Best subsets, through `SubsetRegressor.fit` with its defaults.

Columns are AR(1) with correlation 0.5; 20 coefficients are plus or minus one; signal-to-noise is 3.

R leaps proves the best subset of every size, on 300 rows, and is timed inside R. It is stopped after 20
seconds, and the ratio is then a lower bound. It is set against one fit that proves the optimum of the
criterion, and against one proved fit for each size, whose sums of squares must agree with its own.

abess searches sizes 0 to 40 (0 to 15 on the real data) in one call. A row is given only if our criterion is
no worse than that of its subset at any of those sizes.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

import rootlasso as rl
from benchmarks import datasets
from benchmarks.harness import Row, best_time
from rootlasso.subsets.criterion import make_criterion, terms
from rootlasso.subsets.priors import make_prior

LEAPS_LIMIT = 20


def problem(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(p)
    X = np.ascontiguousarray(lfilter([0.75**0.5], [1, -0.5], rng.standard_normal((n, p + 50)))[:, 50:])
    mean = X[:, rng.choice(p, 20, replace=False)] @ rng.choice([-1.0, 1.0], 20)
    return X, mean + mean.std() / 3**0.5 * rng.standard_normal(n)


def leaps(X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray | None]:
    """Its seconds, and the RSS of each size unless it was stopped."""
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(file := Path(folder, "data.csv"), np.column_stack([X, y]), delimiter=",")
        command = ["Rscript", str(Path(__file__).with_name("leaps.R")), str(file)]
        try:
            # The extra second is for R to start.
            done = subprocess.run(
                command, capture_output=True, text=True, check=True, timeout=LEAPS_LIMIT + 1
            )
        except subprocess.TimeoutExpired:
            return LEAPS_LIMIT, None
    figures = np.array(done.stdout.split(), float)
    return figures[0], figures[1:]


def proved(X: np.ndarray, y: np.ndarray, sizes: list[int | None]) -> list[float]:
    models = [rl.SubsetRegressor(size=size).fit(X, y) for size in sizes]
    if not all(model.optimal_ for model in models):
        raise RuntimeError(f"No proof at {X.shape[1]} columns.")
    return [model.rss_ for model in models]


def exact_rows() -> Iterator[Row]:
    for p in (30, 40):
        X, y = problem(300, p)
        seconds, expected = leaps(X, y)
        sizes: list[int | None] = list(range(1, p + 1))
        found = proved(X, y, sizes)
        if expected is not None:
            np.testing.assert_allclose(found, expected, rtol=1e-8)
        peer = "R leaps" if expected is not None else "R leaps, stopped"
        yield Row(
            "best subset, proved", f"300 x {p}", best_time(partial(proved, X, y, [None])), peer, seconds
        )
        yield Row("every size, proved", f"300 x {p}", best_time(partial(proved, X, y, sizes)), peer, seconds)


def criterion(X: np.ndarray, y: np.ndarray, support: np.ndarray) -> float:
    columns = np.column_stack([np.ones(len(y)), X[:, support]])
    length = make_prior("coordinate", np.arange(len(support))).code_length(support)
    slope, _ = terms(make_criterion(1.1, None, len(y) - 1), int(support.sum()), length)
    return slope * np.square(y - columns @ np.linalg.lstsq(columns, y)[0]).sum()


def wide_rows() -> Iterator[Row]:
    from abess import LinearRegression

    cases = [("500 x 1,000", *problem(500, 1000), 40)]
    if datasets.available():
        cases += [(name, *datasets.load(name), 15) for name in ("riboflavin", "eyedata")]
    for name, X, y, largest in cases:
        ours, peer = rl.SubsetRegressor().fit(X, y), LinearRegression(support_size=range(largest + 1))
        fits = [peer.fit(X, y), *(LinearRegression(support_size=[k]).fit(X, y) for k in range(largest + 1))]
        if ours.criterion_ > min(criterion(X, y, fit.coef_ != 0) for fit in fits) * (1 + 1e-9):
            raise RuntimeError(f"abess found a better subset on {name}.")
        seconds, peer_seconds = (best_time(partial(model.fit, X, y)) for model in (ours, peer))
        yield Row("best subset, searched", name, seconds, "abess", peer_seconds)


def rows() -> Iterator[Row]:
    probe = ["Rscript", "-e", "library(leaps)"]
    if shutil.which("Rscript") and not subprocess.run(probe, capture_output=True).returncode:
        yield from exact_rows()
    if find_spec("abess"):
        yield from wide_rows()
