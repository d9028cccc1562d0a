"""The levels of a factor, gathered chunk by chunk."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from hatmatrix.data.collation import collated
from hatmatrix.data.columns import Factor, label
from hatmatrix.errors import DataError

MOST_LEVELS = 10_001


@dataclass(frozen=True)
class Levels:
    """The keys that rows use, and every order that a chunk declared for them."""

    used: frozenset[Any]
    orders: frozenset[tuple[Any, ...]]

    @classmethod
    def of(cls, factor: Factor, name: str) -> Levels:
        used = factor.keys[factor.used()]
        _refuse_too_many(len(used), name)
        orders = [tuple(factor.keys.tolist())] if factor.declared else []
        return cls(frozenset(used.tolist()), frozenset(orders))

    def merged(self, other: Levels, name: str) -> Levels:
        used = self.used | other.used
        _refuse_too_many(len(used), name)
        return Levels(used, self.orders | other.orders)

    def labels(self, name: str, ordered: bool, keep_unused: bool = False) -> tuple[str, ...]:
        keys: Any = max(self.orders, key=len, default=())
        agreed = self.used <= set(keys) and all(_within(order, keys) for order in self.orders)
        if agreed:
            keys = [key for key in keys if keep_unused or key in self.used]
        elif self.orders and ordered:
            raise DataError(
                f"The parts of the data disagree on the order of the levels of {name}. "
                "State it with ordered(x, levels = c(...))."
            )
        elif any(isinstance(key, str) for key in self.used):
            keys = collated(map(label, self.used))
        else:
            keys = sorted(self.used)
        return tuple(dict.fromkeys(map(label, keys)))


def _within(short: tuple[Any, ...], long: tuple[Any, ...]) -> bool:
    remaining = iter(long)
    return all(key in remaining for key in short)


def _refuse_too_many(count: int, name: str) -> None:
    if count > MOST_LEVELS:
        raise DataError(
            f"{name} has at least {count:,} levels, and a model is limited to "
            f"{MOST_LEVELS - 1:,} columns. If it is an ID, leave it out; if it holds numbers, "
            "use as.numeric()."
        )
