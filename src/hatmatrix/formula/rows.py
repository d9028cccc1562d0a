"""From a chunk of data to the rows that a model uses, in R's order of evaluation.

Variables are computed on all rows, then the subset is taken, then incomplete rows are dropped.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.data.columns import Factor, Logical, Times
from hatmatrix.data.levels import MOST_LEVELS, Levels
from hatmatrix.data.table import Table
from hatmatrix.errors import DataError, FormulaError
from hatmatrix.formula.scope import Scope
from hatmatrix.formula.syntax import Name, Node
from hatmatrix.formula.values import Matrix, fingerprints, is_missing, numbers
from hatmatrix.formula.variables import Tally, Variable, refuse_numbers_as_text
from hatmatrix.linalg.parallel import fold
from hatmatrix.numerals import is_na

WEIGHTS, OFFSET, SUBSET = "(weights)", "(offset)", "(subset)"
CLUSTERS = ("(cluster)", "(second cluster)", "(third cluster)")
_ROWS_WORTH_THREADS = 40_000


@dataclass(slots=True)
class Rows:
    """Variables at the chunk's full length, and which rows of them count."""

    values: dict[str, Any]  # numbers, a Matrix, or a factor's codes
    index: pd.Index
    kept: Array | None  # positions of the complete rows; None for all
    chosen: Array | None  # positions of the subset, complete or not; None for all
    response: str | None
    offsets: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.index) if self.kept is None else len(self.kept)


@dataclass(slots=True)
class Recipe:
    """Small and picklable, so that it can go to wherever a chunk is."""

    scope: Scope
    nodes: dict[str, Node]
    required: dict[str, Node]  # only their missing values matter
    response: str | None
    offsets: tuple[str, ...]
    subset: Node | None = None
    na_action: str = "omit"

    def columns(self) -> list[str]:
        subset = [self.subset] if self.subset else []
        return self.scope.columns([*self.nodes.values(), *self.required.values(), *subset])

    def value(self, node: Node, table: Table, known: dict[str, Any] | None = None) -> Any:
        value = self.scope.evaluate(node, table, known)
        if not isinstance(value, np.ndarray | Factor | Logical | Matrix | Times):
            raise FormulaError(f"{node.text} is not a column of values.")
        if len(value) != table.length:
            raise FormulaError(
                f"{node.text} has {len(value)} values, but the data has {table.length} rows."
            )
        return value.values if isinstance(value, Times) else value

    def evaluate(self, table: Table, known: dict[str, Any] | None = None) -> tuple[Rows, Tally]:
        """The rows, with factors not yet coded by the model's levels, and what they show."""
        values = {name: self.value(node, table, known) for name, node in self.nodes.items()}
        suspects = _suspects(values, table.length)
        gaps = {name: is_missing(values[name]) for name in suspects}
        for name, node in self.required.items():
            plain = isinstance(node, Name)
            gaps[name] = table.missing(node.name) if plain else is_missing(self.value(node, table))  # type: ignore[attr-defined]
        chosen = None
        if self.subset:
            chosen, gaps[SUBSET] = self._subset(self.subset, table)
        kept, counts = _complete(gaps, chosen, table.length)
        rows = Rows(values, table.index, kept, chosen, self.response, self.offsets)
        if counts and self.na_action == "fail":
            name = next(iter(counts))
            row = _first_row(gaps[name], table.index, chosen)
            raise DataError(f"{name} is missing in row {row!r}, and na_action is 'fail'.")
        for name in suspects:
            _refuse_infinite(name, values[name], rows)
        total = table.length if chosen is None else len(chosen)
        undefined = [
            n for n in counts if n in values and self._undefined(n, values[n], table, chosen)
        ]
        tally = Tally(len(rows), len(rows), total - len(rows), {}, {}, counts, frozenset(undefined))
        if tally.rows:
            self._describe(rows, tally)
        return rows, tally

    def _subset(self, node: Node, table: Table) -> tuple[Array, Array]:
        value = self.scope.evaluate(node, table)
        if isinstance(value, Logical) and len(value) in (1, table.length):
            flags = np.broadcast_to(value.values, table.length)
            return np.flatnonzero(flags != 0), np.isnan(flags)
        if isinstance(value, np.ndarray) and not self.scope.columns([node]):
            positions = value[value != 0].astype(int)
            if (
                np.all(np.abs(value) <= table.length)
                and np.ptp(np.sign(np.r_[positions, positions[:1]])) == 0
            ):
                if (positions < 0).any():
                    return np.delete(np.arange(table.length), -positions - 1), np.zeros(
                        table.length, bool
                    )
                return positions - 1, np.zeros(table.length, bool)
        raise DataError(
            "subset must be true or false for each row, as in 'x > 0' or a boolean array, or an "
            "expression for R's row numbers, as in '1:10' or '-c(3, 7)'."
        )

    def _undefined(self, name: str, value: Any, table: Table, chosen: Array | None) -> bool:
        node = self.nodes[name]
        if isinstance(node, Name) or not isinstance(value, np.ndarray):
            return False
        made = np.isnan(value)
        for column in self.scope.columns([node]):
            made &= ~table.missing(column)
        made_values = value[made] if chosen is None else value[chosen][made[chosen]]
        return bool(len(made_values)) and not is_na(made_values[0])

    def _describe(self, rows: Rows, tally: Tally) -> None:
        for name, value in rows.values.items():
            if name in CLUSTERS:
                rows.values[name] = fingerprints(value)
                continue
            variable = tally.variables[name] = Variable.of(value)
            if isinstance(value, Factor):
                if value.text and len(value.keys) > MOST_LEVELS:
                    refuse_numbers_as_text(name, value.keys)
                used = value if rows.kept is None else replace(value, codes=value.codes[rows.kept])
                tally.levels[name] = Levels.of(used, name)
            if (name == WEIGHTS or name in self.offsets) and (
                isinstance(value, Factor) or (not variable.is_factor and len(variable.names) > 1)
            ):
                raise DataError(f"{self.nodes[name].text} must be one column of numbers.")
        if WEIGHTS in rows.values:
            weights = rows.values[WEIGHTS] = numbers(rows.values[WEIGHTS])
            used_weights = weights if rows.kept is None else weights[rows.kept]
            if used_weights.min() < 0:
                row = _first_row(weights < 0, rows.index, rows.kept)
                raise DataError(
                    f"The weight of row {row!r} is negative. Weights must be 0 or more."
                )
            tally.weighted_rows = int(np.count_nonzero(used_weights))


