"""Values and names as R code that reads back as the same values, and never runs."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hatmatrix.data.columns import Factor, Logical, Times
from hatmatrix.errors import FormulaError
from hatmatrix.formula.contrasts import Coding, contrast
from hatmatrix.formula.syntax import Call, Keyword, Name, Node, Number, quoted
from hatmatrix.formula.values import Matrix, strings
from hatmatrix.numerals import format_number

TRUE, FALSE, NA, NULL = map(Keyword, ("TRUE", "FALSE", "NA", "NULL"))


def call(function: str, *arguments: Node, **named: Node) -> Call:
    keywords = [None] * len(arguments) + [name.replace("_", ".") for name in named]
    return Call(function, [*arguments, *named.values()], keywords)


def symbol(name: str) -> Node:
    # Which other characters count as letters depends on R's locale.
    return Name(name) if name.isascii() else Node(quoted(name, "`"))


def string(text: str) -> Node:
    # R refuses some invisible characters unless escaped, and octal escapes beside Unicode ones.
    def escaped(character: str) -> str:
        plain = character.isprintable() or character in "\n\r\t"
        return quoted(character)[1:-1] if plain else f"\\U{{{ord(character):x}}}"

    return Node('"' + "".join(map(escaped, text)) + '"')


def number(value: float) -> Node:
    if value != value:
        return NA
    short = format_number(value, 15)
    return Node(short if float(short) == value else f"{value:.17g}")


def vector(items: Iterable[Node]) -> Node:
    nodes = list(items)
    return nodes[0] if len(nodes) == 1 else call("c", *nodes)


def texts(values: Iterable[str]) -> Node:
    return vector(map(string, values))


def matrix(columns: Any, names: Sequence[str] = ()) -> Node:
    bound = call("cbind", *(vector(map(number, column)) for column in columns))
    return call("structure", bound, dimnames=call("list", NULL, texts(names))) if names else bound


def zone_name(zone: Any) -> str:
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    offset = zone and zone.utcoffset(None)
    if name or not offset:
        return str(name or "UTC")
    hours, minutes = divmod(abs(int(offset.total_seconds())) // 60, 60)
    return f"LOC{'-' if offset.total_seconds() > 0 else '+'}{hours}:{minutes:02}"  # POSIX's sign


def literal(value: Any, source: str) -> Node:
    """A constant of a formula. `source` is how the formula spells it."""
    if value is None:
        return NULL
    if isinstance(value, Factor):
        return vector(NA if each is None else string(each) for each in strings(value))
    if isinstance(value, Logical):
        return vector({0: FALSE, 1: TRUE}.get(each, NA) for each in value.values.tolist())
    if isinstance(value, Times):
        moments = literal(value.values, source)
        if value.dates:
            return call(".Date", moments)
        return call(".POSIXct", moments, string(zone_name(value.zone)))
    if isinstance(value, Matrix):
        return matrix(value.at(slice(None)), value.suffixes)
    if isinstance(value, np.ndarray):
        return vector(map(number, value.astype(float).tolist()))
    raise FormulaError(f"{source} is a Python object that cannot be written in R.")


def contrasts(coding: Coding, levels: tuple[str, ...], name: str) -> Node:
    """What R's `contrasts` takes for this coding: one of its own wherever it has one."""
    kind, count = coding.kind, Number(len(levels))
    plain = coding.base is None and coding.position is None and not coding.numbered
    if plain and kind in ("treatment", "SAS", "sum", "helmert", "poly"):
        return string(f"contr.{kind}")
    if kind == "matrix":
        return matrix(np.transpose(coding.rows), coding.names)
    columns = contrast(Coding(kind, coding.base, coding.position), levels, name)
    if columns.picks is None:
        return matrix(columns.matrix.T)
    base = Number(int(np.setdiff1d(np.arange(len(levels)), columns.picks)[0]) + 1)
    return call("contr.treatment", count if coding.numbered else texts(levels), base=base)
