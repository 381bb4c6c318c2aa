"""The records that estimators return."""

from dataclasses import dataclass

import numpy as np

from rootlasso._arrays import Floats
from rootlasso._records import Record, text_table


@dataclass(frozen=True, repr=False, eq=False)
class Path(Record):
    """Fits at several deltas: `coefs` has a row for each, and the rest an entry."""

    deltas: Floats
    coefs: Floats
    intercepts: Floats
    objectives: Floats
    dual_gaps: Floats

    def __str__(self) -> str:
        figures = zip(
            self.deltas, np.count_nonzero(self.coefs, axis=1), self.objectives, self.dual_gaps, strict=True
        )
        rows = [
            [f"{delta:.4g}", str(size), f"{value:.6g}", f"{gap:.1e}"] for delta, size, value, gap in figures
        ]
        return text_table(["delta", "columns", "objective", "gap"], rows)


@dataclass(frozen=True, repr=False, eq=False)
class FitSummary(Record):
    """The chosen columns, largest effect first. An effect is the change for one standard deviation."""

    heading: str
    names: tuple[str, ...]
    coefs: Floats
    effects: Floats
    intercept: float

    @classmethod
    def of(
        cls, heading: str, names: list[str], coef: Floats, spreads: Floats, intercept: float
    ) -> "FitSummary":
        effects, chosen = coef * spreads, np.flatnonzero(coef)
        chosen = chosen[np.argsort(-np.abs(effects[chosen]), kind="stable")]
        heading = f"{heading}\n{len(chosen)} of {len(coef)} columns chosen."
        return cls(heading, tuple(names[j] for j in chosen), coef[chosen], effects[chosen], intercept)

    def __str__(self) -> str:
        figures = zip(self.names, self.coefs, self.effects, strict=True)
        rows = [[name, f"{coef:.6g}", f"{effect:.4g}"] for name, coef, effect in figures]
        rows.append(["(intercept)", f"{self.intercept:.6g}", ""])
        return f"{self.heading}\n\n{text_table(['column', 'coefficient', 'effect of 1 sd'], rows)}"
