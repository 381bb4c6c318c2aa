"""Run the product and the installed peers side by side, and print the table that the docs show."""

import argparse
import importlib
import pkgutil
import re
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import jobs

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
HEADER = "| Job | Case | Seconds | Fastest peer | Its seconds | Ratio |\n|---|---|--:|---|--:|--:|"


def write_section(name: str, table: str) -> None:
    section = f"<!-- {name} -->\n\n{table}\n\n<!-- end -->"
    page, found = re.subn(f"<!-- {name} -->.*?<!-- end -->", lambda _: section, PAGE.read_text(), flags=re.S)
    if not found:
        raise SystemExit(f"{PAGE} has no section <!-- {name} -->")
    PAGE.write_text(page)


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(jobs.__path__)]
    # First, since a child process's peak memory starts from that of this one.
    names.sort(key=lambda name: name != "command_line")
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", default=names, help=f"any of: {', '.join(names)}")
    parser.add_argument("--threads", type=int, default=1, help="BLAS and OpenMP threads, for all alike")
    parser.add_argument("--write", action="store_true", help="also rewrite the tables in docs/benchmarks.md")
    options = parser.parse_args()
    print(HEADER)
    for name in options.names:
        job = importlib.import_module(f"benchmarks.jobs.{name}")
        lines = [HEADER]
        with threadpool_limits(options.threads):
            for row in job.rows():
                lines.append(row.markdown())
                print(lines[-1], flush=True)
        if options.write:
            write_section(name, "\n".join(lines))


if __name__ == "__main__":
    main()
