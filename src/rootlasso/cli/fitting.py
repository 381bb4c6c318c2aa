"""The commands that make a model: fit, select and demo."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rootlasso.cli import estimators, options, results, streaming
from rootlasso.cli.inputs import load_table, options_for_learning, with_names_apart
from rootlasso.cli.options import Options
from rootlasso.cli.output import show, working, wrote
from rootlasso.cli.shifts import stated_shift

if TYPE_CHECKING:
    from rootlasso.tables.model import TableModel


@click.command()
@click.argument("file")
@options.columns
@options.dependence
@options.shifts
@options.saving
@options.as_json
@estimators.penalty_options
@estimators.groups_option
@estimators.regressor_options
@options.confidence
@options.training_certificate
@options.support
@options.seed
@options.reading
@options.scheduler
def fit(
    file: str,
    as_json: bool,
    confidence: float,
    seed: int,
    groups: tuple[str, ...],
    scheduler: str | None,
    **sets: Options,
) -> None:
    """Fit a sparse model to a table, and bound its error.

    FILE is CSV, TSV, Parquet, Excel or Stata, a folder or quoted pattern of such files, or - for
    standard input. What is too large for memory is streamed.

    \b
    Example:
      rootlasso fit sales.csv --target price --drop id --shift 0.1 --out model.json
    """
    with working() as step:
        results.check_saving(sets["saving"], [file, sets["shifts"]["shift_file"]])
        rules = estimators.parse_delta(sets["fitting"]["delta"]), sets["certifying"]["method"]
        delta, method = estimators.with_support(sets["support"], *rules)
        penalty = estimators.make_penalty(sets["penalty"])
        options.require(hasattr(penalty, "groups"), "--group", groups, "--penalty group or sparse-group")
        shift = stated_shift(sets["shifts"], sets["columns"]["target"], penalty)
        shared = {"confidence": confidence, "random_state": seed}
        certifying = results.certify_options(sets["certifying"], method=method, **shared)
        settings = {"r": sets["penalty"]["r"], "penalty": penalty, "delta": delta, "shift": shift, **shared}
        settings["n_jobs"] = certifying.get("n_jobs")
        make = partial(estimators.make_regressor, sets["fitting"], **settings)
        model = _fit_file(file, make, groups, certifying, sets, scheduler, step)
    _show(model, as_json, sets["saving"], sets["certifying"]["limit"])


@click.command()
@click.argument("file")
@options.columns
@options.dependence
@options.shifts
@options.saving
@options.as_json
@estimators.subset_options
@estimators.groups_option
@options.confidence
@options.training_certificate
@options.support
@options.seed
@options.reading
@options.scheduler
def select(
    file: str,
    as_json: bool,
    confidence: float,
    seed: int,
    groups: tuple[str, ...],
    scheduler: str | None,
    **sets: Options,
) -> None:
    """Find the best subset of columns, and bound its error.

    The shift enters the bound, and not the choice.

    \b
    Example:
      rootlasso select sales.csv --target price --size 5 --out model.json
    """
    with working() as step:
        results.check_saving(sets["saving"], [file, sets["shifts"]["shift_file"]])
        options.require(sets["fitting"]["sparsity"] != "coordinate", "--group", groups, "another --sparsity")
        (method,) = estimators.with_support(sets["support"], sets["certifying"]["method"])
        shift = stated_shift(sets["shifts"], sets["columns"]["target"])
        certifying = results.certify_options(
            sets["certifying"], method=method, shift=shift, confidence=confidence, random_state=seed
        )
        make = partial(estimators.make_subset_regressor, sets["fitting"])
        model = _fit_file(file, make, groups, certifying, sets, scheduler, step)
    _show(model, as_json, sets["saving"], sets["certifying"]["limit"])


@click.command()
@click.option(
    "--shift", type=options.Number(0), default=0.1, show_default=True, help="In standard deviations."
)
@options.saving
@options.as_json
def demo(shift: float, saving: Options, as_json: bool) -> None:
    """Fit and certify a model of scikit-learn's diabetes data.

    \b
    Example:
      rootlasso demo --report diabetes.html
    """
    with working() as step:
        results.check_saving(saving, [])
        step("Fitting and certifying (the first run also compiles the solver)")
        from sklearn.datasets import load_diabetes

        from rootlasso.estimators.presets import SqrtLasso
        from rootlasso.tables.model import TableModel

        data = load_diabetes(scaled=False)
        table = dict(zip(data.feature_names, data.data.T, strict=True)) | {"progression": data.target}
        model = TableModel("progression", SqrtLasso(shift=shift)).fit(table)
        results.save_outputs(model, table, saving, "the diabetes data of Efron et al. (2004)", step)
    preamble = "The progression of diabetes a year after ten measurements (Efron et al., 2004)."
    _show(model, as_json, saving, None, preamble)


def _fit_file(
    file: str,
    make_estimator: Callable[[Any], Any],
    groups: tuple[str, ...],
    certifying: Options,
    sets: dict[str, Options],
    scheduler: str | None,
    step: Callable[[str], None],
) -> "TableModel":
    from rootlasso.tables.parts import glimpse

    dependence = sets["dependence"]
    reading = options_for_learning(sets["reading"], sets["columns"], dependence["cluster"])
    parts = streaming.parts_for_dask(file, reading, scheduler, streaming.obstacles(sets, **dependence))
    table = load_table(file, reading, step) if parts is None else glimpse(parts, file, reading)
    step("Fitting and certifying")
    from rootlasso.tables.model import TableModel

    labels, columns = estimators.group_labels(groups, table), with_names_apart(sets["columns"], table)
    model = TableModel(estimator=make_estimator(table), groups=labels, **columns, **dependence)
    if parts is None:
        model.fit(table, **certifying)
    else:
        from rootlasso.tables.streaming import fit_streamed

        with streaming.on_scheduler(scheduler):
            fit_streamed(model, table, parts, reading, **certifying)
    results.save_outputs(model, table, sets["saving"], Path(table.source).name, step)
    return model


def _show(
    model: "TableModel", as_json: bool, saving: Options, limit: float | None, preamble: str = ""
) -> None:
    tolerance = results.limit_in_words(model.certificate_, limit)
    written = wrote(saving["out"], saving["report"])
    show(as_json, results.model_content(model, limit), preamble, str(model), tolerance, written)
