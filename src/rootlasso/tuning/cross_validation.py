"""The delta with the least cross-validated error plus the shift's cost."""

from dataclasses import dataclass, replace

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso._parallel import parallel_map
from rootlasso._records import Record, text_table
from rootlasso.designs.parts import Parts
from rootlasso.designs.summary import SummaryDesign
from rootlasso.penalties.lq import row_norms
from rootlasso.tuning.folds import Splits
from rootlasso.tuning.grid import Grid, first_delta
from rootlasso.tuning.recipe import Fitter

_DEEP, _DEEPEST = 1e3, 1e8  # how many times smaller than its start lambda usually gets, and at most
_CROWD = 150  # columns, from which each further fit is dear
_TIE = 1e-7  # errors this close, relative to the first, are equal, and the larger delta wins


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Record):
    """The deltas tried, falling, and for each the out-of-fold error plus the shift's cost."""

    deltas: Floats
    errors: Floats

    @property
    def best(self) -> int:
        return int(np.argmax(self.errors <= self.errors.min() + _TIE * self.errors[0]))

    def __str__(self) -> str:
        rows = [
            [f"{delta:.4g}", f"{error:.5g}", "best" * (i == self.best)]
            for i, (delta, error) in enumerate(zip(self.deltas, self.errors, strict=True))
        ]
        return text_table(["delta", "error", ""], rows)


@dataclass
class _Fold:
    fitter: Fitter
    parts: Parts
    test: Indices
    factor: float

    def evaluate(self, deltas: Floats) -> tuple["_Fold", Floats]:
        """Returns itself too, because in another process its solver's progress would be lost."""
        fits = self.fitter.solve(deltas * self.factor)
        held_out = self.parts.errors(self.test, fits.coefs, fits.intercepts, self.fitter.recipe.r)
        return self, np.array(
            [held_out, self.fitter.shift_costs(fits.coefs), fits.losses, np.count_nonzero(fits.coefs, axis=1)]
        )


class _Search:
    def __init__(self, whole: Fitter, parts: Parts, splits: Splits, n_jobs: int | None) -> None:
        train, test = splits.train @ parts.weights, splits.test @ parts.weights
        usable = np.flatnonzero((train > 0) & (test > 0))
        if not len(usable):
            raise ValueError(
                "Cross-validation needs more than 1 sample or cluster, and a split with rows on both "
                "sides. Give delta as a number."
            )
        recipe = replace(whole.recipe, tol=max(whole.recipe.tol, 1e-4))
        # A delta of one strength shrinks as the root of the rows, so a fold's is a little larger.
        factors = (whole.design.total_weight / train[usable]) ** 0.5
        self._folds = [
            _Fold(Fitter(parts.design(splits.train[k]), recipe), parts, splits.test[k], factor)
            for k, factor in zip(usable, factors, strict=True)
        ]
        self._test_weight, self._r, self._n_jobs = test[usable].sum(), recipe.r, n_jobs
        self.result = CrossValidation(np.empty(0), np.empty(0))
        self.sizes: dict[float, float] = {}  # the mean number of columns chosen at each delta

    def errors_and_losses(self, deltas: Floats) -> tuple[Floats, Floats]:
        """The out-of-fold errors, with the shift's cost, and the mean training losses."""
        outcomes = parallel_map(_Fold.evaluate, [(fold, deltas) for fold in self._folds], self._n_jobs)
        self._folds = [fold for fold, _ in outcomes]
        held_out, costs, losses, sizes = np.transpose([figures for _, figures in outcomes], (1, 2, 0))
        self.sizes.update(zip(deltas.tolist(), sizes.mean(axis=1).tolist(), strict=True))
        errors = row_norms(held_out, self._r) / self._test_weight ** (1 / self._r)
        return errors + costs.mean(axis=1), losses.mean(axis=1)

    def add(self, deltas: Floats) -> Floats:
        """Make these deltas candidates, and return their training losses."""
        errors, losses = self.errors_and_losses(deltas)
        tried = np.append(self.result.deltas, deltas)
        order = np.argsort(-tried, kind="stable")
        self.result = CrossValidation(tried[order], np.append(self.result.errors, errors)[order])
        return losses

    def look_closer(self) -> None:
        """Add deltas on each side of the best, unless the error is flat there."""
        deltas, errors, best = self.result.deltas, self.result.errors, self.result.best
        steep = [
            i
            for i in (best - 1, best)
            if 0 <= i < len(deltas) - 1
            and abs(errors[i] - errors[i + 1]) > 5e-4 * errors[i] + _TIE * errors[0]
        ]
        if not steep:
            return
        size, is_summary = self.sizes[deltas[best]], isinstance(self._folds[0].fitter.design, SummaryDesign)
        if self.sizes[deltas[-1]] > 1.5 * size + _CROWD and not is_summary:
            # The folds' working sets have outgrown these deltas.
            for fold in self._folds:
                fold.fitter = Fitter(fold.fitter.design, fold.fitter.recipe)
        count = 3 if size > _CROWD and not is_summary else 5
        self.add(np.concatenate([np.linspace(deltas[i], deltas[i + 1], count)[1:-1] for i in steep]))


