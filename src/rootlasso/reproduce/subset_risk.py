"""The simulated risk of subset selection, against its oracle term and its bound, in the three settings.

Columns are independent Gaussians, drawn once for each width; each draw has new noise of variance 1.
"""

from dataclasses import asdict, dataclass
from itertools import product
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import Parallel, delayed

from rootlasso._arrays import Floats, Indices
from rootlasso._records import Record, text_table
from rootlasso.estimators.subset import SubsetRegressor
from rootlasso.subsets.priors import SETTINGS, make_prior
from rootlasso.subsets.risk import risk_bound

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROWS, WIDTHS = 200, (20, 200, 2000)
# The signal's sum of squares, over rank + L + 1 of the true subset. Selection goes from missing the signal
# to finding it within this range, and the ratio of risk to oracle term is greatest on the way.
STRENGTHS = (2.0, 2.8, 7.0)
_TRUTHS = {"coordinate": "scattered", "group": "a whole group", "sparse-group": "parts of two groups"}
_COLOURS = dict(zip(SETTINGS, ("#0072b2", "#d55e00", "#009e73"), strict=True))


@dataclass(frozen=True)
class Cell:
    """One estimator on one truth, which is named by the setting that should suit it."""

    truth: str
    setting: str
    n_columns: int
    strength: float
    known_noise: bool
    risk: float
    standard_error: float
    oracle: float
    bound: float | None  # for a setting on its own truth, with the known noise that the theorem needs

    @property
    def ratio(self) -> float:
        return self.risk / self.oracle


@dataclass(frozen=True, repr=False, eq=False)
class SubsetRisks(Record):
    draws: int
    cells: tuple[Cell, ...]

    def by_strength(self, setting: str, n_columns: int, known_noise: bool) -> list[Cell]:
        """A setting on its own kind of truth, from the weakest signal to the strongest."""
        key = setting, setting, n_columns, known_noise
        return [c for c in self.cells if (c.truth, c.setting, c.n_columns, c.known_noise) == key]

    def worst(self, setting: str, n_columns: int, known_noise: bool) -> Cell:
        return max(self.by_strength(setting, n_columns, known_noise), key=lambda cell: cell.ratio)

    def _ratios(self, *case: Any) -> str:
        return f"{self.worst(*case).ratio:.2f} / {self.by_strength(*case)[-1].ratio:.2f}"

    def contest(self, truth: str) -> dict[str, float]:
        """Each setting's risk on one truth, with most columns and known noise, averaged over strengths."""
        cells = [c for c in self.cells if (c.truth, c.n_columns, c.known_noise) == (truth, WIDTHS[-1], True)]
        return {name: float(np.mean([c.risk for c in cells if c.setting == name])) for name in SETTINGS}

    def to_dict(self) -> dict[str, Any]:
        cells = [{**asdict(cell), "ratio": cell.ratio} for cell in self.cells]
        return {"draws": self.draws, "rows": ROWS, "cells": cells}

    def __str__(self) -> str:
        ratios = [
            [f"{setting}, {'known' if known else 'unknown'} noise"]
            + [self._ratios(setting, width, known) for width in WIDTHS]
            for setting, known in product(SETTINGS, (True, False))
        ]
        contests = [
            [_TRUTHS[truth], *(f"{risk:.1f}" for risk in self.contest(truth).values())] for truth in SETTINGS
        ]
        share = max(cell.risk / cell.bound for cell in self.cells if cell.bound)
        return "\n".join(
            [
                f"Subset selection on {ROWS} rows, {self.draws} draws of the noise a case.",
                "Risk over the oracle term, at the worst signal strength / at the strongest:",
                text_table(["columns", *map(str, WIDTHS)], ratios),
                f"With known noise the risk was at most {share:.1%} of its bound.",
                f"Risk of each setting at {WIDTHS[-1]} columns, by the kind of truth:",
                text_table(["truth", *SETTINGS], contests),
            ]
        )


