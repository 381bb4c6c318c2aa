"""The options that several commands share. Each set reaches a command as one mapping."""

import functools
import math
from collections.abc import Callable
from typing import Any

import click

Options = dict[str, Any]
RADII = ("bounded", "moments", "normalized", "asymptotic", "uniform")


class Number(click.FloatRange):
    """Click's range lets NaN through, and clutters the help."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def bundle(name: str, *options: click.Option) -> Callable[[Any], Any]:
    """A decorator that adds the options, and passes their values to the command in the argument `name`."""

    def decorate(command: Any) -> Any:
        @functools.wraps(command)
        def gathered(**values: Any) -> Any:
            own = {option.name: values.pop(str(option.name)) for option in options}
            return command(**values, **{name: own})

        vars(gathered)["__click_params__"] = [*getattr(command, "__click_params__", []), *reversed(options)]
        return gathered

    return decorate


def option(*names: str, **settings: Any) -> click.Option:
    return click.Option(names, **settings)


def column_list(flag: str, name: str, help: str) -> click.Option:
    return option(flag, name, multiple=True, metavar="COLUMNS", help=help)


def given(options: Options) -> Options:
    """Those that the user set, so that the library's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}


def require(condition: object, flag: str, value: Any, needed: str) -> None:
    """No option is ignored."""
    if value is not None and value != () and not condition:
        raise click.UsageError(f"{flag} needs {needed}.")


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of text.")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, whose workers must see the same files."
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="Seeds whatever is drawn at random.",
)

_ROLES = (
    option("--target", "-t", required=True, metavar="COLUMN", help="The column to predict."),
    column_list("--drop", "drop", "Ignore these columns. Repeat the option, or join names with commas."),
    column_list("--keep", "keep", "Use only these columns."),
    column_list("--category", "categories", "Take these as categories, though they hold numbers or dates."),
    column_list("--number", "numbers", "Take these as numbers, though most of their cells are words."),
    option("--weight", metavar="COLUMN", help="The column of sample weights."),
    option("--missing", multiple=True, metavar="WORD", help="A further word or number that means missing."),
)
columns = bundle("columns", *_ROLES)
dependence = bundle(
    "dependence",
    option("--cluster", metavar="COLUMN", help="Rows that share a value here may depend on each other."),
    option(
        "--time-ordered", is_flag=True, default=None, help="The rows are a series, with dependent neighbours."
    ),
)
new_weights = click.option(
    "--weight", metavar="COLUMN", help="The column of weights, if not the model's own. '' is none."
)
reading = bundle(
    "reading",
    option("--separator", metavar="CHAR", help="The character between fields, or 'tab'. Found if not given."),
    option("--decimal", type=click.Choice([".", ","]), help="The decimal mark. Found if not given."),
    option("--encoding", metavar="NAME", help="The text encoding, if not UTF-8."),
    option("--header-row", type=click.IntRange(1), metavar="N", help="The line that holds the column names."),
    option("--sheet", metavar="NAME", help="The sheet of a workbook."),
)
shifts = bundle(
    "shifts",
    option(
        "--shift",
        multiple=True,
        metavar="[COLUMN=]AMOUNT",
        help="How many standard deviations everything, or one column, may drift. Repeatable.",
    ),
    option("--shift-file", metavar="SHIFT.json", help="A shift that `distance --out` measured."),
    option(
        "--ball", type=Number(0), help="Any shift within this radius, in the distance of the model's penalty."
    ),
    option("--sigma", type=Number(0), help="The outcome's weight in that distance, in its own units."),
)
support = bundle(
    "support",
    option(
        "--diameter",
        type=Number(0, min_open=True),
        help="For bounded and asymptotic: the support's diameter.",
    ),
    option("--moment", type=Number(0, min_open=True), help="For moments: a bound on E ||z||^s."),
    option("--moment-order", "s", type=Number(2, min_open=True), help="For moments and normalized: that s."),
)
confidence = click.option(
    "--confidence",
    type=Number(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="Of the bound or test.",
)
_FOLDS = option(
    "--folds", type=click.IntRange(2), metavar="N", help="How many refits crossfit makes.  [default: 5]"
)
_JOBS = option("--jobs", "n_jobs", type=int, metavar="N", help="How many folds run at once. -1 is all cores.")
_LIMIT = option("--limit", type=Number(0), help="Also say how much shift keeps the bound below this error.")
training_certificate = bundle(
    "certifying",
    option(
        "--method",
        type=click.Choice(["crossfit", *RADII]),
        default="crossfit",
        show_default=True,
        help="How to bound the error.",
    ),
    _FOLDS,
    _JOBS,
    _LIMIT,
)
any_certificate = bundle(
    "certifying",
    option(
        "--method",
        type=click.Choice(["crossfit", "holdout", *RADII]),
        help="By default crossfit on the training rows, and holdout on any others.",
    ),
    option(
        "--max-residual",
        type=Number(0),
        help="For holdout: the largest possible residual. Makes the bound exact.",
    ),
    option("--r", type=Number(1), help="Bound this L^r error, not that of the model's loss."),
    _FOLDS,
    _JOBS,
    _LIMIT,
)
saving = bundle(
    "saving",
    option("--out", "-o", metavar="MODEL.json", help="Save the model with its certificate."),
    option("--no-row-record", is_flag=True, default=None, help="Save no record of the training rows."),
    option("--report", metavar="PAGE.html", help="Write a report to open in a browser."),
)
