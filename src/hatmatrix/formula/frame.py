"""The model frame: a formula's variables on a source of data, visited block by block."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn, TypeVar

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.data.order import quantiles
from hatmatrix.data.table import Source, Table
from hatmatrix.errors import DataError, HatmatrixError, listing
from hatmatrix.formula.block import Block, map_blocks, reduce_blocks, rows_per_block, sample_block
from hatmatrix.formula.rows import WEIGHTS, Recipe, Rows, coded
from hatmatrix.formula.variables import Tally, Variable

T = TypeVar("T")


class _MoreLevelsError(HatmatrixError):
    """A later chunk has levels that the first one lacks."""


@dataclass(frozen=True)
class RowResult:
    """How to compute and label values that come one to a row."""

    compute: Callable[[Block], Any]
    names: str | Sequence[str]  # one name makes a Series
    size: int
    padding: Any = None  # what an incomplete row gets; None leaves it out
    skip_weightless: Callable[[Block], Array] | None = None
    finish: Callable[[pd.DataFrame], pd.DataFrame] | None = None  # to give columns other dtypes

    def empty(self) -> Any:
        return self._labelled(np.empty((self._width, 0)), None)

    def of(self, rows: Rows) -> Any:
        values = map_blocks(rows, self.compute, self._width, self.size)
        shown = rows.kept
        wanted: Any = None
        if self.skip_weightless and len(rows):
            weights = self.skip_weightless
            wanted = map_blocks(rows, weights, 1, self.size)[0] != 0
        if self.padding is not None and rows.kept is not None and rows.kept is not rows.chosen:
            shown = rows.chosen
            complete = np.isin(np.arange(len(rows.index)) if shown is None else shown, rows.kept)
            values = _padded(values, complete, self.padding)
            wanted = None if wanted is None else _padded(wanted[None], complete, True)[0]
        index = rows.index.view() if shown is None else rows.index[shown]
        if wanted is not None and not wanted.all():
            values, index = values[:, wanted], index[wanted]
        return self._labelled(values, index)

    @property
    def _width(self) -> int:
        return 1 if isinstance(self.names, str) else len(self.names)

    def _labelled(self, values: Array, index: pd.Index | None) -> Any:
        if isinstance(self.names, str):
            return pd.Series(values[0], index, name=self.names, copy=False)
        frame = pd.DataFrame(values.T, index, pd.Index(self.names), copy=False)
        return self.finish(frame) if self.finish else frame


def _padded(values: Array, complete: Array, padding: Any) -> Array:
    result = np.empty((len(values), len(complete)), values.dtype)
    result[:] = np.reshape(padding, (-1, 1))
    result[:, complete] = values
    return result


class ModelFrame:
    """Data in memory is evaluated once. Other data is evaluated again in every pass.

    The levels of streamed data are first taken from one chunk, and the first full pass checks
    them, so that most fits read their files only once. See `settled`.
    """

    tally: Tally
    variables: dict[str, Variable]

    def __init__(self, recipe: Recipe, source: Source, known: dict[str, Any]) -> None:
        self.recipe, self.source = recipe, source
        self.rows: Rows | None = None
        self.surveyed = isinstance(source, Table)
        if isinstance(source, Table):
            rows, tally = recipe.evaluate(source, known)
            self._adopt(tally)
            self.rows = coded(rows, self.variables)
        elif first := source.first(recipe.columns(), partial(_first_look, recipe)):
            self.tally, recipe.scope.in_days = first
            self.variables = self.tally.described()
        else:
            self.survey()

    def settled(self, fit: Callable[[], T]) -> T:
        """Run a fit, and again if it turns out to have started with too few levels."""
        guessed = self.variables
        try:
            return fit()
        except HatmatrixError:
            self.survey()
            if self.variables == guessed:
                raise
        return fit()

    def survey(self) -> None:
        """Make sure that the levels and counts are those of all the rows."""
        recipe = self.recipe
        if not self.surveyed:
            self._adopt(self.source.reduce(recipe.columns(), partial(_tally, recipe), Tally.merged))

    def _adopt(self, tally: Tally) -> None:
        self.tally, self.surveyed = tally, True
        if not tally.rows:
            _refuse_empty(tally, self.recipe)
        if not tally.weighted_rows:
            raise DataError("All the weights are zero, so no row is left to fit.")
        self.variables = tally.described()

    def reduce(self, measure: Callable[[Block], T], merge: Callable[[T, T], T], size: int = 0) -> T:
        """One pass: measure each block, and merge the measures in the order of the rows."""
        size = size or rows_per_block(0)
        if self.rows is not None:
            return reduce_blocks(self.rows, measure, merge, size)
        guessed = self.variables
        visit = partial(_visit, self.recipe, guessed, measure, merge, size)
        tally, result = self.source.reduce(self.recipe.columns(), visit, partial(_joined, merge))
        if not self.surveyed:
            self._adopt(tally)
            if self.variables != guessed:
                raise _MoreLevelsError
        if (tally.rows, tally.described()) != (self.tally.rows, self.variables):
            raise DataError("The data has changed since the model was fitted. Fit it again.")
        merged: T = result[0]
        return merged

    def sample(self, measure: Callable[[Block], T]) -> T:
        """Measure a few rows."""
        if self.rows is not None:
            return measure(sample_block(self.rows))
        take = partial(_sample, self.recipe, self.variables, measure)
        found = self.source.first(self.recipe.columns(), take)
        assert found
        return found[0]

    def rowwise(self, result: RowResult) -> Any:
        """A pandas object for data in memory, and a lazy one otherwise."""
        if self.rows is not None:
            return result.of(self.rows)
        compute = partial(_rowwise, self.recipe, self.variables, result)
        return self.source.rowwise(self.recipe.columns(), compute, result.empty())

    def collect(self, compute: Callable[[Block], Any], size: int = 0) -> Array:
        """Values for all complete rows, in memory, along the last axis."""
        parts = self.reduce(lambda block: [np.asarray(compute(block))], list.__add__, size)
        return np.concatenate(parts, axis=-1)

    def labels(self) -> pd.Index:
        first, *rest = self.reduce(lambda block: [block.labels], list.__add__, 2**40)
        return first.append(rest)

    def quantiles(
        self, compute: Callable[[Block], Array], probabilities: Sequence[float], size: int = 0
    ) -> Array:
        if self.rows is not None:
            return quantiles(self.collect(compute, size), probabilities)

        def scan(measure: Callable[[Array], Any], merge: Callable[[Any, Any], Any]) -> Any:
            return self.reduce(lambda block: measure(compute(block)), merge, size)

        return quantiles(scan, probabilities)

    @property
    def weighted(self) -> bool:
        return WEIGHTS in self.recipe.nodes


def _evaluated(recipe: Recipe, table: Table) -> tuple[Rows, Tally]:
    with np.errstate(all="ignore"):
        return recipe.evaluate(table)


def _tally(recipe: Recipe, table: Table) -> Tally:
    return _evaluated(recipe, table)[1]


def _first_look(recipe: Recipe, table: Table) -> tuple[Tally, dict[str, bool]] | None:
    tally = _tally(recipe, table)
    return (tally, recipe.scope.in_days) if tally.rows else None


def _visit(
    recipe: Recipe,
    variables: dict[str, Variable],
    measure: Callable[[Block], T],
    merge: Callable[[T, T], T],
    size: int,
    table: Table,
) -> tuple[Tally, list[T]]:
    rows, tally = _evaluated(recipe, table)
    fits = all(
        own.is_factor == variables[name].is_factor and set(own.names) <= set(variables[name].names)
        for name, own in tally.described().items()
    )
    if not (tally.rows and fits):
        return tally, []
    with np.errstate(all="ignore"):
        return tally, [reduce_blocks(coded(rows, variables), measure, merge, size)]


def _joined(
    merge: Callable[[T, T], T], left: tuple[Tally, list[T]], right: tuple[Tally, list[T]]
) -> tuple[Tally, list[T]]:
    results = left[1] + right[1]
    return left[0].merged(right[0]), [merge(*results)] if len(results) == 2 else results


def _sample(
    recipe: Recipe, variables: dict[str, Variable], measure: Callable[[Block], T], table: Table
) -> list[T] | None:
    rows, tally = _evaluated(recipe, table)
    with np.errstate(all="ignore"):
        return [measure(sample_block(coded(rows, variables)))] if tally.rows else None


def _rowwise(
    recipe: Recipe, variables: dict[str, Variable], result: RowResult, table: Table
) -> Any:
    rows, tally = _evaluated(recipe, table)
    return result.of(coded(rows, variables) if tally.rows else rows)


def _refuse_empty(tally: Tally, recipe: Recipe) -> NoReturn:
    if not tally.omitted:
        raise DataError(f"The {'subset' if recipe.subset else 'data'} has no rows.")
    if empty := [name for name, count in tally.gaps.items() if count == tally.omitted]:
        raise DataError(f"No row is complete: {listing(empty)} is missing in all. Leave it out.")
    counts = listing(f"{count} in {name}" for name, count in tally.gaps.items())
    raise DataError(f"No row is complete. Values missing: {counts}. Use fewer of these variables.")
