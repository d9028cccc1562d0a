"""Coefficients with standard errors, under statsmodels' names."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.errors import HatmatrixWarning, probability, warn
from hatmatrix.fitting.fit import Fit
from hatmatrix.inference.distributions import t_pvalue, t_quantile
from hatmatrix.render import cells
from hatmatrix.results.tables import Printout, Style, Table

HEADERS = {
    letter: pd.Index(["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"])
    for letter in "tz"
}


def wald_tests(fit: Fit, errors: Array, df: float) -> Array:
    """A row for each kept coefficient: its estimate, error, statistic and p-value."""
    estimates = fit.estimates
    with np.errstate(all="ignore"):
        statistics = estimates * math.nan if fit.constant_response else estimates / errors
    return np.array([estimates, errors, statistics, t_pvalue(statistics, df)]).T


def headers(df: float) -> pd.Index:
    return HEADERS["z" if df == math.inf else "t"].view()


def checked_alpha(alpha: float) -> float:
    if probability("alpha", alpha) > 0.5:
        message = (
            f"alpha={alpha:g} asks for a {1 - alpha:.0%} interval. Is it R's level, 1 - alpha?"
        )
        warn(message, HatmatrixWarning)
    return alpha


def interval_table(limits: Array, names: pd.Index, alpha: float) -> Table:
    percents = [100 * alpha / 2, 100 - 100 * alpha / 2]
    decimals = len(
        np.format_float_positional(percents[0], 3, fractional=False, trim="-").partition(".")[2]
    )
    return Table.styled(
        Style(cells.plain), limits, names, [f"{p:.{decimals}f} %" for p in percents]
    )


class Estimates(Printout):
    def __init__(self, fit: Fit) -> None:
        self._fit = fit

    @cached_property
    def _tests(self) -> Array:
        """`wald_tests`, with a row for each name."""
        fit = self._fit
        return fit.with_aliased(wald_tests(fit, fit.errors, fit.test_df))

    def _names(self) -> pd.Index:
        return self._fit.design.index()

    def _column(self, position: int) -> pd.Series:
        return pd.Series(self._tests[:, position], self._names(), copy=True)

    @cached_property
    def params(self) -> pd.Series:
        """The coefficients under R's names; aliased ones are NaN."""
        return self._column(0)

    @cached_property
    def bse(self) -> pd.Series:
        """The standard errors."""
        return self._column(1)

    @cached_property
    def tvalues(self) -> pd.Series:
        """The t statistics, or z where the dispersion is known."""
        return self._column(2)

    @cached_property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values."""
        return self._column(3)

    @property
    def nobs(self) -> int:
        """The rows used, not counting those of weight zero."""
        return self._fit.nobs

    @property
    def df_model(self) -> int:
        """The estimated coefficients, not counting the intercept."""
        return self._fit.df_model

    @property
    def df_resid(self) -> int:
        """The residual degrees of freedom."""
        return self._fit.df_resid

    def _covariance(self) -> Array:
        fit = self._fit
        return fit.with_aliased(fit.with_aliased(fit.covariance_root @ fit.covariance_root.T).T)

    def cov_params(self) -> Table:
        """R's `vcov`."""
        return Table.styled(Style(), self._covariance(), self._names(), self._names())

    def _wald_interval(self, alpha: float, df: float) -> Table:
        half = t_quantile(checked_alpha(alpha), df) * self._tests[:, 1:2]
        return interval_table(self._tests[:, :1] + half * [-1, 1], self._names(), alpha)

    def conf_int(self, alpha: float = 0.05) -> Table:
        """R's `confint`, at level 1 - alpha."""
        return self._wald_interval(alpha, self._fit.test_df)