def _population(truth: str, n_columns: int, strength: float) -> tuple[Floats, Floats, Indices]:
    """X, the coefficients and the groups."""
    X = np.random.default_rng(n_columns).standard_normal((ROWS, n_columns))
    size = min(20, n_columns // 4)
    groups, coef = np.arange(n_columns) // size, np.zeros(n_columns)
    active = {
        "coordinate": size * np.arange(4),
        "group": np.arange(size),
        "sparse-group": np.array([0, 1, 2, size, size + 1, size + 2]),
    }[truth]
    coef[active] = (-1.0) ** np.arange(len(active))
    cost = len(active) + make_prior(truth, groups).code_length(coef != 0) + 1
    return X, coef * np.sqrt(strength * cost) / np.linalg.norm(X @ coef), groups


def _cells(truth: str, n_columns: int, strength: float, draws: int) -> list[Cell]:
    X, coef, groups = _population(truth, n_columns, strength)
    theory, mean, cells = risk_bound(X, coef, 1.0, truth, groups, max_nodes=0), X @ coef, []
    outcomes = mean + np.random.default_rng([n_columns, 1]).standard_normal((draws, ROWS))
    rivals = [(setting, True) for setting in SETTINGS if setting != truth and n_columns == WIDTHS[-1]]
    for setting, known in [(truth, True), (truth, False), *rivals]:
        model = SubsetRegressor(setting, groups, 1.0 if known else None, fit_intercept=False)
        losses = np.array([np.square(X @ model.fit(X, y).coef_ - mean).sum() for y in outcomes])
        risk, error = float(losses.mean()), float(losses.std() / np.sqrt(max(draws - 1, 1)))
        bound = theory.sharp_bound if known and setting == truth else None
        figures = risk, error, theory.oracles[setting].value, bound
        cells.append(Cell(truth, setting, n_columns, strength, known, *figures))
    return cells


def simulate(draws: int = 6, n_jobs: int | None = None) -> SubsetRisks:
    """Each setting on its own kind of truth at every width, and on the other kinds at the greatest."""
    if draws < 1:
        raise ValueError(f"draws must be at least 1, not {draws}.")
    results = Parallel(n_jobs)(delayed(_cells)(*case, draws) for case in product(SETTINGS, WIDTHS, STRENGTHS))
    return SubsetRisks(draws, tuple(cell for cells in results for cell in cells))


def draw(record: SubsetRisks, figure: "Figure") -> None:
    levels, ratios, contests = figure.subplots(1, 3)
    for place, (setting, colour) in enumerate(_COLOURS.items()):
        cells = [record.worst(setting, width, True) for width in WIDTHS]
        levels.loglog(WIDTHS, [cell.bound for cell in cells], "-.", color=colour)
        levels.loglog(WIDTHS, [cell.risk for cell in cells], "o-", color=colour)
        levels.loglog(WIDTHS, [cell.oracle for cell in cells], ":", color=colour)
        for known, style in ((True, "o-"), (False, "s--")):
            worst = [record.worst(setting, width, known).ratio for width in WIDTHS]
            ratios.semilogx(WIDTHS, worst, style, color=colour)
        risks = [record.contest(truth)[setting] for truth in SETTINGS]
        contests.bar(np.arange(3) + (place - 1) * 0.27, risks, 0.27, color=colour, label=setting)
    levels.set(
        title="(a) bound (top), risk,\noracle term (dotted)", xlabel="Columns", ylabel="Noise variances"
    )
    ratios.set(title="(b) risk / oracle term;\ndashed: unknown noise", xlabel="Columns", ylim=(0, None))
    contests.set(title=f"(c) risk at\n{WIDTHS[-1]:,} columns", xlabel="Truth")
    contests.set_xticks(range(3), [fill(truth, 10) for truth in _TRUTHS.values()])
    figure.legend(handles=contests.containers, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle("The risk of subset selection in three sparsity settings")
