"""Fits to the rows of a table, and to its folds, each with an encoding of its own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rootlasso._arrays import Floats, Indices, Matrix
from rootlasso.guarantees.crossfit import fit_options
from rootlasso.tables.by_name import ByName
from rootlasso.tables.encoding import CategoryColumn, Encoding
from rootlasso.tables.roles import Sample
from rootlasso.tables.wording import counted


def fit_rows(estimator: Any, X: Matrix, sample: Sample, rows: Indices | slice = slice(None)) -> Any:
    """`X` holds just those rows."""
    options = fit_options(estimator, sample.weights, sample.clusters)
    if getattr(estimator, "delta", "cv") not in ("cv", "robust"):  # Clusters then matter to the bound alone.
        options.pop("clusters", None)
    return estimator.fit(X, sample.y[rows], **{name: values[rows] for name, values in options.items()})


@dataclass(frozen=True, eq=False)
class Refits:
    """Stands in for the `cross_fit` of an estimator whose matrix was itself learnt from the rows."""

    template: Any
    groups: Mapping[str, str]
    encoding: Encoding
    sample: Sample
    n_jobs: int | None

    def __call__(self, X: Matrix, y: Floats, folds: list[Any], **given: Any) -> tuple[Floats, Floats]:
        """Each fold's fit, restated as coefficients of the whole table's matrix."""
        from joblib import Parallel, delayed

        if hasattr(self.template, "cross_fit") and all(self._learns_the_same(train) for train, _ in folds):
            estimator = ByName(self.encoding, self.groups).estimator(self.template)
            estimator.n_jobs = estimator.n_jobs if self.n_jobs is None else self.n_jobs
            return estimator.cross_fit(X, y, folds, **given)
        sample = replace(self.sample, weights=given.get("sample_weight"), clusters=given.get("clusters"))
        tasks = (delayed(self._fit_fold)(sample, train) for train, _ in folds)
        coefs, intercepts = zip(*Parallel(self.n_jobs, prefer="threads")(tasks), strict=True)
        return np.array(coefs), np.array(intercepts)

    def _learn(self, columns: Any, weights: Floats | None, train: Indices) -> Encoding:
        features = {column.name: self.sample.features[column.name] for column in columns}
        return Encoding.learn(features, weights, train, baselines=self.template.fit_intercept)

    def _learns_the_same(self, train: Indices) -> bool:
        """If so, the fold's matrix is some rows of the whole one, and needs no copy."""
        learnt = tuple(c for c in self.encoding.columns if c.flagged or isinstance(c, CategoryColumn))
        return self._learn(learnt, self.sample.weights, train).columns == learnt

    def _fit_fold(self, sample: Sample, train: Indices) -> tuple[Floats, float]:
        encoding = self._learn(self.encoding.columns, sample.weights, train)
        if not encoding.columns:
            raise ValueError(f"{counted(len(sample.y), 'row')} are too few: a fold has no usable column.")
        estimator = ByName(encoding, self.groups, self.encoding).estimator(self.template)
        fit_rows(estimator, encoding.matrix(sample.features, len(sample.y), train), sample, train)
        return self.encoding.restated(encoding, estimator.coef_, estimator.intercept_)
