"""Updates of a triangular factor R of [columns, outcome] by plane rotations.

`factor[j]` is column j of R, the outcome being column `width`. R may have fewer rows than columns. Zeros
stand below the diagonal, in the first `width + 1` rows.
"""

import math

from rootlasso._arrays import Floats
from rootlasso._jit import subroutine


@subroutine
def dot(a: Floats, b: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += a[i] * b[i]
    return total


@subroutine
def _rotate(factor: Floats, pivot: int, row: int, first: int, last: int) -> None:
    """Mix `row` with the next in columns `first` to `last`, so that column `pivot` is zero in the next."""
    upper, lower = factor[pivot, row], factor[pivot, row + 1]
    if abs(lower) > 1e-100:
        norm = math.sqrt(upper * upper + lower * lower)
        cos, sin = upper / norm, lower / norm
        for j in range(first, last + 1):
            upper, lower = factor[j, row], factor[j, row + 1]
            factor[j, row], factor[j, row + 1] = cos * upper + sin * lower, cos * lower - sin * upper
    factor[pivot, row + 1] = 0.0


@subroutine
def delete(factor: Floats, width: int, column: int) -> None:
    """Take a column out."""
    height = min(factor.shape[1], width + 1)
    for j in range(column, width):
        target, source = factor[j], factor[j + 1]
        for i in range(min(j + 2, height)):
            target[i] = source[i]
    for row in range(column, height - 1):
        _rotate(factor, row, row, row, width - 1)


@subroutine
def project(factor: Floats, width: int, column: int) -> None:
    """Take a column out, leaving of each other column its residual on that one."""
    height = min(factor.shape[1], width + 1)
    for row in range(min(column, height - 1) - 1, -1, -1):
        _rotate(factor, column, row, row, width)
    for j in range(width):
        target, source = factor[j], factor[j + (j >= column)]
        used = min(j + 2, height) - 1
        for i in range(used):
            target[i] = source[i + 1]
        if used < factor.shape[1]:
            target[used] = 0.0
