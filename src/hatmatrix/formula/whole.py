"""A whole column, seen only through passes over its chunks."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.data.levels import Levels
from hatmatrix.data.order import quantiles
from hatmatrix.formula.values import as_factor, is_missing, numbers

T = TypeVar("T")


@dataclass(frozen=True)
class Whole:
    """What a function may ask about its argument, exactly, wherever the rows are."""

    name: str
    reduce: Callable[[Callable[[Any], Any], Callable[[Any, Any], Any]], Any]
    value: Any = None  # all of it, if it is in memory

    @classmethod
    def of(cls, name: str, value: Any) -> Whole:
        return cls(name, lambda measure, _: measure(value), value)

    def where(self, keep: Callable[[Array], Array]) -> Whole:
        """Only the numbers that pass a test."""

        def kept(value: Any) -> Array:
            values = numbers(value)
            flags = keep(values)
            return values if flags.all() else values[flags]

        if self.value is not None:
            return Whole.of(self.name, kept(self.value))
        return Whole(self.name, lambda f, merge: self.reduce(lambda v: f(kept(v)), merge))

    def present(self) -> Whole:
        return self.where(lambda values: values == values)

    def length(self) -> int:
        return int(self.reduce(len, operator.add))

    def any(self, test: Callable[[Any], Any]) -> bool:
        return bool(self.reduce(lambda value: bool(np.any(test(value))), operator.or_))

    def has_missing(self) -> bool:
        return self.any(is_missing)

    def averages(self, measure: Callable[[Array], Sequence[Array]]) -> tuple[Array, int]:
        """The mean of each vector that `measure` makes of the numbers, and their count."""

        def sums(value: Any) -> Array:
            return np.array([len(value), *(each.sum(axis=-1) for each in measure(numbers(value)))])

        totals = self.reduce(sums, np.add)
        return totals[1:] / totals[0], int(totals[0])

    def mean(self) -> float:
        rough = self.averages(lambda x: [x])[0][0]
        return float(rough + self.averages(lambda x: [x - rough])[0][0])

    def spread(self, centre: float, lost: int = 1) -> float:
        """The root mean square about `centre`, with `lost` degrees of freedom."""
        (square,), count = self.averages(lambda x: [(x - centre) ** 2])
        return float(np.sqrt(square * count / (count - lost)))

    def range(self) -> tuple[float, float]:
        def ends(value: Any) -> Array:
            values = numbers(value)
            return np.array([-values.min(initial=np.inf), values.max(initial=-np.inf)])

        low, high = self.reduce(ends, np.maximum)
        return -float(low), float(high)

    def quantiles(self, probabilities: Sequence[float] | Array) -> Array:
        if self.value is not None:
            return quantiles(numbers(self.value), probabilities)
        return quantiles(
            lambda f, merge: self.reduce(lambda v: f(numbers(v)), merge), probabilities
        )

    def levels(self) -> tuple[str, ...]:
        """A factor's levels, unused ones too."""
        name = self.name
        levels = self.reduce(
            lambda value: Levels.of(as_factor(value), name), lambda a, b: a.merged(b, name)
        )
        return tuple(levels.labels(name, ordered=False, keep_unused=True))
