"""Whatever a user passes as data, as a source of chunks."""

from __future__ import annotations

import os
from typing import Any

import pandas as pd

from hatmatrix.data.files import column_names, read_table
from hatmatrix.data.fileset import FileSet
from hatmatrix.data.stored_file import StoredFile
from hatmatrix.data.streams import FileSource
from hatmatrix.data.table import Source, Table, to_table
from hatmatrix.errors import DataError

STREAM_ABOVE_BYTES = 50_000_000


def open_source(data: Any, **read_options: Any) -> Source:
    """A folder, a glob, a list of files and one large file are streamed; the rest is in memory."""
    if isinstance(data, pd.DataFrame):
        return Table.snapshot(data)
    if hasattr(data, "rowwise") and hasattr(data, "first"):
        return data  # type: ignore[no-any-return]
    if hasattr(data, "__dask_graph__"):
        from hatmatrix.data.cluster import DaskSource

        return DaskSource(data)
    paths = data if isinstance(data, list | tuple) and data else [data]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        return to_table(data)
    if paths is not data and os.path.isfile(path := os.path.expanduser(data)):
        small = os.path.getsize(path) <= STREAM_ABOVE_BYTES
        if small or StoredFile.of(path).format() in ("Excel", "R"):
            return read_whole(path, **read_options)
    return scan_table(data, **read_options)


def scan_table(location: Any, **read_options: Any) -> Source:
    """Files to be streamed as `data`: a glob, a folder or a list, with `read_table`'s options."""
    return FileSource(FileSet(location, **read_options))


def read_whole(file: Any, **read_options: Any) -> Table:
    """A column that cannot be read is an error only when a model uses it."""

    def read(reader: Any, **options: Any) -> Any:
        if hasattr(file, "seek"):
            file.seek(0)
        return reader(file, **read_options, **options)

    try:
        return Table(read(read_table))
    except DataError:
        columns, faults = {}, {}
        for name in dict.fromkeys(read(column_names)):
            try:
                columns[name] = read(read_table, columns=[name])[name]
            except DataError as error:
                columns[name], faults[name] = None, error
                if len(faults) > 1 and len(set(map(str, faults.values()))) < len(faults):
                    raise  # the fault is the file's, not a column's
        if len(faults) in (0, len(columns)):
            raise
    return Table(pd.DataFrame(columns), faults)
