"""R's arithmetic, comparisons and three-valued logic."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.data.collation import collated
from hatmatrix.data.columns import Factor, Logical, Times
from hatmatrix.errors import FormulaError
from hatmatrix.formula.values import as_factor, is_missing, logical, numbers, strings, truth

MOST_SEQUENCE = 100_000_000


def power(base: Array, exponent: Any) -> Array:
    """NumPy's ** trades the last bit for speed on some processors, even for small integers."""
    return (
        base * base if np.size(exponent) == 1 and exponent == 2 else np.float_power(base, exponent)
    )


_ARITHMETIC: dict[str, Callable[[Array, Array], Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS: dict[str, Callable[[Array, Array], Array]] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
}


def unary(operator: str, value: Any) -> Any:
    if operator == "!":
        return Logical(1 - truth(value))
    return -numbers(value) if operator == "-" else numbers(value)


def binary(operator: str, left: Any, right: Any) -> Any:
    if operator == "%in%":
        return _member(left, right)
    if operator == ":":
        if len(left) != 1 or len(right) != 1:
            raise FormulaError("a:b needs two single numbers. Cross factors with interaction().")
        return sequence(numbers(left)[0], numbers(right)[0])
    check_lengths(left, right)
    if operator in _COMPARISONS:
        return _compare(operator, left, right)
    if operator in ("&", "|"):
        first, second = truth(left), truth(right)
        decisive = float(operator == "|")
        undecided = np.maximum(first, second)  # NA if either is
        return Logical(np.where((first == decisive) | (second == decisive), decisive, undecided))
    if operator not in _ARITHMETIC:
        advice = f" Use {operator[0]}, which works row by row." if "%" not in operator else ""
        raise FormulaError(f"the operator {operator} is not supported.{advice}")
    if isinstance(left, Times) and isinstance(right, Times) and not (left.dates and right.dates):
        raise FormulaError("R picks the unit of a time difference itself. Use as.numeric() first.")
    return _ARITHMETIC[operator](numbers(left), numbers(right))


def check_lengths(*values: Any) -> None:
    lengths = sorted({len(value) for value in values} - {1})
    if len(lengths) > 1:
        raise FormulaError(f"it combines {lengths[0]} values with {lengths[-1]}.")


def sequence(start: float, stop: float, step: float | None = None) -> Array:
    step = (1 if stop >= start else -1) if step is None else step
    steps = (stop - start) / step if stop != start else 0
    if not 0 <= steps <= MOST_SEQUENCE:
        raise FormulaError(
            f"no sequence of up to {MOST_SEQUENCE:,} values has these ends and step."
        )
    values = start + step * np.arange(int(steps + 1e-10) + 1.0)
    return np.asarray(np.minimum(values, stop) if step > 0 else np.maximum(values, stop))


def _compare(operator: str, left: Any, right: Any) -> Logical:
    if isinstance(left, Times) or isinstance(right, Times):
        left, right = _seconds(left, right), _seconds(right, left)
    if isinstance(left, Factor) or isinstance(right, Factor):
        first, second = _ranks(as_factor(left), as_factor(right), operator in ("==", "!="))
    else:
        first, second = numbers(left), numbers(right)
    return logical(_COMPARISONS[operator](first, second), np.isnan(first) | np.isnan(second))


def _seconds(value: Any, other: Any) -> Array:
    if isinstance(value, Factor):
        times = pd.DatetimeIndex(value.labels).tz_localize(other.zone)
        return value.spread([time.timestamp() for time in times], np.nan)
    times = value if isinstance(value, Times) else Times(numbers(value), other.dates)
    return times.counted_in(days=False).values


def _ranks(left: Factor, right: Factor, equality: bool) -> tuple[Array, Array]:
    """Numbers that compare as the labels do."""
    order = list(dict.fromkeys(left.labels + right.labels))
    if not equality:
        if left.ordered or right.ordered:
            order = left.labels if left.ordered else right.labels
        elif any(side.declared for side in (left, right)) or not (left.text or right.text):
            raise FormulaError("the levels of a factor have no order. Use ordered(), or %in%.")
        else:
            order = collated(order)
    rank = {each: float(position) for position, each in enumerate(order)}
    first, second = (
        side.spread([rank.get(each, np.nan) for each in side.labels], np.nan)
        for side in (left, right)
    )
    return first, second


def _member(value: Any, wanted: Any) -> Logical:
    with_missing = bool(is_missing(wanted).any())
    if isinstance(value, Factor) or isinstance(wanted, Factor):
        factor, members = as_factor(value), set(strings(wanted))
        return logical(factor.spread([each in members for each in factor.labels], with_missing))
    return logical(np.isin(numbers(value), numbers(wanted)) | (is_missing(value) & with_missing))
