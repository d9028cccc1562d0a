"""Parquet and Feather files, which declare their own types."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hatmatrix.data.cells import to_frame
from hatmatrix.data.read_options import ReadOptions
from hatmatrix.data.stored_file import StoredFile


class ColumnarReader:
    """A Parquet or Feather file. An index that pandas stored in it is not among its columns."""

    def __init__(self, file: StoredFile, options: ReadOptions, *, parquet: bool) -> None:
        self.file, self.options, self.parquet = file, options, parquet
        with self._open() as source:
            schema = _parquet(source).schema_arrow if parquet else pa.ipc.open_file(source).schema
        self.stored_names: list[str] = schema.names
        notes = schema.pandas_metadata or {}
        self.index = notes.get("index_columns", []) if options.row_names is None else []
        self.names = [name for name in self.stored_names if name not in self.index]
        self.factors = {
            column.get("field_name"): bool((column.get("metadata") or {}).get("ordered"))
            for column in notes.get("columns", [])
            if column.get("pandas_type") == "categorical"
        }

    def read(self, columns: Sequence[str]) -> pd.DataFrame:
        labels = [name for name in self.index if name in self.stored_names]
        wanted = [*columns, *labels]
        with self._open() as source:
            if self.parquet:
                table = _parquet(source).read(wanted)
            else:
                table = self._feather(source, wanted).read_all()
        frame = to_frame(self._plain(table.select(wanted)))
        if labels:
            names = [None if name.startswith("__index_level_") else name for name in labels]
            return frame.set_index(labels).rename_axis(index=names)
        if self.index and isinstance(stored := self.index[0], dict):
            span = pd.RangeIndex(stored["start"], stored["stop"], stored["step"])
            if len(span) == len(frame):
                frame.index = span.rename(stored["name"])
        return frame

    def stream(self, columns: Sequence[str], rows: int) -> Iterator[tuple[pa.Table, float]]:
        """Tables of about `rows` rows, each with the share of the file read so far."""
        for batch, share in self._batches(list(columns) or self.names[:1], rows):
            yield self._plain(pa.Table.from_batches([batch]).select(list(columns))), share

    def _batches(self, columns: list[str], rows: int) -> Iterator[tuple[pa.RecordBatch, float]]:
        with self._open() as source:
            if self.parquet:
                reader, done = _parquet(source), 0
                for batch in reader.iter_batches(rows, columns=columns):
                    done += batch.num_rows
                    yield batch, done / max(reader.metadata.num_rows, 1)
            else:
                reader = self._feather(source, columns)
                for i in range(reader.num_record_batches):
                    yield reader.get_batch(i), (i + 1) / reader.num_record_batches

    @contextmanager
    def _open(self) -> Iterator[pa.NativeFile]:
        with self.file.open_raw() as raw, self.file.decompressed(raw) as stream:
            on_disk = stream is raw and self.file.content is None
            # Not a memory map, whose pages would count as the process's memory.
            with (
                pa.OSFile(self.file.label) if on_disk else pa.BufferReader(stream.read()) as source
            ):
                yield source

    def _feather(self, source: pa.NativeFile, columns: list[str]) -> pa.RecordBatchFileReader:
        fields = sorted(self.stored_names.index(name) for name in columns)
        return pa.ipc.open_file(source, options=pa.ipc.IpcReadOptions(included_fields=fields))

    def _plain(self, table: pa.Table) -> pa.Table:
        """The table with types that pandas holds as numbers, factors or text."""
        for i, name in enumerate(table.column_names):
            column = stored = table.column(i)
            if name in self.options.text:
                if pa.types.is_floating(column.type):
                    column = pc.if_else(pc.is_nan(column), pa.scalar(None, column.type), column)
                column = column.cast(pa.string())
            elif pa.types.is_decimal(column.type):
                # By way of text, since the direct cast can miss the nearest float.
                column = column.cast(pa.string()).cast(pa.float64())
            elif name in self.factors and not pa.types.is_dictionary(column.type):
                # Parquet keeps the levels of text only, but pandas notes which were factors.
                factor = pd.Categorical(column.to_pandas(), ordered=self.factors[name])
                column = pa.array(factor)
            if column is not stored:
                table = table.set_column(i, name, column)
        return table


def _parquet(source: pa.NativeFile) -> "pa.parquet.ParquetFile":
    import pyarrow.parquet

    # A small buffer keeps even one huge row group from being read whole.
    return pyarrow.parquet.ParquetFile(source, buffer_size=1 << 18, pre_buffer=False)
