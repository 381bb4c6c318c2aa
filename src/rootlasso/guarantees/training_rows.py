"""The guard against the wrong rows: whether those given are the model's training rows, or fresh ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from rootlasso._arrays import Floats, Mask
from rootlasso.designs import RowDesign, make_design
from rootlasso.designs.inputs import check_matrix
from rootlasso.guarantees.models import LinearView

Keys = NDArray[np.uint32]

# An overlap counts only if fresh rows would show it more rarely than this.
_CHANCE = 1e-6
# From this share of training rows, the rows are refused. Below it, those rows are left out.
_LARGELY = 0.4
_UNCHECKED = "This is unchecked, as the model keeps no record of its training rows."


def confirm_training_rows(view: LinearView, X: Any) -> tuple[bool, str]:
    """Whether the fit used the given weights, and what could be checked. Raises on any other rows."""
    given = view.design
    if not hasattr(view.final, "row_keys_"):
        return True, f"These are the rows, and any weights, that the model was fitted on. {_UNCHECKED}"
    checked = "These are the rows that the model was fitted on (checked)."
    if _same_rows(view.final, given) and _same_spreads(view.final, given):
        return True, checked
    if given.weights is not None:
        unweighted = make_design(given.X, given.y, None, given.centre)
        if _same_rows(view.final, unweighted) and _same_spreads(view.final, unweighted):
            return False, checked
    if _same_rows(view.final, given):
        raise ValueError(
            "The model was fitted with other weights, or on slightly other values. Pass the same rows and "
            "the same sample_weight as to fit. For rows that the model has not seen, use method='holdout'."
        )
    if _hidden_by_steps(view, X):
        return True, (
            "These are the rows that the model was fitted on. Only their outcomes were checked, "
            "as the pipeline transforms rows differently while it is being fitted."
        )
    raise ValueError(
        "method='crossfit' needs the rows that the model was fitted on, all and only those, with the same "
        "sample_weight, and these differ. For rows that the model has not seen, use method='holdout'."
    )


def find_fresh_rows(view: LinearView, X: Any, advice: str) -> tuple[Mask, str]:
    """The rows to use as fresh, and what could be checked. Raises if they are largely training rows."""
    design = view.design
    fresh = np.ones(design.n_rows, dtype=bool) if design.weights is None else design.weights > 0
    claim = "These rows played no part in fitting or choosing the model"
    if not hasattr(view.final, "row_keys_"):
        return fresh, f"{claim}. {_UNCHECKED}"
    seen, share, beyond_chance = _overlap(view.final.row_keys_, design.row_keys[fresh])
    blind = _keys_are_blind(design)
    if blind and _same_rows(view.final, design) and _same_spreads(view.final, design):
        share = 1.0
    if share >= _LARGELY or _hidden_by_steps(view, X):
        raise ValueError(
            f"These are largely rows that the model was fitted on, which would flatter it. {advice}"
        )
    if beyond_chance:
        fresh[fresh] = ~seen
        return fresh, f"{claim}, once {seen.sum():,} that repeat training rows are left out."
    if blind:
        return fresh, f"{claim}. Single rows are unchecked, as they agree in their first six digits."
    return fresh, f"{claim} (checked against its training rows, as the linear model receives them)."


def _overlap(training: Keys, given: Keys) -> tuple[Mask, float, bool]:
    """Which rows occur in training, the share of rows that were copied from it, and whether any surely were.

    Fresh rows repeat training rows too, in discrete data nearly always. By Good and Turing's argument, a
    fresh row is new about as often as a training row is the only one of its kind.
    """
    kinds, counts = np.unique(training, return_counts=True)
    order = np.argsort(given)
    ordered = given[order]
    seen = np.empty(len(given), dtype=bool)
    seen[order] = kinds[np.minimum(np.searchsorted(kinds, ordered), len(kinds) - 1)] == ordered
    n, m = len(training), len(given)
    singles, new = int((counts == 1).sum()), m - int(seen.sum())

    if n == m and np.array_equal(ordered, np.repeat(kinds, counts)):
        # The chance that dealing the pooled rows into two heaps splits every kind evenly.
        log_chance = _log_choose(2 * counts, counts).sum() - _log_choose(2 * n, n)
        if log_chance < np.log(100 * _CHANCE):
            return seen, 1.0, True
    if not singles or new / m >= singles / n:
        return seen, 0.0, False
    # Fisher's exact test that the new rows are too few.
    fewer = np.arange(max(0, new + singles - n), new + 1)
    ways = _log_choose(m, fewer) + _log_choose(n, new + singles - fewer)
    beyond_chance = bool(np.exp(ways - _log_choose(n + m, new + singles)).sum() < _CHANCE)
    # Where no training row repeats, the data is taken to be continuous, however few the rows.
    share = 1 - (new / m) / (singles / n) if beyond_chance or singles == n else 0.0
    return seen, share, beyond_chance


def _log_choose(n: Any, k: Any) -> Any:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _counted_keys(design: RowDesign) -> Keys:
    return design.row_keys if design.weights is None else design.row_keys[design.weights > 0]


def _same_rows(final: Any, design: RowDesign) -> bool:
    training, given = final.row_keys_, _counted_keys(design)
    return np.array_equal(training, given) or np.array_equal(np.sort(training), np.sort(given))


def _same_spreads(final: Any, design: RowDesign) -> bool:
    """Keys hold no weights, but spreads show them. Keys round to float32, so this allows for that too."""
    fitted = np.append(final.column_spreads_, final.outcome_spread_)
    spreads, sizes = _spreads_and_sizes(design)
    return bool((np.abs(fitted - spreads) <= np.minimum(1e-6 * sizes, 1e-3 * spreads)).all())


def _spreads_and_sizes(design: RowDesign) -> tuple[Floats, Floats]:
    spreads = np.append(design.spreads, design.y_spread)
    return spreads, spreads + np.abs(np.append(design.means, design.y_mean))


def _keys_are_blind(design: RowDesign) -> bool:
    """Whether every column lies so far from zero that float32 cannot tell the rows apart."""
    spreads, sizes = _spreads_and_sizes(design)
    return bool(spreads.any() and (spreads <= 1e-6 * sizes).all())


def _hidden_by_steps(view: LinearView, X: Any) -> bool:
    """Whether these are the training rows, behind steps that treat them apart, as target encoding does."""
    design = view.design
    if view.slopes is not None or len(_counted_keys(design)) != len(view.final.row_keys_):
        return False
    if not np.isclose(design.y_spread, view.final.outcome_spread_, rtol=1e-9, atol=0):
        return False
    from sklearn.base import clone

    steps = clone(view.steps)
    during, after = check_matrix(steps.fit_transform(X, design.y)), check_matrix(steps.transform(X))
    return bool((during != after).sum())
