"""The options that choose an estimator, and the estimator that they describe."""

from typing import TYPE_CHECKING, Any

import click

from rootlasso.cli.inputs import split_names
from rootlasso.cli.options import RADII, Number, Options, bundle, column_list, given, option, require
from rootlasso.cli.shifts import amounts_by_name

if TYPE_CHECKING:
    from rootlasso.tables.table import Table

_RULES = ("cv", "pivotal", "robust", *RADII)
_NO_INTERCEPT = option("--no-intercept", is_flag=True, help="Fit no intercept.")

penalty_options = bundle(
    "penalty",
    option(
        "--penalty",
        type=click.Choice(["l1", "group", "sparse-group", "slope", "elastic-net", "lq"]),
        default="l1",
        show_default=True,
        help="A category's levels form one group.",
    ),
    option("--l1-ratio", type=Number(0, 1), help="For sparse-group and elastic-net.  [default: 0.5]"),
    option("--q", type=click.FloatRange(1), metavar="NUMBER", help="For lq: the norm's order, up to inf."),
    option(
        "--r",
        type=Number(1),
        default=2.0,
        help="The error is the residual's L^r norm: 2 is the RMSE (default), 1 the mean absolute error.",
    ),
)
groups_option = click.option(
    "--group",
    "groups",
    multiple=True,
    metavar="COLUMNS",
    help="Columns, joined by commas, that enter or leave together. Repeatable.",
)
regressor_options = bundle(
    "fitting",
    option(
        "--delta",
        default="cv",
        metavar="NUMBER|RULE",
        help=f"The penalty's weight, or one of: {', '.join(_RULES)}.  [default: cv]",
    ),
    option("--cv", type=click.IntRange(2), metavar="N", help="The folds of --delta cv.  [default: 5]"),
    column_list("--always", "always", "Leave these columns unpenalised."),
    option(
        "--penalty-weight",
        multiple=True,
        metavar="COLUMN=FACTOR",
        help="Scale one column's penalty. Repeatable.",
    ),
    option("--positive", is_flag=True, help="Allow no negative coefficient."),
    option("--refit", is_flag=True, help="Fit the chosen columns again with no penalty."),
    option("--no-standardize", is_flag=True, help="Penalise coefficients in their own units."),
    _NO_INTERCEPT,
    option(
        "--tol",
        type=Number(0, 1, min_open=True, max_open=True),
        help="The relative duality gap.  [default: 1e-06]",
    ),
)
subset_options = bundle(
    "fitting",
    option(
        "--sparsity",
        type=click.Choice(["coordinate", "group", "sparse-group", "auto"]),
        default="coordinate",
        show_default=True,
        help="Choose columns, whole groups, or columns within few groups. auto lets the data decide.",
    ),
    option("--size", type=click.IntRange(0), metavar="N", help="Find the best subset of this size."),
    option("--noise", type=Number(0, min_open=True), help="The noise's standard deviation, if known."),
    option(
        "--K", "--k", "K", type=Number(1, min_open=True), help="The criterion's constant.  [default: 1.1]"
    ),
    column_list("--always", "always", "Keep these columns in every subset."),
    option("--max-nodes", type=click.IntRange(0), metavar="N", help="The budget of the exact search."),
    _NO_INTERCEPT,
)


def make_penalty(options: Options) -> Any:
    """Groups are left empty, for the table's model to fill in."""
    from rootlasso import penalties

    name, ratio = options["penalty"], given({"l1_ratio": options["l1_ratio"]})
    require(
        name in ("sparse-group", "elastic-net"),
        "--l1-ratio",
        options["l1_ratio"],
        "--penalty sparse-group or elastic-net",
    )
    require(name == "lq", "--q", options["q"], "--penalty lq")
    if name == "lq":
        require(options["q"], "--penalty lq", name, "--q")
        return penalties.Lq(options["q"])
    if name.endswith("group"):
        return penalties.Group([]) if name == "group" else penalties.SparseGroup([], **ratio)
    if name == "elastic-net":
        return penalties.ElasticNet(**ratio)
    return penalties.Slope() if name == "slope" else penalties.L1()


def parse_delta(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        if text not in _RULES:
            raise click.UsageError(
                f"--delta must be a number or one of {', '.join(_RULES)}, not {text!r}."
            ) from None
        return text


def with_support(support: Options, *rules: Any) -> list[Any]:
    """The rules, with what the user knows of the population given to each radius among them."""
    if not (known := given(support)):
        return list(rules)
    from rootlasso.tuning.radii import RadiusRule

    if not any(rule in RADII for rule in rules):
        raise click.UsageError(f"--diameter, --moment and --moment-order need one of: {', '.join(RADII)}.")
    return [RadiusRule(rule, **known) if rule in RADII else rule for rule in rules]


def make_regressor(options: Options, table: "Table", **settings: Any) -> Any:
    from rootlasso.estimators.regressor import RootRegressor

    require(options["delta"] == "cv", "--cv", options["cv"], "--delta cv")
    weights = amounts_by_name(options["penalty_weight"], "--penalty-weight")
    weights |= dict.fromkeys(split_names(options["always"], table), 0.0)
    return RootRegressor(
        standardize=not options["no_standardize"],
        fit_intercept=not options["no_intercept"],
        penalty_weights=weights or None,
        **given({name: options[name] for name in ("cv", "positive", "refit", "tol")} | settings),
    )


def make_subset_regressor(options: Options, table: "Table") -> Any:
    from rootlasso.estimators.subset import SubsetRegressor

    return SubsetRegressor(
        fit_intercept=not options["no_intercept"],
        keep=list(split_names(options["always"], table)) or None,
        **given({name: options[name] for name in ("sparsity", "size", "noise", "K", "max_nodes")}),
    )


def group_labels(values: tuple[str, ...], table: "Table") -> dict[str, str]:
    labels: dict[str, str] = {}
    for number, value in enumerate(values, 1):
        for name in map(table.find, split_names([value], table)):
            if labels.setdefault(name, f"group {number}") != f"group {number}":
                raise click.UsageError(f"--group puts {name!r} in two groups.")
    return labels