def coded(rows: Rows, variables: dict[str, Variable]) -> Rows:
    """Replace each factor by its codes among the model's levels."""
    for name, value in rows.values.items():
        if isinstance(value, Factor):
            rows.values[name] = value.recoded(variables[name].names).codes
        elif isinstance(value, Logical):
            rows.values[name] = (value.values == 1).view(np.int8)
        elif isinstance(value, Matrix) and len(value.suffixes) == 1:
            rows.values[name] = numbers(value)
    return rows


def _may_have_gaps(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind == "f" and not math.isfinite(np.add.reduce(value))
    if isinstance(value, Factor):
        return bool(value.codes.min(initial=0) < 0)
    return any(map(_may_have_gaps, value.inputs if isinstance(value, Matrix) else [value.values]))


def _suspects(values: dict[str, Any], length: int) -> list[str]:
    """The variables that may hold NA or Inf. A sum finds both in one quick pass."""
    if length < _ROWS_WORTH_THREADS:
        return [name for name, value in values.items() if _may_have_gaps(value)]
    return fold(list(values), lambda name: [name] * _may_have_gaps(values[name]), list.__add__)


def _complete(
    gaps: dict[str, Array], chosen: Array | None, length: int
) -> tuple[Array | None, dict[str, int]]:
    """The positions of the chosen rows that have no gap, and the gaps of each variable."""
    counts = {}
    incomplete: Any = False
    for name, flags in gaps.items():
        flags = flags if chosen is None else flags[chosen]
        if count := int(np.count_nonzero(flags)):
            counts[name], incomplete = count, incomplete | flags
    if not counts:
        return chosen, counts
    return np.flatnonzero(~incomplete) if chosen is None else chosen[~incomplete], counts


def _first_row(flags: Array, index: pd.Index, among: Array | None) -> Any:
    position = np.argmax(flags) if among is None else among[np.argmax(flags[among])]
    return index[position : position + 1].tolist()[0]


def _refuse_infinite(name: str, value: Any, rows: Rows) -> None:
    for column in value.inputs if isinstance(value, Matrix) else [value]:
        if not (isinstance(column, np.ndarray) and (infinite := np.isinf(column)).any()):
            continue
        if rows.kept is None or infinite[rows.kept].any():
            row = _first_row(infinite, rows.index, rows.kept)
            raise DataError(
                f"{name} is infinite in row {row!r}. Correct that value, or leave such rows "
                "out with subset=."
            )
