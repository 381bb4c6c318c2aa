"""Each plot draws on the matplotlib axes given, or on a new figure, and returns the axes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso.guarantees.record import Certificate, error_name
from rootlasso.report.style import BLUE, GREY, INK, LITERAL, ORANGE, PALETTE, axes, label, tidy_ticks
from rootlasso.tables.model import TableModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 3000
_MOST_PATHS = 200


def largest(values: Floats) -> Indices:
    """The positions of the values that are not zero, largest in size first."""
    return np.argsort(-np.abs(values), kind="stable")[: np.count_nonzero(values)]


def cost_shares(certificate: Certificate) -> tuple[list[str], Floats]:
    """Each column's and the outcome's share of the shift's cost. With no shift, that of an equal drift."""
    columns, outcome = certificate.column_costs, certificate.outcome_cost
    if not certificate.shift_cost:
        columns, outcome = certificate.sensitivity.costs(1.0)
    costs = np.append(columns, outcome)
    return [*certificate.column_names, "(the outcome)"], costs / (costs.sum() or 1.0)


def plot_coefficients(model: Any, ax: "Axes | None" = None, *, top: int = 15) -> "Axes":
    """The largest effects of a fitted model: each coefficient times its column's standard deviation."""
    estimator, names = _estimator(model)
    effects = estimator.coef_ * estimator.column_spreads_
    return _bars(axes(ax, "Effect of one standard deviation"), names, effects, top)


def plot_shift_costs(
    certificate: Certificate | TableModel, ax: "Axes | None" = None, *, top: int = 15
) -> "Axes":
    """The largest shares of the shift's cost."""
    names, shares = cost_shares(_certificate(certificate))
    return _bars(axes(ax, "Share of the shift's cost (%)"), names, 100 * shares, top)


def plot_bound(certificate: Certificate | TableModel, ax: "Axes | None" = None) -> "Axes":
    """The bound as the shift grows from nothing to beyond the one that was certified."""
    certificate = _certificate(certificate)
    cost, start = certificate.shift_cost, certificate.unshifted_bound
    if cost and not isinstance(certificate.shift, float | int):
        x_label, stated, slope = "Multiple of the stated shift", 1.0, cost
    else:
        x_label, slope = "Drift of everything (standard deviations)", certificate.sensitivity.cost(1.0)
        stated = cost / slope if cost else 0.0
    name = error_name(certificate.r)
    ax = axes(ax, x_label, name[0].upper() + name[1:])
    shifts = np.array([0.0, 2 * stated or 0.25])
    ax.plot(
        shifts,
        start + slope * shifts,
        color=BLUE,
        linewidth=2,
        label=f"{100 * certificate.confidence:.10g}% bound",
    )
    ax.plot(
        shifts, certificate.estimate + slope * shifts, color=GREY, linestyle="--", label="Estimate at worst"
    )
    ax.plot([stated], [certificate.bound], "o", color=ORANGE, clip_on=False, zorder=3, label="Certified")
    ax.set(xlim=shifts, ylim=(0, None))
    ax.legend(frameon=False, loc="lower right")
    tidy_ticks(ax.xaxis, ax.yaxis)
    return ax


