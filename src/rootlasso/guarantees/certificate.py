"""`certify`: an upper confidence bound on a model's error, plus the exact cost of a shift."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.chunks.inputs import resolved
from rootlasso.chunks.source import Chunks
from rootlasso.guarantees import chunked
from rootlasso.guarantees.betting import betting_bound
from rootlasso.guarantees.crossfit import fit_options, out_of_fold_residuals
from rootlasso.guarantees.error_bound import error_bound, rare_event_caveat
from rootlasso.guarantees.findings import Finding, Request, approximate, by_radius, stability
from rootlasso.guarantees.losses import LossSummary
from rootlasso.guarantees.models import LinearView, view_of
from rootlasso.guarantees.record import Certificate, shifted_certificate
from rootlasso.guarantees.sampling import Sampling, copies, generator
from rootlasso.guarantees.sensitivity import AnyShift
from rootlasso.guarantees.training_rows import (
    USE_CROSSFIT,
    confirm_training_rows,
    find_fresh_rows,
    knows_its_rows,
)
from rootlasso.shifts import check_amount
from rootlasso.tuning.radii import RADIUS_NAMES, RadiusRule

__all__ = ["Certificate", "certify", "check_confidence"]

_METHODS = ("crossfit", "holdout", *RADIUS_NAMES)
_FOLDS = 5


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
        X, y: Rows in memory or on Dask.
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
    if folds is not None and (not isinstance(folds, Integral) or folds < 2):
        raise ValueError(f"folds must be a whole number of at least 2, got {folds!r}.")
    confidence = check_confidence(confidence)
    X, y, sample_weight = resolved(X, y, sample_weight)
    if in_chunks := isinstance(X, Chunks):
        chunked.check_served(
            name, clusters=clusters, time_ordered=time_ordered or None, max_residual=max_residual
        )
    view = chunked.view_of_chunks(model, X) if in_chunks else view_of(model, X, y, sample_weight)
    shift, r = view.shift(shift), view.exponent(r)
    view.sensitivity.cost(shift)  # A bad shift should fail before the refits, not after.
    request = Request(method, r, confidence, folds or _FOLDS, n_jobs, max_residual, random_state)
    if in_chunks:
        finding = chunked.find(view, X, request)
    else:
        sampling = Sampling.of(view.design.n_rows, view.design.weights, clusters, time_ordered)
        if name == "crossfit":
            finding = _crossfit(view, X, sampling, request)
        elif name == "holdout":
            finding = _holdout(view, X, sampling, request)
        else:
            finding = _by_radius(view, sampling, request)
    known = {"confidence": confidence, "r": r, "method": name, **finding._asdict()}
    return shifted_certificate(view.sensitivity, shift, shift_notes=view.notes_on_shift(), **known)


def check_confidence(confidence: Any) -> float:
    if not isinstance(confidence, Real) or not 0 < float(confidence) < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, got {confidence!r}.")
    return float(confidence)


def _crossfit(view: LinearView, X: Any, sampling: Sampling, request: Request) -> Finding:
    was_weighted, checked = confirm_training_rows(view, X)
    options = fit_options(view.final, view.design.weights if was_weighted else None, sampling.clusters)
    rows = sampling.counted()
    sampling = sampling.take(rows)
    sampling.require_units(3)
    together = copies(len(rows), view.design.n_columns, lambda: view.design.counted_keys)
    parts = sampling.split(request.folds, request.random_state, together)
    residuals = out_of_fold_residuals(view, X, rows, parts, options, request.n_jobs)
    premise = stability(int(parts.max()) + 1)
    if not knows_its_rows(view.final):
        # If these are not its rows after all, good refits must not speak for a bad model.
        own = view.residuals()[rows]
        own_error, error = (
            LossSummary.of(each, request.r, sampling.weights).error for each in (own, residuals)
        )
        if own_error > error:
            residuals, premise = (
                own,
                "The model's own residuals are used, as they exceed those of its refits.",
            )
    return _approximate(residuals, view.design.y[rows], sampling, request, [checked, premise])


def _holdout(view: LinearView, X: Any, sampling: Sampling, request: Request) -> Finding:
    fresh, checked = find_fresh_rows(view, X, USE_CROSSFIT)
    residuals, sampling = view.residuals()[fresh], sampling.take(np.flatnonzero(fresh))
    if request.max_residual is None:
        sampling.require_units(2)
        return _approximate(residuals, view.design.y[fresh], sampling, request, [checked])

    if sampling.is_dependent or (sampling.weights is not None and np.ptp(sampling.weights) > 0):
        raise ValueError("max_residual gives an exact bound only for independent rows of equal weight.")
    r, limit = request.r, check_amount(request.max_residual, "max_residual")
    losses = LossSummary.of(residuals, r)
    if losses.scale > limit:
        raise ValueError(
            f"max_residual is {limit:g}, but one of these rows has a residual of {losses.scale:g}."
        )
    # The bets need an order that owes nothing to the losses, and files are often sorted.
    shares = generator(request.random_state).permutation(np.abs(residuals / (limit or 1.0)) ** r)
    bound = limit * betting_bound(shares, request.confidence) ** (1 / r)
    notes = [sampling.assumption(), checked, f"Before any shift, no residual can exceed {limit:g} in size."]
    return Finding(losses.error, bound, len(residuals), "theorem", notes)


def _approximate(
    residuals: Floats, y: Floats, sampling: Sampling, request: Request, notes: list[str]
) -> Finding:
    reach = float(np.abs(y - np.average(y, weights=sampling.weights)).max())
    losses = LossSummary.of(residuals, request.r, sampling.weights)
    finding = approximate(losses, reach, request.confidence, [sampling.assumption(), *notes])
    if not sampling.is_dependent:
        return finding
    # Totals show the dependence, but hide the heavy tail that single rows show.
    totals = LossSummary.of(residuals, request.r, sampling.weights, sampling.units())
    if not sampling.time_ordered:
        finding.assumptions[-1] = rare_event_caveat(totals.count, "clusters")
    return finding._replace(
        unshifted_bound=max(finding.unshifted_bound, error_bound(totals, reach, request.confidence))
    )


def _by_radius(view: LinearView, sampling: Sampling, request: Request) -> Finding:
    if sampling.is_dependent:
        raise ValueError("A radius needs independent rows. With clusters or time_ordered, use 'crossfit'.")
    return by_radius(
        view, view.design, LossSummary.of(view.residuals(), request.r, sampling.weights), request
    )
