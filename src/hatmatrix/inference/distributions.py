"""Tail areas and quantiles. A test on no degrees of freedom has no p-value."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from hatmatrix.arrays import Array
from hatmatrix.numerals import NA


def t_pvalue(statistic: Array, df: float) -> Array:
    size = -np.abs(statistic)
    return 2 * (special.ndtr(size) if df == math.inf else special.stdtr(df, size))


def t_quantile(alpha: float, df: float) -> float:
    """The half-width, in standard errors, of a two-sided interval."""
    return -float(special.ndtri(alpha / 2) if df == math.inf else special.stdtrit(df, alpha / 2))


def ratio(top: Any, bottom: Any) -> Any:
    with np.errstate(all="ignore"):
        return np.divide(top, bottom)


def f_statistic(change: Any, df: Any, scale: Any) -> Array:
    statistic = ratio(ratio(change, df), scale)
    return np.where((np.abs(df) > 0) & ~(statistic < 0), statistic, NA)


def f_pvalue(statistic: Any, df: Any, error_df: Any) -> Array:
    if np.all(np.isinf(error_df)):
        return chi2_pvalue(statistic * np.abs(df), np.abs(df))
    return np.where(np.isnan(statistic), statistic, special.fdtrc(np.abs(df), error_df, statistic))


def chi2_pvalue(statistic: Any, df: Any) -> Array:
    """A model that shrinks has negative df and a negative statistic."""
    signed = statistic * np.sign(df)
    return np.where((np.abs(df) > 0) & (signed >= 0), special.chdtrc(np.abs(df), signed), NA)


def root(function: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq

    return float(brentq(function, low, high, xtol=1e-300, rtol=1e-14, maxiter=500))


def range_pvalue(statistics: Array, groups: int, df: float) -> Array:
    """The upper tail of the studentized range.

    SciPy's takes 10 ms a value, and a table may have thousands. Both integrands are smooth and
    vanish at their ends, where the trapezoid rule is accurate to rounding.
    """
    low, high = np.log(special.chdtri(df, [1 - 1e-15, 1e-15]) / df) / 2
    logs = np.linspace(low, high, max(48, int((high - low) * 16)))
    weights = np.exp(df * (logs - np.expm1(2 * logs) / 2))
    z = np.linspace(-8.5, 8.5, 137)
    below, density = special.ndtr(z), np.exp(-z * z / 2)
    density *= groups / density.sum()

    def tail(statistic: float) -> float:
        within = below - special.ndtr(z - statistic * np.exp(logs)[:, None])
        return float(weights @ (below ** (groups - 1) - within ** (groups - 1)) @ density)

    return np.clip([tail(each) for each in statistics] / weights.sum(), 0, 1)


def quadratic_form_below_zero(eigenvalues: Array) -> float:
    """P(sum of eigenvalue * z² <= 0), by inverting its transform through the saddle point."""
    from scipy.integrate import quad

    if eigenvalues.min() >= 0 or eigenvalues.max() <= 0:
        return float(eigenvalues.max() <= 0)
    if eigenvalues.sum() < 0:
        return 1 - quadratic_form_below_zero(-eigenvalues)

    def log_transform(s: complex) -> Any:
        return -np.log(1 + 2 * s * eigenvalues).sum() / 2 - np.log(s)

    def slope(s: float) -> float:
        return float(-(eigenvalues / (1 + 2 * s * eigenvalues)).sum() - 1 / s)

    pole = -0.5 / eigenvalues.min()
    saddle = root(slope, pole * 1e-12, pole * (1 - 1e-12))
    peak = log_transform(saddle)
    area = quad(
        lambda t: np.exp(log_transform(saddle * (1 + 1j * t)) - peak).real,
        0,
        np.inf,
        epsabs=1e-11,
        epsrel=1e-11,
        limit=500,
    )[0]
    return float(area * saddle * np.exp(peak) / np.pi)
