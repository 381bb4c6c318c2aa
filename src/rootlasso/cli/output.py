"""What a command shows: its result on standard output, and progress and warnings on standard error."""

import json
import math
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text from a user's file must not steer the terminal, or fail in its encoding."""
    encoding = sys.stdout.encoding or "utf-8"
    return _CONTROL.sub("?", text).encode(encoding, "backslashreplace").decode(encoding)


def show(as_json: bool, content: dict[str, Any], *paragraphs: str) -> None:
    if as_json:
        click.echo(json.dumps(_finite(content), allow_nan=False))
    else:
        click.echo(printable("\n\n".join(filter(None, paragraphs))))


def remark(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(printable(note), err=True)


def wrote(*names: str | None) -> str:
    return f"Wrote {' and '.join(filter(None, names))}." if any(names) else ""


def _finite(content: Any) -> Any:
    """JSON has no infinity, so it becomes null."""
    if isinstance(content, dict):
        return {key: _finite(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_finite(value) for value in content]
    return None if isinstance(content, float) and not math.isfinite(content) else content


@contextmanager
def working() -> Iterator[Callable[[str], None]]:
    """Yields a function that names the step under way, on a terminal only. Warnings follow, once each."""
    with ExitStack() as stack:
        caught = stack.enter_context(warnings.catch_warnings(record=True))
        warnings.simplefilter("default", UserWarning)
        yield stack.enter_context(_spinner()) if sys.stderr.isatty() else lambda step: None
    first: dict[str, str] = {}
    for warning in caught:  # Each fold repeats a warning, with other figures.
        first.setdefault(re.sub(r"[\d.,e+-]", "", str(warning.message)), f"Warning: {warning.message}")
    remark(first.values())


@contextmanager
def _spinner() -> Iterator[Callable[[str], None]]:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("Starting", total=None)
        yield lambda step: progress.update(task, description=printable(step))
