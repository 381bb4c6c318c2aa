"""Where the table lies among the titles, notes and totals of a file that people made."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rootlasso._arrays import Floats
from rootlasso.tables import cells
from rootlasso.tables.table import ReadOptions, Table, name_key
from rootlasso.tables.wording import counted

HEAD_ROWS, SAMPLE_CELLS = 100, 30_000
_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|sum(me)?:?|gesamt(summe)?:?", re.IGNORECASE)


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def expected_hits(row: Sequence[str], options: ReadOptions) -> int:
    return len(set(map(name_key, row)) & set(map(name_key, options.expected)))


def header_position(rows: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """The row with most of the expected names, or else the first that is about as full as any."""
    rows = rows[: max(SAMPLE_CELLS // max(1, *map(len, rows)), 12)]
    counts = [filled(row) for row in rows]
    enough = max(0.75 * max(counts) - 0.5, min(max(counts), 2))
    return max(range(len(rows)), key=lambda i: (expected_hits(rows[i], options), counts[i] >= enough, -i))


def title_notes(above: Sequence[Sequence[str]]) -> tuple[str, ...]:
    titles = sum(1 for row in above if filled(row))
    return (f"Skipped {counted(titles, 'line')} above the header.",) if titles else ()


def number_candidates(names: list[str], options: ReadOptions) -> list[str]:
    as_text = set(map(name_key, options.as_text))
    return [name for name in names if name_key(name) not in as_text]


def text_frame(rows: list[list[str]], names: list[str]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")


def trimmed(table: Table) -> Table:
    """The table without unnamed empty columns, and without the notes and totals below it."""
    frame = table.frame
    empty = [c.name for c in frame if c.name.startswith("Unnamed: ") and table.text(c.name).is_null().all()]
    table = replace(table, frame=frame.drop(empty)) if len(empty) < frame.width else table
    start = max(frame.height - 20, 0)
    end = start + _body_length(table, start)
    if end == frame.height:
        return table
    assert table.lines is not None
    note = f"Skipped the totals or notes below the table, from line {table.lines[end]} on."
    return replace(table, frame=table.frame[:end], lines=table.lines[:end], notes=(*table.notes, note))


def _body_length(table: Table, start: int) -> int:
    """How many of the last rows come before a row of totals, or before notes that a gap sets apart."""
    tail = table.frame[start:].rows()
    contents = [[(j, cell) for j, cell in enumerate(row) if cell is not None and cell != ""] for row in tail]
    end = len(tail)
    for i in reversed(range(len(tail))):
        if not contents[i]:
            continue
        position, label = contents[i][0]
        if not isinstance(label, str) or cells.is_number(cells.tidy(pl.Series([label])))[0]:
            break
        if _TOTAL.fullmatch(label.strip()):
            return i if (table.frame[:, position] == label).sum() == 1 else end
        if len(contents[i]) > 1 or table.frame.width < 3:
            break
        if i and not contents[i - 1]:
            end = i
    return end


def is_total(outcome: Floats) -> bool:
    """Whether the last value is the sum of the others, as in a totals row that has no label."""
    others = outcome[:-1]
    adds_up = np.isclose(outcome[-1], others.sum(), rtol=1e-6, atol=0)
    return bool(adds_up and np.count_nonzero(others) >= 10 and (others >= 0).all())
