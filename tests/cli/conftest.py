import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from rootlasso.cli import main


def sales(n, seed):
    rng = np.random.default_rng(seed)
    area, age, town = rng.normal(100, 20, n), rng.uniform(0, 50, n), rng.choice(["east", "north", "=west"], n)
    price = 3 * area - age + 40 * (town == "north") + rng.normal(0, 5, n)
    columns = {"id": [f"{i:05d}" for i in range(n)], "area": area, "age, years": age, "town": town}
    return pd.DataFrame(columns | {"noise": rng.normal(size=n), "price": price})


class Shell:
    """Runs commands in this process, in a folder that holds old.csv and new.csv."""

    def __init__(self):
        self.old, self.new = sales(90, 0), sales(60, 1)
        self.old.to_csv("old.csv", index=False)
        self.new.to_csv("new.csv", index=False)

    def __call__(self, line, *more, input=None):
        return CliRunner().invoke(main, [*line.split(), *more], input=input, catch_exceptions=False)

    def ok(self, line, *more, input=None):
        result = self(line, *more, input=input)
        assert result.exit_code == 0, result.stderr
        return result

    def json(self, line, *more, input=None):
        return json.loads(self.ok(line, *more, "--json", input=input).stdout, parse_constant=pytest.fail)

    def fit(self, options="", *more):
        return self.json(f"fit old.csv --target price --drop id {options}", *more)

    def error(self, line, *more):
        """The cause, which must be the one line that a failure prints."""
        result = self(line, *more)
        assert result.exit_code != 0
        assert result.stdout == ""
        (cause,) = result.stderr.splitlines()
        assert "Unexpected" not in cause
        return cause


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ROOTLASSO_DEBUG", raising=False)
    return Shell()
