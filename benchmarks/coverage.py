"""How often each 95% certificate covers the true error, and how far above it lies.

Run `python -m benchmarks.coverage [STUDY ...] [--draws 500] [--jobs 1]`. A draw takes n rows from a
population with replacement, fits a model and certifies it. Its true error is that on the whole population.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from joblib import Parallel, delayed

import rootlasso as rl
from benchmarks import coverage_populations as populations

SIZES = (200, 1000)


def independent(rng: np.random.Generator, total: int, n: int) -> tuple[np.ndarray, dict]:
    return rng.integers(total, size=n), {}


def in_clusters(rng: np.random.Generator, total: int, n: int) -> tuple[np.ndarray, dict]:
    size = populations.CLUSTER_SIZE
    starts = size * rng.integers(total // size, size=n // size)
    return np.add.outer(starts, np.arange(size)).ravel(), {"clusters": np.arange(n) // size}


def in_time(rng: np.random.Generator, total: int, n: int) -> tuple[np.ndarray, dict]:
    return rng.integers(total - n) + np.arange(n), {"time_ordered": True}


@dataclass(frozen=True)
class Study:
    """One model, certified by each method. "undeclared" is crossfit that is not told of the dependence."""

    populations: dict[str, Callable[..., populations.Table]]
    model: Callable[[int], rl.RootRegressor]
    methods: tuple[str, ...]
    pick_rows: Callable[[np.random.Generator, int, int], tuple[np.ndarray, dict]] = independent


def default(n: int) -> rl.RootRegressor:
    return rl.SqrtLasso()


def pivotal(n: int) -> rl.RootRegressor:
    return rl.SqrtLasso(delta="pivotal")


def lad(n: int) -> rl.RootRegressor:
    return rl.LADLasso(delta=2 / np.sqrt(n))


EVERY = populations.INDEPENDENT | populations.RARE
STUDIES = {
    "default": Study(populations.INDEPENDENT, default, ("crossfit", "holdout")),
    "rare": Study(populations.RARE, default, ("crossfit", "holdout")),
    "untuned": Study(populations.UNTUNED, pivotal, ("crossfit", "holdout")),
    "lad": Study(EVERY, lad, ("crossfit",)),
    "uniform": Study(EVERY, pivotal, ("uniform",)),
    "clusters": Study(populations.CLUSTERED, pivotal, ("crossfit", "holdout", "undeclared"), in_clusters),
    "series": Study(populations.SERIES, pivotal, ("crossfit", "holdout", "undeclared"), in_time),
}


def draw_ratios(study: Study, X: np.ndarray, y: np.ndarray, n: int, seed: list[int]) -> list[float]:
    """For one draw, each method's bound over the true error."""
    rng = np.random.default_rng(seed)
    rows, declared = study.pick_rows(rng, len(y), n)
    fresh = study.pick_rows(rng, len(y), n)[0]
    while study.pick_rows is in_time and abs(fresh[0] - rows[0]) < n:
        fresh = study.pick_rows(rng, len(y), n)[0]
    model = study.model(n).fit(X[rows], y[rows])
    used = np.flatnonzero(model.coef_)
    fitted = X[:, used] @ model.coef_[used] if 4 * len(used) < X.shape[1] else X @ model.coef_
    truth = np.mean(np.abs(y - model.intercept_ - fitted) ** model.r) ** (1 / model.r)

    def bound(method: str) -> float:
        given = fresh if method == "holdout" else rows
        options = {} if method == "undeclared" else {"method": method, **declared}
        return rl.certify(model, X[given], y[given], **options).bound

    return [bound(method) / truth for method in study.methods]


def cell_ratios(study: Study, name: str, n: int, draws: int) -> np.ndarray:
    make = study.populations[name]
    X, y = make(n) if make is populations.wide else make()
    return np.array([draw_ratios(study, X, y, n, [crc32(name.encode()), n, i]) for i in range(draws)])


def table(study: Study, ratios: dict[tuple[str, int], np.ndarray]) -> Iterator[str]:
    """Markdown, with "coverage / median ratio" in each cell and coverage under 93% in bold."""
    columns = [(k, n) for k in range(len(study.methods)) for n in SIZES]
    yield "| Population | " + " | ".join(f"{study.methods[k]}, {n:,}" for k, n in columns) + " |"
    yield "|---" * (len(columns) + 1) + "|"
    for name in study.populations:
        cells = []
        for k, n in columns:
            coverage = np.mean(ratios[name, n][:, k] >= 1)
            mark = "**" * int(coverage < 0.93)
            cells.append(f"{mark}{coverage:.1%}{mark} / {np.median(ratios[name, n][:, k]):.2f}")
        yield f"| {name} | " + " | ".join(cells) + " |"
    medians = np.median([np.median(cell, axis=0) for cell in ratios.values()], axis=0)
    listed = ", ".join(
        f"{method} {median:.2f}" for method, median in zip(study.methods, medians, strict=True)
    )
    yield f"\nMedian ratio over the cells: {listed}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=f"among {', '.join(STUDIES)}; all by default")
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.studies) - set(STUDIES):
        parser.error(f"there is no study {unknown.pop()!r}")
    for title in arguments.studies or STUDIES:
        study = STUDIES[title]
        cells = [(name, n) for name in study.populations for n in SIZES]
        ratios = Parallel(arguments.jobs)(
            delayed(cell_ratios)(study, *cell, arguments.draws) for cell in cells
        )
        print(f"## {title}\n", *table(study, dict(zip(cells, ratios, strict=True))), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
