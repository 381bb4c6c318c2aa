"""Reads the shift options."""

import json
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rootlasso.cli.options import Options, require

if TYPE_CHECKING:
    from rootlasso.guarantees.sensitivity import AnyShift
    from rootlasso.shifts import Shift


def stated_shift(options: Options, target: str, penalty: Any = None) -> "AnyShift | None":
    """The shift that the options state, if any. A ball is in the distance of `penalty`, or else of L1."""
    from rootlasso.penalties import L1
    from rootlasso.shifts import Ball

    require(options["ball"] is not None, "--sigma", options["sigma"], "--ball")
    if sum([bool(options["shift"]), options["shift_file"] is not None, options["ball"] is not None]) > 1:
        raise click.UsageError("Give only one of --shift, --shift-file and --ball.")
    if options["ball"] is not None:
        return Ball(options["ball"], penalty or L1(), options["sigma"])
    if options["shift_file"] is not None:
        return _read_shift(options["shift_file"])
    return _parse(options["shift"], target) if options["shift"] else None


def amounts_by_name(values: tuple[str, ...], flag: str) -> dict[str, float]:
    """From NAME=AMOUNT pairs, repeated or joined by commas. An amount alone stands for all other columns."""
    amounts: dict[str, float] = {}
    for value in values:
        # Only a comma after an amount separates, so that names may hold commas and equals signs.
        for pair in re.sub(r"(=\s*[0-9.][0-9.eE+-]*)\s*,", "\\1\0", value).split("\0"):
            name, equals, amount = pair.rpartition("=")
            name = name.strip() if equals else "*"
            try:
                number = float(amount)
            except ValueError:
                number = math.nan
            if not (name and 0 <= number < math.inf):
                raise click.UsageError(
                    f"{flag} takes a number of at least 0, or COLUMN=NUMBER, not {pair!r}."
                )
            if name in amounts:
                raise click.UsageError(f"{flag} gives {'all columns' if name == '*' else repr(name)} twice.")
            amounts[name] = number
    return amounts


def _parse(values: tuple[str, ...], target: str) -> "float | Shift":
    from rootlasso.shifts import Shift
    from rootlasso.tables.table import name_key

    amounts = amounts_by_name(values, "--shift")
    if amounts.keys() == {"*"}:
        return amounts["*"]
    outcome = (
        target if target in amounts else next((n for n in amounts if name_key(n) == name_key(target)), "")
    )
    moved = amounts.pop(outcome, amounts.get("*", 0.0))
    return Shift(amounts, moved)


def _read_shift(path: str) -> "Shift":
    from rootlasso.shifts import Shift
    from rootlasso.tables.json_values import entries

    try:
        return Shift(*entries(json.loads(Path(path).read_bytes()), "it", columns=dict, outcome=float))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is not a shift as `rootlasso distance --out` writes one: {error}") from None


def shift_content(shift: "Shift") -> dict[str, Any]:
    return {"columns": shift.columns, "outcome": shift.outcome}
