"""Decides what each column of a table is for, and whether it holds numbers or categories."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import polars as pl

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso.tables import cells, layout
from rootlasso.tables.encoding import Features
from rootlasso.tables.labels import MISSING, Labels
from rootlasso.tables.table import Table, is_boolean
from rootlasso.tables.wording import counted, listing

_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.1")
_MONTH = r"\p{L}{3,9}\.?"
_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?"
    rf"|\d\d?\.?[ -]{_MONTH}[ -]\d\d(\d\d)?|{_MONTH} \d\d?, \d{{4}})([ T]\d\d?:\d\d.*)?$"
)
_WITH_UNIT = r"^[-+]?[\d.,' ]*\d ?([^\d]+)$"
_ADVICE = ", or declare the column a category (--category), or drop it (--drop)"


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns. See `TableModel` for the meaning of each field."""

    target: str
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    weight: str | None = None
    cluster: str | None = None

    def as_spelled_in(self, table: Table) -> "Roles":
        """The same roles under the table's own names. Raises if a name is unknown or has two roles."""
        found: dict = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None:
                found[field.name] = (
                    table.find(value) if isinstance(value, str) else tuple(map(table.find, value))
                )
        roles = Roles(**found)
        target, weight = [roles.target], [roles.weight] if roles.weight else []
        for first, second, both in [
            (target, roles.drop, "the target and dropped"),
            (target, roles.categories, "the target and a category"),
            (target, [*weight, roles.cluster], "the target and the weight or cluster"),
            (roles.keep, roles.drop, "kept and dropped"),
            (roles.categories, roles.numbers, "a category and a number"),
        ]:
            if clash := sorted(set(first).intersection(second)):
                raise ValueError(f"{listing(clash)} cannot be both {both}.")
        return roles


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows of a table that have an outcome and some weight.

    Attributes:
        rows: The position of each row in the table.
        storage: The table's own, in which the features may lie.
    """

    features: Features
    y: Floats
    weights: Floats | None
    clusters: Indices | None
    rows: Indices
    notes: tuple[str, ...]
    storage: Floats | None


def training_sample(table: Table, roles: Roles) -> Sample:
    """A sample of every column that can be a feature. `roles` must be spelled as in the table."""
    sample = _outcomes(table, roles)
    wanted = _mask(sample.rows, table.frame.height)
    spoken_for = {roles.weight, roles.cluster, *roles.drop}.difference(roles.keep) | {roles.target}
    candidates = set(roles.keep or table.columns) - spoken_for
    declared = {*roles.keep, *roles.numbers, *roles.categories}
    left_out: dict[str, list[str]] = {}
    notes = list(sample.notes)
    for name in filter(candidates.__contains__, table.columns):
        if name in roles.categories or name in roles.numbers:
            values = _feature(table, name, name in roles.numbers, wanted)
        else:
            values = _feature_by_content(table, name, wanted)
        if name not in declared and (reason := _why_no_feature(name, values)):
            left_out.setdefault(reason, []).append(name)
            continue
        if name not in declared and _counts_up(values):
            notes.append(f"{name!r} counts the rows and is used as a feature. Drop it if it is only a label.")
        sample.features[name] = values
    notes += [f"Left out as {reason}: {listing(names)}." for reason, names in left_out.items()]
    return replace(sample, notes=tuple(notes))


def later_sample(table: Table, roles: Roles, is_number: dict[str, bool]) -> Sample:
    """A sample of the columns that a model already has."""
    sample = _outcomes(table, roles)
    sample.features.update(read_features(table, is_number, _mask(sample.rows, table.frame.height)))
    return sample


def read_features(table: Table, is_number: dict[str, bool], wanted: Mask | None = None) -> Features:
    return {name: _feature(table, table.find(name), number, wanted) for name, number in is_number.items()}


def _mask(rows: Indices, n_rows: int) -> Mask | None:
    if len(rows) == n_rows:
        return None
    mask = np.zeros(n_rows, bool)
    mask[rows] = True
    return mask


def _feature(table: Table, name: str, is_number: bool, wanted: Mask | None) -> Floats | Labels:
    values = table.numbers(name, wanted, _ADVICE) if is_number else table.labels(name)
    return values if wanted is None else values[wanted]


def _outcomes(table: Table, roles: Roles) -> Sample:
    target = table.find(roles.target)
    y = table.numbers(target)
    wanted = ~np.isnan(y)
    if not wanted.any():
        raise ValueError(f"Column {target!r} of {table.source} has no values.")
    notes = list(table.notes)
    if not wanted.all() and (unlabelled := _filled_rows(table.frame.filter(~wanted))):
        notes.append(f"Left out {counted(unlabelled, 'row')} without a value of {target!r}.")
    if table.lines is not None and layout.is_total(y[wanted]):
        last = np.flatnonzero(wanted)[-1]
        wanted[last] = False
        notes.append(f"Left out {table.place(last)} as a total: its {target!r} is the sum of the others.")
    weights = None
    if roles.weight is not None:
        name = table.find(roles.weight)
        weights = table.numbers(name, wanted)
        table.refuse(name, ~(weights >= 0), wanted, "but a weight must be a number of at least 0.")
        if weightless := int((wanted & (weights == 0)).sum()):
            notes.append(f"Left out {counted(weightless, 'row')} of weight 0.")
        wanted &= weights > 0
        if not wanted.any():
            raise ValueError(f"Every weight in column {name!r} is 0.")
        weights = weights[wanted]
    clusters = None
    if roles.cluster is not None:
        name = table.find(roles.cluster)
        codes = table.labels(name).codes
        table.refuse(name, codes == MISSING, wanted, "but each row needs a cluster.")
        clusters = codes[wanted]
    return Sample({}, y[wanted], weights, clusters, np.flatnonzero(wanted), tuple(notes), table.storage)


def _filled_rows(frame: pl.DataFrame) -> int:
    """Rows with nothing in them are spacing, and are not worth counting."""
    filled = np.zeros(frame.height, bool)
    for column in frame:
        filled |= (
            column.fill_null("") != "" if column.dtype == pl.String else column.is_not_null()
        ).to_numpy()
        if filled.all():
            break
    return int(filled.sum())


def _feature_by_content(table: Table, name: str, wanted: Mask | None) -> Floats | Labels:
    """Numbers with stray words among them count as numbers, and so are refused."""
    dtype = table.columns[name].dtype
    values = _feature(table, name, dtype.is_numeric() or dtype in (pl.Boolean, pl.Null), wanted)
    if not isinstance(values, Labels) or dtype != pl.String:
        return values
    distinct, counts = _seen(values)
    if is_boolean(distinct):
        return _feature(table, name, True, wanted)
    if not distinct.str.contains("[0-9]").any():
        return values
    numeric = cells.is_number(distinct).to_numpy()
    if 2 * counts[numeric].sum() >= counts.sum() or numeric.mean() > 0.5:
        return _feature(table, name, True, wanted)
    units = Counter(distinct.str.extract(_WITH_UNIT).drop_nulls())
    if len(distinct) > 12 and max(units.values(), default=0) >= 0.9 * len(distinct):
        row = int(table.text(name).str.contains(_WITH_UNIT).arg_max() or 0)
        raise table.complaint(name, row, f"a number with a unit. Take the units out of the cells{_ADVICE}.")
    return values


def _seen(labels: Labels) -> tuple[pl.Series, Indices]:
    """The labels that some row has, and how many rows have each."""
    counts = labels.counts()
    return pl.Series(labels.distinct, dtype=pl.String).filter(counts > 0), counts[counts > 0]


def _why_no_feature(name: str, values: Floats | Labels) -> str | None:
    if isinstance(values, Labels):
        distinct, counts = _seen(values)
        is_dates = 2 * counts[distinct.str.contains(_DATE).to_numpy()].sum() > counts.sum()
        return "dates (use --category to keep them)" if is_dates else None
    # Row numbers stay whole and varied when rows are sorted, dropped or stacked.
    is_index = (
        _UNNAMED.fullmatch(name) and (values % 1 == 0).all() and 4 * len(np.unique(values)) > len(values)
    )
    return "unnamed row numbers" if is_index else None


def _counts_up(values: Floats | Labels) -> bool:
    if isinstance(values, Labels) or len(values) < 20 or values[0] not in (0, 1):
        return False
    return bool((np.diff(values) == 1).all())


def names_of(value: str | Sequence[str], argument: str) -> tuple[str, ...]:
    names = (value,) if isinstance(value, str) else tuple(value)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"{argument} must hold strings, got {value!r}.")
    return names
