"""The model file: versioned JSON that every later release must open. docs/model-file.md specifies it."""

import base64
import json
import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

import rootlasso
from rootlasso.guarantees.record import Certificate
from rootlasso.guarantees.row_record import RowRecord, training_record
from rootlasso.tables.encoding import CategoryColumn, Encoding, NumberColumn
from rootlasso.tables.fitted_state import restore_state, saved_state
from rootlasso.tables.json_values import entries, from_json, of_type, texts, to_json
from rootlasso.tables.model import TableModel, is_our_estimator
from rootlasso.tables.roles import Roles
from rootlasso.tables.writing import whole_file

FORMAT, VERSION = "rootlasso model", 1


def save(model: Any, path: str | os.PathLike[str], *, row_record: bool = True) -> None:
    """Write a fitted `TableModel`, or a fitted estimator of this package, whole or not at all.

    Args:
        row_record: Whether to keep a randomised record of the training rows, by which `certify` and
            `compare` tell them from fresh ones. It holds no row, and proves nothing of any single one.
    """
    content = as_bytes(model, row_record)
    with whole_file(path) as file:
        file.write(content)


def as_bytes(model: Any, row_record: bool) -> bytes:
    is_table = isinstance(model, TableModel)
    fitted: Any = getattr(model, "estimator_", None) if is_table else model
    if not is_table and not is_our_estimator(model):
        raise TypeError(
            f"model must be a TableModel or an estimator of this package, not {type(model).__name__}."
        )
    if not hasattr(fitted, "coef_"):
        raise ValueError(f"This {type(model).__name__} is not fitted yet. Call fit first.")
    content = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": rootlasso.__version__,
        "estimator": to_json(model.estimator if is_table else model),
        "table": _table_entry(model) if is_table else None,
        "fitted": saved_state(fitted),
        "certificate": model.certificate_.to_dict() if is_table else None,
        "row_record": _record_entry(fitted) if row_record else None,
    }
    return (json.dumps(content, indent=1, allow_nan=False) + "\n").encode()


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` or `--out` wrote. Raises `ValueError` on any other content, and runs none of it."""
    with Path(path).open("rb") as file:
        start = file.read(64)
        text = start + file.read() if b"{" in start else b""  # A data file given by mistake may be huge.
    try:
        content = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(
            f"{path} is not a rootlasso model file, or is cut short. `rootlasso fit --out` writes one."
        )
    version = content.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(f"{path} is a model file of version {version}. Upgrade rootlasso to read it.")
    try:
        return _rebuild(content)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"The model file {path} is damaged: {error}") from None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _rebuild(content: dict[str, Any]) -> Any:
    optional = dict | None
    _, version, _, settings, table, state, certificate, record = entries(
        content,
        "it",
        format=str,
        version=int,
        written_by=str,
        estimator=dict,
        table=optional,
        fitted=dict,
        certificate=optional,
        row_record=optional,
    )
    if version != VERSION:
        raise ValueError(f"there is no version {version}")
    if (table is None) != (certificate is None):
        raise ValueError("table and certificate must both be there, or both be null")
    model = estimator = from_json(settings)
    if not is_our_estimator(estimator):
        raise ValueError("estimator names no estimator")
    if table is not None:
        model = _table_model(table, estimator)
        model.estimator_ = estimator = model.by_name.estimator(estimator)
        model.certificate_ = Certificate.from_dict(certificate)
    restore_state(estimator, state)
    if record is not None:
        estimator.row_record_ = _record(record)
    if table is not None:
        certified = model.certificate_.sensitivity
        if certified.names != model.encoding_.names or not np.array_equal(certified.coef, estimator.coef_):
            raise ValueError("the certificate is for other columns or coefficients than the model has")
    return model


def _record_entry(fitted: Any) -> dict[str, Any] | None:
    if (record := training_record(fitted)) is None:
        return None
    return vars(record) | {"bits": base64.b64encode(np.packbits(record.bits).tobytes()).decode()}


def _record(content: dict[str, Any]) -> RowRecord:
    count, checksum, limit, single_share, packed = entries(
        content, "row_record", count=int, checksum=int, limit=int, single_share=float, bits=str
    )
    bits = np.unpackbits(np.frombuffer(base64.b64decode(packed, validate=True), np.uint8)).astype(bool)
    if not (0 < count < 2**63 and 0 <= limit <= 2**32 and 0 <= single_share <= 1 and len(bits)):
        raise ValueError("row_record has no bits, or a number that is out of range")
    return RowRecord(count, checksum, limit, single_share, bits)


def _table_entry(model: TableModel) -> dict[str, Any]:
    columns = [
        {"kind": "number" if isinstance(column, NumberColumn) else "category", **asdict(column)}
        for column in model.encoding_.columns
    ]
    return {
        "roles": asdict(model.roles),
        "time_ordered": model.time_ordered,
        "missing": model.missing,
        "groups": model.groups,
        "n_rows": model.n_rows_,
        "notes": model.notes_,
        "columns": columns,
    }


def _table_model(content: dict[str, Any], estimator: Any) -> TableModel:
    kinds = {"roles": dict, "time_ordered": bool, "missing": list, "groups": dict}
    roles, time_ordered, missing, groups, n_rows, notes, columns = entries(
        content, "table", **kinds, n_rows=int, notes=list, columns=list
    )
    lists = {field.name: list for field in fields(Roles) if field.default == ()}
    entries(roles, "roles", target=str, weight=str | None, cluster=str | None, **lists)
    texts(list(groups.values()), "groups")
    if n_rows < 1 or not columns:
        raise ValueError("table has no rows or no columns")
    model = TableModel(
        estimator=estimator, time_ordered=time_ordered, missing=missing, groups=groups, **roles
    )
    model.encoding_ = Encoding(tuple(map(_column, columns)))
    if len(model.encoding_.is_number) < len(columns):
        raise ValueError("columns holds a name twice")
    model.n_rows_, model.notes_ = n_rows, texts(notes, "notes")
    return model


def _column(content: Any) -> NumberColumn | CategoryColumn:
    if of_type(content, dict, "each of columns").get("kind") == "number":
        return NumberColumn(*entries(content, "a column", kind=str, name=str, fill=float, flagged=bool)[1:])
    kind, name, levels, baseline, flagged = entries(
        content, "a column", kind=str, name=str, levels=list, baseline=str | None, flagged=bool
    )
    if kind != "category" or baseline in levels:
        raise ValueError(f"column {name!r} is of an unknown kind, or has its baseline among its levels")
    return CategoryColumn(name, texts(levels, "levels"), baseline, flagged)
