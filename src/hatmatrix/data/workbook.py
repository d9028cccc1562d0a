"""One sheet of an Excel or OpenDocument workbook."""

import datetime
import io
import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from hatmatrix.data.cells import CellReader, row_labels, to_frame
from hatmatrix.data.header import Row, find_header
from hatmatrix.data.read_options import ReadOptions
from hatmatrix.data.stored_file import StoredFile
from hatmatrix.errors import DataError, listing

_SAMPLE_ROWS = 200


class WorkbookReader:
    """A sheet, whose cells are judged by the same rules as those of a CSV file."""

    def __init__(self, file: StoredFile, options: ReadOptions) -> None:
        from python_calamine import CalamineWorkbook

        with file.open() as stream:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        sheet = _chosen_sheet(book.sheet_names, options.sheet, file.label)
        label = f"{file.label}, sheet {sheet!r}"
        self.options = options
        self.cells = CellReader(label, options, options.decimal or ".")
        with warnings.catch_warnings():
            # The option that would silence this is missing from older releases, and moot here.
            warnings.filterwarnings("ignore", ".*load_merged_cells", DeprecationWarning)
            grid = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
        filled = [
            (line, values)
            for line, values in enumerate(grid, 1)
            if line > (options.skip or 0) and any(str(value).strip() for value in values)
        ]
        # A table need not start in column A.
        margin = min((_count_leading_blanks(values) for _, values in filled), default=0)
        rows = [
            Row([self._text(value).strip() for value in values[margin:]], line, line)
            for line, values in filled[:_SAMPLE_ROWS]
        ]
        self.header = find_header(rows, options, label)
        self.names = self.header.names
        self.body = [values[margin:] for line, values in filled if line > self.header.lines_above]
        is_cover = len(self.names) < 2 or not self.body
        if is_cover and options.sheet is None and len(book.sheet_names) > 1:
            raise DataError(
                f"{label} does not seem to hold the table. "
                f"Choose with sheet=: {listing(map(repr, book.sheet_names))}."
            )

    def read(self, columns: Sequence[str]) -> pd.DataFrame:
        frame = to_frame(pa.table({name: self._column(name) for name in columns}))
        if self.header.has_row_names:
            frame.index = row_labels(self._texts(0))
        return frame

    def _column(self, name: str) -> pa.ChunkedArray:
        position = self.header.position(name)
        missing = self.options.missing
        values = [None if row[position] in missing else row[position] for row in self.body]
        kinds = {type(value) for value in values if value is not None}
        if kinds and kinds <= {datetime.date, datetime.datetime} and name not in self.options.text:
            return pa.array(pd.to_datetime(values))
        return self.cells.typed(name, self._texts(position))

    def _texts(self, position: int) -> pa.ChunkedArray:
        return pa.chunked_array([[self._text(row[position]) for row in self.body]], pa.string())

    def _text(self, value: Any) -> str:
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, float):  # repr keeps every bit.
            return repr(value).removesuffix(".0").replace(".", self.options.decimal or ".")
        return str(value)


def _count_leading_blanks(values: Sequence[Any]) -> int:
    return next(i for i, value in enumerate(values) if str(value).strip())


def _chosen_sheet(names: list[str], sheet: str | int | None, label: str) -> str:
    if sheet is None:
        return names[0]
    if isinstance(sheet, str) and sheet in names:
        return sheet
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise DataError(
        f"{label} has no sheet {sheet!r}. Give sheet= a number from 1 to {len(names)}, "
        f"or one of {listing(map(repr, names))}."
    )
