"""The kinds of column that a formula works on, and how pandas' dtypes become them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from hatmatrix.arrays import Array
from hatmatrix.errors import DataError
from hatmatrix.numerals import format_number

SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Logical:
    """1, 0 and NaN for TRUE, FALSE and NA."""

    values: Array

    def __len__(self) -> int:
        return len(self.values)


@dataclass(frozen=True)
class Times:
    """Days since 1970 for dates, and seconds for date-times, as in R."""

    values: Array
    dates: bool
    zone: Any = None

    def __len__(self) -> int:
        return len(self.values)

    def counted_in(self, days: bool) -> Times:
        if days == self.dates:
            return self
        return Times(self.values / SECONDS_A_DAY if days else self.values * SECONDS_A_DAY, days)


@dataclass(frozen=True)
class Factor:
    """Codes into distinct keys, with -1 for missing. Text is stored in this way too."""

    codes: Array
    keys: Array
    declared: bool = False  # the keys are in the order of the levels; if not, they are to be sorted
    ordered: bool = False
    text: bool = False
    coding: Any = None  # the contrasts that C() asked for

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def labels(self) -> list[str]:
        return [label(key) for key in self.keys.tolist()]

    def spread(self, per_key: Any, missing: Any) -> Array:
        """For each row, the value of its key."""
        return np.append(per_key, np.array([missing], np.asarray(per_key).dtype))[self.codes]

    def used(self) -> Array:
        """For each key, whether a row has it."""
        seen = np.zeros(len(self.keys) + 1, bool)
        seen[self.codes] = True
        return seen[:-1]

    def recoded(self, levels: tuple[str, ...]) -> Factor:
        """The same values under these levels; any other value becomes missing."""
        labels, codes = self.labels, self.codes
        if tuple(labels) != levels:
            position = {level: code for code, level in enumerate(levels)}
            small = code_type(len(levels))
            codes = self.spread(np.array([position.get(each, -1) for each in labels], small), -1)
        return replace(self, codes=codes, keys=np.array(levels, object), declared=True, text=False)


Column: TypeAlias = Array | Logical | Times | Factor


def code_type(levels: int) -> Any:
    return np.int16 if levels < 2**15 else np.intp


def label(key: Any) -> str:
    """A value as R writes it in a factor's levels."""
    if isinstance(key, bool | np.bool_):
        return "TRUE" if key else "FALSE"
    if isinstance(key, float | np.floating):
        return format_number(float(key), 15)
    return str(key).removesuffix(" 00:00:00") if isinstance(key, pd.Timestamp) else str(key)


def text(values: Any) -> Factor:
    """A text column from strings, with None or NaN for missing."""
    codes, keys = pd.factorize(np.asarray(values, object) if isinstance(values, list) else values)
    return Factor(codes.astype(code_type(len(keys))), np.asarray(keys, object), text=True)


def to_column(values: Any, name: str) -> Column:
    """Convert a one-dimensional NumPy or pandas array; numbers are not copied."""
    dtype = values.dtype
    if isinstance(values, np.ndarray):
        if dtype.kind in "fiu":
            return values
        if dtype.kind in "OUS":
            return _from_objects(values.astype(str if dtype.kind == "S" else object), name)
        if dtype.kind in "mM":
            return to_column(pd.array(values), name)
    if isinstance(dtype, pd.CategoricalDtype):
        keys = np.asarray(values.categories, object)
        return Factor(values.codes, keys, declared=True, ordered=bool(dtype.ordered))
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind not in "fiub":
        return _from_arrow(values, name)
    if dtype.kind == "b":
        return Logical(_floats(values))
    if dtype.kind in "iu" and not values.isna().any():
        return np.asarray(values.to_numpy(dtype=getattr(dtype, "numpy_dtype", None)))
    if dtype.kind in "fiu":
        return _floats(values)
    if dtype.kind == "M":
        zone = values.tz
        naive = np.asarray(values.tz_convert(None) if zone else values)
        return Times((naive - np.datetime64(0, "s")) / np.timedelta64(1, "s"), False, zone)
    if dtype.kind == "m":
        return np.asarray(np.asarray(values) / np.timedelta64(1, "s"))
    if isinstance(dtype, pd.StringDtype):
        return _text_or_missing(values)
    raise DataError(
        f"Column {name!r} has dtype {dtype}, which a model cannot use. "
        "Convert it to numbers, text, booleans or dates."
    )


