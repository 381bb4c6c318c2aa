"""Checks an estimator's keywords, and refuses by name the combinations that make no sense."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.estimators.base import check_flag
from rootlasso.penalties import Penalty
from rootlasso.penalties._checks import checked_weights, require_length
from rootlasso.shifts import Ball, drifts
from rootlasso.tuning.fitting import RULE_NAMES, Rule
from rootlasso.tuning.radii import RadiusRule
from rootlasso.tuning.recipe import Recipe


def _number(value: Any, name: str, wanted: str, low: float, high: float, closed: bool = True) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and low <= value < high and (closed or value > low)):
        raise ValueError(f"{name} must be {wanted}, not {value!r}.")
    return float(value)


def check_rule(delta: Any) -> Rule:
    if isinstance(delta, RadiusRule) or (isinstance(delta, str) and delta in RULE_NAMES):
        return delta
    if isinstance(delta, str):
        hint = "".join(
            f" Did you mean {near!r}?" for near in get_close_matches(delta.lower(), RULE_NAMES, n=1)
        )
        raise ValueError(f"delta must be a number or one of {', '.join(RULE_NAMES)}, not {delta!r}.{hint}")
    return _number(delta, "delta", "a finite number of at least 0, or the name of a rule", 0, np.inf)


def check_cv(cv: Any) -> Any:
    if isinstance(cv, str) or not (
        int(cv) >= 2 if isinstance(cv, Integral) else hasattr(cv, "split") or isinstance(cv, Iterable)
    ):
        raise ValueError(f"cv must be a count of at least 2, a splitter, or (train, test) pairs, not {cv!r}.")
    return cv


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or (isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32):
        return int(random_state or 0)
    raise ValueError(f"random_state must be a whole number from 0 to 2**32 - 1, not {random_state!r}.")


def _penalty_weights(weights: Any, names: list[str] | None, n_columns: int) -> Floats:
    if weights is None:
        return np.ones(n_columns)
    if hasattr(weights, "items"):
        given, keys = dict(weights.items()), names or range(n_columns)
        if unknown := given.keys() - set(keys):
            raise ValueError(f"penalty_weights names {unknown.pop()!r}, which is not a column.")
        weights = [given.get(key, 1.0) for key in keys]
    weights = checked_weights(weights, "penalty_weights")
    require_length(weights, n_columns, "penalty_weights")
    return weights


def make_recipe(model: Any, penalty: Penalty, names: list[str] | None, n_columns: int) -> Recipe:
    if not isinstance(penalty, Penalty):
        raise ValueError(f"penalty must be a Penalty, such as penalties.L1(), not {penalty!r}.")
    ball = model.shift if isinstance(model.shift, Ball) else None
    recipe = Recipe(
        _number(model.r, "r", "a finite number of at least 1", 1, np.inf),
        penalty,
        _penalty_weights(model.penalty_weights, names, n_columns),
        check_flag(model.standardize, "standardize"),
        check_flag(model.positive, "positive"),
        check_flag(model.refit, "refit"),
        _number(model.tol, "tol", "a number above 0 and below 1", 0, 1, closed=False),
        *drifts(0.0 if ball else model.shift, names, n_columns),
        ball.radius if ball else 0.0,
        ball.sigma if ball else None,
        _number(model.confidence, "confidence", "a number above 0 and below 1", 0, 1, closed=False),
        _seed(model.random_state),
    )
    if ball and ball.penalty != penalty:
        raise ValueError(
            f"A Ball in a fit must use the model's own penalty, {penalty!r}, not {ball.penalty!r}."
        )
    if ball and (model.penalty_weights is not None or model.delta == "robust"):
        raise ValueError(
            "A Ball cannot go with penalty_weights or delta='robust', which change the penalty. Use a Shift."
        )
    if not penalty.ignores_signs(n_columns):
        _refuse_with_signs(recipe)
    return recipe


def _refuse_with_signs(recipe: Recipe) -> None:
    asked = {
        "positive": recipe.positive,
        "shift": recipe.column_drifts.any(),
        "a zero in penalty_weights": not recipe.penalty_weights.all(),
        "refit with a Ball": recipe.refit and recipe.ball_radius,
    }
    for option in filter(asked.get, asked):
        raise ValueError(f"{option} needs a penalty that ignores signs, and {recipe.penalty!r} does not.")
