"""The worst case, the comparison and the distance, for tables and their models."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from scipy import sparse

from rootlasso._arrays import Floats, Matrix
from rootlasso.guarantees.models import view_of
from rootlasso.guarantees.ranking import Comparison, compare
from rootlasso.guarantees.sensitivity import AnyShift
from rootlasso.guarantees.training_rows import find_fresh_rows
from rootlasso.guarantees.worst_case import WorstCase, worst_case
from rootlasso.shifts import Shift
from rootlasso.tables.by_name import ByName
from rootlasso.tables.encoding import Encoding
from rootlasso.tables.model import EncodedRows, TableModel
from rootlasso.tables.roles import Roles, Sample, later_sample, read_features, training_sample
from rootlasso.tables.table import Table, as_table
from rootlasso.tables.wording import listing

if TYPE_CHECKING:
    from rootlasso.guarantees.distance_results import ShiftDistance

_MOST_CELLS = 250_000_000


@dataclass(frozen=True, eq=False)
class HostileTable:
    """A worst case as a table. If `encoded`, it has the matrix's columns, not those of the table given."""

    worst: WorstCase
    frame: pl.DataFrame
    encoded: bool
    notes: tuple[str, ...]


def hostile_table(model: TableModel, data: Any, shift: AnyShift | None = None) -> HostileTable:
    """The rows that have an outcome, moved so that the model does as badly as the shift allows."""
    table = as_table(data)
    rows, estimator, encoding = model.encode(table), model.named_estimator, model.encoding_
    shift, sample = model.matrix_shift(shift), rows.sample
    worst = worst_case(estimator, rows.X, rows.y, shift, sample_weight=sample.weights)
    moves, _ = view_of(estimator, rows.X, rows.y, sample.weights).sensitivity.moves(shift)
    moved = {encoding.names[j]: j for j in np.flatnonzero(moves)}
    # No cell of a table stands for part of a level, or for a number that is missing and yet has moved.
    awkward = [
        name for name in moved if not encoding.is_number.get(name) or np.isnan(sample.features[name]).any()
    ]
    outcome = pl.Series(table.find(model.roles.target), worst.y)
    if awkward:
        frame = _frame(worst.X, encoding.names).with_columns(outcome)
        if model.roles.weight is not None:
            frame = frame.with_columns(pl.Series(model.roles.weight, sample.weights))
        note = (
            f"The worst case moves the encoded columns {listing(awkward)} to values that no category or "
            "missing cell stands for, so the table holds the encoded columns. "
            "To keep the table's own, shift only complete numeric columns, by name."
        )
        return HostileTable(worst, frame, True, (*rows.notes, note))
    columns = {column.name: column for column in table.without(model.missing).frame[sample.rows]}
    numbers = {name: sample.features[name] for name, is_number in encoding.is_number.items() if is_number}
    numbers |= _frame(worst.X[:, list(moved.values())], list(moved)).to_dict() if moved else {}
    columns |= {table.find(name): pl.Series(values, nan_to_null=True) for name, values in numbers.items()}
    return HostileTable(worst, pl.DataFrame(columns | {outcome.name: outcome}), False, rows.notes)


def _frame(X: Matrix, names: list[str]) -> pl.DataFrame:
    if sparse.issparse(X) and X.shape[0] * X.shape[1] > _MOST_CELLS:
        raise ValueError(f"The table would have {X.shape[0]:,} x {X.shape[1]:,} cells. Use fewer rows.")
    return pl.DataFrame(X.toarray() if sparse.issparse(X) else X, schema=names, orient="row")


class _Restated:
    """A fitted model as a function of more columns than its own, with the units that its shifts are in."""

    def __init__(self, own: Any, columns: Encoding, encoding: Encoding, spreads: Mapping[str, float]) -> None:
        self.coef_, self.intercept_ = encoding.restated(columns, own.coef_, own.intercept_)
        self.column_spreads_ = np.array([spreads.get(name, 0.0) for name in encoding.names])
        self.outcome_spread_, self.r = own.outcome_spread_, own.r
        self.fit_intercept, self.standardize = own.fit_intercept, getattr(own, "standardize", True)

    def predict(self, X: Matrix) -> Floats:
        return X @ self.coef_ + self.intercept_