def plot_path(
    model: Any, X: Any, y: Any = None, ax: "Axes | None" = None, *, sample_weight: Any = None
) -> "Axes":
    """The effects as delta falls, and the chosen delta. A `TableModel` takes a table as `X`, and no `y`."""
    estimator, names = _estimator(model)
    if not hasattr(estimator, "path"):
        raise TypeError(f"{type(estimator).__name__} has no delta, and so no path.")
    if isinstance(model, TableModel) and sample_weight is not None:
        raise ValueError("A TableModel takes its weights from the table.")
    X, y, own_weights = _rows(model, X, y)
    path = estimator.path(X, y, sample_weight=sample_weight if own_weights is None else own_weights)
    deltas, effects = path.deltas, path.coefs * estimator.column_spreads_
    if estimator.delta_ > 0 and not estimator.refit:  # The fit itself is a point of the path.
        deltas = np.append(deltas, estimator.delta_)
        effects = np.vstack([effects, estimator.coef_ * estimator.column_spreads_])
    order = np.argsort(deltas)[np.count_nonzero(deltas <= 0) :]
    deltas, effects = deltas[order], effects[order]

    ax = axes(ax, "delta (a smaller one keeps more columns)", "Effect of one standard deviation")
    if not len(deltas):
        return _nothing(ax, "No delta keeps a column")
    leading = largest(estimator.coef_ * estimator.column_spreads_)[: len(PALETTE)]
    others = np.setdiff1d(largest(np.abs(effects).max(axis=0))[:_MOST_PATHS], leading)
    ax.plot(deltas, effects[:, others], color=GREY, linewidth=0.6, alpha=0.6)
    lines = [
        ax.plot(deltas, effects[:, j], color=colour)[0] for j, colour in zip(leading, PALETTE, strict=False)
    ]
    lines.append(ax.axvline(max(estimator.delta_, deltas[0]), color=INK, linestyle=":"))
    labels = [*(label(names[j], 20) for j in leading), f"chosen: {estimator.delta_:.3g}"]
    legend = ax.legend(
        lines, labels, frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), fontsize="small"
    )
    for text in legend.get_texts():
        text.set(**LITERAL)
    ax.set_xscale("log")
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    ax.xaxis.set_major_formatter("{x:g}")
    if deltas[-1] < 100 * deltas[0]:  # Powers of ten alone would leave one label, or none.
        from matplotlib.ticker import LogLocator

        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.invert_xaxis()
    tidy_ticks(ax.yaxis)
    return ax


def plot_residuals(model: Any, X: Any, y: Any = None, ax: "Axes | None" = None) -> "Axes":
    """Residuals against predictions. Of very many rows it shows an even sample and the largest residuals."""
    X, y, _ = _rows(model, X, y)
    predicted = (model.estimator_ if isinstance(model, TableModel) else model).predict(X)
    residuals = np.ravel(y) - predicted
    shown = np.arange(len(residuals))
    if len(shown) > _MOST_POINTS:
        sample = np.random.default_rng(0).choice(len(shown), _MOST_POINTS, replace=False)
        shown = np.union1d(sample, np.argpartition(np.abs(residuals), -20)[-20:])
    ax = axes(ax, "Prediction", "Outcome less prediction")
    few = len(shown) < 500
    ax.scatter(
        predicted[shown],
        residuals[shown],
        s=14 if few else 7,
        color=BLUE,
        alpha=0.6 if few else 0.35,
        linewidths=0,
        rasterized=not few,
    )
    ax.axhline(0, color=INK, linewidth=0.8)
    tidy_ticks(ax.xaxis, ax.yaxis)
    return ax


def _bars(ax: "Axes", names: list[str], values: Floats, top: int) -> "Axes":
    shown = largest(values)[:top]
    if not len(shown):
        return _nothing(ax, "The model keeps no column")
    ax.barh(range(len(shown)), values[shown], height=0.7, color=np.where(values[shown] > 0, BLUE, ORANGE))
    ax.set_yticks(range(len(shown)), [label(names[j]) for j in shown], **LITERAL)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    tidy_ticks(ax.xaxis)
    return ax


def _nothing(ax: "Axes", reason: str) -> "Axes":
    ax.text(0.5, 0.5, reason, ha="center", va="center", transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def _estimator(model: Any) -> tuple[Any, list[str]]:
    if isinstance(model, TableModel):
        return model.estimator_, model.encoding_.names
    if not hasattr(model, "column_spreads_"):
        raise TypeError(
            f"model must be a fitted model of this package, which this {type(model).__name__} is not."
        )
    return model, list(getattr(model, "feature_names_in_", [f"x{j}" for j in range(len(model.coef_))]))


def _certificate(given: Certificate | TableModel) -> Certificate:
    if not isinstance(given, Certificate | TableModel):
        raise TypeError(f"Expected a certificate, such as certify(model, X, y), not {type(given).__name__}.")
    return given.certificate_ if isinstance(given, TableModel) else given


def _rows(model: Any, X: Any, y: Any) -> tuple[Any, Any, Floats | None]:
    if isinstance(model, TableModel) != (y is None):
        raise ValueError("Give a TableModel its table alone, and an estimator both X and y.")
    if y is not None:
        return X, y, None
    rows = model.encode(X)
    return rows.X, rows.y, rows.sample.weights
