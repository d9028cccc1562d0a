"""The options that say how a file is to be read."""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from hatmatrix.errors import DataError, listing, nearest

WHITESPACE = " "

_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "": WHITESPACE, "whitespace": WHITESPACE}
_FOR_CELLS = {"decimal", "thousands", "skip", "header", "na_values"}
_OPTIONS_BY_FORMAT = {
    "delimited": _FOR_CELLS | {"sep", "encoding"},
    "Excel": _FOR_CELLS | {"sheet"},
    "R": {"name", "encoding"},
}


@dataclass(frozen=True)
class ReadOptions:
    """`read_table`'s options, checked. None leaves the matter to the file."""

    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    skip: int | None = None
    header: bool | None = None
    row_names: bool | str | None = None
    na_values: tuple[str, ...] | None = None
    text: tuple[str, ...] = ()
    sheet: str | int | None = None
    name: str | None = None

    @classmethod
    def of(cls, **given: Any) -> "ReadOptions":
        """Options from the keywords that a user typed."""
        known = [field.name for field in fields(cls)]
        for option in given:
            if option not in known:
                raise DataError(f"{option}= is not an option for reading.{nearest(option, known)}")
        given = {option: value for option, value in given.items() if value is not None}
        for option in given.keys() & {"na_values", "text"}:
            given[option] = as_names(given[option])
        if isinstance(given.get("sep"), str):
            given["sep"] = _SEPARATOR_NAMES.get(given["sep"], given["sep"])
        if given.get("thousands") in (".", ","):
            given.setdefault("decimal", "," if given["thousands"] == "." else ".")
        return cls(**given)

    def __post_init__(self) -> None:
        sep, skip = self.sep, self.skip
        one_character = isinstance(sep, str) and len(sep) == 1 and sep.isascii()
        self._require("sep", one_character and sep not in ('"', "\r", "\n"), "one ASCII character")
        self._require("decimal", self.decimal in (".", ","), "'.' or ','")
        marks = [mark for mark in ",.' " if mark != self.decimal]
        self._require("thousands", self.thousands in marks, f"one of {listing(map(repr, marks))}")
        self._require("skip", type(skip) is int and skip >= 0, "a number of lines, 0 or more")
        self._require("header", isinstance(self.header, bool), "True or False")
        self._require(
            "row_names", isinstance(self.row_names, bool | str), "True, False or a column's name"
        )
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except (LookupError, TypeError):
            self._require("encoding", False, "a name such as 'cp949', 'cp1252' or 'utf-16'")

    def _require(self, option: str, valid: bool, expected: str) -> None:
        if (value := getattr(self, option)) is not None and not valid:
            raise DataError(f"{option}={value!r} must be {expected}.")

    @property
    def missing(self) -> list[str]:
        """What stands for a missing value in any column."""
        return ["", *(("NA",) if self.na_values is None else self.na_values)]

    def check_apply_to(self, file_format: str, label: str) -> None:
        """Refuse an option that this kind of file would ignore."""
        allowed = _OPTIONS_BY_FORMAT.get(file_format, set()) | {"text", "row_names"}
        for field in fields(self):
            if field.name not in allowed and getattr(self, field.name) is not None:
                raise DataError(
                    f"{label}: {field.name}= does not apply to {file_format} files. Leave it out."
                )


def as_names(given: object) -> tuple[str, ...]:
    """One name or several, as a tuple without repeats."""
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(dict.fromkeys(map(str, several)))


def check_columns(wanted: Iterable[str], names: Sequence[str], label: str) -> None:
    """Refuse a column that the file lacks, or has twice."""
    counts = Counter(names)
    for name in wanted:
        if not counts[name]:
            hint = nearest(name, names) or f" Its columns are {listing(map(repr, names))}."
            raise DataError(f"{label} has no column {name!r}.{hint}")
        if counts[name] > 1:
            raise DataError(
                f"{label} has {counts[name]} columns named {name!r}. "
                "Rename them in the file, or leave them out with columns=."
            )
