"""Saves and prints a certified model."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from rootlasso.cli.options import Options, given, require

if TYPE_CHECKING:
    from rootlasso.guarantees.record import Certificate
    from rootlasso.tables.model import TableModel


def check_saving(saving: Options, inputs: Iterable[str | None]) -> None:
    from rootlasso.tables.writing import check_outputs

    require(saving["out"], "--no-row-record", saving["no_row_record"], "--out")
    check_outputs([saving["out"], saving["report"]], inputs)


def certify_options(certifying: Options, **settings: Any) -> Options:
    """The keywords for `certify`. Only its refits run in parallel."""
    options = given(certifying | settings)
    options.pop("limit", None)
    require(options["method"] == "crossfit", "--folds", options.get("folds"), "--method crossfit")
    require(options["method"] == "crossfit", "--jobs", options.get("n_jobs"), "--method crossfit")
    return options


def save_outputs(
    model: "TableModel", data: Any, saving: Options, source: str, step: Callable[[str], None]
) -> None:
    """Both files or neither."""
    from rootlasso.tables.model_file import as_bytes
    from rootlasso.tables.writing import whole_file

    contents = {}
    if saving["out"]:
        contents[saving["out"]] = as_bytes(model, row_record=not saving["no_row_record"])
    if saving["report"]:
        step("Drawing the report")
        from rootlasso.report.page import render

        contents[saving["report"]] = render(model, data, source).encode(errors="replace")
    with ExitStack() as stack:
        for name, content in contents.items():
            file = stack.enter_context(whole_file(name))
            file.write(content)
            file.flush()


def certificate_content(certificate: "Certificate", limit: float | None) -> dict[str, Any]:
    content = certificate.to_dict()
    del content["sensitivity"]
    content["column_costs"] = dict(zip(certificate.column_names, content["column_costs"], strict=True))
    return content if limit is None else content | {"tolerable_shift": certificate.tolerable_shift(limit)}


def model_content(model: "TableModel", limit: float | None) -> dict[str, Any]:
    fitted = model.estimator_
    figures = ("intercept", "delta", "objective", "dual_gap", "criterion", "optimal", "lower_bound")
    return {
        "target": model.roles.target,
        "coef": model.coefficients,
        "columns": model.chosen_columns,
        **{name: getattr(fitted, f"{name}_") for name in figures if hasattr(fitted, f"{name}_")},
        **certificate_content(model.certificate_, limit),
        "notes": model.notes_,
    }


def limit_in_words(certificate: "Certificate", limit: float | None) -> str:
    if limit is None:
        return ""
    if certificate.unshifted_bound > limit:
        return f"The bound is above {limit:g} even with no shift."
    return (
        f"The bound stays within {limit:g} while every column and the outcome drift by up to "
        f"{certificate.tolerable_shift(limit):.3g} standard deviations."
    )
