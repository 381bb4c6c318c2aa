"""The commands that use a saved model: predict, certify, stress and compare."""

from functools import partial, reduce
from itertools import chain
from operator import add
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rootlasso.cli import options, results, streaming
from rootlasso.cli.estimators import with_support
from rootlasso.cli.inputs import either_way, load_model, load_table, options_for_models, split_names
from rootlasso.cli.options import Options
from rootlasso.cli.output import remark, show, working, wrote
from rootlasso.cli.shifts import stated_shift

if TYPE_CHECKING:
    from rootlasso.guarantees.sensitivity import AnyShift
    from rootlasso.tables.model import TableModel
    from rootlasso.tables.oddities import Oddities
    from rootlasso.tables.table import Table

_model_argument = click.argument("model_file", metavar="MODEL")
_table_out = click.option(
    "--out", "-o", metavar="FILE", help="Write a .csv, .tsv or .parquet file, not standard output."
)


@click.command()
@_model_argument
@click.argument("file")
@_table_out
@click.option(
    "--keep", multiple=True, metavar="COLUMNS", help="Copy these columns, such as an id, to the output."
)
@options.as_json
@options.reading
def predict(
    model_file: str, file: str, out: str | None, keep: tuple[str, ...], as_json: bool, reading: Options
) -> None:
    """Predict the outcome of every row, in order.

    Columns are matched by name. Only those that the model chose must be there.

    \b
    Example:
      rootlasso predict model.json new.csv --keep id --out predictions.csv
    """
    with working() as step:
        from rootlasso.tables import cells
        from rootlasso.tables.parts import stacked, tables_of

        _check_table_output(out, model_file, file)
        model = load_model(model_file)
        settings = options_for_models(reading, model, as_text=either_way(keep))
        parts = streaming.large_parts(file, settings)
        tables = tables_of(parts, settings) if parts else [load_table(file, settings, step)]
        each = [(*_predicted(model, table, keep), table.notes) for table in tables]
        frames, oddities, skips = zip(*each, strict=True)
        frame, notes = stacked(frames, "."), (*dict.fromkeys(chain(*skips)), *reduce(add, oddities).notes)
        _write_table(frame, out)
    if as_json:
        copied = {name: cells.to_text(column).to_list() for name, column in frame[:, :-1].to_dict().items()}
        show(True, {"predictions": frame["prediction"].to_list(), "kept": copied, "notes": notes})
    else:
        _print_table(frame, out, *notes)


def _predicted(model: "TableModel", table: "Table", keep: tuple[str, ...]) -> tuple[Any, "Oddities"]:
    import polars as pl

    predictions = model.predict_with_notes(table)
    kept = {name: table.columns[name] for name in map(table.find, split_names(keep, table))}
    if "prediction" in kept:
        raise ValueError("--keep cannot copy a column named 'prediction', as the output has its own.")
    return pl.DataFrame(kept | {"prediction": pl.Series(predictions.values)}), predictions.oddities


@click.command()
@_model_argument
@click.argument("file")
@options.shifts
@options.confidence
@options.any_certificate
@options.support
@options.new_weights
@options.dependence
@options.saving
@options.as_json
@options.seed
@options.reading
@options.scheduler
def certify(
    model_file: str,
    file: str,
    weight: str | None,
    confidence: float,
    seed: int,
    as_json: bool,
    scheduler: str | None,
    **sets: Options,
) -> None:
    """Bound a saved model's error, on fresh rows or its training rows.

    The shift is the model's own, unless you give another.

    \b
    Example:
      rootlasso certify model.json fresh.csv --shift area=0.2 --shift price=0.1
    """
    saving, limit = sets["saving"], sets["certifying"]["limit"]
    with working() as step:
        results.check_saving(saving, [model_file, file, sets["shifts"]["shift_file"]])
        model = load_model(model_file, weight, sets["dependence"])
        shift = _shift_for(model, sets["shifts"])
        reading = options_for_models(sets["reading"], model)
        obstacles = streaming.obstacles(sets, model.roles.cluster, model.time_ordered)
        parts = streaming.parts_for_dask(file, reading, scheduler, obstacles)
        with streaming.on_scheduler(scheduler):
            if parts is None:
                table = load_table(file, reading, step)
                rows: Any = model.encode(table)
                is_training: Any = partial(model.was_fitted_on, rows)
                bound: Any = partial(model.certify, rows)
                file = table.source
            else:
                from rootlasso.tables.streaming import certify_streamed, stream_for, streams_training_rows

                rows = stream_for(model, parts, reading)
                is_training = partial(streams_training_rows, model, rows)
                bound = partial(certify_streamed, model, rows)
            step("Certifying")
            (method,) = with_support(
                sets["support"], sets["certifying"]["method"] or _method_for(is_training())
            )
            certifying = results.certify_options(
                sets["certifying"], method=method, confidence=confidence, random_state=seed
            )
            model.certificate_ = certificate = bound(shift, **certifying)
        results.save_outputs(model, rows, saving, Path(file).name, step)
    content = results.certificate_content(certificate, limit) | {"notes": rows.notes}
    tolerance, written = results.limit_in_words(certificate, limit), wrote(saving["out"], saving["report"])
    show(as_json, content, str(certificate), tolerance, "\n".join(rows.notes), written)


