"""Reruns the simulations of the source texts, and sets our figures beside theirs."""

import math
import os
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from rootlasso._records import Record, text_table
from rootlasso.reproduce import figures, section6, subset_risk
from rootlasso.reproduce.claims import Claim, check_claims
from rootlasso.tables.writing import whole_file

__all__ = ["Reproduction", "run"]

# One draw of the subset simulation is dozens of searches, and costs as much as hundreds of section 6.
_DRAWS_PER_SUBSET_DRAW = 200


@dataclass(frozen=True, repr=False, eq=False)
class Reproduction(Record):
    """The paper's claims beside our figures, the simulated risk of subset selection, and the images."""

    draws: int
    claims: tuple[Claim, ...]
    subset_risks: subset_risk.SubsetRisks
    images: tuple[Path, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "draws": self.draws,
            "claims": [claim._asdict() for claim in self.claims],
            "subset_risks": self.subset_risks.to_dict(),
            "images": [str(image) for image in self.images],
        }

    def __str__(self) -> str:
        rows = [
            (f"{c.source:<10} {c.quantity}", c.paper, f"{c.ours:,.4g}", "yes" if c.agrees else "NO")
            for c in self.claims
        ]
        notes = [textwrap.fill(f"{c.source}: {c.note}", 100) for c in self.claims if c.note]
        parts = [
            f"Section 6 of Montiel Olea, Rush, Velez and Wiesel (arXiv:2211.07608), {self.draws:,} draws.",
            text_table(["", "the paper", "ours", "agrees"], rows),
            *notes,
            str(self.subset_risks),
            f"Images in {self.images[0].parent}: {', '.join(image.name for image in self.images)}",
        ]
        return "\n\n".join(parts)


def run(
    folder: str | os.PathLike[str],
    *,
    draws: int = 1000,
    n_jobs: int | None = None,
    progress: Callable[[str], object] | None = None,
) -> Reproduction:
    """Simulate, and write the figures as PNG files and the table as `table.txt`.

    Args:
        folder: Where they go. It is made if it is missing.
        draws: How many samples section 6 draws. The subset simulation draws one for every 200.
        n_jobs: How many draws joblib runs at once.
        progress: Called with a few words as each stage starts.
    """
    if not isinstance(draws, Integral) or draws < 1:
        raise ValueError(f"draws must be a whole number of at least 1, not {draws!r}.")
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    announce = progress or (lambda stage: None)

    announce("Simulating section 6")
    sample = section6.simulate(draws, n_jobs)
    announce("Simulating subset selection")
    risks = subset_risk.simulate(math.ceil(draws / _DRAWS_PER_SUBSET_DRAW), n_jobs)
    announce("Drawing the figures")
    drawings: dict[Path, Callable[[Figure], object]] = {
        folder / "figure1.png": figures.draw_ratio,
        folder / "figure2.png": partial(figures.draw_selection, sample),
        folder / "figure3.png": partial(figures.draw_errors, sample),
        folder / "figure4.png": partial(figures.draw_bounds, sample),
        folder / "subset_risk.png": partial(subset_risk.draw, risks),
    }
    for path, draw in drawings.items():
        figure = Figure(figsize=(9, 4.5), layout="constrained")
        draw(figure)
        with whole_file(path) as file:
            figure.savefig(file, format="png", dpi=130)
    result = Reproduction(int(draws), check_claims(sample), risks, tuple(drawings))
    with whole_file(folder / "table.txt") as file:
        file.write(f"{result}\n".encode(errors="backslashreplace"))
    return result
