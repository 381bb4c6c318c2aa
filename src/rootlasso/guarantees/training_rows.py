"""The guard against the wrong rows: whether those given are the model's training rows, or fresh ones."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import gammaln

from rootlasso._arrays import Floats, Mask
from rootlasso.chunks.sketch import Keys, RowSketch
from rootlasso.designs import Design, RowDesign, make_design
from rootlasso.designs.inputs import check_matrix
from rootlasso.guarantees.models import LinearView
from rootlasso.guarantees.row_record import training_record, training_sketch

# An overlap counts only if fresh rows would show it more rarely than this.
_CHANCE = 1e-6
# From this share of training rows, the rows are refused. Below it, those rows are left out.
_LARGELY = 0.4
# A record cannot name the rows to leave out, so it refuses from a smaller share, and on less evidence.
_SOME, _RECORD_CHANCE = 0.1, 2e-5
_UNCHECKED = "This is unchecked, as the model keeps no record of its training rows."
_FRESH = "These rows played no part in fitting or choosing the model"
USE_CROSSFIT = "method='holdout' needs fresh rows. For the training rows, use method='crossfit'."


def knows_its_rows(final: Any) -> bool:
    return any(hasattr(final, name) for name in ("row_keys_", "row_sketch_", "row_record_"))


def has_training_rows(final: Any, given: RowSketch) -> bool:
    """Whether these are the rows of the fit, all and only those, as far as their keys tell."""
    known = training_sketch(final)
    return known is not None and (known.count, known.checksum) == (given.count, given.checksum)


def confirm_training_rows(view: LinearView, X: Any) -> tuple[bool, str]:
    """Whether the fit used the given weights, and what could be checked. Raises on any other rows."""
    final, given = view.final, view.design
    if not knows_its_rows(final) or _is_training_design(final, given):
        return True, _confirmation(final)
    if given.weights is not None and _is_training_design(
        final, make_design(given.X, given.y, None, given.centre)
    ):
        return False, _confirmation(final)
    if _hidden_by_steps(view, X):
        return True, (
            "These are the rows that the model was fitted on. Only their outcomes were checked, "
            "as the pipeline transforms rows differently while it is being fitted."
        )
    return True, confirm_training_sketch(final, _sketch(given), given)


def confirm_training_sketch(final: Any, sketch: RowSketch, design: Design) -> str:
    """What could be checked. Raises on any other rows or weights than those of the fit."""
    if knows_its_rows(final) and not has_training_rows(final, sketch):
        raise ValueError(
            "method='crossfit' needs the rows that the model was fitted on, all and only those, with the "
            "same sample_weight, and these differ. For rows that the model has not seen, use "
            "method='holdout'."
        )
    if knows_its_rows(final) and not _same_spreads(final, design):
        raise ValueError(
            "The model was fitted with other weights, or on slightly other values. Pass the same rows and "
            "the same sample_weight as to fit. For rows that the model has not seen, use method='holdout'."
        )
    return _confirmation(final)


def _confirmation(final: Any) -> str:
    if knows_its_rows(final):
        return "These are the rows that the model was fitted on (checked)."
    return f"These are the rows, and any weights, that the model was fitted on. {_UNCHECKED}"


def find_fresh_rows(view: LinearView, X: Any, advice: str) -> tuple[Mask, str]:
    """The rows to use as fresh, and what could be checked. Raises if they are largely training rows."""
    final, design = view.final, view.design
    fresh = np.ones(design.n_rows, dtype=bool) if design.weights is None else design.weights > 0
    if not knows_its_rows(final):
        return fresh, f"{_FRESH}. {_UNCHECKED}"
    if _hidden_by_steps(view, X):
        raise _flattering("largely", advice)
    if not hasattr(final, "row_keys_"):
        return fresh, confirm_fresh_sketch(final, _sketch(design), lambda: design, advice)
    seen, share, beyond_chance = _overlap(final.row_keys_, design.row_keys[fresh])
    blind = _keys_are_blind(design)
    if share >= _LARGELY or (blind and _is_training_design(final, design)):
        raise _flattering("largely", advice)
    if beyond_chance:
        fresh[fresh] = ~seen
        return fresh, f"{_FRESH}, once {seen.sum():,} that repeat training rows are left out."
    if blind:
        return fresh, f"{_FRESH}. Single rows are unchecked, as they agree in their first six digits."
    return fresh, f"{_FRESH} (checked against its training rows, as the linear model receives them)."


def confirm_fresh_sketch(final: Any, sketch: RowSketch, design: Callable[[], Design], advice: str) -> str:
    """The same where the model or the rows have no full list of keys. `design` may cost a pass."""
    if (record := training_record(final)) is None:
        return f"{_FRESH}. {_UNCHECKED}"
    if has_training_rows(final, sketch):
        rows = design()
        if _same_spreads(final, rows) if _keys_are_blind(rows) else _is_no_accident(sketch):
            raise _flattering("largely", advice)
    share, error, pvalue = record.overlap(sketch)
    if share >= _SOME and pvalue < _RECORD_CHANCE:
        raise _flattering("largely" if share >= _LARGELY else "partly", advice)
    # The least share that passes the test's threshold, about four standard errors, nearly always.
    if (visible := max(6 * error, _SOME)) > 1:
        return f"{_FRESH}. This is unchecked, as too few of them can be compared with its record."
    return f"{_FRESH} (checked against a record of its rows, which would show an overlap of {visible:.0%})."


def _flattering(extent: str, advice: str) -> ValueError:
    return ValueError(
        f"These are {extent} rows that the model was fitted on, which would flatter it. {advice}"
    )


def _is_no_accident(sketch: RowSketch) -> bool:
    """Whether a second sample of the same size would hardly hold just the same rows."""
    counts = np.unique(sketch.least, return_counts=True)[1]
    # The chance that dealing the pooled rows into two heaps splits every kind evenly.
    log_chance = _log_choose(2 * counts, counts).sum() - _log_choose(2 * counts.sum(), counts.sum())
    return sketch.count > len(sketch.least) or bool(log_chance < np.log(100 * _CHANCE))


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

    if n == m and np.array_equal(ordered, np.repeat(kinds, counts)) and _is_no_accident(RowSketch.of(given)):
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


def _sketch(design: RowDesign) -> RowSketch:
    return RowSketch.of(design.counted_keys)


def _is_training_design(final: Any, design: RowDesign) -> bool:
    return has_training_rows(final, _sketch(design)) and _same_spreads(final, design)


def _same_spreads(final: Any, design: Design) -> bool:
    """Keys hold no weights, but spreads show them. Keys round to float32, so this allows for that too."""
    fitted = np.append(final.column_spreads_, final.outcome_spread_)
    spreads, sizes = _spreads_and_sizes(design)
    return bool((np.abs(fitted - spreads) <= np.minimum(1e-6 * sizes, 1e-3 * spreads)).all())


def _spreads_and_sizes(design: Design) -> tuple[Floats, Floats]:
    spreads = np.append(design.spreads, design.y_spread)
    return spreads, spreads + np.abs(np.append(design.means, design.y_mean))


def _keys_are_blind(design: Design) -> bool:
    """Whether every column lies so far from zero that float32 cannot tell the rows apart."""
    spreads, sizes = _spreads_and_sizes(design)
    return bool(spreads.any() and (spreads <= 1e-6 * sizes).all())


def _hidden_by_steps(view: LinearView, X: Any) -> bool:
    """Whether these are the training rows, behind steps that treat them apart, as target encoding does."""
    design = view.design
    known = None if view.slopes is not None else training_sketch(view.final)
    if known is None or len(design.counted_keys) != known.count:
        return False
    if not np.isclose(design.y_spread, view.final.outcome_spread_, rtol=1e-9, atol=0):
        return False
    from sklearn.base import clone

    steps = clone(view.steps)
    during, after = check_matrix(steps.fit_transform(X, design.y)), check_matrix(steps.transform(X))
    return bool((during != after).sum())
