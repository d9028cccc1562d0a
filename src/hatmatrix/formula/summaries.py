"""Functions that summarize a column, or scale it by its summaries."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import FormulaError
from hatmatrix.formula.registry import register
from hatmatrix.formula.values import numbers
from hatmatrix.formula.whole import Whole

learner = partial(register, learns=True)


def _complete(x: Whole, na_rm: bool) -> Whole:
    if not na_rm and x.has_missing():
        raise FormulaError(f"{x.name} has missing values, so this is NA. Add na.rm = TRUE.")
    return x.present()


@learner("mean")
def mean(x: Whole, trim: float = 0, na_rm: bool = False) -> Array:
    x = _complete(x, na_rm)
    if not trim:
        return np.array([x.mean()])
    count = x.length()
    cut = min(int(count * trim), (count - 1) // 2)
    low, high = x.quantiles(np.array([cut, count - 1 - cut]) / max(count - 1, 1))
    winsorized = x.averages(lambda values: [np.clip(values, low, high)])[0]
    return np.asarray((winsorized * count - cut * (low + high)) / (count - 2 * cut))


@learner("sd")
def sd(x: Whole, na_rm: bool = False) -> Array:
    x = _complete(x, na_rm)
    return np.array([x.spread(x.mean())])


@learner("var")
def var(x: Whole, *, na_rm: bool = False) -> Array:
    return sd(x, na_rm) ** 2


@learner("sum")
def total(x: Whole, *, na_rm: bool = False) -> Array:
    return np.array([_complete(x, na_rm).reduce(np.sum, np.add)])


@learner("length")
def length(x: Whole) -> Array:
    return np.array([x.length()])


@learner("range", columns=0)
def extremes(*columns: Whole, na_rm: bool = False) -> Array:
    ends = np.array([_complete(x, na_rm).range() for x in columns])
    return np.array([ends[:, 0].min(), ends[:, 1].max()])


@learner("min", columns=0)
def minimum(*columns: Whole, na_rm: bool = False) -> Array:
    return extremes(*columns, na_rm=na_rm)[:1]


@learner("max", columns=0)
def maximum(*columns: Whole, na_rm: bool = False) -> Array:
    return extremes(*columns, na_rm=na_rm)[1:]


@learner("quantile")
def quantile(
    x: Whole, probs: Any = (0, 0.25, 0.5, 0.75, 1), na_rm: bool = False, names: bool = True
) -> Array:
    probabilities = np.atleast_1d(probs)
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise FormulaError("probs must lie between 0 and 1.")
    return _complete(x, na_rm).quantiles(probabilities)


@learner("median")
def median(x: Whole, na_rm: bool = False) -> Array:
    return quantile(x, 0.5, na_rm)


@learner("IQR")
def interquartile_range(x: Whole, na_rm: bool = False) -> Array:
    return np.diff(quantile(x, (0.25, 0.75), na_rm))


def _scaled(centre: float, spread: float, x: Any) -> Array:
    return (numbers(x) - centre) / spread


@learner("scale")
def scale(x: Whole, center: Any = True, scale: Any = True) -> Callable[[Any], Array]:
    x = x.present()
    centre = x.mean() if center is True else float(center)
    spread = x.spread(centre) if scale is True else float(scale) or 1.0
    if spread == 0:
        raise FormulaError(f"{x.name} is constant, so it cannot be scaled. Leave it out.")
    return partial(_scaled, centre, spread)


@learner("center")
def center(x: Whole) -> Callable[[Any], Array]:
    return scale(x, True, False)


@learner("standardize")
def standardize(
    x: Whole, center: bool = True, rescale: bool = True, ddof: int = 0
) -> Callable[[Any], Array]:
    """Patsy's, which divides by n."""
    present = x.present()
    return scale(x, bool(center), bool(rescale) and present.spread(present.mean(), ddof))
