"""CSV, TSV and whitespace tables, read by Arrow one block of lines at a time."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import IO, AnyStr

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from hatmatrix.data import dialect
from hatmatrix.data.cells import CellReader, row_labels, shows_decimal_mark, to_frame
from hatmatrix.data.header import Row, find_header
from hatmatrix.data.read_options import WHITESPACE, ReadOptions
from hatmatrix.data.stored_file import StoredFile, extension
from hatmatrix.errors import DataError

BLOCK_BYTES = 20 << 20
_SAMPLE_LINES = 200
_MOST_LINES_IN_A_VALUE = 1000

ColumnTypes = dict[int, pa.DataType]


class DelimitedReader:
    """A delimited file whose layout has been worked out from its first lines."""

    def __init__(self, file: StoredFile, options: ReadOptions) -> None:
        self.file, self.options = file, options
        self.encoding = codecs.lookup(options.encoding or "utf-8").name
        sample, skipped = self._sample()
        declared = re.match(r'"?sep=(.)"?[,;\t]*(\r\n?|\n)', sample)  # Excel's hint
        if declared:
            sample, skipped = sample[declared.end() :], skipped + 1
        self.sep = options.sep or (
            declared[1] if declared else dialect.find_separator(sample, extension(file.label))
        )
        rows = dialect.split_rows(sample, self.sep, skipped)
        self.header = find_header(rows, options, file.label, self.sep)
        self.names = self.header.names
        body = [row for row in rows if row.line > self.header.lines_above]
        self.padded = dialect.is_padded(sample, self.sep)
        decimal = options.decimal or dialect.find_decimal(body, self.sep)
        # A program that quotes its header, as R does, means the spaces around its text.
        keeps_spaces = bool(rows) and rows[0].starts_quoted
        self.cells = CellReader(file.label, options, decimal, self.sep, keeps_spaces)
        self.line_bytes = len(sample) // max(len(rows), 1) + 1
        self.expected_types = self._expected_types(body)

    def read(self, columns: Sequence[str]) -> pd.DataFrame:
        types = self._types_for(columns)
        if self.header.has_row_names:
            types[0] = pa.string()
        blocks = [table for table, _ in self._tables(types, BLOCK_BYTES)]
        if len({block.schema for block in blocks}) > 1:
            # Each column must be judged whole, and from its original text.
            blocks = [table for table, _ in self._tables(_as_text(types), BLOCK_BYTES)]
        table = pa.concat_tables(blocks or [_schema(_as_text(types)).empty_table()])
        frame = to_frame(self._typed(table, columns, 0))
        if self.header.has_row_names:
            frame.index = row_labels(table["0"])
        return frame

    def stream(self, columns: Sequence[str], rows: int) -> Iterator[tuple[pa.Table, float]]:
        """Tables of about `rows` rows, each with the share of the file read so far."""
        rows_before = 0
        size = min(BLOCK_BYTES, rows * self.line_bytes)
        for table, share in self._tables(self._types_for(columns), size):
            yield self._typed(table, columns, rows_before), share
            rows_before += table.num_rows

    def _sample(self) -> tuple[str, int]:
        """The first lines after those that skip= names, and how many those are."""
        skip = self.options.skip or 0
        with self.file.open() as stream, self._as_lines(stream) as lines:
            text = "".join(itertools.islice(lines, skip, skip + _SAMPLE_LINES))
            text += "".join(_lines_closing_quote(lines, text.count('"')))
        if "\0" in text:
            raise DataError(
                f"{self.file.label} is not text: it holds NUL bytes. If it is UTF-16, give "
                "encoding='utf-16-le'; otherwise it is damaged or in a format that is not read."
            )
        return text.removeprefix("\ufeff"), skip

    def _as_lines(self, stream: IO[bytes]) -> IO[str]:
        return io.TextIOWrapper(stream, self.encoding, newline="")

    def _expected_types(self, body: Sequence[Row]) -> ColumnTypes:
        """Columns that Arrow can try to read straight into numbers, which is much faster."""
        types = {}
        for name, i in zip(self.names, self.header.positions):
            cells = [row.cells[i] for row in body[:50] if i < len(row.cells)]
            cells = [cell for cell in cells if cell not in self.options.missing]
            if name in self.options.text or not cells:
                continue
            mark = self.cells.decimal
            whole = [cell.removeprefix("-").isdigit() for cell in cells]
            if all(whole):
                types[i] = pa.int64()
            elif mark and 2 * sum(shows_decimal_mark(c, mark) for c in cells) > whole.count(False):
                types[i] = pa.float64()
        return types

    def _types_for(self, columns: Sequence[str]) -> ColumnTypes:
        positions = [self.header.position(name) for name in columns] or [0]
        return {i: self.expected_types.get(i, pa.string()) for i in positions}

    def _typed(self, table: pa.Table, columns: Sequence[str], rows_before: int) -> pa.Table:
        typed = {
            name: self.cells.typed(name, table[str(self.header.position(name))], rows_before)
            for name in columns
        }
        return pa.table(typed) if typed else table.select([])

    def _blocks(self, size: int) -> Iterator[tuple[bytes, float]]:
        """The lines under the header as UTF-8, in blocks that end between rows."""
        with self.file.open() as stream:
            start = stream.read(1 << 16)
        # Bytes go to Arrow as they are, unless only a text reader can find their lines.
        plain = self.encoding == "utf-8" and not re.search(rb"\r[^\n]", start)
        with self.file.open_raw() as raw:
            total = raw.seek(0, io.SEEK_END)
            raw.seek(0)
            with self.file.decompressed(raw) as stream:
                text = self._as_lines(stream)
                lines = iter(stream) if plain else (line.encode() for line in text)
                list(itertools.islice(lines, self.header.lines_above))
                while block := stream.read(size) if plain else text.read(size).encode():
                    ending = next(lines, b"")
                    quotes = (block.count(b'"') if b'"' in block else 0) + ending.count(b'"')
                    block = b"".join([block, ending, *_lines_closing_quote(lines, quotes)])
                    yield block, raw.tell() / total

    def _tables(self, types: ColumnTypes, size: int) -> Iterator[tuple[pa.Table, float]]:
        for number, (block, share) in enumerate(self._blocks(size)):
            table = self._parse(block, self.sep, types) if self._suits_arrow(block) else None
            if table is None or self._is_doubtful(table, block):
                try:
                    tidy = self._tidied(block)
                except _BadLine as bad:
                    earlier = itertools.islice(self._blocks(size), number)
                    above = sum(len(lines.splitlines()) for lines, _ in earlier)
                    line = self.header.lines_above + above + bad.line
                    raise DataError(f"{self.file.label}, line {line} {bad.problem}") from None
                if not tidy:
                    continue
                table = self._parse(tidy, ",", types)
                if table is None:
                    table = self._parse_as(tidy, ",", _as_text(types), len(tidy) + 1)
            yield table, share

    def _suits_arrow(self, block: bytes) -> bool:
        if b'"' in block and (self.padded or (b"\\" in block and b'\\"' in block)):
            return False
        return self.sep != WHITESPACE or not _contains(block, r"\t|  |(^|[\r\n]) | ([\r\n]|$)")

    def _parse(self, block: bytes, sep: str, types: ColumnTypes) -> pa.Table | None:
        """The block with numbers where they are expected, else as text; None if it is ragged."""
        for attempt in (types, _as_text(types)):
            try:
                return self._parse_as(block, sep, attempt)
            except pa.ArrowInvalid:
                continue
        return None

    def _parse_as(
        self, block: bytes, sep: str, types: ColumnTypes, step: int = 1 << 20
    ) -> pa.Table:
        return arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(
                column_names=[str(i) for i in range(self.header.width)], block_size=step
            ),
            arrow_csv.ParseOptions(delimiter=sep, newlines_in_values=b'"' in block),
            arrow_csv.ConvertOptions(
                column_types=_schema(types),
                include_columns=[str(i) for i in types],
                null_values=[*self.options.missing, "NA"],
                decimal_point=self.cells.decimal or ".",
            ),
        )

    def _is_doubtful(self, table: pa.Table, block: bytes) -> bool:
        """Whether Arrow may have let a quote swallow rows, or kept a row of bare separators."""
        if b'"' in block:
            lines = block.count(b"\n") + (not block.endswith(b"\n"))
            if lines != table.num_rows or block[block.rfind(b"\n", 0, -1) + 1 :].count(b'"') % 2:
                return True
        if any(c.type != pa.string() and not c.null_count for c in table.columns):
            return False
        blank = (
            pc.equal(pc.utf8_trim_whitespace(c), "") if c.type == pa.string() else pc.is_null(c)
            for c in table.columns
        )
        bare = rf'(^|[\r\n])[\x{ord(self.sep):02x}" \t]+([\r\n]|$)'
        return bool(pc.any(reduce(pc.and_, blank)).as_py()) and _contains(block, bare)

    def _tidied(self, block: bytes) -> bytes:
        """The block as regular CSV without blank rows, by way of Python's slower reader."""
        text = dialect.with_doubled_quotes(block.decode().removeprefix("\ufeff"), self.sep)
        reader = dialect.records(text, self.sep, strict=True, padded=self.padded)
        width, line, tidy = self.header.width, 1, io.StringIO()
        writer = csv.writer(tidy)
        try:
            for cells in reader:
                if "".join(cells).strip():
                    if len(cells) < width or any(cells[width:]):
                        raise _BadLine(line, self._ragged(cells))
                    writer.writerow(cells[:width])
                line = reader.line_num + 1
        except csv.Error:
            raise _BadLine(
                line,
                "has a quotation mark that is not closed where its value ends. Close it, and "
                'write a mark within a value as "".',
            ) from None
        return tidy.getvalue().encode()

    def _ragged(self, cells: list[str]) -> str:
        return (
            f"has {len(cells)} value{'s' * (len(cells) > 1)} instead of {self.header.width}: "
            f"{self.sep.join(cells)[:60]!r}. Correct or delete the line, and quote any value that "
            f"holds the separator {self.sep!r}. If the separator or the header was mistaken, "
            "give sep= or skip=."
        )


class _BadLine(Exception):
    def __init__(self, line: int, problem: str) -> None:
        self.line, self.problem = line, problem


def _lines_closing_quote(lines: Iterator[AnyStr], quotes: int) -> Iterator[AnyStr]:
    """Further lines, for as long as an odd count of quotes says that a value is still open."""
    for _ in range(_MOST_LINES_IN_A_VALUE):
        if quotes % 2 == 0 or (line := next(lines, None)) is None:
            return
        quotes += line.count('"') if isinstance(line, str) else line.count(b'"')
        yield line


def _contains(block: bytes, pattern: str) -> bool:
    # Arrow's regular expressions scan many times faster than Python's.
    return bool(pc.match_substring_regex(pa.scalar(block, pa.large_binary()), pattern).as_py())


def _as_text(types: ColumnTypes) -> ColumnTypes:
    return dict.fromkeys(types, pa.string())


def _schema(types: ColumnTypes) -> pa.Schema:
    return pa.schema({str(i): kind for i, kind in types.items()})
