"""Files as a source, and the row-wise results that stream from them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from pathlib import PurePath
from typing import Any, TypeVar

import pandas as pd

from hatmatrix.data.fileset import FileSet
from hatmatrix.data.table import Table
from hatmatrix.errors import DataError, DataWarning, warn

T = TypeVar("T")


class RowStream:
    """One value or row for each row of some files. Iterating over it gives pandas chunks."""

    def __init__(self, chunks: Callable[[], Iterator[Any]], empty: Any) -> None:
        self._chunks, self._empty = chunks, empty

    def __iter__(self) -> Iterator[Any]:
        return (chunk for chunk in self._chunks() if len(chunk))

    def compute(self) -> Any:
        """All the chunks as one Series or DataFrame, in memory."""
        return pd.concat(list(self) or [self._empty])

    def head(self, n: int = 5) -> Any:
        """The first rows; only the chunks that hold them are read."""
        parts = []
        for chunk in self:
            parts.append(chunk)
            if sum(map(len, parts)) >= n:
                break
        return pd.concat(parts or [self._empty]).head(n)

    def __getitem__(self, columns: Any) -> RowStream:
        if not isinstance(self._empty, pd.DataFrame):
            raise DataError("A stream has no rows to pick. Use .head() or .compute() first.")
        return RowStream(lambda: (chunk[columns] for chunk in self), self._empty[columns])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return self.compute().to_numpy(dtype)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"A stream has no {name}. Its .compute() gives a pandas object.")

    def __repr__(self) -> str:
        names = ", ".join(map(str, pd.DataFrame(self._empty).columns))
        return f"<RowStream of {names}: iterate over its chunks, or use .head() or .compute()>"


class FileSource:
    def __init__(self, files: FileSet) -> None:
        self.files = files
        self.names = tuple(files.names)
        folders = (part for path in files.paths for part in PurePath(path).parent.parts)
        if len(keyed := sorted({part for part in folders if "=" in part})) > 1:
            warn(
                f"Folder names such as {keyed[0]} do not become columns. To use them, read the "
                "files with dask.dataframe.read_parquet.",
                DataWarning,
            )

    def __repr__(self) -> str:
        return repr(self.files)

    def _tables(self, columns: Sequence[str]) -> Iterator[Table]:
        return map(Table, self.files.chunks(columns or self.names[:1]))

    def reduce(
        self, columns: Sequence[str], measure: Callable[[Table], T], merge: Callable[[T, T], T]
    ) -> T:
        measures = map(measure, self._tables(columns))
        for first in measures:
            return reduce(merge, measures, first)
        raise DataError("The files have no rows.")

    def first(self, columns: Sequence[str], measure: Callable[[Table], T | None]) -> T | None:
        return next((x for x in map(measure, self._tables(columns)) if x is not None), None)

    def rowwise(self, columns: Sequence[str], compute: Callable[[Table], Any], empty: Any) -> Any:
        return RowStream(lambda: map(compute, self._tables(columns)), empty)
