"""Figures 1 to 4 of the paper, drawn from our simulation."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rootlasso._arrays import Floats
from rootlasso.reproduce.section6 import COLUMNS, SIZES, Draws, classical_delta, robust_delta

_BLUE, _RED, _GREY = "#0072b2", "#d55e00", "#666666"


def draw_ratio(figure: Figure) -> None:
    n, widths = SIZES[-1], range(1, 101)
    ratios = [robust_delta(n, d) / classical_delta(n, d) for d in widths]
    axes = figure.subplots()
    axes.plot(widths, ratios, color=_BLUE)
    axes.plot(COLUMNS, ratios[COLUMNS - 1], "o", color=_RED)
    label = f"the simulation: {ratios[COLUMNS - 1]:.1f}"
    axes.annotate(label, (COLUMNS, ratios[COLUMNS - 1]), xytext=(8, -12), textcoords="offset points")
    axes.set(xlabel="Columns", ylabel="delta of (37) / delta of (39)", ylim=(0, None))
    figure.suptitle(f"Figure 1. The robust delta against the classical one, at {n:,} rows")


def draw_selection(draws: Draws, figure: Figure) -> None:
    counts = np.arange(max(4, *(draws.kept[n].max() for n in SIZES)) + 1)
    for axes, n in zip(figure.subplots(1, len(SIZES), sharey=True), SIZES, strict=True):
        classical, robust = np.mean(draws.kept[n].T[:, :, None] == counts, axis=1)
        axes.bar(counts - 0.2, classical, 0.4, color=_BLUE, label="classical delta, (39)")
        axes.bar(counts + 0.2, robust, 0.4, color=_RED, label="robust delta, (37)")
        axes.set(title=f"{n:,} rows", xlabel="Columns kept", xticks=counts, ylim=(0, 1))
    figure.axes[0].set_ylabel("Share of draws")
    figure.legend(handles=figure.axes[0].containers, loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle("Figure 2. How many columns the square-root lasso keeps")


def draw_errors(draws: Draws, figure: Figure) -> None:
    titles = ["(a) classical delta / least squares", "(b) robust delta / classical delta"]
    rows = [("Training rows", draws.training, _BLUE), ("Shifted rows", draws.shifted, _RED)]
    for pair, (label, errors, colour) in zip(figure.subplots(2, 2), rows, strict=True):
        for k, axes in enumerate(pair):
            _histogram(axes, errors[:, k + 1] / errors[:, k], colour)
            axes.set(ylabel=label, title=titles[k] if errors is draws.training else "")
    figure.suptitle("Figure 3. Ratios of RMSE, across draws")


def draw_bounds(draws: Draws, figure: Figure) -> None:
    epsilon = robust_delta(SIZES[-1])
    panels = [(2, "(a) robust delta, (37)"), (1, "(b) classical delta, (39)")]
    for axes, (k, title) in zip(figure.subplots(1, 2, sharex=True, sharey=True), panels, strict=True):
        shifted = draws.shifted[:, k]
        axes.scatter(shifted, draws.bounds(epsilon)[:, k], 6, _BLUE, label="with the true shift as epsilon")
        axes.scatter(shifted, draws.bounds(0.0)[:, k], 6, _RED, label="with epsilon left out")
        middle = float(np.median(shifted))
        axes.axline((middle, middle), slope=1, color=_GREY, linestyle="--", label="the bound fails below")
        axes.set(title=title, xlabel="RMSE on shifted rows")
    figure.axes[0].set_ylabel("Corollary 2's bound")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle("Figure 4. The error after the shift, and its bound")


def _histogram(axes: Axes, values: Floats, colour: str) -> None:
    axes.hist(values, bins=30, color=colour)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.ticklabel_format(useOffset=False)
    axes.set_yticks([])
