import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real data sets, which the repository does not ship."""
    folder = os.environ.get("ROOTLASSO_DATA")
    if not folder:
        pytest.skip("set ROOTLASSO_DATA to the folder of real data sets")
    return Path(folder)
