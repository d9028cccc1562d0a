"""A table in memory, which is also what one chunk of a larger table looks like."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.data.columns import Column, to_column
from hatmatrix.errors import DataError, listing, nearest

T = TypeVar("T")

_COPY_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3


class Source(Protocol):
    """Rows that can be visited again and again, one chunk at a time."""

    @property
    def names(self) -> tuple[str, ...]: ...

    def reduce(
        self, columns: Sequence[str], measure: Callable[[Table], T], merge: Callable[[T, T], T]
    ) -> T:
        """Measure each chunk, and merge the measures in the order of the rows."""

    def first(self, columns: Sequence[str], measure: Callable[[Table], T | None]) -> T | None:
        """The first measure of a chunk that is not None."""

    def rowwise(self, columns: Sequence[str], compute: Callable[[Table], Any], empty: Any) -> Any:
        """A pandas object for each chunk, put end to end; `empty` is one without rows."""


class Table:
    """A pandas frame that nobody else will change, and the arrays given beside it."""

    def __init__(self, frame: pd.DataFrame, beside: Mapping[str, Any] | None = None) -> None:
        self.frame = frame
        self.beside = beside or {}
        self.names = tuple(map(str, frame.columns.tolist()))
        self.positions = {name: position for position, name in enumerate(self.names)}
        self.index = frame.index
        self.length = len(self.index)

    @classmethod
    def snapshot(cls, frame: pd.DataFrame) -> Table:
        """Later edits of `frame` do not show. pandas 3 copies only what is then edited."""
        return cls(frame.copy(deep=not _COPY_ON_WRITE))

    def raw(self, name: str) -> Any:
        if name in self.beside:
            if isinstance(self.beside[name], DataError):  # a file's column that could not be read
                raise self.beside[name]
            return self.beside[name]
        if name not in self.positions:
            raise DataError(f"The data has no column {name!r}.{nearest(name, self.names)}")
        if len(self.positions) < len(self.names) and self.names.count(name) > 1:
            raise DataError(
                f"The data has {self.names.count(name)} columns named {name!r}. "
                "Rename or drop all but one."
            )
        # Building a Series for each column would double the time of a small fit.
        return self.frame._get_column_array(self.positions[name])

    def column(self, name: str) -> Column:
        return to_column(self.raw(name), name)

    def missing(self, name: str) -> Array:
        return np.asarray(pd.isna(self.raw(name)))

    def with_array(self, name: str, values: Any) -> Table:
        """This table with a copy of one more column. A Series is aligned by its index."""
        option = name.strip("()")
        if isinstance(values, pd.Series) and not values.index.equals(self.index):
            absent = self.index.difference(values.index, sort=False)
            if len(absent) or not values.index.is_unique:
                cause = f"lacks the rows {listing(absent, 5)}" if len(absent) else "repeats labels"
                raise DataError(
                    f"{option} is aligned with the data by its index, which {cause}. "
                    "Pass .to_numpy() to match by position."
                )
            values = values.reindex(self.index)
        if isinstance(values, Real):
            values = np.full(self.length, values)
        if np.ndim(values) != 1 or len(values) != self.length:
            raise DataError(
                f"{option} needs one value for each of the {self.length} rows of the data, but "
                f"has shape {np.shape(values)}. It can also be an expression on the data."
            )
        array = _as_frame({name: values})._get_column_array(0)
        return Table(self.frame, {**self.beside, name: array})

    def reduce(
        self, columns: Sequence[str], measure: Callable[[Table], T], merge: Callable[[T, T], T]
    ) -> T:
        return measure(self)

    def first(self, columns: Sequence[str], measure: Callable[[Table], T | None]) -> T | None:
        return measure(self)

    def rowwise(self, columns: Sequence[str], compute: Callable[[Table], Any], empty: Any) -> Any:
        return compute(self)


def to_table(data: Any) -> Table:
    """Take a snapshot of a pandas, polars or Arrow table, or of a mapping of arrays."""
    if isinstance(data, pd.DataFrame):
        return Table.snapshot(data)
    if isinstance(data, pd.Series):  # one row
        return Table(data.to_frame().T.copy())
    if isinstance(data, Mapping):
        return Table(_as_frame(data))
    if type(data).__module__.startswith("polars") and hasattr(data, "lazy"):
        return Table(_from_polars(data.lazy().collect()))
    if hasattr(data, "__arrow_c_stream__"):
        import pyarrow as pa

        return Table(pa.table(data).to_pandas(types_mapper=pd.ArrowDtype))
    raise DataError(
        f"The data cannot be a {type(data).__name__}. Give a pandas, polars or Arrow table, "
        "a mapping of arrays, a path or a Dask DataFrame."
    )


def _as_frame(columns: Mapping[Any, Any]) -> pd.DataFrame:
    arrays = {name: _as_array(name, values) for name, values in columns.items()}
    lengths = {name: len(values) for name, values in arrays.items() if np.ndim(values)}
    if len(set(lengths.values())) > 1 and not all(
        isinstance(a, pd.Series) for a in arrays.values()
    ):
        sizes = listing(f"{name} has {length}" for name, length in lengths.items())
        raise DataError(f"The columns must have the same number of values: {sizes}.")
    return pd.DataFrame(arrays, index=None if lengths else pd.RangeIndex(1), copy=True)


def _as_array(name: str, values: Any) -> Any:
    if np.ndim(values) > 1:
        raise DataError(f"Column {name!r} has {np.ndim(values)} dimensions. Split it into columns.")
    if isinstance(values, np.ndarray) and values.dtype == "datetime64[D]":
        return values.astype(object)  # pandas would make seconds of these days
    if type(values).__module__.startswith("polars"):
        return _from_polars(values.to_frame()).iloc[:, 0].array
    if hasattr(values, "to_pandas"):
        return values.to_pandas(types_mapper=pd.ArrowDtype).array
    return values


def _from_polars(data: Any) -> pd.DataFrame:
    import polars as pl

    # A polars Categorical has no order of its own; an Enum has, but is no ordered factor.
    frame = (
        data.cast({pl.Categorical: pl.String, pl.Int128: pl.Float64})
        .to_arrow()
        .to_pandas(types_mapper=pd.ArrowDtype)
    )
    for name, dtype in data.schema.items():
        if dtype == pl.Enum:
            codes = data[name].to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
            frame[name] = pd.Categorical.from_codes(codes, dtype.categories.to_list())
    return frame
