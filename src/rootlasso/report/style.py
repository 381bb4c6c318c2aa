"""The look that all plots share, and how they show users' text."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE, GREY, INK = "#2563a8", "#c8591c", "#9aa3ad", "#1d2630"
PALETTE = (BLUE, ORANGE, "#2f8a5b", "#8a4fb0", "#b08a00", "#1a8fa0")
# Without this, a name with two dollar signs is typeset as mathematics.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes(ax: "Axes | None", x_label: str, y_label: str = "") -> "Axes":
    """The axes given, or those of a new pyplot figure, labelled."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set_xlabel(x_label, **LITERAL)
    ax.set_ylabel(y_label, **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label(name: str, length: int = 24) -> str:
    """A long name loses its middle, since its end often holds the level."""
    name = "".join(character if character.isprintable() else "?" for character in name)
    return name if len(name) <= length else f"{name[: length // 2]}\u2026{name[1 - length // 2 :]}"


def tidy_ticks(*axis_list: Any) -> None:
    """Few ticks, which stay apart on a phone."""
    for axis in axis_list:
        reach = max(map(abs, axis.get_view_interval()))
        axis.get_major_locator().set_params(nbins=3 if reach >= 1e4 and axis.axis_name == "x" else 5)
        if 1e4 <= reach < 1e7:
            axis.set_major_formatter("{x:,.10g}")
