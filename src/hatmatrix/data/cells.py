"""Columns of text cells become numbers, logicals or text; Arrow tables become frames."""

import re
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hatmatrix.data.read_options import ReadOptions
from hatmatrix.errors import DataError, DataWarning, warn

MOST_LEVELS = 10

_TRUE, _FALSE = ["TRUE", "True", "true"], ["FALSE", "False", "false"]
_SPACES = " \u00a0\u202f"
_MARK_NAMES = {".": "point", ",": "comma"}
# Numbers as people dress them: $1,200.50, 12 %, (3.5), −4, 5-
_DRESSED = (
    rf"^[-+−(]?[$€£₩¥]? ?-?(\d{{1,3}}([.,'{_SPACES}]\d{{3}})+|\d+)([.,]\d+)?"
    rf"[{_SPACES}]?[-%)€원]?$"
)
_THOUSANDS_OR_DECIMALS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def number_pattern(decimal: str = ".,") -> str:
    return rf"^[-+]?((\d+[{decimal}]?\d*|[{decimal}]\d+)([eE][-+]?\d+)?|(?i:inf|infinity|nan))$"


is_number = re.compile(number_pattern(), re.ASCII).match


def shows_decimal_mark(cell: str, mark: str) -> bool:
    """Whether the cell is a number in which the mark cannot be a thousands separator."""
    return mark in cell and bool(is_number(cell)) and not re.match(_THOUSANDS_OR_DECIMALS, cell)


@dataclass(frozen=True)
class CellReader:
    """Types the columns of one file. `decimal` is None if its first lines did not tell."""

    label: str
    options: ReadOptions
    decimal: str | None
    sep: str = ","
    keeps_spaces: bool = False

    def typed(self, name: str, cells: pa.ChunkedArray, rows_before: int = 0) -> pa.ChunkedArray:
        if not pa.types.is_string(cells.type):
            return cells
        trimmed = pc.utf8_trim_whitespace(cells)
        text = _without(
            cells if self.keeps_spaces else trimmed, _among(trimmed, self.options.missing)
        )
        if name in self.options.text:
            return text
        if text.null_count == len(text):
            return text.cast(pa.float64())
        values = _without(trimmed, _among(trimmed, [*self.options.missing, "NA"]))
        if pc.all(_among(values.drop_null(), _TRUE + _FALSE)).as_py():
            return _without(_among(values, _TRUE), pc.is_null(values))
        decimal = self.decimal or self._decimal_of(name, values, rows_before)
        plain = _ungrouped(values, self.options.thousands, decimal)
        if values.null_count < len(values) and (numbers := _numbers(plain, decimal)) is not None:
            return numbers
        self._report_stray_word(name, plain, decimal, rows_before)
        return text

    def _decimal_of(self, name: str, values: pa.ChunkedArray, rows_before: int) -> str:
        usual = "," if self.sep == ";" else "."
        unusual = "." if self.sep == ";" else ","
        marked = pc.match_substring(values, unusual)
        if not pc.any(marked).as_py() or _numbers(values, unusual) is None:
            return usual
        if _all_match(values.filter(marked), _THOUSANDS_OR_DECIMALS):
            row = pc.index(marked, True).as_py()
            raise DataError(
                f"{self._place(name, rows_before + row)}: the {_MARK_NAMES[unusual]} in "
                f"{values[row].as_py()!r} may mark decimals or thousands. "
                f"Say which with decimal={unusual!r} or thousands={unusual!r}."
            )
        return unusual

    def _report_stray_word(
        self, name: str, values: pa.ChunkedArray, decimal: str, rows_before: int
    ) -> None:
        distinct, counts = pc.value_counts(values.drop_null()).flatten()
        numeric = pc.match_substring_regex(distinct, f"{number_pattern()}|{_DRESSED}")
        if not pc.any(numeric).as_py():
            return
        most_rows = 2 * pc.sum(counts.filter(numeric)).as_py() > pc.sum(counts).as_py()
        many_values = pc.sum(numeric).as_py() > max(MOST_LEVELS, len(distinct) / 2)
        if not (most_rows or many_values):
            return
        row = pc.index(pc.match_substring_regex(values, number_pattern(decimal)), False).as_py()
        value = values[row].as_py()
        found = f"{self._place(name, rows_before + row)}: {value[:60]!r}"
        keep = f"text=[{name!r}]"
        if advice := _notation_advice(distinct, decimal):
            raise DataError(f"{found} {advice}, or keep the column as text with {keep}.")
        if re.match(_DRESSED, value):
            advice = "is not a plain number. Save the column without its formatting"
        else:
            missing = [*self.options.missing[1:], value[:60]]
            units = " (delete the row if it holds units)" if rows_before + row == 0 else ""
            advice = (
                f"is not a number, though most of the column is. Correct it{units}, "
                f"declare it missing with na_values={missing!r}"
            )
        if len(distinct) > MOST_LEVELS:
            raise DataError(f"{found} {advice}, or keep the column as text with {keep}.")
        if rows_before == 0:  # Once for a file, not for each chunk.
            warn(f"{found} {advice}, or confirm with {keep}. It was read as text.", DataWarning)

    def _place(self, name: str, row: int) -> str:
        return f"{self.label}, row {row + 1}, column {name!r}"


