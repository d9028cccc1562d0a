"""A run of rows, small enough for its part of X to stay in the processor's cache."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.formula.rows import WEIGHTS, Rows
from hatmatrix.formula.values import Matrix
from hatmatrix.linalg.parallel import fold

T = TypeVar("T")

_BLOCK_NUMBERS = 700_000
_FEWEST_ROWS, _MOST_ROWS = 2048, 65_536
_SAMPLE_ROWS = 256


def rows_per_block(width: int) -> int:
    return min(max(_BLOCK_NUMBERS // (width + 1), _FEWEST_ROWS), _MOST_ROWS)


class Block:
    __slots__ = ("cache", "length", "positions", "rows", "span")

    def __init__(self, rows: Rows, span: range) -> None:
        self.rows, self.length = rows, len(span)
        self.span = slice(span.start, span.stop, span.step)
        self.positions = self.span if rows.kept is None else rows.kept[self.span]
        self.cache: dict[Any, Any] = {}

    def __getitem__(self, name: str) -> Array:
        """A variable as it is stored. Several columns come as the rows of an array."""
        value = self.rows.values[name]
        return value.at(self.positions) if isinstance(value, Matrix) else value[self.positions]

    def stored(self, name: str) -> Any:
        """Like indexing, but a basis stays the vectors that it is made from."""
        value = self.rows.values[name]
        if isinstance(value, Matrix):
            return replace(value, inputs=tuple(each[self.positions] for each in value.inputs))
        return value[self.positions]

    def part(self, chosen: Array) -> Block:
        """Some of these rows, by their positions in the block."""
        kept = np.arange(self.span.start, self.span.stop, self.span.step)[chosen]
        kept = kept if self.rows.kept is None else self.rows.kept[kept]
        return Block(replace(self.rows, kept=kept), range(len(kept)))

    @property
    def labels(self) -> pd.Index:
        return self.rows.index[self.positions]

    @property
    def response(self) -> Array:
        assert self.rows.response
        return np.asarray(self[self.rows.response], float)

    @property
    def weights(self) -> Array | None:
        return self[WEIGHTS] if WEIGHTS in self.rows.values else None

    @property
    def offset(self) -> Any:
        """The sum of the offsets, which is a plain 0 if there are none."""
        return sum(np.asarray(self[name], float) for name in self.rows.offsets)

    def plus_offset(self, values: Array, sign: int = 1) -> Array:
        return values + sign * self.offset if self.rows.offsets else values


def sample_block(rows: Rows) -> Block:
    """A few rows from all over the chunk."""
    return Block(rows, range(0, len(rows), len(rows) // _SAMPLE_ROWS | 1))


def _spans(count: int, size: int) -> Sequence[range]:
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def reduce_blocks(
    rows: Rows, measure: Callable[[Block], T], merge: Callable[[T, T], T], size: int
) -> T:
    if len(rows) <= size:
        return measure(Block(rows, range(len(rows))))
    return fold(_spans(len(rows), size), lambda span: measure(Block(rows, span)), merge)


def map_blocks(rows: Rows, compute: Callable[[Block], Any], width: int, size: int) -> Array:
    """`width` values for each row, as the rows of one array."""
    result = np.empty((width, len(rows)))

    def store(block: Block) -> None:
        result[:, block.span] = compute(block)

    if len(rows):
        with np.errstate(all="ignore"):
            reduce_blocks(rows, store, lambda *_: None, size)
    return result