def _walk(search: _Search, grid: Grid, whole: Fitter, depth: float) -> bool:
    """Lower delta until the error has clearly risen. Says whether lambda fell `depth` times before that."""
    design, recipe = whole.design, whole.recipe
    exact = recipe.r == 2 and recipe.penalty.l1_weights(design.n_columns) is not None and not recipe.refit
    # Where a whole path costs next to nothing, no dip in the error can be missed.
    thorough = exact and min(design.n_rows, design.n_columns) <= 150
    count, step = (8 if thorough else 4, 0.15) if exact else (2, 0.3)
    if thorough and design.effective_rows > 4 * design.n_columns:
        count = 50
    while (left := np.log(depth / grid.fall(0)) if grid.deltas else np.log(depth)) > 0:
        errors = search.result.errors
        flat = len(errors) > 3 and not exact and np.ptp(errors[-3:]) < 1e-3 * errors[-1]
        deltas = grid.upcoming(min(count, int(left / step) + 2), 3 * step if flat else step)
        grid.record(deltas, search.add(deltas))
        errors, best = search.result.errors, search.result.best
        rise, fall = errors[-1] / max(errors[best], 1e-300), grid.fall(best)
        risen = (rise > 1.01 and fall > 2) or (rise > 1.1 and fall > 1.5)
        size, best_size = search.sizes[grid.deltas[-1]], search.sizes[grid.deltas[best]]
        if size > _CROWD and not thorough and not isinstance(design, SummaryDesign):
            # Further fits are dear, so less evidence will do: many columns have come in and only done harm.
            count, noise = 1 + exact, max(0.4 / design.effective_rows**0.5, 0.01)
            risen = risen or rise > 1 + noise or (rise > 1.001 and size > 2 * best_size + _CROWD)
        if grid.interpolates or (risen and not thorough and depth == _DEEP):
            return False
    return True


def cross_validate(whole: Fitter, parts: Parts, splits: Splits, n_jobs: int | None) -> CrossValidation:
    """Walk down from the empty model, then look closer at the best."""
    design, recipe, top = whole.design, whole.recipe, first_delta(whole)
    search, grid = _Search(whole, parts, splits, n_jobs), Grid(top)
    if top == 0:
        search.add(np.zeros(1))
    elif _walk(search, grid, whole, _DEEP) and design.effective_rows > design.n_columns:
        # Few rows cannot tell such small deltas apart, so only a clear gain is followed further.
        (deepest,), _ = search.errors_and_losses(np.array([top / _DEEPEST]))
        if deepest * (1 + 2 / design.effective_rows**0.5) < search.result.errors.min():
            _walk(search, grid, whole, _DEEPEST)
            search.add(np.zeros(1))
        elif grid.fall(search.result.best) < 4 and (recipe.column_drifts.any() or recipe.ball_radius):
            search.add(np.zeros(1))
    search.look_closer()
    return search.result
