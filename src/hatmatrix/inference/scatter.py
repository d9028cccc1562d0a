"""What every scatter plot of a fit is made of: points, the extreme ones, and a trend."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.errors import ModelError
from hatmatrix.fitting.fit import Fit

Curve: TypeAlias = tuple[Array, Array]

_LABELLED = 3
_SPAN = 2 / 3
_MOST_SMOOTHED, _BINS = 10_000, 1000


@dataclass(frozen=True)
class Scatter:
    x: Array
    y: Array
    extremes: dict[int, Any]  # row labels by position, the most extreme first
    trend: Curve | None = None
    line: tuple[float, float] | None = None  # intercept and slope


class UsedRows:
    """The rows of a fit that have weight, which are the ones that are drawn."""

    def __init__(self, fit: Fit) -> None:
        if not fit.df_resid:
            raise ModelError("The fit has no residual degrees of freedom: no residuals to plot.")
        self.fit, self._used = fit, None
        self.labels: pd.Index = fit.frame.labels()
        if fit.nobs < len(self.labels):
            self._used = fit.collect(lambda rows: rows.prior > 0)
            self.labels = self.labels[self._used]

    def numbers(self) -> Array:
        """From 1. As in R, rows that na_action="exclude" pads are counted too."""
        if self.fit.model.spec.na_action != "exclude" or self.fit.frame.rows is None:
            return np.arange(1, len(self.labels) + 1)
        return np.flatnonzero(self.fit.rowwise(lambda _: 1, "", weighted_only=True) == 1) + 1

    def collect(self, compute: Any, wide: bool = False) -> Array:
        values = self.fit.collect(compute, wide)
        return values if self._used is None else values[..., self._used]


def extremes(labels: pd.Index, sizes: Array, count: int = _LABELLED) -> dict[int, Any]:
    """The rows of the largest sizes. Of equal ones the first wins, as in R."""
    least = np.partition(sizes, -count)[-count] if len(sizes) > count else -np.inf
    largest = np.flatnonzero(sizes >= least)
    largest = largest[np.argsort(-sizes[largest], kind="stable")[:count]]
    return dict(zip(largest.tolist(), labels[largest]))


def is_constant(values: Array) -> bool:
    return bool(np.ptp(values) <= 1e-10 * np.abs(values).max())


def trend(x: Array, y: Array, robust: bool) -> Curve | None:
    """R's `lowess`, with three robustness iterations or none."""
    if len(x) < 4 or is_constant(x):
        return None
    order = np.argsort(x)
    x, y, iterations = x[order], y[order], 3 if robust else 0
    if len(x) <= _MOST_SMOOTHED:
        return x, _lowess(x, y, iterations)
    weights = np.ones(len(x))
    while True:
        # Rows are reweighted one by one, since a bin's mean would hide its outliers.
        middles, means = _binned(x, y, weights)
        curve = middles, _lowess(middles, means, 0)
        if not iterations:
            return curve
        misses = np.abs(y - np.interp(x, *curve))
        if not (cutoff := 6 * np.median(misses)):
            return curve
        weights, iterations = (1 - np.minimum(misses / cutoff, 1) ** 2) ** 2, iterations - 1


def _binned(x: Array, y: Array, weights: Array) -> Curve:
    """Bins of equal weight, so that each counts the same in the smoother."""
    running = np.cumsum(weights)
    marks = np.searchsorted(running, np.linspace(0, running[-1], 2 * _BINS, False), "right")
    starts, middles = marks[::2], marks[1::2]
    return x[middles], np.add.reduceat(weights * y, starts) / np.add.reduceat(weights, starts)


def _lowess(x: Array, y: Array, iterations: int) -> Array:
    from statsmodels.nonparametric.smoothers_lowess import lowess

    window = int(_SPAN * len(x))
    if (x[window - 1 :] == x[: len(x) - window + 1]).any():
        # statsmodels cannot weigh a window of equal x.
        return np.asarray(pd.Series(y).groupby(x).transform("median" if iterations else "mean"))
    unit = (x - x[0]) / (x[-1] - x[0])  # its guards against rounding are absolute
    with np.errstate(all="ignore"):
        return np.asarray(lowess(y, unit, _SPAN, iterations, 0.01, is_sorted=True)[:, 1])
