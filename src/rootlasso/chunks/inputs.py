"""Turns Dask arrays and data frames into chunks of rows, whichever way each of them is cut."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso.chunks.graph import for_each_chunk
from rootlasso.chunks.source import Chunks
from rootlasso.designs.inputs import check_matrix, check_vector, check_weights, column_names
from rootlasso.tuning.folds import MOST_SHUFFLED

# So few numbers are less than one usual chunk, and are simply brought into memory.
_MOST_GATHERED = 1 << 21


def is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__")


def resolved(X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
    """Small Dask collections are computed, large ones become one `Chunks`, and all else stays as it is."""
    if not is_dask(X):
        return X, y, sample_weight
    chunks = as_chunks(X, y, sample_weight)
    n_rows = chunks.arrays[0].shape[0]
    if n_rows > MOST_SHUFFLED or n_rows * chunks.n_columns > _MOST_GATHERED:
        return chunks, None, None
    return in_memory(X, y, sample_weight)


def in_memory(*values: Any) -> tuple[Any, ...]:
    """The same values, with any Dask collections computed."""
    if not (lazy := list(filter(is_dask, values))):
        return values
    import dask

    if len({hasattr(value, "index") for value in lazy}) > 1:
        # Dask warns if frames and arrays are computed in one call.
        return tuple(in_memory(value)[0] for value in values)
    return dask.compute(*values, traverse=False)


def as_matrix(X: Any) -> Any:
    matrix = _as_array(X, "X")
    if matrix.ndim != 2 or not matrix.shape[1] > 0:
        raise ValueError(f"X must have rows and columns, but has shape {matrix.shape}. Reshape your data.")
    return matrix


def as_chunks(X: Any, y: Any, sample_weight: Any = None) -> Chunks:
    """Reads only the weights, and whatever is needed to learn the lengths of chunks."""
    if y is None:
        raise ValueError("This call requires y to be passed, but the target y is None.")
    matrix, outcome = as_matrix(X), _as_vector(y, "y")
    matrix = _with_lengths(matrix, like=outcome)
    if not matrix.shape[0]:
        raise ValueError(f"X is empty: its shape is {matrix.shape}.")
    arrays, sizes, heaviest = [matrix, _cut_like(outcome, matrix, "y")], np.array(matrix.chunks[0]), None
    if np.isscalar(sample_weight):
        check_weights(sample_weight, 1)  # Weights are relative, so one for all changes nothing.
    elif sample_weight is not None:
        arrays.append(_cut_like(_as_vector(sample_weight, "sample_weight"), matrix, "sample_weight"))
        sizes, heaviest = _weigh(arrays[-1])
    return Chunks(tuple(arrays), read_blocks, sizes, heaviest, matrix.shape[1], column_names(X))


def read_blocks(X: Any, y: Any, weights: Any = None) -> Iterator[tuple[Floats, Floats, Floats | None]]:
    if len(X) != len(y):
        raise ValueError(f"A chunk of X has {len(X):,} rows, and that of y {len(y):,}. Partition them alike.")
    if len(X):
        weights = None if weights is None else check_vector(weights, len(X), "sample_weight")
        yield check_matrix(X), check_vector(y, len(X), "y of a chunk"), weights


def _as_array(values: Any, name: str) -> Any:
    import dask.array as da

    if hasattr(values, "to_dask_array"):
        kinds = values.dtypes.items() if values.ndim == 2 else [(values.name, values.dtype)]
        for column, dtype in kinds:
            if dtype.kind not in "biuf":
                raise ValueError(f"{name} must hold real numbers, and column {column!r} holds {dtype}.")
        return values.astype(np.float64).to_dask_array()
    array = values if is_dask(values) else da.from_array(np.asarray(values), name=False)
    if not isinstance(array, da.Array) or type(array._meta) is not np.ndarray:
        raise ValueError(f"{name} must be a Dask data frame, or a Dask array of dense NumPy chunks.")
    return array


def _as_vector(values: Any, name: str) -> Any:
    array = _as_array(values, name)
    if array.ndim == 0 or array.shape[1:] not in [(), (1,)]:
        raise ValueError(f"{name} must have one number for each row, but has shape {array.shape}.")
    return array if array.ndim == 1 else array[:, 0]


def _with_lengths(array: Any, like: Any) -> Any:
    """A data frame does not know its lengths. A column of it has the same, and costs less to read."""
    if not np.isnan(array.shape[0]):
        return array
    twins = np.isnan(like.shape[0]) and like.numblocks[0] == array.numblocks[0]
    return _told(array, tuple(for_each_chunk(len, like if twins else array).compute()))


def _told(array: Any, lengths: tuple[int, ...]) -> Any:
    import dask.array as da

    return da.Array(array.dask, array.name, (lengths, *array.chunks[1:]), meta=array._meta)


def _cut_like(vector: Any, matrix: Any, name: str) -> Any:
    lengths = matrix.chunks[0]
    if np.isnan(vector.shape[0]) and vector.numblocks[0] == len(lengths):
        return _told(vector, lengths)  # Each chunk checks this when it is read.
    vector = _with_lengths(vector, like=vector)
    if vector.shape[0] != matrix.shape[0]:
        raise ValueError(
            f"{name} must have one number for each of {matrix.shape[0]} rows, but has shape {vector.shape}."
        )
    return vector if vector.chunks[0] == lengths else vector.rechunk((lengths,))


def _weigh(weights: Any) -> tuple[Indices, float]:
    counts, least, most = np.array(list(for_each_chunk(_count_and_range, weights).compute())).T
    if not (np.isfinite(most).all() and least.min() >= 0):
        raise ValueError("sample_weight must be finite and not negative in every row.")
    if not most.any():
        raise ValueError("sample_weight is zero in every row: some weight must be above zero.")
    return counts.astype(np.intp), float(most.max())


def _count_and_range(weights: Any) -> tuple[int, float, float]:
    return int(np.count_nonzero(weights)), weights.min(initial=0), weights.max(initial=0)
