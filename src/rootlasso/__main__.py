"""`python -m rootlasso`."""

from rootlasso.cli import main

main(prog_name="rootlasso")
