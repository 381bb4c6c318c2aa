import shutil
from pathlib import Path

import pytest

from rootlasso.subsets import compiling
from rootlasso.subsets.moves import wander
from rootlasso.subsets.tree import explore

FOLDER = Path(compiling.__file__).parent


@pytest.mark.parametrize("name", ["criterion", "relaxation", "rotations"])
def test_editing_a_subroutine_renames_the_cache_entries(name, tmp_path):
    copy = shutil.copytree(FOLDER, tmp_path / "subsets", ignore=shutil.ignore_patterns("__pycache__"))
    before = compiling.fingerprint(copy)
    assert explore.__qualname__.endswith(before)
    assert wander.__qualname__.endswith(before)
    with (copy / f"{name}.py").open("a") as file:
        file.write("_EDITED = True\n")
    assert compiling.fingerprint(copy) != before
