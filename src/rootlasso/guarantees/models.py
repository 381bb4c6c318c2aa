"""Reads a fitted model, ours or scikit-learn's, alone or at the end of a pipeline, as a linear function."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rootlasso._arrays import Floats, Matrix
from rootlasso.designs import RowDesign, make_design
from rootlasso.designs.inputs import check_matrix, check_vector, check_weights, column_names
from rootlasso.guarantees.sensitivity import AnyShift, Sensitivity


@dataclass(frozen=True, eq=False)
class LinearView:
    """A model on some rows.

    Attributes:
        final: The linear model itself.
        steps: What a pipeline does before it, as a pipeline, or None.
        inner, design: The rows as `final` receives them, and after the first pass.
        slopes: What the steps multiply each column by, or None if they are not all affine scalers.
        inner_sensitivity: That of `final`, to the columns that it receives.
    """

    model: Any
    final: Any
    steps: Any
    inner: Any
    design: RowDesign
    intercept: float
    slopes: Floats | None
    inner_sensitivity: Sensitivity

    @property
    def sensitivity(self) -> Sensitivity:
        """For the user's own columns if there are slopes, and else for the transformed ones."""
        inner = self.inner_sensitivity
        if self.slopes is None:
            return inner
        spreads, scales = inner.column_spreads / self.slopes, inner.column_scales / self.slopes
        return replace(inner, coef=inner.coef * self.slopes, column_spreads=spreads, column_scales=scales)

    def residuals(self) -> Floats:
        return self.design.y - (self.design.X @ self.inner_sensitivity.coef + self.intercept)

    def shift(self, given: AnyShift | None) -> AnyShift:
        """The shift given, or else the one that the model was fitted for."""
        own = getattr(self.final, "shift", 0.0) if self.knows_its_units else 0.0
        return own if given is None else given

    def exponent(self, given: float | None) -> float:
        """The r given, or else that of the model's own loss."""
        if given is None:
            return float(getattr(self.final, "r", 1 if hasattr(self.final, "quantile") else 2))
        if not 1 <= given < np.inf:
            raise ValueError(f"r must be a finite number of at least 1, got {given!r}.")
        return float(given)

    @property
    def knows_its_units(self) -> bool:
        return hasattr(self.final, "column_spreads_")

    def notes_on_shift(self) -> list[str]:
        source = "the training rows" if self.knows_its_units else "the rows given"
        notes = [f"The shift's units are measured on {source}."]
        if self.slopes is None:
            notes.append("The shift moves the pipeline's transformed columns, and not its input.")
        return notes


def view_of(model: Any, X: Any, y: Any, sample_weight: Any = None) -> LinearView:
    steps, final = take_apart(model)
    coef = _coefficients(final)
    inner = X if steps is None else steps.transform(X)
    names = column_names(inner)
    if names and list(getattr(final, "feature_names_in_", names)) != names:
        raise ValueError("X must have the columns that the model was fitted on, in the same order.")
    matrix = check_matrix(inner)
    n_rows, n_columns = matrix.shape
    if n_columns != len(coef):
        raise ValueError(f"X has {n_columns} columns, but the model was fitted on {len(coef)}.")
    slopes = np.ones(n_columns) if steps is None else _slopes(steps, n_columns)
    names = names or _names(final, steps, X, slopes)
    outcome, weights = check_vector(y, n_rows, "y"), check_weights(sample_weight, n_rows)
    design = make_design(matrix, outcome, weights, bool(getattr(final, "fit_intercept", True)), names)

    spreads = getattr(final, "column_spreads_", design.spreads)
    y_spread = float(getattr(final, "outcome_spread_", design.y_spread))
    scales = (spreads, y_spread) if getattr(final, "standardize", True) else (np.ones(n_columns), 1.0)
    sensitivity = Sensitivity(coef, names, spreads, y_spread, *scales)
    intercept = _intercept(final, coef, inner, matrix)
    return LinearView(model, final, steps, inner, design, intercept, slopes, sensitivity)


