"""A data frame in R's binary format, which keeps every bit, as "R Internals" describes it."""

import struct
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.data.columns import Column, Factor, Logical, Times
from hatmatrix.errors import DataError
from hatmatrix.r.literals import zone_name

LARGEST_INTEGER = 2**31 - 1

_SYMBOL, _PAIR, _CHARACTERS, _LOGICAL, _INTEGER, _REAL, _STRINGS, _LIST = (
    1,
    2,
    9,
    10,
    13,
    14,
    16,
    19,
)
_END = 254
_HAS_CLASS, _HAS_ATTRIBUTES, _HAS_TAG, _UTF8, _ASCII = 1 << 8, 1 << 9, 1 << 10, 1 << 15, 1 << 18
_NA_INTEGER, _NA_REAL_BITS = -(2**31), 0x7FF00000000007A2
_FORMAT_VERSIONS = (2, 0x030500, 0x020300)  # of the format, of its writer, of the oldest reader


def _words(*values: int) -> bytes:
    return struct.pack(f">{len(values)}i", *values)


def _characters(text: str | None) -> bytes:
    if text is None:
        return _words(_CHARACTERS, -1)
    encoded = text.encode(errors="replace")
    if "\0" in text or encoded.decode() != text:
        raise DataError(f"R's text cannot hold {text!r:.60}. Remove its NUL or invalid character.")
    return _words(_CHARACTERS | (_ASCII if text.isascii() else _UTF8), len(encoded)) + encoded


def _vector(kind: int, length: int, body: bytes, attributes: Mapping[str, bytes] = {}) -> bytes:
    flags = kind | _HAS_ATTRIBUTES * bool(attributes) | _HAS_CLASS * ("class" in attributes)
    pairs = [_words(_PAIR | _HAS_TAG, _SYMBOL) + _characters(k) + v for k, v in attributes.items()]
    return b"".join([_words(flags, length), body, *pairs, _words(_END) * bool(pairs)])


def _strings(*texts: str) -> bytes:
    return _vector(_STRINGS, len(texts), b"".join(map(_characters, texts)))


def _integers(kind: int, values: Array, attributes: Mapping[str, bytes] = {}) -> bytes:
    return _vector(kind, len(values), values.astype(">i4").tobytes(), attributes)


def _reals(values: Array, attributes: Mapping[str, bytes] = {}) -> bytes:
    reals = values.astype(">f8")
    reals.view(">u8")[np.isnan(reals)] = _NA_REAL_BITS  # pandas' NaN means missing
    return _vector(_REAL, len(reals), reals.tobytes(), attributes)


def _fits_integers(values: Array) -> bool:
    return values.dtype.kind in "iu" and bool(
        (np.abs(values.astype(float)) <= LARGEST_INTEGER).all()
    )


def _column(column: Column) -> bytes:
    if isinstance(column, Factor):
        if column.text:
            spelt = [*map(_characters, column.labels), _characters(None)]
            return _vector(_STRINGS, len(column), b"".join(spelt[k] for k in column.codes.tolist()))
        kind = _strings(*["ordered"] * column.ordered, "factor")
        codes = np.where(column.codes < 0, _NA_INTEGER, column.codes.astype(np.int64) + 1)
        return _integers(_INTEGER, codes, {"levels": _strings(*column.labels), "class": kind})
    if isinstance(column, Logical):
        return _integers(_LOGICAL, np.nan_to_num(column.values, nan=_NA_INTEGER))
    if isinstance(column, Times):
        timed = {"class": _strings("POSIXct", "POSIXt"), "tzone": _strings(zone_name(column.zone))}
        return _reals(column.values, {"class": _strings("Date")} if column.dates else timed)
    return _integers(_INTEGER, column) if _fits_integers(column) else _reals(column)


def _distinct(labels: Iterable[str]) -> Sequence[str]:
    """R's row names cannot repeat, so a second "a" becomes "a.1"."""
    result = list(labels)
    taken, repeats = set(result), dict[str, int]()
    for position, label in enumerate(result):
        if label in repeats:
            while result[position] in taken:
                repeats[label] += 1
                result[position] = f"{label}.{repeats[label]}"
            taken.add(result[position])
        repeats.setdefault(label, 0)
    return result


def _row_names(index: pd.Index) -> bytes:
    if index.is_unique and _fits_integers(np.asarray(index)):
        return _integers(_INTEGER, np.asarray(index))
    return _strings(*_distinct(map(str, index)))


def data_frame(columns: Mapping[str, Column], index: pd.Index) -> bytes:
    """What `unserialize` reads, and `readRDS` from a file."""
    attributes = {
        "names": _strings(*columns),
        "row.names": _row_names(index),
        "class": _strings("data.frame"),
    }
    body = b"".join(map(_column, columns.values()))
    return b"X\n" + _words(*_FORMAT_VERSIONS) + _vector(_LIST, len(columns), body, attributes)
