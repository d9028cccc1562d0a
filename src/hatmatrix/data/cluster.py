"""A Dask DataFrame as a source. Work goes to the partitions, and only measures come back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import dask
import pandas as pd

from hatmatrix.data.table import Table
from hatmatrix.errors import DataError

T = TypeVar("T")

_FAN_IN = 8


def _on_table(function: Callable[[Table], T], partition: pd.DataFrame) -> T:
    return function(Table(partition))


def _merged(merge: Callable[[T, T], T], *measures: T) -> T:
    return reduce(merge, measures)


class DaskSource:
    def __init__(self, frame: Any) -> None:
        if frame.ndim != 2:
            raise DataError("The data must be a Dask DataFrame, with named columns.")
        self.frame = frame.copy()
        self.names = tuple(map(str, frame.columns))

    def _select(self, columns: Sequence[str]) -> Any:
        wanted = set(columns or self.names[:1])
        return self.frame[[name for name in self.frame.columns if str(name) in wanted]]

    def _measures(self, columns: Sequence[str], measure: Callable[[Table], Any]) -> list[Any]:
        task = dask.delayed(partial(_on_table, measure), name="hatmatrix-measure", pure=False)
        return [task(partition) for partition in self._select(columns).to_delayed()]

    def reduce(
        self, columns: Sequence[str], measure: Callable[[Table], T], merge: Callable[[T, T], T]
    ) -> T:
        level = self._measures(columns, measure)
        task = dask.delayed(partial(_merged, merge), name="hatmatrix-merge", pure=False)
        while len(level) > 1:
            level = [task(*level[k : k + _FAN_IN]) for k in range(0, len(level), _FAN_IN)]
        return level[0].compute()  # type: ignore[no-any-return]

    def first(self, columns: Sequence[str], measure: Callable[[Table], T | None]) -> T | None:
        found = (each.compute() for each in self._measures(columns, measure))
        return next((each for each in found if each is not None), None)

    def rowwise(self, columns: Sequence[str], compute: Callable[[Table], Any], empty: Any) -> Any:
        selected = self._select(columns)
        meta = empty.set_axis(selected._meta.index)
        return selected.map_partitions(partial(_on_table, compute), meta=meta)
