"""What each method shows of the error where nothing shifts, from a summary of the losses."""

from dataclasses import replace
from typing import Any, NamedTuple

from rootlasso.guarantees.error_bound import error_bound, rare_event_caveat
from rootlasso.guarantees.losses import LossSummary
from rootlasso.guarantees.models import LinearView
from rootlasso.penalties import L1
from rootlasso.tuning.radii import RadiusRule, sample_radius
from rootlasso.tuning.row_lengths import Rows


class Request(NamedTuple):
    """The options of `certify` that the methods use, once checked."""

    method: str | RadiusRule
    r: float
    confidence: float
    folds: int
    n_jobs: int | None
    max_residual: float | None
    random_state: Any


class Finding(NamedTuple):
    estimate: float
    unshifted_bound: float
    n_rows: int
    standing: str
    assumptions: list[str]


def stability(n_folds: int) -> str:
    refits = f"{n_folds} refits, each tuned anew without the rows that test it"
    return f"The model predicts no worse than its {refits}."


def approximate(losses: LossSummary, outcome_reach: float, confidence: float, notes: list[str]) -> Finding:
    """The default bound. Its last assumption is the caveat on rare events."""
    bound, caveat = error_bound(losses, outcome_reach, confidence), rare_event_caveat(losses.count, "rows")
    return Finding(losses.error, bound, losses.count, "approximation", [*notes, caveat])


def by_radius(view: LinearView, design: Rows, losses: LossSummary, request: Request) -> Finding:
    """Corollary 2, which holds for all coefficients at once, and so on any rows and for any norm."""
    units, penalty = view.inner_sensitivity, getattr(view.final, "penalty_", L1())
    notes = []
    if not (penalty.is_norm and penalty.euclidean_constant(design.n_columns) > 0):
        penalty = L1()
        notes.append("The radius is that of the L1 norm, as the model's own penalty has none.")
    if view.slopes is None:
        notes.append("The pipeline's steps count as fixed: they were not fitted to these rows.")
    radius = sample_radius(
        request.method,
        design,
        r=request.r,
        penalty=penalty,
        column_scales=units.column_scales,
        outcome_scale=units.outcome_scale,
        confidence=request.confidence,
        random_state=request.random_state,
    )
    units = replace(units, column_scales=radius.column_scales, outcome_scale=radius.outcome_scale)
    bound = losses.error + radius.value * (units.outcome_scale + units.size(penalty))
    notes.append(f"The radius, {radius.value:.4g}, covers every linear model at once.")
    return Finding(losses.error, bound, losses.count, radius.standing, [*radius.assumptions, *notes])
