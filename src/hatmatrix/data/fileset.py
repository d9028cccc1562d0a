"""Files that together hold one table, read a chunk at a time."""

import glob
import os
import re
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pandas as pd

from hatmatrix.data.files import data_columns, open_reader
from hatmatrix.data.read_options import ReadOptions, as_names, check_columns
from hatmatrix.data.stored_file import FORMATS, StoredFile, extension, local_path
from hatmatrix.errors import DataError, listing

if TYPE_CHECKING:
    from hatmatrix.data.columnar import ColumnarReader
    from hatmatrix.data.delimited import DelimitedReader

T = TypeVar("T")
Location = str | os.PathLike[str]

CHUNK_ROWS = 200_000
CHUNK_VALUES = 2_000_000
PROGRESS_DELAY_SECONDS = 1.5

_STREAMED = ("delimited", "Parquet", "Feather")


class FileSet:
    """A glob, a folder, a path or a list of them, with `read_table`'s options.

    Attributes:
        paths: The files as absolute paths, part2 before part10. A list keeps its own order.
        names: The columns, in the order of the first file that has any.
        size: The bytes that the files take on disk.
    """

    def __init__(self, location: Location | Iterable[Location], **options: Any) -> None:
        self._options = ReadOptions.of(**options)
        several = isinstance(location, Iterable) and not isinstance(location, str | bytes)
        places = list(cast(Iterable[Location], location)) if several else [location]
        self._places = [local_path(place) for place in places]
        self._folder = os.getcwd()
        if not self._places:
            raise DataError("The list of files is empty.")
        self.paths: list[str] = []
        for place in self._places:
            if not (found := _files_at(place, self._folder)):
                raise DataError(_nothing_at(place))
            self.paths += found
        self._stamps = {path: _stamp(path) for path in self.paths}
        self.size = sum(self._stamps[path][0] for path in self.paths)
        self._readers = {
            path: reader for path in self.paths if (reader := self._reader(path)) is not None
        }
        self.names = self._common_names()

    def __repr__(self) -> str:
        return f"<FileSet of {len(self.paths)} files: {listing(self._places, 3)}>"

    def chunks(self, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        """These columns in frames of bounded size, indexed by row number from 0 across files.

        No frame is empty. Numeric columns may be read-only views of Arrow's memory.
        """
        wanted = list(as_names(columns))
        for path, reader in self._readers.items():
            check_columns(wanted, data_columns(reader, self._options), path)
        self.check_unchanged()
        return self._with_progress(wanted)

    def check_unchanged(self) -> None:
        """Refuse to go on if a file has changed, vanished or appeared since the set was made."""
        for path in self.paths:
            self._check_file(path)
        for place in self._places:
            for path in _files_at(place, self._folder):
                if path not in self._stamps:
                    raise _stale(path, "appeared")

    def _check_file(self, path: str) -> None:
        if not os.path.exists(path):
            raise _stale(path, "vanished")
        if _stamp(path) != self._stamps[path]:
            raise _stale(path, "changed")

    def _reader(self, path: str) -> "ColumnarReader | DelimitedReader | None":
        if not self._stamps[path][0]:
            return None
        file = StoredFile(path)
        if file.format() not in _STREAMED:
            raise DataError(
                f"{path}: {file.format()} files cannot be read in chunks. "
                "Read it with read_table, or save it as Parquet or CSV."
            )
        reader = open_reader(file, self._options)
        return cast("ColumnarReader | DelimitedReader", reader) if reader.names else None

    def _common_names(self) -> list[str]:
        if not self._readers:
            raise DataError(f"{listing(self._places)}: every file is empty.")
        first = next(iter(self._readers))
        names = data_columns(self._readers[first], self._options)
        for path, reader in self._readers.items():
            own = data_columns(reader, self._options)
            differences = [
                f"{verb} {listing(map(repr, sorted(odd)))}"
                for verb, odd in [("lacks", {*names} - {*own}), ("adds", {*own} - {*names})]
                if odd
            ]
            if differences:
                raise DataError(
                    f"{path} does not have the columns of {first}: it {' and '.join(differences)}. "
                    "Correct the file, or leave it out."
                )
        return names

    def _with_progress(self, columns: list[str]) -> Iterator[pd.DataFrame]:
        with closing(_one_ahead(self._frames(columns))) as frames:
            if not (sys.stderr and sys.stderr.isatty()):
                yield from (frame for frame, _ in frames)
                return
            from tqdm import tqdm

            with tqdm(
                desc="Reading",
                total=self.size,
                unit="B",
                unit_scale=True,
                delay=PROGRESS_DELAY_SECONDS,
                leave=False,
            ) as bar:
                for frame, bytes_done in frames:
                    bar.update(bytes_done - bar.n)
                    yield frame

    def _frames(self, columns: list[str]) -> Generator[tuple[pd.DataFrame, int], None, None]:
        from hatmatrix.data.cells import to_frame
        from hatmatrix.data.column_kinds import ColumnKinds

        rows = max(1, min(CHUNK_ROWS, CHUNK_VALUES // max(len(columns), 1)))
        kinds = ColumnKinds()
        row = bytes_before = 0
        for path in self.paths:
            size, first_row = self._stamps[path][0], row
            if reader := self._readers.get(path):
                try:
                    with reader.file.explaining_failures():
                        for table, share in reader.stream(columns, rows):
                            kinds.check(table, path, row - first_row)
                            for piece in _pieces(table, rows):
                                frame = to_frame(piece, share_memory=True)
                                frame.index = pd.RangeIndex(row, row + len(frame))
                                row += len(frame)
                                yield frame, bytes_before + int(share * size)
                except DataError:
                    self._check_file(path)  # A file being rewritten would look damaged.
                    raise
            bytes_before += size
        self.check_unchanged()


def _pieces(table: Any, rows: int) -> Iterator[Any]:
    """The table, cut up if it is well over `rows` rows."""
    step = rows if table.num_rows > 1.25 * rows else max(table.num_rows, 1)
    for start in range(0, table.num_rows, step):
        yield table.slice(start, min(step, table.num_rows - start))


def _one_ahead(items: Generator[T, None, None]) -> Generator[T, None, None]:
    """The items, each read on another thread while the caller works on the one before."""
    from concurrent.futures import ThreadPoolExecutor

    with closing(items), ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def _files_at(place: str, folder: str) -> list[str]:
    """The files that a path, a folder or a glob stands for, in natural order."""
    path = os.path.abspath(os.path.join(folder, place))
    if os.path.isfile(path):
        return [path]
    if os.path.isdir(path):
        folder = path
        found = [
            name
            for name in glob.glob("**", root_dir=path, recursive=True)
            if extension(name) in FORMATS
            and not any(part.startswith("_") for part in PurePath(name).parts)
        ]
    else:
        found = glob.glob(place, root_dir=folder, recursive=True)
    paths = {os.path.abspath(os.path.join(folder, name)) for name in found}
    return sorted(filter(_holds_data, paths), key=_natural_order)


def _holds_data(path: str) -> bool:
    marker = os.path.basename(path) in ("_SUCCESS", "_metadata", "_common_metadata")
    return not marker and not os.path.isdir(path)


def _natural_order(path: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", path)
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path


def _nothing_at(place: str) -> str:
    if os.path.isdir(place):
        return f"The folder {place} holds no Parquet, Feather or delimited files."
    if os.path.exists(place):
        return f"{place} is not a regular file, so it cannot be read twice. Use read_table."
    if re.search(r"[*?\[]", place):
        return f"No file matches {place}."
    return f"{place}: there is no such file."


def _stamp(path: str) -> tuple[int, int]:
    with StoredFile(path).explaining_failures():
        status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _stale(path: str, event: str) -> DataError:
    return DataError(
        f"{path} has {event} since the files were first read, so results would mix old and new "
        "data. Fit the model again."
    )
