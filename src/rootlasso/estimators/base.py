"""What every estimator shares: reading its input, and predicting."""

import warnings
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from rootlasso._arrays import Floats
from rootlasso.chunks.design import ChunkedDesign
from rootlasso.chunks.graph import for_each_row
from rootlasso.chunks.inputs import as_matrix, in_memory, is_dask
from rootlasso.chunks.source import Chunks
from rootlasso.chunks.stream import can_extend, extended
from rootlasso.chunks.survey import CROSSFIT_FOLDING, Plan, Survey
from rootlasso.designs import Design, RowDesign, make_design
from rootlasso.designs.inputs import check_matrix, check_vector, check_weights, column_names


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def _predictions(X: Any, coef: Floats, intercept: float) -> Floats:
    with np.errstate(invalid="ignore"):
        predictions = X @ coef + intercept
    # NaN or infinity anywhere in a row spoils its prediction, so X itself is searched only then.
    if not np.isfinite(predictions).all() or sparse.issparse(X):
        assert_all_finite(X, input_name="X")
    return predictions


def _chunk_predictions(coef: Floats, intercept: float, block: Any) -> Floats:
    return _predictions(check_matrix(block), coef, intercept) if len(block) else np.empty(0)


def _has_summaries(model: "LinearModel") -> bool:
    if model.r != 2:
        raise AttributeError(
            "partial_fit needs r = 2: no other loss can be fitted from a summary of the rows."
        )
    return True


class LinearModel(RegressorMixin, BaseEstimator):
    """A subclass's `fit` calls `_design`, solves, and then `_remember`s, so a failure changes nothing."""

    r: float
    fit_intercept: bool
    coef_: Floats
    intercept_: float

    def _design(self, X: Any, y: Any, sample_weight: Any) -> RowDesign:
        if isinstance(X, RowDesign):  # From `certify`, which has taken the first pass already.
            return X
        matrix = check_matrix(X)
        n_rows = matrix.shape[0]
        if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        y, weights = check_vector(y, n_rows, "y"), check_weights(sample_weight, n_rows)
        design = make_design(
            matrix, y, weights, check_flag(self.fit_intercept, "fit_intercept"), column_names(X)
        )
        _ = design.row_keys  # Finishing them now frees half their memory for the solver.
        return design

    def _remember(self, design: Design, names: list[str] | None = None) -> None:
        """Record what predictions and guarantees need to know of the training data."""
        self.n_features_in_ = design.n_columns
        self.column_spreads_, self.outcome_spread_ = design.spreads, design.y_spread
        for name in ("feature_names_in_", "row_keys_", "row_sketch_", "row_record_", "_survey"):
            self.__dict__.pop(name, None)
        if isinstance(design, RowDesign):
            names, self.row_keys_ = design.names, design.counted_keys
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _plan(self, chunks: Chunks | None, in_fold: bool = False) -> Plan:
        """What a fit needs of each chunk, or of each batch if None. Refuses settings that need more."""
        return Plan((), check_flag(self.fit_intercept, "fit_intercept"))

    def _fit_chunked(self, design: ChunkedDesign) -> Self:
        raise NotImplementedError

    def _fit_stream(self, survey: Survey, names: list[str] | None) -> Self:
        raise NotImplementedError

    def _fit_fold(self, design: ChunkedDesign) -> tuple[Floats, float]:
        """Coefficients and intercept for a fold's training rows. The estimator is left as it is."""
        fitted = copy(self)._fit_chunked(design)
        return fitted.coef_, fitted.intercept_

    def _fit_chunks(self, chunks: Chunks) -> Self:
        """Where it is cheap, the one pass also takes what a default certificate's refits will need."""
        refits = self._plan(chunks, in_fold=True).including(CROSSFIT_FOLDING)
        survey = Survey.take(chunks, self._plan(chunks).ready_for(refits, chunks.n_columns))
        self._fit_chunked(ChunkedDesign(chunks, survey))
        self.row_sketch_ = survey.sketch
        if survey.plan.is_light(chunks.n_columns):
            self._survey = survey
        return self

    @available_if(_has_summaries)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a batch of rows, and fit to all batches so far. Only for r = 2.

        The model keeps a summary whose size does not depend on the number of rows. `fit` starts anew.
        """
        plan, batch = self._plan(None), self._design(X, y, sample_weight)
        earlier: Survey | None = getattr(self, "_survey", None)
        if is_fitted := hasattr(self, "coef_"):
            self._check_columns(X, batch.X)
        if not can_extend(earlier, plan):
            plan.check_width(batch.n_columns)
            if is_fitted:
                warnings.warn(
                    "partial_fit starts anew, without the earlier rows: the model has no summary of them for "
                    "these settings. Give partial_fit every batch, the first included.",
                    stacklevel=2,
                )
            earlier = None
        survey = extended(earlier, plan, batch)
        self._fit_stream(survey, batch.names)
        self.row_sketch_, self._survey = survey.sketch, survey
        return self

    def _check_columns(self, X: Any, matrix: Any) -> None:
        if is_dask(X):  # An empty stand-in has the columns, and nothing to compute.
            X = X._meta if hasattr(X, "columns") else np.empty((0, matrix.shape[1]))
            matrix = X
        validate_data(self, X if hasattr(X, "columns") else matrix, skip_check_array=True, reset=False)

    def _column_names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)]))

    def predict(self, X: Any) -> Floats:
        """The prediction for each row. A frame must have the training columns, in their order.

        For a Dask array or data frame, the result is a lazy Dask array.
        """
        check_is_fitted(self)
        matrix = as_matrix(X) if is_dask(X) else check_matrix(X)
        self._check_columns(X, matrix)
        if is_dask(X):
            return for_each_row(partial(_chunk_predictions, self.coef_, self.intercept_), matrix)
        return _predictions(matrix, self.coef_, self.intercept_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R^2. Of rows on Dask, the outcomes and predictions must fit in memory."""
        from sklearn.metrics import r2_score

        y, predictions, weights = in_memory(y, self.predict(X), sample_weight)
        return float(r2_score(y, predictions, sample_weight=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