def compare_models(
    first: TableModel,
    second: TableModel,
    data: Any,
    shift: AnyShift = 0.0,
    method: Any = "paired",
    **options: Any,
) -> tuple[Comparison, tuple[str, ...]]:
    """`rootlasso.compare` for two models of one outcome, which may use different columns, and notes.

    Weights, clusters and the shift's units are those of the first model, as far as it has them.
    """
    table = as_table(data).without(tuple({*first.missing, *second.missing}))
    if table.find(first.roles.target) != table.find(second.roles.target):
        raise ValueError(
            f"The models predict {first.roles.target!r} and {second.roles.target!r}, not one outcome."
        )
    roles = replace(first.roles, cluster=first.roles.cluster or second.roles.cluster)
    sample = later_sample(table, roles, {})
    own = [_read_apart(model, other, table, sample) for model, other in ((first, second), (second, first))]
    encoding = own[0].merged(own[1])
    if isinstance(shift, Shift) and (own[0], own[1]) != (first.encoding_, second.encoding_):
        raise ValueError(
            "One model takes as a number what the other takes as a category. Give one shift for all."
        )
    fresh, checks = np.ones(len(sample.y), bool), []
    spreads: dict[str, float] = {}
    for model, columns in ((second, own[1]), (first, own[0])):
        spreads |= zip(columns.names, model.estimator_.column_spreads_.tolist(), strict=True)
        if method == "paired":  # Training rows are recognised in each model's own columns.
            X = columns.matrix(sample.features, len(sample.y))
            advice = "compare needs rows that neither model saw."
            mask, check = find_fresh_rows(view_of(model.estimator_, X, sample.y), X, advice)
            fresh &= mask
            checks.append(check)
    rows = np.flatnonzero(fresh)
    result = compare(
        _Restated(first.estimator_, own[0], encoding, spreads),
        _Restated(second.estimator_, own[1], encoding, spreads),
        encoding.matrix(sample.features, len(sample.y), rows),
        sample.y[rows],
        ByName(encoding, first.groups).shift(shift, by_position=True),
        method,
        sample_weight=None if sample.weights is None else sample.weights[rows],
        clusters=None if sample.clusters is None else sample.clusters[rows],
        time_ordered=first.time_ordered or second.time_ordered,
        **options,
    )
    notes = (*sample.notes, *encoding.notes(sample.features))
    assumptions = (*(each for each in result.assumptions if "unchecked" not in each), *dict.fromkeys(checks))
    return replace(result, first=first, second=second, shift=shift, assumptions=assumptions), notes


def _read_apart(model: TableModel, other: TableModel, table: Table, sample: Sample) -> Encoding:
    """Add the model's columns to the sample. A category that the other model takes as a number is renamed."""
    wanted = np.isin(np.arange(table.frame.height), sample.rows)
    is_number, columns = model.encoding_.is_number, []
    features = read_features(table, is_number, wanted)
    for column in model.encoding_.columns:
        clashes = other.encoding_.is_number.get(column.name) and not is_number[column.name]
        columns.append(replace(column, name=f"{column.name} (category)") if clashes else column)
        sample.features[columns[-1].name] = features[column.name]
    return Encoding(tuple(columns))


def table_distance(
    old: Table, new: Table, roles: Roles, penalty: Any = None, **options: Any
) -> tuple["ShiftDistance", tuple[str, ...]]:
    """`rootlasso.shift_distance` in the columns that a model of the old table would have, and notes."""
    from rootlasso.designs import make_design
    from rootlasso.guarantees.distance import shift_distance

    roles = roles.as_spelled_in(old)
    sample = training_sample(old, roles)
    encoding = Encoding.learn(sample.features, sample.weights)
    if not encoding.columns:
        raise ValueError(f"{old.source} has no usable column beside {roles.target!r}.")
    before = EncodedRows.of(sample, encoding)
    after = EncodedRows.of(later_sample(new, roles, encoding.is_number), encoding)
    notes = [
        f"{table.source}: {note}" for table, rows in ((old, before), (new, after)) for note in rows.notes
    ]
    varies = make_design(before.X, before.y, sample.weights, names=encoding.names).spreads > 0
    names = np.array(encoding.names, dtype=object)
    if not varies.all():
        notes.append(f"Left out as constant in {old.source}: {listing(names[~varies])}.")
    columns = slice(None) if varies.all() else np.flatnonzero(varies)
    distance = shift_distance(
        before.X[:, columns],
        before.y,
        after.X[:, columns],
        after.y,
        penalty=ByName(encoding, {}).penalty(penalty, varies),
        sample_weight=sample.weights,
        sample_weight_new=after.sample.weights,
        **options,
    )
    return replace(distance, names=names[varies].tolist()), tuple(notes)
