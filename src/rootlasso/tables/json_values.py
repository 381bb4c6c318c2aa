"""Python values as strict JSON and back. Reading builds only the classes that are listed here."""

import importlib
import inspect
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from rootlasso._arrays import Floats

_MODULES = {
    **dict.fromkeys(["L1", "Lq", "Group", "SparseGroup", "Slope", "ElasticNet"], "rootlasso.penalties"),
    **dict.fromkeys(["Shift", "Ball"], "rootlasso.shifts"),
    "RadiusRule": "rootlasso.tuning.radii",
    "RootRegressor": "rootlasso.estimators.regressor",
    **dict.fromkeys(["SqrtLasso", "LADLasso", "SqrtGroupLasso", "SqrtSlope"], "rootlasso.estimators.presets"),
    "SubsetRegressor": "rootlasso.estimators.subset",
    **dict.fromkeys(["KFold", "GroupKFold", "ShuffleSplit", "TimeSeriesSplit"], "sklearn.model_selection"),
}


def _class(name: str) -> Any:
    return getattr(importlib.import_module(_MODULES[name]), name)


def to_json(value: Any) -> Any:
    """A setting, such as an estimator with its keywords."""
    if hasattr(value, "items"):  # As pairs, since JSON would turn a position into a name.
        return {"pairs": [[to_json(key), to_json(item)] for key, item in value.items()]}
    if hasattr(value, "tolist"):
        return to_json(value.tolist())
    if isinstance(value, list | tuple | range):
        return [to_json(item) for item in value]
    if isinstance(value, float) and value == math.inf:
        return {"number": "infinity"}
    if value is None or isinstance(value, str | int | float):
        return value
    name = type(value).__name__
    if name not in _MODULES or type(value) is not _class(name):
        raise TypeError(f"A model file holds no code, so it cannot hold a {name}. Use pickle for this model.")
    arguments = inspect.signature(type(value)).parameters
    return {"class": name, "arguments": {key: to_json(getattr(value, key)) for key in arguments}}


def from_json(content: Any) -> Any:
    if isinstance(content, list):
        return [from_json(item) for item in content]
    if not isinstance(content, dict):
        return content
    if content == {"number": "infinity"}:
        return math.inf
    if content.keys() == {"pairs"}:
        return {from_json(key): from_json(item) for key, item in of_type(content["pairs"], list, "pairs")}
    name, arguments = entries(content, "a setting", **{"class": str, "arguments": dict})
    if name not in _MODULES:
        raise ValueError(f"it names an unknown class, {name!r}")
    return _class(name)(**{key: from_json(item) for key, item in arguments.items()})


def of_type(value: Any, kind: Any, name: str) -> Any:
    """The value, if it is of that type. `float` takes any finite number, and no number is a boolean."""
    if kind is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if kind is float or not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
        wanted = "a finite number" if kind is float else f"of type {getattr(kind, '__name__', kind)}"
        raise ValueError(f"{name} must be {wanted}, not {repr(value)[:40]}")
    return value


def entries(content: Any, what: str, /, **kinds: Any) -> list[Any]:
    """The values of an object that has exactly these keys, of these types."""
    of_type(content, Mapping, what)
    if lacking := kinds.keys() - content.keys():
        raise ValueError(f"{what} lacks {min(lacking)!r}")
    if unknown := content.keys() - kinds.keys():
        raise ValueError(f"{what} has an unknown entry, {min(unknown)[:40]!r}")
    return [of_type(content[key], kind, key) for key, kind in kinds.items()]


def texts(values: Any, name: str) -> tuple[str, ...]:
    return tuple(of_type(value, str, f"each of {name}") for value in of_type(values, list, name))


def numbers(values: Any, length: int, name: str) -> Floats:
    if len(of_type(values, list, name)) != length:
        raise ValueError(f"{name} has {len(values):,} values for {length:,} columns")
    return np.array([of_type(value, float, f"each of {name}") for value in values], dtype=np.float64)
