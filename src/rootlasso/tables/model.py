"""A model of a table: its preprocessing, its estimator and its certificate."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rootlasso._arrays import Floats, Matrix
from rootlasso._records import Record, text_table
from rootlasso.chunks.sketch import RowSketch
from rootlasso.designs import make_design
from rootlasso.guarantees.certificate import Certificate, certify
from rootlasso.guarantees.row_record import training_sketch
from rootlasso.guarantees.sensitivity import AnyShift
from rootlasso.guarantees.training_rows import has_training_rows
from rootlasso.tables.by_name import ByName
from rootlasso.tables.encoding import Encoding
from rootlasso.tables.oddities import Oddities
from rootlasso.tables.refits import Refits, fit_rows
from rootlasso.tables.roles import Roles, Sample, later_sample, names_of, read_features, training_sample
from rootlasso.tables.storage import shared_matrix
from rootlasso.tables.table import Table, as_table
from rootlasso.tables.wording import counted, number

_COLUMNS_SHOWN = 30


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """The usable rows of a table, as an estimator takes them."""

    X: Matrix
    sample: Sample
    notes: tuple[str, ...]

    @classmethod
    def of(cls, sample: Sample, encoding: Encoding) -> "EncodedRows":
        X = None
        if encoding.is_plain:
            X = shared_matrix(sample.storage, [sample.features[name] for name in encoding.names])
        if X is None:
            X = encoding.matrix(sample.features, len(sample.y))
        return cls(X, sample, (*sample.notes, *encoding.notes(sample.features)))

    @property
    def y(self) -> Floats:
        return self.sample.y


@dataclass(frozen=True, eq=False)
class Predictions:
    """A value for each row, in order, and what had to be filled in."""

    values: Floats
    oddities: Oddities


class TableModel(Record):
    """Fits and certifies an estimator on a table that has text, gaps and columns to ignore.

    Tables are pandas or polars frames, or what `rootlasso.tables.reading.read_table` returns.

    Args:
        target: The column to predict.
        estimator: An unfitted estimator of this package, by default `SqrtLasso()`. Its `shift`,
            `penalty_weights` (a mapping) and `keep` name the table's columns, with `"*"` for all others.
        drop: Columns to ignore.
        keep: If given, the only columns to use.
        categories: Columns to take as categories, though they hold numbers or dates.
        numbers: Columns to take as numbers, though most of their cells are words.
        weight: The column of sample weights.
        cluster: The column whose values join rows that depend on each other.
        time_ordered: Whether the rows are a series, in which neighbours depend on each other.
        missing: Further words or numbers that stand for a missing value, here and in later tables.
        groups: Labels that join columns into groups. Each other column is a group, with all its levels.
            The estimator's own groups stay empty: `SqrtGroupLasso()` or `Group([])`.

    Attributes:
        encoding_: How the table's columns become those of the matrix, whose names are `encoding_.names`.
        estimator_: The fitted estimator.
        certificate_: Its certificate.
        notes_: What was left out or filled in.
    """

    encoding_: Encoding
    estimator_: Any
    certificate_: Certificate
    notes_: tuple[str, ...]
    n_rows_: int

    def __init__(
        self,
        target: str,
        estimator: Any = None,
        *,
        drop: Sequence[str] = (),
        keep: Sequence[str] = (),
        categories: Sequence[str] = (),
        numbers: Sequence[str] = (),
        weight: str | None = None,
        cluster: str | None = None,
        time_ordered: bool = False,
        missing: Sequence[str] = (),
        groups: Mapping[str, str] | None = None,
    ) -> None:
        if estimator is None:
            from rootlasso.estimators.presets import SqrtLasso

            estimator = SqrtLasso()
        if not isinstance(target, str):
            raise TypeError(f"target must be the name of a column, got {target!r}.")
        if not is_our_estimator(estimator):
            raise TypeError(f"estimator must be one of this package's, not {type(estimator).__name__}.")
        lists = {"drop": drop, "keep": keep, "categories": categories, "numbers": numbers}
        named = {argument: names_of(names, argument) for argument, names in lists.items()}
        self.roles = Roles(target, weight=weight, cluster=cluster, **named)
        self.estimator, self.time_ordered, self.groups = estimator, bool(time_ordered), dict(groups or {})
        self.missing = names_of(missing, "missing")

    def fit(self, data: Any, **certify_options: Any) -> Self:
        """Learn the encoding, fit, and certify. The options are those of `rootlasso.certify`."""
        fitted = copy(self)  # A fit that fails leaves this model as it was.
        vars(fitted).pop("certificate_", None)
        table = self._table(data)
        fitted.roles = self.roles.as_spelled_in(table)
        sample = training_sample(table, fitted.roles)
        fitted.encoding_ = Encoding.learn(
            sample.features, sample.weights, baselines=self.estimator.fit_intercept
        )
        if not fitted.encoding_.columns:
            causes = " ".join([*sample.notes, *fitted.encoding_.notes(sample.features)])
            raise ValueError(f"{table.source} has no column to predict {self.roles.target!r} from. {causes}")
        rows = EncodedRows.of(sample, fitted.encoding_)
        fitted.estimator_ = fit_rows(fitted.by_name.estimator(self.estimator), rows.X, sample)
        fitted.notes_, fitted.n_rows_ = rows.notes, len(rows.y)
        fitted.certificate_ = fitted.certify(rows, **certify_options)
        vars(self).update(vars(fitted))
        return self

    def encode(self, data: Any) -> EncodedRows:
        """The rows that have an outcome, in the model's columns."""
        if isinstance(data, EncodedRows):
            return data
        encoding = self._fitted_encoding
        return EncodedRows.of(later_sample(self._table(data), self.roles, encoding.is_number), encoding)

    def predict(self, data: Any) -> Floats:
        """A prediction for every row, in order. Only the columns that the model chose must be there."""
        return self.predict_with_notes(data).values

    def predict_with_notes(self, data: Any) -> Predictions:
        table, chosen = self._table(data), set(self.chosen_columns)
        encoding = Encoding(tuple(column for column in self.encoding_.columns if column.name in chosen))
        features = read_features(table, encoding.is_number)
        coef = self.estimator_.coef_[np.array([source in chosen for source in self.encoding_.sources])]
        values = encoding.matrix(features, table.frame.height) @ coef + self.estimator_.intercept_
        return Predictions(values, encoding.oddities(features))

    def certify(self, data: Any, shift: AnyShift | None = None, **options: Any) -> Certificate:
        """`rootlasso.certify` on a table. Cross-fitting learns the encoding anew in each fold."""
        rows, estimator = self.encode(data), self.named_estimator
        if not self.encoding_.is_plain:
            n_jobs = options.pop("n_jobs", None)
            estimator.cross_fit = Refits(self.estimator, self.groups, self.encoding_, rows.sample, n_jobs)
        dependence = {"clusters": rows.sample.clusters, "time_ordered": self.time_ordered}
        options = {"sample_weight": rows.sample.weights, **dependence, **options}
        return certify(estimator, rows.X, rows.y, self.matrix_shift(shift), **options)

    def was_fitted_on(self, data: Any) -> bool | None:
        """Whether these are the training rows, all and only those. None if the model keeps no record."""
        if (known := training_sketch(self.estimator_)) is None:
            return None
        rows = self.encode(data)
        if len(rows.y) != known.count:
            return False
        return has_training_rows(self.estimator_, RowSketch.of(make_design(rows.X, rows.y).row_keys))

    @property
    def coefficients(self) -> dict[str, float]:
        """A coefficient for each column of the matrix, zeros included."""
        return dict(zip(self._fitted_encoding.names, self.estimator_.coef_.tolist(), strict=True))

    @property
    def chosen_columns(self) -> list[str]:
        """The columns of the table that predictions depend on."""
        sources = self._fitted_encoding.sources
        return list(dict.fromkeys(sources[j] for j in np.flatnonzero(self.estimator_.coef_)))

    @property
    def by_name(self) -> ByName:
        return ByName(self._fitted_encoding, self.groups)

    @property
    def named_estimator(self) -> Any:
        """A copy of the fitted estimator that knows the names of its columns."""
        estimator = copy(self.estimator_)
        estimator.feature_names_in_ = np.array(self.encoding_.names, dtype=object)
        return estimator

    def matrix_shift(self, shift: AnyShift | None) -> AnyShift:
        """A shift of the table's columns, by default the model's own, as one of the matrix's columns."""
        if shift is None:  # A subset is chosen for no shift, but may have been certified for one.
            certified = self.certificate_.shift if hasattr(self, "certificate_") else None
            shift = getattr(self.estimator, "shift", None) or certified or 0.0
        return self.by_name.shift(shift)

    def __str__(self) -> str:
        if not hasattr(self, "encoding_"):
            return f"TableModel({self.roles.target!r}, {self.estimator!r}), not yet fitted"
        coef, names = self.estimator_.coef_, self.encoding_.names
        effects = coef * self.estimator_.column_spreads_
        order = [j for j in np.argsort(-np.abs(effects), kind="stable") if coef[j]]
        lines = [[names[j], number(coef[j], 6), number(effects[j])] for j in order[:_COLUMNS_SHOWN]]
        if len(order) > _COLUMNS_SHOWN:
            lines.append([f"... and {len(order) - _COLUMNS_SHOWN:,} smaller", "", ""])
        lines.append(["(intercept)", number(self.estimator_.intercept_, 6), ""])
        table = text_table(["column", "coefficient", "effect of 1 sd"], lines)
        parts = [self.headline, table, str(self.certificate_), "\n".join(self.notes_)]
        return "\n\n".join(filter(None, parts))

    @property
    def headline(self) -> str:
        """What was fitted to what, in a sentence or two."""
        fitted = self.estimator_
        kept = f"{np.count_nonzero(fitted.coef_):,} of {counted(len(fitted.coef_), 'column')}"
        facts = (
            f"{_method_name(fitted)} for {self.roles.target} on {counted(self.n_rows_, 'row')} keeps {kept}"
        )
        if hasattr(fitted, "delta_"):
            return f"{facts}, at delta = {fitted.delta_:.4g}."
        return f"{facts}. {fitted.summary().statement}"

    @property
    def _fitted_encoding(self) -> Encoding:
        if not hasattr(self, "encoding_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError("This TableModel is not fitted yet. Call fit first.")
        return self.encoding_

    def _table(self, data: Any) -> Table:
        return as_table(data).without(self.missing)


def is_our_estimator(value: Any) -> bool:
    from rootlasso.estimators.base import LinearModel

    return isinstance(value, LinearModel)


def _method_name(estimator: Any) -> str:
    if not hasattr(estimator, "penalty_"):
        return "Subset selection"
    penalty = type(estimator.penalty_).__name__
    names = {
        "L1": "lasso",
        "Group": "group lasso",
        "SparseGroup": "sparse-group lasso",
        "Slope": "SLOPE",
        "ElasticNet": "elastic net",
    }
    loss = {2.0: "square-root", 1.0: "LAD"}.get(estimator.r, f"L^{estimator.r:g}")
    return f"The {loss} {names.get(penalty, f'regression with the {penalty} penalty')}"
