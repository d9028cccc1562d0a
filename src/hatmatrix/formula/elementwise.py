"""Functions of one row at a time, and those that build constants."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from hatmatrix.arrays import Array
from hatmatrix.data.columns import Factor, Logical, Times, text
from hatmatrix.errors import FormulaError
from hatmatrix.formula import operators
from hatmatrix.formula.registry import register
from hatmatrix.formula.syntax import Name, Node
from hatmatrix.formula.values import (
    Matrix,
    is_missing,
    logical,
    matrix,
    numbers,
    strings,
    truth,
)
from hatmatrix.numerals import round_as_r, signif

_MATHS: dict[str, Callable[[Array], Array]] = {
    **{name: getattr(np, name) for name in ("exp", "expm1", "log2", "log10", "log1p", "sqrt")},
    **{name: getattr(np, name) for name in ("abs", "sign", "floor", "trunc")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan")},
    **{f"a{name}h": getattr(np, f"arc{name}h") for name in ("sin", "cos", "tan")},
    "ceiling": np.ceil,
    "plogis": special.expit,
    "qlogis": special.logit,
    "pnorm": special.ndtr,
    "qnorm": special.ndtri,
    "gamma": special.gamma,
    "lgamma": special.gammaln,
}


def _on_numbers(function: Callable[[Array], Array]) -> Callable[[Any], Array]:
    return lambda x: function(numbers(x))


for _name, _function in _MATHS.items():
    register(_name)(_on_numbers(_function))

register("I")(lambda x: x)
register("offset")(lambda object: numbers(object))
register("round")(lambda x, digits=0: round_as_r(numbers(x), digits))
register("signif")(lambda x, digits=6: signif(numbers(x), digits))
register("atan2", columns=2)(lambda y, x: np.arctan2(numbers(y), numbers(x)))
register("is.na")(lambda x: logical(is_missing(x)))
register("is.finite")(lambda x: logical(np.isfinite(numbers(x))))
register("as.logical")(lambda x: Logical(truth(x)))
register("as.character")(lambda x: text(strings(x)))


@register("log", "logb")
def log(x: Any, base: float | None = None) -> Array:
    if base in (2, 10):
        return _MATHS[f"log{base:.0f}"](numbers(x))
    return np.asarray(np.log(numbers(x)) / np.log(base) if base else np.log(numbers(x)))


@register("pmin", columns=0)
def pmin(*values: Any, na_rm: bool = False) -> Array:
    return reduce(np.fmin if na_rm else np.minimum, map(numbers, values))


@register("pmax", columns=0)
def pmax(*values: Any, na_rm: bool = False) -> Array:
    return reduce(np.fmax if na_rm else np.maximum, map(numbers, values))


@register("xor", columns=2)
def xor(x: Any, y: Any) -> Logical:
    return Logical(np.abs(truth(x) - truth(y)))


@register("ifelse", columns=3)
def ifelse(test: Any, yes: Any, no: Any) -> Any:
    operators.check_lengths(test, yes, no)
    flags = truth(test)
    if any(isinstance(each, Factor) and not each.text for each in (yes, no)):
        raise FormulaError("ifelse() would lose a factor's labels. Wrap it in as.character().")
    if isinstance(yes, Factor) or isinstance(no, Factor):
        return text(np.where(np.isnan(flags), np.nan, np.where(flags, strings(yes), strings(no))))
    chosen = np.select([flags == 1, flags == 0], [numbers(yes), numbers(no)], np.nan)
    return Logical(chosen) if isinstance(yes, Logical) and isinstance(no, Logical) else chosen


@register("as.Date")
def as_date(x: Any, format: str = "ISO8601") -> Times:
    if isinstance(x, Factor):
        seconds = [time.timestamp() for time in pd.to_datetime(x.labels, format=format)]
        x = Times(x.spread(seconds, np.nan), False)
    return Times(np.floor(numbers(x.counted_in(days=True) if isinstance(x, Times) else x)), True)


@register("cbind", columns=0)
def cbind(*values: Any, spelt: Sequence[tuple[Node, str | None]]) -> Matrix:
    operators.check_lengths(values[0], *values)
    columns, names = list[Array](), list[str]()
    for value, (node, keyword) in zip(values, spelt):
        if isinstance(value, Matrix):
            columns += list(value.at(slice(None)))
            names += value.suffixes
        else:
            columns.append(numbers(value))
            names.append(keyword or (node.name if isinstance(node, Name) else ""))
    return matrix(np.broadcast_arrays(*columns), names)


@register("c", columns=0)
def concatenate(*values: Any) -> Any:
    if any(isinstance(value, Factor) for value in values):
        return text(np.concatenate([strings(value) for value in values]))
    joined = np.concatenate([np.empty(0), *map(numbers, values)])
    return Logical(joined) if all(isinstance(value, Logical) for value in values) else joined


@register("seq", columns=0)
def seq(
    from_: float | None = None,
    to: float | None = None,
    by: float | None = None,
    length_out: float | None = None,
) -> Array:
    if length_out is None:
        if to is None:
            from_, to = None, from_
        return operators.sequence(1 if from_ is None else from_, 1 if to is None else to, by)
    steps = operators.sequence(0, np.ceil(length_out) - 1, 1)
    if from_ is not None and to is not None:
        return np.linspace(from_, to, len(steps))
    by = 1 if by is None else by
    return (1 if from_ is None else from_) + by * steps if to is None else to - by * steps[::-1]


@register("rep")
def rep(x: Any, times: Any = 1, each: float = 1) -> Any:
    if len(x) * np.max(times) * each > operators.MOST_SEQUENCE:
        raise FormulaError(f"a vector is limited to {operators.MOST_SEQUENCE:,} values.")
    values = np.repeat(strings(x) if isinstance(x, Factor) else numbers(x), int(each))
    values = np.repeat(values, times.astype(int)) if np.ndim(times) else np.tile(values, int(times))
    return text(values) if isinstance(x, Factor) else values
