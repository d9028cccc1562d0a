"""What an expression can evaluate to, and R's coercions between those kinds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.data.columns import Factor, Logical, Times, label, raw_values, text, to_column
from hatmatrix.errors import FormulaError


@dataclass(frozen=True)
class Matrix:
    """Several columns, kept as the vectors they are made from and expanded a block at a time."""

    inputs: tuple[Array, ...]
    expand: Callable[..., Array]  # the inputs to an array with one row for each column
    suffixes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.inputs[0])

    def at(self, rows: slice | Array) -> Array:
        return self.expand(*(np.asarray(each[rows], float) for each in self.inputs))


def stacked(*columns: Array) -> Array:
    return np.array(columns)


def matrix(columns: Sequence[Array], names: Sequence[str] = ()) -> Matrix:
    numbered = map(str, range(1, len(columns) + 1))
    return Matrix(tuple(columns), stacked, tuple(names if any(names) else numbered))


def numbers(value: Any) -> Array:
    """The value as float64, for arithmetic."""
    if isinstance(value, Logical | Times):
        return value.values
    if isinstance(value, Matrix) and len(value.suffixes) == 1:
        return np.asarray(value.at(slice(None))[0])
    if isinstance(value, np.ndarray):
        return np.asarray(value, float)
    if isinstance(value, Factor):
        kind = "text" if value.text else "a factor"
        example = f", with values such as {label(value.keys[0])!r}" if len(value.keys) else ""
        raise FormulaError(f"it needs numbers but was given {kind}{example}. See as.numeric().")
    given = "several columns" if isinstance(value, Matrix) else "something else"
    raise FormulaError(f"it needs a column of numbers but was given {given}.")


def truth(value: Any) -> Array:
    values = numbers(value)
    return values if isinstance(value, Logical) else np.abs(np.sign(values))


def logical(flags: Array, missing: Any = False) -> Logical:
    return Logical(np.where(missing, np.nan, flags))


def is_missing(value: Any) -> Array:
    if isinstance(value, Factor):
        return value.codes < 0
    if isinstance(value, Matrix):
        return np.asarray(np.logical_or.reduce([np.isnan(each) for each in value.inputs]))
    return np.isnan(numbers(value))


def as_factor(value: Any) -> Factor:
    if isinstance(value, Factor):
        return value
    codes, keys = pd.factorize(value if _is_integer(value) else numbers(value))
    if isinstance(value, Logical):
        keys = keys.astype(bool)
    if isinstance(value, Times):
        times = pd.to_datetime(keys, unit="D" if value.dates else "s", utc=True)
        keys = np.asarray(times.tz_convert(value.zone), object)
        keys[:] = [time.tz_localize(None) for time in keys]
    return Factor(codes, keys)


def _is_integer(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iu"


def strings(value: Any) -> Array:
    """R's `as.character`, with None for NA."""
    factor = as_factor(value)
    return factor.spread(np.array(factor.labels, object), None)


def from_python(value: Any, name: str) -> Any:
    """A copy of a caller's constant, or of what a caller's function returned."""
    if value is None:
        return None
    if np.ndim(value) == 2:
        names = [str(each) for each in getattr(value, "columns", ())]
        return matrix(list(np.array(value, float).T), names)
    if isinstance(value, str):
        return text([value])
    return to_column(raw_values(pd.Series(value, copy=True)), name)


def plain(value: Any) -> Any:
    """An option's value as Python holds it; a vector of one becomes a scalar."""
    if isinstance(value, Factor):
        value = strings(value)
    elif isinstance(value, Logical) and not np.isnan(value.values).any():
        value = value.values == 1
    elif isinstance(value, Logical | Times):
        value = value.values
    return value.item() if isinstance(value, np.ndarray) and value.size == 1 else value


def labels_of(option: Any) -> tuple[str, ...]:
    """An option that lists levels, as their labels."""
    return tuple(label(each) for each in np.atleast_1d(option).tolist())


def fingerprints(value: Any) -> Array:
    """A 64-bit hash of each row, which is the same in every chunk."""
    if isinstance(value, Factor):
        return value.spread(pd.util.hash_array(np.array(value.labels, object)), 0)
    if isinstance(value, Matrix):
        return combined([fingerprints(each) for each in value.inputs])
    if _is_integer(value):  # alike whether a chunk stores it as an integer or as a float
        lost = value - value.astype(float).astype(value.dtype)
        return fingerprints(value.astype(float)) + lost.astype(np.uint64)
    return np.asarray(pd.util.hash_array(numbers(value) + 0.0))


def combined(hashes: Sequence[Array]) -> Array:
    return reduce(
        lambda left, right: pd.util.hash_array(left * np.uint64(31) + right + np.uint64(1)), hashes
    )
