"""The report: one HTML page that needs no other file, no script and no network."""

import base64
import io
import os
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import rootlasso
from rootlasso.guarantees.record import error_name
from rootlasso.report import plots
from rootlasso.report.style import INK
from rootlasso.tables.model import TableModel
from rootlasso.tables.wording import number
from rootlasso.tables.writing import whole_file

_BARS = 12
_MOST_ROWS = 1000
# A figure is as wide as a phone, so that its text is never scaled down.
_WIDTH = 4.3
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rootlasso",
    "font.size": 10,
    "axes.edgecolor": "#6b7580",
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
}


def write(model: TableModel, data: Any, path: str | os.PathLike[str]) -> None:
    """Write a model's report. `data` gives the residuals, and the path if it is the training table."""
    content = render(model, data).encode(errors="replace")
    with whole_file(path) as file:
        file.write(content)


def render(model: TableModel, data: Any, source: str = "") -> str:
    """The report as text. `source` names the data on the page."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    if not isinstance(model, TableModel):
        raise TypeError(f"A report needs a fitted TableModel, not {type(model).__name__}.")
    rows, certificate, estimator = model.encode(data), model.certificate_, model.estimator_
    is_training = bool(model.was_fitted_on(rows))
    names, effects = model.encoding_.names, estimator.coef_ * estimator.column_spreads_
    cost_names, shares = plots.cost_shares(certificate)
    figures = {
        "coefficients": _image(partial(plots.plot_coefficients, model, top=_BARS), _bars_height(effects)),
        "bound": _image(partial(plots.plot_bound, certificate), 3.1),
        "costs": _image(partial(plots.plot_shift_costs, certificate, top=_BARS), _bars_height(shares)),
        "residuals": _image(partial(plots.plot_residuals, model, rows), 3.2),
    }
    if is_training and hasattr(estimator, "path"):
        figures["path"] = _image(partial(plots.plot_path, model, rows), 4.0)
    environment = Environment(
        loader=PackageLoader("rootlasso.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["number"] = number
    return environment.get_template("page.html").render(
        model=model,
        certificate=certificate,
        error=error_name(certificate.r),
        source=source,
        is_training=is_training,
        n_rows=len(rows.y),
        coefficients=[(names[j], estimator.coef_[j], effects[j]) for j in plots.largest(effects)],
        shares=[(cost_names[j], shares[j]) for j in plots.largest(shares)],
        figures=figures,
        notes=model.notes_ if is_training else rows.notes,
        first_rows=_BARS,
        most_rows=_MOST_ROWS,
        version=rootlasso.__version__,
    )


def _bars_height(values: Any) -> float:
    return 0.8 + 0.27 * min(max(int(np.count_nonzero(values)), 2), _BARS)


def _image(plot: Callable[..., Any], height: float) -> str:
    """A data address. As an image, an SVG can neither run a script nor clash with its neighbours."""
    from matplotlib import style
    from matplotlib.figure import Figure

    drawing = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with fonts that matplotlib need not have.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure((_WIDTH, height), layout="constrained")
        plot(ax=figure.add_subplot())
        figure.savefig(drawing, format="svg", dpi=170, transparent=True, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
