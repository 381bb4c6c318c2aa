"""Kernels whose subroutines are spread over the files of this folder."""

import zlib
from pathlib import Path

from rootlasso._jit import Function, kernel


def fingerprint(folder: Path) -> str:
    """Changes with any file that holds compiled code."""
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return f"{zlib.crc32(b''.join(source for source in sources if b'rootlasso._jit' in source)):08x}"


def linked_kernel(function: Function) -> Function:
    """Numba's cache watches only a kernel's own file, so the entry is named after the others too."""
    function.__qualname__ += f"_{fingerprint(Path(__file__).parent)}"
    return kernel(function)
