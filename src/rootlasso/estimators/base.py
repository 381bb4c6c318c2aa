"""What every estimator shares: reading its input, and predicting."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from rootlasso._arrays import Floats
from rootlasso.designs import Design, RowDesign, make_design
from rootlasso.designs.inputs import check_matrix, check_vector, check_weights, column_names


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


class LinearModel(RegressorMixin, BaseEstimator):
    """A subclass's `fit` calls `_design`, solves, and then `_remember`s, so a failure changes nothing."""

    fit_intercept: bool
    coef_: Floats
    intercept_: float

    def _design(self, X: Any, y: Any, sample_weight: Any) -> RowDesign:
        matrix = check_matrix(X)
        n_rows = matrix.shape[0]
        if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        y, weights = check_vector(y, n_rows, "y"), check_weights(sample_weight, n_rows)
        return make_design(
            matrix, y, weights, check_flag(self.fit_intercept, "fit_intercept"), column_names(X)
        )

    def _remember(self, design: Design, names: list[str] | None = None) -> None:
        """Record what predictions and guarantees need to know of the training data."""
        self.n_features_in_ = design.n_columns
        self.column_spreads_, self.outcome_spread_ = design.spreads, design.y_spread
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.pop("row_keys_", None)
        if isinstance(design, RowDesign):
            names = design.names
            self.row_keys_ = (
                design.row_keys if design.weights is None else design.row_keys[design.weights > 0]
            )
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _column_names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)]))

    def predict(self, X: Any) -> Floats:
        """The prediction for each row. A frame must have the training columns, in their order."""
        check_is_fitted(self)
        matrix = check_matrix(X)
        validate_data(self, X if hasattr(X, "columns") else matrix, skip_check_array=True, reset=False)
        with np.errstate(invalid="ignore"):
            predictions = matrix @ self.coef_ + self.intercept_
        # NaN or infinity anywhere in a row spoils its prediction, so X itself is searched only then.
        if not np.isfinite(predictions).all() or sparse.issparse(matrix):
            assert_all_finite(matrix, input_name="X")
        return predictions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
