"""A column must hold one kind of value in every chunk of a pass over files."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from hatmatrix.data.cells import number_pattern
from hatmatrix.errors import DataError


@dataclass(frozen=True)
class _Sighting:
    kind: str
    value: object
    path: str
    row: int

    def __str__(self) -> str:
        shown = repr(self.value[:60]) if isinstance(self.value, str) else self.value
        return f"{self.kind} in {self.path} (row {self.row + 1} is {shown})"


class ColumnKinds:
    """Remembers what each column held where it first had values."""

    def __init__(self) -> None:
        self._first: dict[str, _Sighting] = {}

    def check(self, table: pa.Table, path: str, rows_before: int) -> None:
        for name, column in zip(table.column_names, table.columns):
            kind, first = _kind(column.type), self._first.get(name)
            if (first and first.kind == kind) or (row := _telling_row(column, kind)) < 0:
                continue
            seen = _Sighting(kind, column[row].as_py(), path, rows_before + row)
            if first:
                raise DataError(
                    f"Column {name!r} holds {first}, but {seen}. Read it as text throughout with "
                    f"text=[{name!r}], or declare a word missing with na_values=. "
                    "In Python, hm.scan_table takes these."
                )
            self._first[name] = seen


def _kind(kind: pa.DataType) -> str:
    if pa.types.is_dictionary(kind):
        values = _kind(kind.value_type)
        return values if values == "text" else f"a factor of {values}"
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return "numbers"
    if pa.types.is_boolean(kind):
        return "logicals"
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return "dates"
    if pa.types.is_duration(kind):
        return "durations"
    return "text" if kind in (pa.string(), pa.large_string(), pa.string_view()) else str(kind)


def _telling_row(column: pa.ChunkedArray, kind: str) -> int:
    """The first row that shows the column's kind, or -1 if all are missing."""
    if kind == "text":
        numeric = pc.match_substring_regex(column.cast(pa.large_string()), number_pattern())
        if (row := pc.index(numeric, False).as_py()) >= 0:
            return int(row)
    return int(pc.index(pc.is_null(column, nan_is_null=True), False).as_py())