def _notation_advice(distinct: pa.Array, decimal: str) -> str | None:
    """The options under which every value is a number, if there are any."""
    other = "," if decimal == "." else "."
    options = [f"decimal={other!r}"] if _all_match(distinct, number_pattern(other)) else []
    for thousands, mark in [(",", "."), (".", ","), (" ", decimal), ("'", decimal)]:
        plain = _ungrouped(distinct, thousands, mark)
        if not plain.equals(distinct) and _all_match(plain, number_pattern(mark)):
            options.append(f"thousands={thousands!r}")
    if not options:
        return None
    return (
        f"is not a plain number with a decimal {_MARK_NAMES[decimal]}. "
        f"Read it with {' or '.join(options)}"
    )


def _among(cells: pa.ChunkedArray, values: list[str]) -> pa.ChunkedArray:
    return pc.is_in(cells, pa.array(values, pa.string()))


def _without(cells: pa.ChunkedArray, unwanted: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pc.any(unwanted).as_py():
        return cells
    return pc.if_else(unwanted, pa.scalar(None, cells.type), cells)


def _all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())


def _ungrouped(cells: pa.ChunkedArray, thousands: str | None, decimal: str) -> pa.ChunkedArray:
    """Cells without thousands separators, where these stand between groups of three."""
    if thousands is None:
        return cells
    mark = f"[{_SPACES if thousands == ' ' else thousands}]"
    grouped = pc.match_substring_regex(
        cells, rf"^[-+]?[1-9]\d?\d?({mark}\d{{3}})+([{decimal}]\d*)?$"
    )
    return pc.if_else(grouped, pc.replace_substring_regex(cells, mark, ""), cells)


def _numbers(cells: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray | None:
    """The cells as integers or floats, or None if one of them is not a number."""
    if not _all_match(cells, number_pattern(decimal)):
        return None
    if decimal == ",":
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return cells.cast(pa.float64())


def row_labels(cells: pa.ChunkedArray) -> pd.Index:
    """Row names as an index: integers if that loses nothing, as in R's "1", "2", "3"."""
    if pa.types.is_string(cells.type) and _all_match(cells, r"^(0|-?[1-9]\d{0,17})$"):
        cells = cells.cast(pa.int64())
    return pd.Index(cells.to_pandas()).rename(None)


def to_frame(table: pa.Table, *, share_memory: bool = False) -> pd.DataFrame:
    """The table in pandas. With `share_memory`, numeric columns may be read-only views."""
    if not table.num_columns:
        return pd.DataFrame(index=pd.RangeIndex(table.num_rows))
    frame = table.replace_schema_metadata().to_pandas(
        split_blocks=share_memory, date_as_object=False, use_threads=False
    )
    for name, column in zip(table.column_names, table.columns):
        if pa.types.is_boolean(column.type) and column.null_count:
            frame[name] = column.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
        elif pa.types.is_date(column.type):  # a model counts dates in days, and times in seconds
            frame[name] = pd.arrays.ArrowExtensionArray(column)
    return frame
