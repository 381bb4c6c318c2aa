"""Residuals of rows under models that never saw them, with all tuning and preprocessing redone."""

from copy import copy
from typing import Any

import numpy as np

from rootlasso._arrays import Floats, Indices, Matrix
from rootlasso.designs.inputs import check_vector, column_names
from rootlasso.designs.rows import CHUNK
from rootlasso.guarantees.models import LinearView, is_fitted, take_rows


def out_of_fold_residuals(
    view: LinearView, X: Any, rows: Indices, parts: Indices, options: dict[str, Any], n_jobs: int | None
) -> Floats:
    """A residual for each of `rows`, whose folds are `parts`. `options` go to the fit, a value a row."""
    design = view.design
    folds = [(rows[parts != part], rows[parts == part]) for part in range(parts.max() + 1)]
    if hasattr(view.model, "cross_fit"):
        model = view.model if n_jobs is None else copy(view.model).set_params(n_jobs=n_jobs)
        if design.weights is None or "sample_weight" in options:
            names, X = column_names(X), copy(design)
            X.names = names
        coefs, intercepts = model.cross_fit(X, design.y, folds, **options)
        folds_of_all = np.zeros(design.n_rows, dtype=parts.dtype)
        folds_of_all[rows] = parts
        return (design.y - fitted_by_fold(design.X, coefs, intercepts, folds_of_all))[rows]

    from sklearn.utils.parallel import Parallel, delayed

    tasks = (delayed(_predict_fold)(view.model, X, design.y, *fold, options) for fold in folds)
    predictions = np.empty(len(rows))
    for part, values in enumerate(Parallel(n_jobs=n_jobs)(tasks)):
        predictions[parts == part] = values
    return design.y[rows] - predictions


def fitted_by_fold(X: Matrix, coefs: Floats, intercepts: Floats, folds: Indices) -> Floats:
    """Each row's prediction by the fit of its own fold."""
    used = np.flatnonzero(coefs.any(axis=0))
    if 20 * len(used) < X.shape[1]:  # Copying the columns in use pays only if they are very few.
        X, coefs = X[:, used], coefs[:, used]
    fitted, size = intercepts[folds], 2 * CHUNK // (X.shape[1] + 1) + 1
    if not (isinstance(X, np.ndarray) and X.flags.c_contiguous):
        return fitted + (X @ coefs.T)[np.arange(len(folds)), folds]
    for rows in (slice(start, start + size) for start in range(0, len(folds), size)):
        fitted[rows] += np.vecdot(X[rows], coefs.take(folds[rows], axis=0))
    return fitted


def refit(model: Any, X: Any, y: Floats, rows: Indices, options: dict[str, Any]) -> Any:
    """A fresh copy of the model, fitted to some rows. Seeds that it leaves open are fixed."""
    from sklearn.base import clone

    fresh = clone(model)
    if is_fitted(fresh):
        raise ValueError(
            "This model is frozen, so it cannot be refitted. Use method='holdout' on fresh rows."
        )
    seeds = [name for name, value in fresh.get_params().items() if value is None and _is_seed(name)]
    fresh.set_params(**dict.fromkeys(seeds, 0))
    prefix = _path_to_last_step(fresh)
    return fresh.fit(take_rows(X, rows), y[rows], **{prefix + name: v[rows] for name, v in options.items()})


def fit_options(final: Any, weights: Floats | None, clusters: Indices | None) -> dict[str, Any]:
    """The weights and clusters, as far as the model's fit can have been given them."""
    from sklearn.utils.validation import has_fit_parameter

    heeds_clusters = getattr(final, "delta", None) in ("cv", "robust")
    given = {"sample_weight": weights, "clusters": clusters if heeds_clusters else None}
    return {name: v for name, v in given.items() if v is not None and has_fit_parameter(final, name)}


def _predict_fold(
    model: Any, X: Any, y: Floats, train: Indices, test: Indices, options: dict[str, Any]
) -> Floats:
    predictions = refit(model, X, y, train, options).predict(take_rows(X, test))
    return check_vector(predictions, len(test), "A fold's prediction")


def _is_seed(parameter: str) -> bool:
    return parameter.rpartition("__")[2] == "random_state"


def _path_to_last_step(model: Any) -> str:
    """The prefix by which a pipeline, or a search over one, hands an argument to its last step."""
    from sklearn import get_config

    if get_config()["enable_metadata_routing"]:
        return ""
    if hasattr(model, "named_steps"):
        name, last = model.steps[-1]
        return f"{name}__{_path_to_last_step(last)}"
    return (
        _path_to_last_step(model.estimator)
        if hasattr(model, "scoring") and hasattr(model, "estimator")
        else ""
    )
