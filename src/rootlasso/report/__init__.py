"""Plots of a model and its certificate, and the page that gathers them. Matplotlib loads on first use."""

from rootlasso.report.page import render, write
from rootlasso.report.plots import plot_bound, plot_coefficients, plot_path, plot_residuals, plot_shift_costs

__all__ = [
    "plot_bound",
    "plot_coefficients",
    "plot_path",
    "plot_residuals",
    "plot_shift_costs",
    "render",
    "write",
]
