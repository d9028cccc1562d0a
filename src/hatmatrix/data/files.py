"""Read a table from a file."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import pandas as pd

from hatmatrix.data.read_options import ReadOptions, as_names, check_columns
from hatmatrix.data.stored_file import PathOrFile, StoredFile
from hatmatrix.errors import DataError


class Reader(Protocol):
    """One file in one format."""

    names: list[str]

    def read(self, columns: Sequence[str]) -> pd.DataFrame: ...


def read_table(
    path: PathOrFile,
    *,
    columns: Iterable[str] | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    header: bool | None = None,
    row_names: bool | str | None = None,
    na_values: Iterable[str | float] | None = None,
    text: Iterable[str] = (),
    sheet: str | int | None = None,
    name: str | None = None,
) -> pd.DataFrame:
    """Read a delimited, Parquet, Feather, Excel, .rds or .RData file into a DataFrame.

    An option left as None is worked out from the file. Where the file is ambiguous, a
    DataError names the option that settles it.

    Args:
        path: A local file, which may be compressed, or a binary file object.
        columns: Read and check only these columns, in this order.
        sep: The character between values; " " means any run of spaces and tabs.
        decimal: The decimal mark, "." or ",".
        thousands: The mark between groups of three digits: ",", ".", "'" or " ".
        encoding: The encoding of the text, if it is not UTF-8.
        skip: The number of lines above the header.
        header: Whether the first row holds names. If not, they are V1, V2 and so on.
        row_names: The column that becomes the index: its name, True for the first, or False.
        na_values: What stands for a missing value, in place of "NA". Empty cells always do.
        text: Columns to keep as text even if they hold numbers.
        sheet: A workbook's sheet, by name or by number from 1. The default is the first.
        name: The data frame to take from an R file that holds several.
    """
    options = ReadOptions.of(
        sep=sep,
        decimal=decimal,
        thousands=thousands,
        encoding=encoding,
        skip=skip,
        header=header,
        row_names=row_names,
        na_values=na_values,
        text=text,
        sheet=sheet,
        name=name,
    )
    file = StoredFile.of(path)
    reader = _reader_with_columns(file, options)
    label_column = _label_column(reader, options)
    wanted = data_columns(reader, options) if columns is None else list(as_names(columns))
    labels = [] if label_column is None or label_column in wanted else [label_column]
    check_columns(wanted + labels, reader.names, file.label)
    with file.explaining_failures():
        frame = reader.read(wanted + labels)
    if label_column is not None:
        return frame.set_index(label_column, drop=bool(labels))
    return frame.reset_index(drop=True) if row_names is False else frame


def column_names(path: PathOrFile, **options: Any) -> list[str]:
    """The columns that `read_table` would give, repeated names included, without checking values.

    A file object is read to its end, so rewind it before reading it again.
    """
    checked = ReadOptions.of(**options)
    return data_columns(_reader_with_columns(StoredFile.of(path), checked), checked)


def open_reader(file: StoredFile, options: ReadOptions) -> Reader:
    """The reader for the file's format. Each is imported only when a file needs it."""
    file_format = file.format()
    options.check_apply_to(file_format, file.label)
    reader: Reader
    with file.explaining_failures():
        if file_format == "delimited":
            from hatmatrix.data.delimited import DelimitedReader

            reader = DelimitedReader(file, options)
        elif file_format == "Excel":
            from hatmatrix.data.workbook import WorkbookReader

            reader = WorkbookReader(file, options)
        elif file_format == "R":
            from hatmatrix.data.r_files import RFileReader

            reader = RFileReader(file, options)
        else:
            from hatmatrix.data.columnar import ColumnarReader

            reader = ColumnarReader(file, options, parquet=file_format == "Parquet")
    if reader.names:
        named = [options.row_names] if isinstance(options.row_names, str) else []
        check_columns([*options.text, *named], reader.names, file.label)
    return reader


def data_columns(reader: Reader, options: ReadOptions) -> list[str]:
    """The file's columns, less the one that row_names= makes the index."""
    label_column = _label_column(reader, options)
    return [name for name in reader.names if name != label_column]


def _label_column(reader: Reader, options: ReadOptions) -> str | None:
    if isinstance(options.row_names, str):
        return options.row_names
    # A reader that finds a header has already set the first column aside.
    if options.row_names and reader.names and not hasattr(reader, "header"):
        return reader.names[0]
    return None


def _reader_with_columns(file: StoredFile, options: ReadOptions) -> Reader:
    reader = open_reader(file, options)
    if not reader.names:
        after = f" after the {options.skip} lines that skip= passes over" if options.skip else ""
        raise DataError(f"{file.label} is empty{after}: it has no columns.")
    return reader
