import pytest

from tests.chunks.rows import make_rows


@pytest.fixture(scope="session")
def rows():
    X, y = make_rows()
    X.flags.writeable = y.flags.writeable = False
    return X, y
