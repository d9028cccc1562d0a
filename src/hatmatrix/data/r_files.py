"""Data frames and matrices in R's .rds and .RData files.

rdata parses the file. Only the columns asked for are converted, so that a function, a fitted
model or a list column saved beside them does no harm.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix.data.read_options import ReadOptions
from hatmatrix.data.stored_file import StoredFile
from hatmatrix.errors import DataError, listing

RObject = Any

_VECTORS = ("LGL", "INT", "REAL", "STR")


class RFileReader:
    """The table in an R file."""

    def __init__(self, file: StoredFile, options: ReadOptions) -> None:
        from rdata.parser import parse_data

        self.label, self.options = file.label, options
        with file.open() as stream:
            content = stream.read()
        workspace = content.startswith(b"RD")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            parsed = parse_data(content, extension=".rda" if workspace else ".rds")
        self.encoding = options.encoding or parsed.extra.encoding or "utf-8"
        self.table = self._chosen_table(_resolved(parsed.object), workspace)
        attributes = self._pairs(self.table.attributes)
        if _kind(self.table) == "VEC":
            self.names = [str(name) for name in self._values(attributes.get("names"))]
            self.row_names = attributes["row.names"]
            self.height = None
        else:
            self.height, width = map(int, attributes["dim"].value)
            dimnames = attributes["dimnames"].value if "dimnames" in attributes else [None, None]
            self.row_names = dimnames[0]
            given = [str(name) for name in self._values(dimnames[1])]
            self.names = given or [f"V{i + 1}" for i in range(width)]

    def read(self, columns: Sequence[str]) -> pd.DataFrame:
        index = self._index()
        frame = pd.DataFrame(
            {name: self._column(name, len(index)) for name in columns}, pd.RangeIndex(len(index))
        )
        for name in frame.columns.intersection(self.options.text):
            frame[name] = frame[name].map(_as_text, na_action="ignore").astype(object)
        return frame.infer_objects().set_axis(index)

    def _chosen_table(self, top: RObject, workspace: bool) -> RObject:
        name = self.options.name
        if not workspace and name is None and self._is_table(top):
            return top
        objects = self._pairs(top) if workspace else {}
        if not workspace and _kind(top) == "VEC" and not self._is_table(top):
            objects = dict(zip(self._values(self._pairs(top.attributes).get("names")), top.value))
        tables = {key: value for key, value in objects.items() if self._is_table(value)}
        if name in tables or (name is None and workspace and len(tables) == 1):
            return tables[name or next(iter(tables))]
        problem = "does not hold just one data frame"
        if name is not None:
            problem = f"has no data frame named {name!r}"
        if tables:
            advice = f"Choose with name=: {listing(map(repr, tables))}."
        elif self._is_table(top):
            advice = "It holds one without a name, so leave name= out."
        else:
            problem, advice = "holds no data frame", "Save one in R with saveRDS(data, file)."
        raise DataError(f"{self.label} {problem}. {advice}")

    def _is_table(self, candidate: RObject) -> bool:
        if _kind(candidate) not in ("VEC", *_VECTORS):
            return False
        attributes = self._pairs(candidate.attributes)
        if _kind(candidate) == "VEC":
            return "data.frame" in self._values(attributes.get("class"))
        return len(self._values(attributes.get("dim"))) == 2

    def _index(self) -> pd.Index:
        labels = self._values(self.row_names)
        if len(labels) == 2 and np.ma.is_masked(labels[0]):  # R's short form of 1:n
            return pd.RangeIndex(1, abs(int(labels[1])) + 1)
        if not len(labels):
            return pd.RangeIndex(1, (self.height or 0) + 1)
        return pd.Index(np.asarray(labels).tolist())

    def _column(self, name: str, height: int) -> Any:
        position = self.names.index(name)
        if self.height is not None:
            return _plain(self._values(self.table)[position * height : (position + 1) * height])
        column = _resolved(self.table.value[position])
        if _kind(column) not in _VECTORS or len(column.value) != height:
            raise DataError(
                f"{self.label}, column {name!r} is a list, a matrix or another kind of R object "
                "that is not one plain value for each row. Leave it out with columns=."
            )
        values = self._values(column)
        attributes = self._pairs(column.attributes)
        classes = list(self._values(attributes.get("class")))
        if "factor" in classes:
            return _factor(values, self._values(attributes["levels"]), "ordered" in classes)
        if "integer64" in classes:  # bit64 keeps integers in the bits of doubles.
            return _plain(np.ma.masked_equal(values.view(np.int64), np.iinfo(np.int64).min))
        if "Date" in classes:
            return pd.array(_instants(_plain(values) * 86400.0).date, "date32[pyarrow]")
        if "POSIXct" in classes:
            zone = next(iter(self._values(attributes.get("tzone"))), None) or "UTC"
            return _instants(_plain(values)).tz_localize("UTC").tz_convert(zone)
        return _plain(values)

    def _pairs(self, node: RObject) -> dict[str, RObject]:
        """The entries of a pairlist: an object's attributes, or a workspace."""
        pairs = {}
        while _kind(node) == "LIST":
            pairs[str(self._string(_resolved(node.tag).value))] = _resolved(node.value[0])
            node = node.value[1]
        return pairs

    def _values(self, vector: RObject) -> Any:
        if _kind(vector) not in _VECTORS:
            return []
        if _kind(vector) == "STR":
            return np.array([self._string(each) for each in vector.value], dtype=object)
        return vector.value

    def _string(self, char: RObject) -> str | None:
        from rdata.parser import CharFlags

        if char.value is None:
            return None
        if char.info.gp & CharFlags.LATIN1:
            return str(char.value, "latin-1")
        return str(char.value, "utf-8" if char.info.gp & CharFlags.UTF8 else self.encoding)


def _resolved(node: RObject) -> RObject:
    return node.referenced_object if _kind(node) == "REF" else node


def _kind(node: RObject) -> str:
    return "NILVALUE" if node is None else str(node.info.type.name)


def _plain(values: Any) -> Any:
    """A vector in the types that the other formats give."""
    data, missing = np.ma.getdata(values), np.ma.getmaskarray(values)
    if data.dtype.kind == "b" and missing.any():
        return pd.arrays.BooleanArray(data, missing)
    if data.dtype.kind == "i":
        return np.where(missing, np.nan, data) if missing.any() else data.astype(np.int64)
    if data.dtype.kind == "f":  # R's NA is a signalling NaN, on which numpy would warn.
        return np.where(missing | np.isnan(data), np.nan, data)
    return data


def _factor(codes: Any, levels: Any, ordered: bool) -> pd.Categorical:
    # addNA() makes NA a level, which R's models call "NA".
    labels = ["NA" if level is None else level for level in levels]
    return pd.Categorical.from_codes(np.ma.filled(codes, 0) - 1, labels, ordered=ordered)


def _instants(seconds: Any) -> pd.DatetimeIndex:
    known = np.isfinite(seconds)
    instants = np.round(np.where(known, seconds, 0) * 1e6).astype(np.int64).view("datetime64[us]")
    return pd.DatetimeIndex(instants).where(known)


def _as_text(value: object) -> str:
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)
