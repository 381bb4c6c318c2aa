"""The commands that need no model: distance and reproduce."""

import json

import click

from rootlasso.cli import estimators, options
from rootlasso.cli.inputs import load_table, options_for_learning, read_options, with_names_apart
from rootlasso.cli.options import Options
from rootlasso.cli.output import show, working, wrote
from rootlasso.cli.shifts import shift_content


@click.command()
@click.argument("old")
@click.argument("new")
@options.columns
@click.option("--out", "-o", metavar="SHIFT.json", help="Save a shift that covers NEW, for --shift-file.")
@options.as_json
@estimators.penalty_options
@click.option(
    "--sigma", type=options.Number(0, min_open=True), help="The outcome's weight, in its own units."
)
@click.option(
    "--passes", type=click.IntRange(1), metavar="N", help="More take longer, and tighten the upper bound."
)
@options.seed
@options.reading
def distance(
    old: str,
    new: str,
    out: str | None,
    sigma: float | None,
    passes: int | None,
    seed: int,
    as_json: bool,
    **sets: Options,
) -> None:
    """Measure how far one table has shifted from another.

    Distances are in the standard deviations of OLD.

    \b
    Example:
      rootlasso distance 2023.csv 2024.csv --target price --out shift.json
    """
    with working() as step:
        from rootlasso.tables.guarantees import table_distance
        from rootlasso.tables.roles import Roles
        from rootlasso.tables.writing import check_outputs, whole_file

        check_outputs([out], [old, new])
        penalty = estimators.make_penalty(sets["penalty"])
        before = load_table(old, options_for_learning(sets["reading"], sets["columns"]), step)
        columns = with_names_apart(sets["columns"], before)
        text = [name for name, column in before.columns.items() if not column.dtype.is_numeric()]
        after = load_table(new, read_options(sets["reading"], [columns["target"]], text), step)
        step("Measuring")
        missing = columns.pop("missing")
        settings = options.given(
            {"r": sets["penalty"]["r"], "sigma": sigma, "passes": passes, "random_state": seed}
        )
        result, notes = table_distance(
            before.without(missing), after.without(missing), Roles(**columns), penalty, **settings
        )
        content = result.to_dict() | {"shift": shift_content(result.shift), "notes": notes}
        if out:
            with whole_file(out) as file:
                file.write(json.dumps(content["shift"], indent=1).encode() + b"\n")
    show(as_json, content, str(result), "\n".join(notes), wrote(out))


@click.command()
@click.option(
    "--out",
    "-o",
    "folder",
    default="reproduction",
    show_default=True,
    metavar="FOLDER",
    help="Where the images and the table go.",
)
@click.option("--draws", type=click.IntRange(1), metavar="N", help="Simulated samples for each figure.")
@click.option("--jobs", "n_jobs", type=int, metavar="N", help="How many run at once. -1 is all cores.")
@options.as_json
def reproduce(folder: str, draws: int | None, n_jobs: int | None, as_json: bool) -> None:
    """Rerun the simulations of the source texts.

    \b
    Example:
      rootlasso reproduce --out figures --draws 100
    """
    with working() as step:
        from rootlasso.reproduce import run

        result = run(folder, progress=step, **options.given({"draws": draws, "n_jobs": n_jobs}))
    show(as_json, result.to_dict(), str(result))
