"""The original columns of a fit, gathered for R."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix.data.columns import Column, Factor, Logical, Times
from hatmatrix.data.levels import Levels
from hatmatrix.data.table import Table
from hatmatrix.errors import DataError
from hatmatrix.fitting.fit import Fit
from hatmatrix.formula.values import numbers
from hatmatrix.r.serialization import data_frame

MOST_GATHERED_VALUES = 50_000_000

_Chunks = list[tuple[pd.Index, list[Column]]]


def serialized_data(fit: Fit, columns: Mapping[str, str]) -> bytes:
    """Every row of these columns, under their names in R."""
    source, names = fit.frame.source, list(columns)
    require_room(fit, len(names))

    def joined(left: _Chunks, right: _Chunks) -> _Chunks:
        # Rows outside the subset count too, and only this pass finds how many there are.
        _refuse_too_many(sum(len(index) for index, _ in left + right), len(names))
        return left + right

    indexes, chunks = zip(*source.reduce(names, partial(_chunk, names), joined))
    whole = {columns[name]: _end_to_end(parts, name) for name, parts in zip(names, zip(*chunks))}
    return data_frame(whole, indexes[0].append(list(indexes[1:])))


def in_memory(rowwise: Any) -> Any:
    """A row-wise result as a pandas object, wherever the rows are."""
    return rowwise if isinstance(rowwise, pd.Series | pd.DataFrame) else rowwise.compute()


def require_room(fit: Fit, width: int) -> None:
    """Refuse to gather this many values for each row of data that is not in memory."""
    if not isinstance(fit.frame.source, Table):
        _refuse_too_many(fit.frame.tally.rows + fit.frame.tally.omitted, width)


def _refuse_too_many(rows: int, width: int) -> None:
    if rows * width > MOST_GATHERED_VALUES:
        raise DataError(
            f"This needs all the rows in memory: at least {rows:,} rows of {width} columns, and "
            f"the limit is {MOST_GATHERED_VALUES:,} values. Fit a sample, or load the data first."
        )


def _chunk(names: Sequence[str], table: Table) -> _Chunks:
    return [(table.index, [table.column(name) for name in names])] if table.length else []


def _end_to_end(parts: Sequence[Column], name: str) -> Column:
    """A chunk in which a column is all missing may hold it as numbers, whatever its type."""
    if factors := [part for part in parts if isinstance(part, Factor)]:
        levels = _levels(factors, name)
        codes = [
            part.recoded(levels).codes if isinstance(part, Factor) else np.full(len(part), -1)
            for part in parts
        ]
        return replace(factors[0], codes=np.concatenate(codes), keys=np.array(levels, object))
    for part in parts:
        if isinstance(part, Logical | Times):
            return replace(part, values=np.concatenate([numbers(each) for each in parts]))
    return np.concatenate(parts)  # type: ignore[arg-type]


def _levels(factors: Sequence[Factor], name: str) -> tuple[str, ...]:
    if len(factors) == 1 or factors[0].text:  # text has no order of its own
        return tuple(dict.fromkeys(label for factor in factors for label in factor.labels))
    levels = reduce(lambda a, b: a.merged(b, name), (Levels.of(each, name) for each in factors))
    return levels.labels(name, factors[0].ordered, keep_unused=True)
