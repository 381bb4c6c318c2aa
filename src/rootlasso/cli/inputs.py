"""Where commands get their tables and models."""

import importlib
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from rootlasso.cli.options import Options

if TYPE_CHECKING:
    from rootlasso.tables.model import TableModel
    from rootlasso.tables.table import Table


def load_table(
    path: str,
    reading: Options,
    step: Callable[[str], None],
    expected: Iterable[str],
    as_text: Iterable[str | None],
) -> "Table":
    """The one place in which a command's FILE becomes a table."""
    step(f"Reading {path}")
    from rootlasso.tables.reading import read_table
    from rootlasso.tables.table import ReadOptions

    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(reading["separator"], reading["separator"])
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise click.UsageError(f"--separator must be one plain character, or 'tab', not {separator!r}.")
    hints: Options = {"expected": tuple(expected), "as_text": tuple(filter(None, as_text))}
    with _loading_estimators(path):
        return read_table(path, replace(ReadOptions(**reading, **hints), separator=separator))


@contextmanager
def _loading_estimators(path: str) -> Iterator[None]:
    """Importing scikit-learn takes as long as parsing 300 MB, so for a large file both go on at once."""
    # The Stata reader imports pandas, as scikit-learn does, and two threads must not.
    is_large = os.path.isfile(path) and os.path.getsize(path) > 1 << 25 and ".dta" not in path.lower()
    with ThreadPoolExecutor(1) as pool:
        if is_large:
            pool.submit(importlib.import_module, "rootlasso.estimators.regressor")
        yield


def table_to_learn_from(
    path: str, reading: Options, step: Callable[[str], None], columns: Options, cluster: str | None = None
) -> tuple["Table", Options]:
    """A table, and the options for its columns with each list of names taken apart."""
    as_text = [*either_way(columns["categories"]), cluster]
    table = load_table(path, reading, step, [columns["target"]], as_text)
    lists = {key: split_names(columns[key], table) for key in ("drop", "keep", "categories", "numbers")}
    return table, columns | lists


def table_for_models(
    path: str,
    reading: Options,
    step: Callable[[str], None],
    *models: "TableModel",
    as_text: Iterable[str] = (),
) -> "Table":
    kinds = [pair for model in models for pair in model.encoding_.is_number.items()]
    categories = [name for name, is_number in kinds if not is_number]
    expected = [models[0].roles.target, *(name for name, _ in kinds)]
    return load_table(
        path, reading, step, expected, [*categories, *(m.roles.cluster for m in models), *as_text]
    )


def either_way(values: Iterable[str]) -> list[str]:
    """Before the table is read, a value with commas may be one name or several."""
    return [name for value in values for name in (value, *value.split(","))]


def split_names(values: Iterable[str], table: "Table") -> tuple[str, ...]:
    """A value is a list joined by commas, unless a column has that very name."""
    parts = ([value] if value in table.columns else value.split(",") for value in values)
    return tuple(name.strip() for names in parts for name in names if name.strip())


def load_model(path: str, weight: str | None = None, dependence: Options | None = None) -> "TableModel":
    """A saved model, with what the user says anew about the rows that it will get."""
    from rootlasso.tables.model import TableModel
    from rootlasso.tables.model_file import load

    model = load(path)
    if not isinstance(model, TableModel):
        raise ValueError(f"{path} holds a bare estimator, which knows no table. Save a TableModel instead.")
    dependence = dependence or {}
    named = {"weight": weight, "cluster": dependence.get("cluster")}
    changes: Options = {role: name or None for role, name in named.items() if name is not None}
    model.roles = replace(model.roles, **changes)
    model.time_ordered = model.time_ordered or bool(dependence.get("time_ordered"))
    return model
