"""Passes over Dask arrays, on whichever scheduler Dask is set to use."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np

Result = TypeVar("Result")
_MERGED_AT_ONCE = 4


def boxed(value: Any) -> np.ndarray:
    """Any object as a block of one entry."""
    box = np.empty(1, dtype=object)
    box[0] = value
    return box


def _call(function: Callable[..., Any], *blocks: Any) -> Any:
    """A matrix comes as the list of its blocks from left to right."""
    rows = (
        (block[0] if len(block) == 1 else np.hstack(block)) if isinstance(block, list) else block
        for block in blocks
    )
    return function(*rows)


def _call_and_box(function: Callable[..., Any], *blocks: Any) -> np.ndarray:
    return boxed(_call(function, *blocks))


def _blockwise(function: Callable[..., Any], arrays: Sequence[Any], dtype: Any, **options: Any) -> Any:
    import dask.array as da

    indexed = [item for array in arrays for item in (array, "ij"[: array.ndim])]
    # A fresh name saves Dask from hashing whatever the function holds.
    name, meta = f"rootlasso-{uuid4().hex}", np.empty(0, dtype)
    return da.blockwise(function, "i", *indexed, name=name, meta=meta, align_arrays=False, **options)


def for_each_row(function: Callable[..., np.ndarray], *arrays: Any) -> Any:
    """A lazy vector of floats, from a function of one chunk of the rows of each array."""
    return _blockwise(partial(_call, function), arrays, np.float64)


def for_each_chunk(function: Callable[..., Any], *arrays: Any) -> Any:
    """A lazy vector with the function's result for each chunk. The arrays must have equally many."""
    sizes = {"i": (1,) * arrays[0].numblocks[0]}
    return _blockwise(partial(_call_and_box, function), arrays, object, adjust_chunks=sizes)


def _unchanged(box: np.ndarray, **_: Any) -> np.ndarray:
    return box


def _merge_boxes(merge: Callable[[list[Any]], Any], boxes: np.ndarray, **_: Any) -> np.ndarray:
    present = [value for value in boxes if value is not None]
    return boxed(merge(present) if present else None)


def merged(results: Any, merge: Callable[[list[Result]], Result]) -> Result:
    """Compute `for_each_chunk`'s results but for any None, and merge them in a tree of fixed order."""
    import dask.array as da

    tree = da.reduction(
        results,
        _unchanged,
        partial(_merge_boxes, merge),
        keepdims=True,
        dtype=object,
        split_every=_MERGED_AT_ONCE,
        meta=np.empty(0, object),
    )
    return tree.compute()[0]
