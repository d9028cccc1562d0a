"""The separator and decimal mark of a delimited file, judged from its first lines."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hatmatrix.data.cells import shows_decimal_mark
from hatmatrix.data.header import Row, usual_width
from hatmatrix.data.read_options import WHITESPACE

# A tie goes to the earlier one, since commas also occur within numbers.
_SEPARATORS = ("\t", ";", "|", ",")
# R quotes row names, so under one quoted name a comma between digits can only be a decimal mark.
_ONE_COLUMN_FROM_WRITE_CSV2 = re.compile(r'"[^"]*"(\r?\n(NA|-?Inf|-?\d+(,\d+)?(e[-+]\d+)?))+\s*')


def records(text: str, sep: str, *, strict: bool = False, padded: bool = True) -> Any:
    """A csv.reader of the text."""
    lines: Iterable[str] = io.StringIO(text, newline="")
    if sep == WHITESPACE:
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    skip_spaces = padded or sep == WHITESPACE
    return csv.reader(lines, delimiter=sep, skipinitialspace=skip_spaces, strict=strict)


def is_well_quoted(text: str, sep: str) -> bool:
    try:
        for _ in records(text, sep, strict=True):
            pass
    except csv.Error:
        return False
    return True


def with_doubled_quotes(text: str, sep: str) -> str:
    r"""R's write.table puts \" where CSV has "", and leaves other backslashes alone."""
    if '\\"' in text and not is_well_quoted(text, sep):
        return text.replace('\\"', '""')
    return text


def split_rows(text: str, sep: str, lines_above: int = 0) -> list[Row]:
    """The rows of `text` that are not blank."""
    lines = io.StringIO(text, newline="").readlines()

    def rows() -> Iterator[Row]:
        reader, start = records(with_doubled_quotes(text, sep), sep), 0
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells):
                quoted = lines[start].lstrip(" ").startswith('"')
                yield Row(cells, lines_above + start + 1, lines_above + reader.line_num, quoted)
            start = reader.line_num

    return list(rows())


def find_separator(text: str, extension: str) -> str:
    """The separator that gives the most rows of one width."""
    if _ONE_COLUMN_FROM_WRITE_CSV2.fullmatch(text):
        return ";"
    splits = {}
    for sep in (*_SEPARATORS, WHITESPACE):
        try:
            rows = split_rows(text, sep) if sep in text or sep == WHITESPACE else []
        except csv.Error:  # A wrong separator can make one endless quoted field.
            continue
        if rows and (usual_width(rows) > 1 or (sep != WHITESPACE and len(rows[0].cells) > 1)):
            splits[sep] = rows
    well_quoted = {sep: is_well_quoted(with_doubled_quotes(text, sep), sep) for sep in splits}
    if spaced := splits.get(WHITESPACE):
        # Spaces occur in every kind of file, so they separate only when nothing else will.
        others = {sep: rows for sep, rows in splits.items() if sep != WHITESPACE}
        named_otherwise = extension in (".csv", ".tsv") and not spaced[-1].starts_quoted
        if (
            any(len(rows[0].cells) == usual_width(rows) for rows in others.values())
            or (others and not well_quoted[WHITESPACE])
            or (named_otherwise and (others or not any(len(row.numbers) > 1 for row in spaced)))
        ):
            del splits[WHITESPACE]

    def merit(sep: str) -> tuple[bool, float, bool]:
        rows = splits[sep]
        width = usual_width(rows)
        regular = sum(len(row.cells) == width for row in rows) / len(rows)
        return width > 1, regular, well_quoted[sep]

    return max(splits, key=merit, default="\t" if extension == ".tsv" else ",")


def find_decimal(body: Sequence[Row], sep: str) -> str | None:
    """The decimal mark, or None if these rows do not show it."""
    if sep == ",":
        return "."
    points, commas = (
        sum(shows_decimal_mark(cell, mark) for row in body for cell in row.cells) for mark in ".,"
    )
    if not points and not commas:
        return None
    return "," if commas > points else "."


def is_padded(text: str, sep: str) -> bool:
    """Whether most lines have spaces after a separator, outside quotes."""
    if sep == WHITESPACE or sep + " " not in text:
        return False
    pairs = zip(records(text, sep), records(text, sep, padded=False))
    differ = [trimmed != whole for trimmed, whole in pairs if whole]
    return 2 * sum(differ) >= len(differ)
