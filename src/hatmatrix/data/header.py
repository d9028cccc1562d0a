"""Where a table starts among the first rows of a file or sheet, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hatmatrix.data.cells import is_number
from hatmatrix.data.read_options import WHITESPACE, ReadOptions
from hatmatrix.errors import DataError

_MOST_TITLE_ROWS = 40
_DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d")


@dataclass(frozen=True)
class Row:
    """A row that is not blank: its trimmed cells, and the lines it starts and ends on."""

    cells: list[str]
    line: int
    last_line: int
    starts_quoted: bool = False

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @cached_property
    def numbers(self) -> list[str]:
        return [cell for cell in self.cells if is_number(cell) and not cell.isalpha()]

    @property
    def only_words(self) -> bool:
        return not any(cell == "NA" or is_number(cell) for cell in self.cells)


@dataclass(frozen=True)
class Header:
    """The columns of a table whose rows have `width` cells and follow `lines_above` lines."""

    names: list[str]
    positions: list[int]
    width: int
    lines_above: int
    has_row_names: bool = False

    def position(self, name: str) -> int:
        return self.positions[self.names.index(name)]


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells, with the later rows winning a tie."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def find_header(rows: Sequence[Row], options: ReadOptions, label: str, sep: str = "") -> Header:
    """The header of a table that begins with `rows`."""
    if not rows:
        return Header([], [], 0, 0)
    start = _count_title_rows(rows, options.header, label) if options.skip is None else 0
    top, body = rows[start], rows[start + 1 :]
    has_header = options.header
    if has_header is None:
        has_header = _is_header(top, rows[:start], label, sep)
    if not has_header:
        return _named([""] * len(top.cells), rows[start:], top.line - 1, options.row_names is True)
    names = top.cells
    has_row_names = not names[0] and any(row.cells[0] for row in body)
    if body and len(body[0].cells) == usual_width(body) == len(names) + 1:
        has_row_names = _extra_cell_is_row_name(top, body, options, label, sep)
        names = ["", *names] if has_row_names else [*names, ""]
    if options.row_names is not None:
        has_row_names = options.row_names is True
    return _named(names, body, top.last_line, has_row_names)


def _named(names: list[str], body: Sequence[Row], lines_above: int, row_names: bool) -> Header:
    """Columns without a name are called V1, V2 and so on, or dropped if they are empty too."""
    positions = [
        i
        for i in range(row_names, len(names))
        if names[i] or any(any(row.cells[i : i + 1]) for row in body)
    ]
    kept = [names[i] or f"V{i + 1}" for i in positions]
    return Header(kept, positions, len(names), lines_above, row_names)


def _count_title_rows(rows: Sequence[Row], header: bool | None, label: str) -> int:
    width = usual_width(rows)
    start = 0
    while start < len(rows) - 2 and _is_title(rows[start], width, header):
        start += 1
    if header is False:
        return start
    for i in range(start + 1, min(len(rows), _MOST_TITLE_ROWS)):
        above = rows[i - 1]
        if len(above.numbers) > 1:
            break  # The data have begun.
        if _heads_numbers(rows[i], rows[i + 1 :], width) and _is_preamble(above, rows[i]):
            start = i
    if sum(len(row.cells) == width and bool(row.numbers) for row in rows[:start]) > 1:
        raise DataError(
            f"{label}: a table may start on line {rows[0].line} or on line {rows[start].line}. "
            f"Say which with skip={rows[0].line - 1} or skip={rows[start].line - 1}."
        )
    return start


def _is_title(row: Row, width: int, header: bool | None) -> bool:
    """Whether a leading row has the wrong shape for the header of a table this wide."""
    misfit = not width - 1 <= len(row.cells) <= width
    lone = row.filled == 1 and width > 2 and header is not False
    return (misfit or (lone and bool(row.cells[0]))) and 2 * len(row.numbers) <= row.filled


def _heads_numbers(row: Row, rest: Sequence[Row], width: int) -> bool:
    """Whether the row has a word above each column of numbers, as no row of data would."""
    if not row.only_words or not width - 1 <= len(row.cells) <= width:
        return False
    names = [""] * (width - len(row.cells)) + row.cells
    numeric = {
        i
        for later in rest[:20]
        if len(later.cells) == width
        for i, cell in enumerate(later.cells)
        if is_number(cell)
    }
    named = {i for i in numeric if names[i]}
    return bool(named) and numeric - named <= {0} and not _holds_words(rest[:20], named)


def _holds_words(rows: Sequence[Row], positions: set[int]) -> bool:
    """Whether the columns at these positions hold about as many words as numbers."""
    cells = [row.cells[i] for row in rows for i in positions if i < len(row.cells)]
    numbers = sum(bool(is_number(cell)) for cell in cells)
    return numbers <= sum(cell not in ("", "NA") for cell in cells) - numbers


def _is_preamble(row: Row, header: Row) -> bool:
    """Whether a row as wide as the table still stands apart from the header under it."""
    # Row names leave the first name out, so that gap does not count.
    gaps = not all(row.cells[1:]) and row.filled < header.filled
    shorter = len(row.cells) < len(header.cells) and not header.starts_quoted
    set_apart = header.line > row.last_line + 1
    return ((gaps or shorter) and not row.numbers) or set_apart or row.cells[0].startswith("#")


def _is_header(row: Row, titles: Sequence[Row], label: str, sep: str) -> bool:
    numbers = row.numbers
    if not numbers:
        return True
    only_numbers = all(is_number(cell) or cell in ("", "NA") for cell in row.cells)
    whole = all(number.isdigit() for number in numbers)
    years = all(re.fullmatch(r"(19|20)\d\d", number) for number in numbers)
    if titles:
        if years and not only_numbers:
            return True
        raise DataError(
            f"{label}, line {row.line}: the table seems to start here, but with numbers instead of "
            f"names; line {titles[-1].line} has {titles[-1].filled} names for {len(row.cells)} "
            "columns. Correct the header, or say what it is with skip=, header= or sep=."
        )
    if only_numbers and not row.starts_quoted and (not whole or (sep == WHITESPACE and not years)):
        return False
    if whole and not only_numbers:
        return True
    raise DataError(
        f"{label}, line {row.line} may hold names or data, as it has numbers such as "
        f"{numbers[0]}. Say which with header=True or header=False."
    )


def _extra_cell_is_row_name(
    top: Row, body: Sequence[Row], options: ReadOptions, label: str, sep: str
) -> bool:
    """Rows have one cell more than the header: R's row name, or else a trailing separator."""
    if options.row_names is True:
        return True
    if sep == WHITESPACE and any(_DATE_AND_TIME.search(" ".join(row.cells)) for row in body):
        raise DataError(
            f"{label}: the space between a date and its time splits them into two columns. "
            "Save the table with write.csv, or use row_names=True if they are two columns."
        )
    firsts = [row.cells[0] for row in body]
    distinct = len(set(firsts)) == len(firsts)
    quoted = all(row.starts_quoted for row in body)
    counted = firsts == [str(i + 1) for i in range(len(body))]
    if not any(row.cells[-1] for row in body) and not (quoted and counted):
        return False
    # Unquoted numbers may be halves of decimals, or a column that lost its name.
    whole = all(first.isdigit() for first in firsts) and sep != ","
    words = len(top.cells) > 1 and not any(map(is_number, firsts))
    if distinct and (quoted or whole or words):
        return True
    if options.row_names is False:
        return True
    raise DataError(
        f"{label}: the rows have {len(top.cells) + 1} values, one more than the names on line "
        f"{top.line}. Use row_names=True if the first is a row name, "
        "or sep= if the line was split at the wrong character."
    )