@click.command()
@_model_argument
@click.argument("file")
@_table_out
@options.shifts
@options.new_weights
@options.as_json
@options.reading
def stress(
    model_file: str, file: str, out: str | None, weight: str | None, as_json: bool, **sets: Options
) -> None:
    """Write the data, within a shift, on which a model does worst.

    \b
    Example:
      rootlasso stress model.json sales.csv --shift 0.1 --out worst.csv
    """
    with working() as step:
        from rootlasso.guarantees.record import error_name
        from rootlasso.guarantees.sensitivity import in_words
        from rootlasso.tables.guarantees import hostile_table

        _check_table_output(out, model_file, file, sets["shifts"]["shift_file"])
        model = load_model(model_file, weight)
        shift = _shift_for(model, sets["shifts"])
        if shift is None and not model.matrix_shift(None):
            raise click.UsageError("The model has no shift of its own. Give one, such as --shift 0.1.")
        table = load_table(file, options_for_models(sets["reading"], model, as_text=model.roles.drop), step)
        step("Finding the worst case")
        hostile = hostile_table(model, table, shift)
        _write_table(hostile.frame, out)
    worst = hostile.worst
    statement = (
        f"On these rows the {error_name(worst.r)} is {worst.unshifted_error:.4g}, "
        f"and exactly {worst.error:.4g} at worst if {in_words(worst.shift)}."
    )
    if as_json:
        figures = {"error": worst.error, "unshifted_error": worst.unshifted_error, "r": worst.r}
        show(True, {"statement": statement, **figures, "encoded": hostile.encoded, "notes": hostile.notes})
    else:
        _print_table(hostile.frame, out, statement, *hostile.notes)


@click.command()
@click.argument("first")
@click.argument("second")
@click.argument("file")
@options.shifts
@click.option(
    "--method",
    type=click.Choice(["paired", "bounded", "moments"]),
    default="paired",
    show_default=True,
    help="The last two are the paper's test, which has almost no power.",
)
@click.option(
    "--r", type=options.Number(1), help="Compare this L^r error. Needed if the models' losses differ."
)
@options.confidence
@options.support
@options.new_weights
@options.dependence
@options.as_json
@options.seed
@options.reading
def compare(
    first: str,
    second: str,
    file: str,
    method: str,
    r: float | None,
    confidence: float,
    weight: str | None,
    seed: int,
    as_json: bool,
    **sets: Options,
) -> None:
    """Test whether the first model is worse than the second.

    FIRST and SECOND are saved models, and FILE holds rows that neither has seen.

    \b
    Example:
      rootlasso compare plain.json robust.json fresh.csv --shift 0.1
    """
    with working() as step:
        from rootlasso.tables.guarantees import compare_models

        (rule,) = with_support(sets["support"], method)
        one, other = (load_model(path, weight, sets["dependence"]) for path in (first, second))
        shift = _shift_for(one, sets["shifts"]) or 0.0
        table = load_table(file, options_for_models(sets["reading"], one, other), step)
        step("Comparing")
        result, notes = compare_models(
            one, other, table, shift, rule, r=r, confidence=confidence, random_state=seed
        )
    content = {
        name: value for name, value in vars(result).items() if name not in ("first", "second", "shift")
    }
    verdict = {
        "statement": result.statement,
        "difference": result.difference,
        "rejected": bool(result.rejected),
    }
    show(as_json, verdict | content | {"notes": notes}, str(result), "\n".join(notes))


def _shift_for(model: "TableModel", shifts: Options) -> "AnyShift | None":
    return stated_shift(shifts, model.roles.target, getattr(model.estimator_, "penalty_", None))


def _method_for(is_training: bool | None) -> str:
    if is_training is None:
        raise click.UsageError(
            "The model was saved without a record of its rows, so say what these rows are: "
            "--method crossfit for its training rows, or --method holdout for fresh ones."
        )
    return "crossfit" if is_training else "holdout"


def _check_table_output(out: str | None, *inputs: str | None) -> None:
    from rootlasso.tables.writing import check_outputs, check_table_name

    check_outputs([out], inputs)
    check_table_name(out)


def _write_table(frame: Any, out: str | None) -> None:
    from rootlasso.tables.writing import write_table

    if out:
        write_table(frame, out)


def _print_table(frame: Any, out: str | None, *notes: str) -> None:
    """Standard output holds the table, unless a file does. Only then may it hold the notes."""
    from rootlasso.tables.writing import inert

    if out:
        show(False, {}, "\n".join([*notes, wrote(out)]))
        return
    for number, part in enumerate(inert(frame).iter_slices(50_000)):
        click.echo(part.write_csv(include_header=number == 0).encode(), nl=False)
    remark(notes)
