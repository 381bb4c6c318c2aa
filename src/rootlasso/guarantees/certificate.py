"""`certify`: an upper confidence bound on a model's error, plus the exact cost of a shift."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.guarantees.betting import betting_bound
from rootlasso.guarantees.crossfit import fit_options, out_of_fold_residuals
from rootlasso.guarantees.error_bound import error_bound, rare_event_caveat
from rootlasso.guarantees.losses import LossSummary
from rootlasso.guarantees.models import LinearView, view_of
from rootlasso.guarantees.record import Certificate, shifted_certificate
from rootlasso.guarantees.sampling import Sampling, copies, generator
from rootlasso.guarantees.sensitivity import AnyShift
from rootlasso.guarantees.training_rows import confirm_training_rows, find_fresh_rows
from rootlasso.penalties import L1
from rootlasso.shifts import check_amount
from rootlasso.tuning.radii import RADIUS_NAMES, RadiusRule, sample_radius

__all__ = ["Certificate", "certify", "check_confidence"]

_METHODS = ("crossfit", "holdout", *RADIUS_NAMES)
_FOLDS = 5


class _Finding(NamedTuple):
    """What a method shows of the error where nothing shifts."""

    estimate: float
    unshifted_bound: float
    n_rows: int
    standing: str
    assumptions: list[str]


def certify(
    model: Any,
    X: Any,
    y: Any,
    shift: AnyShift | None = None,
    confidence: float = 0.95,
    method: str | RadiusRule = "crossfit",
    *,
    sample_weight: Any = None,
    clusters: Any = None,
    time_ordered: bool = False,
    max_residual: float | None = None,
    r: float | None = None,
    folds: int | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Certificate:
    """Bound the error of a fitted linear model on new data, which may have shifted.

    Args:
        model: One of this package's models, a scikit-learn linear model, or a pipeline that ends in one.
        shift: A number of standard deviations, a `Shift` or a `Ball`. By default, the model's own.
        method: `"crossfit"` takes the training rows and refits the model without each fold. `"holdout"`
            takes rows that the model never saw. A radius's name, or a `RadiusRule`, takes either.
        sample_weight: The error is weighted by these. With `"crossfit"`, give those of the fit.
        clusters: A label for each row. Rows that share one may depend on each other in any way.
        time_ordered: Whether the rows are a series, in which neighbours depend on each other.
        max_residual: The largest absolute residual that any row could have. With `"holdout"`, it makes
            the bound exact for every distribution and every number of rows.
        r: The error is the residual's L^r norm. By default r is that of the model's loss.
        folds: How many refits `"crossfit"` makes: 5 by default.
        n_jobs: How many of them run at once.
        random_state: Seeds the folds, and whatever else the method draws.
    """
    name = method.name if isinstance(method, RadiusRule) else method
    if name not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}, or a RadiusRule, not {method!r}.")
    if max_residual is not None and name != "holdout":
        raise ValueError("max_residual needs method='holdout': no other method is exact given a range.")
    if (folds is not None or n_jobs is not None) and name != "crossfit":
        raise ValueError(f"folds and n_jobs are for method='crossfit', and {name!r} has no use for them.")
    confidence = check_confidence(confidence)
    view = view_of(model, X, y, sample_weight)
    shift, r = view.shift(shift), view.exponent(r)
    view.sensitivity.cost(shift)  # A bad shift should fail before the refits, not after.
    sampling = Sampling.of(view.design.n_rows, view.design.weights, clusters, time_ordered)

    if name == "crossfit":
        finding = _crossfit(view, X, sampling, r, confidence, folds, n_jobs, random_state)
    elif name == "holdout":
        finding = _holdout(view, X, sampling, r, confidence, max_residual, random_state)
    else:
        finding = _by_radius(view, sampling, r, confidence, method, random_state)
    known = {"confidence": confidence, "r": r, "method": name, **finding._asdict()}
    return shifted_certificate(view.sensitivity, shift, shift_notes=view.notes_on_shift(), **known)


def check_confidence(confidence: Any) -> float:
    if not isinstance(confidence, Real) or not 0 < float(confidence) < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, got {confidence!r}.")
    return float(confidence)


def _crossfit(
    view: LinearView,
    X: Any,
    sampling: Sampling,
    r: float,
    confidence: float,
    folds: int | None,
    n_jobs: int | None,
    random_state: Any,
) -> _Finding:
    if folds is not None and (not isinstance(folds, Integral) or folds < 2):
        raise ValueError(f"folds must be a whole number of at least 2, got {folds!r}.")
    was_weighted, checked = confirm_training_rows(view, X)
    options = fit_options(view.final, view.design.weights if was_weighted else None, sampling.clusters)
    rows = sampling.counted()
    sampling = sampling.take(rows)
    sampling.require_units(3)
    parts = sampling.split(folds or _FOLDS, random_state, copies(view.design, rows))
    residuals = out_of_fold_residuals(view, X, rows, parts, options, n_jobs)
    stability = (
        f"The model predicts no worse than its {parts.max() + 1} refits, "
        "each tuned anew without the rows that test it."
    )
    if not hasattr(view.final, "row_keys_"):
        # If these are not its rows after all, good refits must not speak for a bad model.
        own = view.residuals()[rows]
        if (
            LossSummary.of(own, r, sampling.weights).error
            > LossSummary.of(residuals, r, sampling.weights).error
        ):
            residuals, stability = (
                own,
                "The model's own residuals are used, as they exceed those of its refits.",
            )
    return _approximate(residuals, view.design.y[rows], sampling, r, confidence, [checked, stability])


def _holdout(
    view: LinearView,
    X: Any,
    sampling: Sampling,
    r: float,
    confidence: float,
    max_residual: float | None,
    random_state: Any,
) -> _Finding:
    advice = "method='holdout' needs fresh rows. For the training rows, use method='crossfit'."
    fresh, checked = find_fresh_rows(view, X, advice)
    residuals, sampling = view.residuals()[fresh], sampling.take(np.flatnonzero(fresh))
    if max_residual is None:
        sampling.require_units(2)
        return _approximate(residuals, view.design.y[fresh], sampling, r, confidence, [checked])

    if sampling.is_dependent or (sampling.weights is not None and np.ptp(sampling.weights) > 0):
        raise ValueError("max_residual gives an exact bound only for independent rows of equal weight.")
    limit, losses = check_amount(max_residual, "max_residual"), LossSummary.of(residuals, r)
    if losses.scale > limit:
        raise ValueError(
            f"max_residual is {limit:g}, but one of these rows has a residual of {losses.scale:g}."
        )
    # The bets need an order that owes nothing to the losses, and files are often sorted.
    shares = generator(random_state).permutation(np.abs(residuals / (limit or 1.0)) ** r)
    bound = limit * betting_bound(shares, confidence) ** (1 / r)
    notes = [sampling.assumption(), checked, f"Before any shift, no residual can exceed {limit:g} in size."]
    return _Finding(losses.error, bound, len(residuals), "theorem", notes)


def _approximate(
    residuals: Floats, y: Floats, sampling: Sampling, r: float, confidence: float, notes: list[str]
) -> _Finding:
    reach = float(np.abs(y - np.average(y, weights=sampling.weights)).max())
    losses = LossSummary.of(residuals, r, sampling.weights)
    bound, caveat = error_bound(losses, reach, confidence), rare_event_caveat(losses.count, "rows")
    if sampling.is_dependent:
        # Totals show the dependence, but hide the heavy tail that single rows show.
        totals = LossSummary.of(residuals, r, sampling.weights, sampling.units())
        bound = max(bound, error_bound(totals, reach, confidence))
        caveat = caveat if sampling.time_ordered else rare_event_caveat(totals.count, "clusters")
    assumptions = [sampling.assumption(), *notes, caveat]
    return _Finding(losses.error, bound, len(residuals), "approximation", assumptions)


def _by_radius(
    view: LinearView,
    sampling: Sampling,
    r: float,
    confidence: float,
    rule: str | RadiusRule,
    random_state: Any,
) -> _Finding:
    """Corollary 2, which holds for all coefficients at once, and so on any rows and for any norm."""
    if sampling.is_dependent:
        raise ValueError("A radius needs independent rows. With clusters or time_ordered, use 'crossfit'.")
    design, units = view.design, view.inner_sensitivity
    penalty = getattr(view.final, "penalty_", L1())
    notes = []
    if not (penalty.is_norm and penalty.euclidean_constant(design.n_columns) > 0):
        penalty = L1()
        notes.append("The radius is that of the L1 norm, as the model's own penalty has none.")
    if view.slopes is None:
        notes.append("The pipeline's steps count as fixed: they were not fitted to these rows.")
    radius = sample_radius(
        rule,
        design,
        r=r,
        penalty=penalty,
        column_scales=units.column_scales,
        outcome_scale=units.outcome_scale,
        confidence=confidence,
        random_state=random_state,
    )
    units = replace(units, column_scales=radius.column_scales, outcome_scale=radius.outcome_scale)
    losses = LossSummary.of(view.residuals(), r, sampling.weights)
    bound = losses.error + radius.value * (units.outcome_scale + units.size(penalty))
    notes.append(f"The radius, {radius.value:.4g}, covers every linear model at once.")
    return _Finding(losses.error, bound, losses.count, radius.standing, [*radius.assumptions, *notes])
