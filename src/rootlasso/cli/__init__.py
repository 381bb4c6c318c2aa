"""The command line. Its modules import NumPy and the like only inside commands, so that help is instant."""

import atexit
import gc
import os
import sys
from typing import Any, NoReturn

import click

from rootlasso import __version__
from rootlasso.cli import fitting, studies, using
from rootlasso.cli.output import printable


def _fail(cause: str, status: int) -> NoReturn:
    click.echo(printable(f"Error: {' '.join(cause.split())}"), err=True)
    sys.exit(status)


class _Program(click.Group):
    """Ends every failure with one line."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        options["standalone_mode"] = False
        # What imports make lasts to the end, and searching it for garbage would waste half a second.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        try:
            sys.exit(super().main(*arguments, **options))
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
            sys.exit(error.exit_code)
        except click.ClickException as error:
            _fail(error.format_message(), error.exit_code)
        except (click.Abort, KeyboardInterrupt):
            _fail("Interrupted.", 130)
        except Exception as error:
            if os.environ.get("ROOTLASSO_DEBUG"):
                raise
            _fail(_cause(error), 1)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows or columns (--drop, --keep)."
    if isinstance(error, ValueError | TypeError | OSError):
        return str(error)
    return f"Unexpected {type(error).__name__}: {error}. Set ROOTLASSO_DEBUG=1 to see where it arose."


@click.group(
    cls=_Program,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        fitting.fit,
        using.predict,
        using.certify,
        using.stress,
        studies.distance,
        using.compare,
        fitting.select,
        studies.reproduce,
        fitting.demo,
    ],
)
@click.version_option(__version__, prog_name="rootlasso")
def main() -> None:
    """Sparse linear regression that says how wrong it can be.

    \b
    Example:
      rootlasso fit sales.csv --target price --out model.json --report report.html
      rootlasso predict model.json new.csv
    """