def is_fitted(model: Any) -> bool:
    return hasattr(take_apart(model)[1], "coef_")


def take_rows(X: Any, rows: Any) -> Any:
    """Some rows of whatever a model may be given, in the same kind of container."""
    from scipy import sparse
    from sklearn.utils import _safe_indexing  # Documented as public, despite its name.

    return X.tocsr()[rows] if sparse.issparse(X) else _safe_indexing(X, rows)


def take_apart(model: Any) -> tuple[Any, Any]:
    """The steps of nested pipelines as one pipeline, and the last estimator. A search gives its winner."""
    parts = _flatten(model)
    if len(parts) == 1:
        return None, parts[0]
    from sklearn.pipeline import Pipeline

    return Pipeline([(f"step{i}", step) for i, step in enumerate(parts[:-1])]), parts[-1]


def _flatten(model: Any) -> list[Any]:
    if hasattr(model, "matrix_shift"):
        raise TypeError(
            "A TableModel reads tables itself: use model.certify(table). Elsewhere, pass model.estimator_ "
            "with the X and y of model.encode(table)."
        )
    model = getattr(model, "best_estimator_", model)
    if not hasattr(model, "named_steps"):
        return [model]
    return [part for _, step in model.steps if step not in (None, "passthrough") for part in _flatten(step)]


def _coefficients(final: Any) -> Floats:
    name = type(final).__name__
    if not hasattr(final, "coef_"):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(final)
    if not hasattr(final, "coef_") or hasattr(final, "classes_"):
        raise TypeError(f"model must be a linear regressor or a pipeline that ends in one, not {name}.")
    coef = np.array(final.coef_.toarray() if hasattr(final.coef_, "toarray") else final.coef_, np.float64)
    if coef.ndim > 1 and len(coef) > 1:
        raise ValueError(f"model must predict one outcome, but this {name} predicts {len(coef)}.")
    if not np.isfinite(coef).all():
        raise ValueError(f"The coefficients of this {name} are not all finite.")
    return coef.reshape(-1)


def _intercept(final: Any, coef: Floats, inner: Any, matrix: Matrix) -> float:
    """Another library's `coef_` may feed a link function or centred columns, so ask for its predictions."""
    if hasattr(final, "_fit_fold"):
        return float(final.intercept_)
    rows = np.unique(np.linspace(0, matrix.shape[0] - 1, 64).astype(np.intp))
    some = matrix[rows]
    predicted = np.ravel(
        final.predict(take_rows(inner, rows) if hasattr(final, "feature_names_in_") else some)
    )
    offsets = predicted - some @ coef
    if np.ptp(offsets) > 1e-5 * max((abs(some) @ np.abs(coef)).max(), 1e-2 * np.abs(predicted).max()):
        raise TypeError(
            f"model must be linear, but this {type(final).__name__} is not: it has a link function."
        )
    return float(offsets.mean())


def _slopes(steps: Any, n_columns: int) -> Floats | None:
    from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

    slopes = np.ones(n_columns)
    for _, step in steps.steps:
        kind = type(step)
        if kind not in (MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler):
            return None
        if getattr(step, "clip", False) or step.n_features_in_ != n_columns:
            return None
        if step.scale_ is not None:
            slopes *= step.scale_ if kind is MinMaxScaler else 1 / step.scale_
    return slopes


def _names(final: Any, steps: Any, X: Any, slopes: Floats | None) -> list[str] | None:
    """Names for columns that reach the model without any."""
    if steps is None:
        return list(getattr(final, "feature_names_in_", ())) or None
    if slopes is not None:
        return column_names(X) or list(getattr(steps, "feature_names_in_", ())) or None
    try:
        return [str(name) for name in steps.get_feature_names_out()]
    except AttributeError:  # A step that does not name its output.
        return None
