"""The fitted attributes of an estimator, as a model file holds them."""

from typing import Any

import numpy as np

from rootlasso.penalties import Penalty
from rootlasso.tables.json_values import entries, from_json, numbers, of_type, texts, to_json

# Each entry of the file is the attribute of that name with an underscore. A list has a number a column.
_COMMON = {"coef": list, "intercept": float, "column_spreads": list, "outcome_spread": float}
_PENALISED = {
    "delta": float,
    "objective": float,
    "dual_gap": float,
    "n_iter": int,
    "column_scales": list,
    "outcome_scale": float,
}
_SUBSET = {
    "criterion": float,
    "rss": float,
    "lower_bound": float,
    "optimal": bool,
    "sparsity": str,
    "n_nodes": int,
}
_SIGNED = ("coef", "intercept")


def _plain_kinds(estimator: Any) -> dict[str, Any]:
    return _COMMON | (_SUBSET if hasattr(estimator, "sparsity") else _PENALISED)


def saved_state(estimator: Any) -> dict[str, Any]:
    state = {key: to_json(getattr(estimator, f"{key}_")) for key in _plain_kinds(estimator)}
    state["feature_names"] = to_json(getattr(estimator, "feature_names_in_", None))
    if hasattr(estimator, "sparsity"):
        return state | {"support": to_json(estimator.support_), "rank": int(estimator.summary().rank)}
    cv = estimator.cv_ and {"deltas": to_json(estimator.cv_.deltas), "errors": to_json(estimator.cv_.errors)}
    return state | {"penalty": to_json(estimator.penalty_), "cv": cv}


def restore_state(estimator: Any, state: dict[str, Any]) -> None:
    """Check the state, and the estimator's keywords against it, and make the estimator a fitted one."""
    of_type(estimator.fit_intercept, bool, "fit_intercept")
    kinds, is_subset = _plain_kinds(estimator), hasattr(estimator, "sparsity")
    others = {"support": list, "rank": int} if is_subset else {"penalty": dict, "cv": dict | None}
    values = entries(state, "fitted", **kinds, **others, feature_names=list | None)
    n_columns = estimator.n_features_in_ = len(state["coef"])
    for (key, kind), value in zip(kinds.items(), values, strict=False):
        value = numbers(value, n_columns, key) if kind is list else value
        if key not in _SIGNED and kind is not str and np.any(np.less(value, 0)):
            raise ValueError(f"{key} cannot be negative")
        setattr(estimator, f"{key}_", value)
    names = None if state["feature_names"] is None else list(texts(state["feature_names"], "feature_names"))
    if not n_columns or (names is not None and len(names) != n_columns):
        raise ValueError("coef must have a value for each column, and at least one")
    if names is not None:
        estimator.feature_names_in_ = np.array(names, dtype=object)
    (_restore_subset if is_subset else _restore_penalised)(estimator, state, names)


def _restore_penalised(estimator: Any, state: dict[str, Any], names: list[str] | None) -> None:
    from rootlasso.estimators.settings import check_cv, check_rule, make_recipe
    from rootlasso.tuning.cross_validation import CrossValidation

    estimator.penalty_, estimator.cv_ = from_json(state["penalty"]), None
    if not isinstance(estimator.penalty_, Penalty):
        raise ValueError("penalty names no penalty")
    estimator.penalty_.value(np.zeros(estimator.n_features_in_))
    make_recipe(estimator, estimator.penalty_, names, estimator.n_features_in_)
    check_rule(estimator.delta)
    check_cv(estimator.cv)
    if state["cv"] is not None:
        deltas, errors = entries(state["cv"], "cv", deltas=list, errors=list)
        estimator.cv_ = CrossValidation(
            numbers(deltas, len(errors), "deltas"), numbers(errors, len(deltas), "errors")
        )


def _restore_subset(estimator: Any, state: dict[str, Any], names: list[str] | None) -> None:
    from rootlasso.subsets.selection import Selection

    support = [of_type(chosen, bool, "each of support") for chosen in state["support"]]
    if len(support) != estimator.n_features_in_ or estimator.coef_[np.logical_not(support)].any():
        raise ValueError("support must have a value for each column, and cover the coefficients")
    estimator.support_ = np.array(support)
    shared = ("support", "coef", "intercept", "criterion", "rss", "sparsity", "optimal", "lower_bound")
    figures = {name: getattr(estimator, f"{name}_") for name in shared}
    estimator._selection = Selection(
        **figures, rank=state["rank"], size=estimator.size, nodes=estimator.n_nodes_, names=names
    )
