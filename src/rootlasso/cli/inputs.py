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
    from rootlasso.tables.table import ReadOptions, Table


def read_options(reading: Options, expected: Iterable[str], as_text: Iterable[str | None]) -> "ReadOptions":
    from rootlasso.tables.table import ReadOptions

    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(reading["separator"], reading["separator"])
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise click.UsageError(f"--separator must be one plain character, or 'tab', not {separator!r}.")
    hints: Options = {"expected": tuple(expected), "as_text": tuple(filter(None, as_text))}
    return replace(ReadOptions(**reading, **hints), separator=separator)


def load_table(path: str, options: "ReadOptions", step: Callable[[str], None]) -> "Table":
    """The one place in which a command's FILE becomes a table in memory."""
    step(f"Reading {path}")
    from rootlasso.tables.parts import read_files

    with _loading_estimators(path):
        return read_files(path, options)


@contextmanager
def _loading_estimators(path: str) -> Iterator[None]:
    """Importing scikit-learn takes as long as parsing 300 MB, so for a large file both go on at once."""
    # The Stata reader imports pandas, as scikit-learn does, and two threads must not.
    is_large = os.path.isfile(path) and os.path.getsize(path) > 1 << 25 and ".dta" not in path.lower()
    with ThreadPoolExecutor(1) as pool:
        if is_large:
            pool.submit(importlib.import_module, "rootlasso.estimators.regressor")
        yield


def options_for_learning(reading: Options, columns: Options, cluster: str | None = None) -> "ReadOptions":
    return read_options(reading, [columns["target"]], [*either_way(columns["categories"]), cluster])


def with_names_apart(columns: Options, table: "Table") -> Options:
    """The options for a table's columns, with each list of names taken apart."""
    return columns | {
        key: split_names(columns[key], table) for key in ("drop", "keep", "categories", "numbers")
    }


def options_for_models(reading: Options, *models: "TableModel", as_text: Iterable[str] = ()) -> "ReadOptions":
    kinds = [pair for model in models for pair in model.encoding_.is_number.items()]
    categories = [name for name, is_number in kinds if not is_number]
    expected = [models[0].roles.target, *(name for name, _ in kinds)]
    return read_options(reading, expected, [*categories, *(m.roles.cluster for m in models), *as_text])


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