def _floats(values: Any) -> Array:
    if isinstance(values, np.ndarray):
        return values.astype(float)
    if isinstance(values.dtype, pd.ArrowDtype) and values.dtype.kind == "f":
        return np.asarray(values.__arrow_array__().to_numpy())
    return np.asarray(values.to_numpy(dtype=float, na_value=np.nan))


def _text_or_missing(values: Any) -> Column:
    column = text(values)
    return column if len(column.keys) else np.full(len(column), np.nan)


def _from_arrow(values: Any, name: str) -> Column:
    import pyarrow as pa

    arrow = values.__arrow_array__()
    if pa.types.is_date(arrow.type):
        return Times(arrow.cast(pa.date32()).cast(pa.int32()).to_numpy().astype(float), True)
    if pa.types.is_string(arrow.type) or pa.types.is_large_string(arrow.type):
        return _text_or_missing(values)
    return to_column(raw_values(arrow.to_pandas()), name)


def _from_objects(values: Array, name: str) -> Column:
    kind = types.infer_dtype(values, skipna=True)
    if kind == "string":
        return _text_or_missing(values)
    missing = pd.isna(values)
    present = values[~missing]
    kind = types.infer_dtype(present)
    if kind == "string":
        return text(values)
    if kind == "date":
        days = np.full(len(values), "NaT", "datetime64[D]")
        days[~missing] = present
        return Times((days - np.datetime64(0, "D")) / np.timedelta64(1, "D"), True)
    if kind in ("datetime", "datetime64"):
        return to_column(pd.to_datetime(values, utc=True).array, name)
    if kind == "integer" and not missing.any() and np.abs(present).max() < 2**63:
        return present.astype(np.int64)
    if kind in ("empty", "boolean", "integer", "floating", "mixed-integer-float", "decimal"):
        numbers = np.where(missing, np.nan, values).astype(float)
        return Logical(numbers) if kind == "boolean" else numbers
    examples = {type(value).__name__: value for value in present[::-1]}
    found = " and ".join(f"{kind} (such as {value!r:.40})" for kind, value in examples.items())
    problem = "mixes types" if len(examples) > 1 else "has a type that a model cannot use"
    raise DataError(
        f"Column {name!r} {problem}: {found}. "
        "Make it all numbers with pd.to_numeric, or all text with .astype(str)."
    )


def raw_values(series: pd.Series) -> Any:
    """The array behind a Series: NumPy's where there is one, and otherwise pandas' own."""
    values = series.array
    return np.asarray(values) if type(values) is pd.arrays.NumpyExtensionArray else values


def to_pandas(column: Column) -> Any:
    """A fresh array of the column's values, as a pandas user would hold them."""
    if isinstance(column, Factor):
        if column.declared:
            return pd.Categorical.from_codes(column.codes.copy(), column.keys, column.ordered)
        if column.text:
            return column.spread(column.keys, None)
        order = np.argsort(column.keys)
        labels = tuple(dict.fromkeys(label(key) for key in column.keys[order].tolist()))
        return to_pandas(column.recoded(labels))
    if isinstance(column, Logical):
        missing = np.isnan(column.values)
        flags = column.values == 1
        return pd.arrays.BooleanArray(flags, missing) if missing.any() else flags
    if isinstance(column, Times):
        times = pd.to_datetime(column.values, unit="D" if column.dates else "s")
        return (times.tz_localize("UTC").tz_convert(column.zone) if column.zone else times).array
    return column.copy()
