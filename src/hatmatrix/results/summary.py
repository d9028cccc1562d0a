"""R's `summary`: it prints as R's does, and its parts are attributes."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.errors import DataWarning, warn
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.fitting.robust import RobustFit
from hatmatrix.inference.goodness import goodness, is_essentially_perfect
from hatmatrix.render import cells, printouts
from hatmatrix.render.printouts import QUARTILES, ShownResiduals
from hatmatrix.results.estimates import headers
from hatmatrix.results.tables import Printout, Style, Table

_COEFFICIENT_STYLE = Style(cells.coefficients)


class Summary(Printout):
    """What the summaries of all kinds of fit have."""

    def __init__(self, fit: Fit, tests: Array) -> None:
        self._fit, self._tests = fit, tests

    def _table(self) -> Table:
        fit = self._fit
        return Table.styled(
            _COEFFICIENT_STYLE, self._tests.copy(), fit.design.index(), headers(fit.test_df)
        )

    @property
    def coefficients(self) -> Table:
        """Estimates and their tests. As in R, aliased coefficients have no row here."""
        table, fit = self._table(), self._fit
        if fit.rank == fit.design.width:
            return table
        return Table.styled(table._style or Style(), table.iloc[fit.solution.kept])

    @property
    def aliased(self) -> pd.Series:
        design, kept = self._fit.design, self._fit.solution.kept
        return pd.Series(~np.isin(np.arange(design.width), kept), design.index())

    @property
    def cov_unscaled(self) -> Table:
        root = getattr(self._fit, "ordinary", self._fit.solution).root
        names = self._fit.design.index()[self._fit.solution.kept]
        return Table.styled(Style(), root @ root.T, names, names)

    @property
    def df_resid(self) -> int:
        return self._fit.df_resid

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return math.sqrt(self._fit.dispersion)

    @property
    def residual_quantiles(self) -> pd.Series:
        """Of the weighted or the deviance residuals."""
        values = self._fit.quantiles(lambda rows: rows.deviance_residuals, (0, 0.25, 0.5, 0.75, 1))
        return pd.Series(values, QUARTILES)

    @cached_property
    def _residuals(self) -> ShownResiduals:
        fit, weighted = self._fit, False
        if fit.frame.weighted:
            ends = fit.reduce(lambda rows: {rows.prior.min(), rows.prior.max()}, lambda a, b: a | b)
            weighted = len(ends) > 1
        if fit.df_resid > 5:
            return ShownResiduals(QUARTILES, self.residual_quantiles.to_numpy(), weighted)
        values = fit.collect(lambda rows: rows.deviance_residuals) * (fit.df_resid > 0)
        return ShownResiduals(fit.frame.labels(), values, weighted)


class LinearSummary(Summary):
    @property
    def rsquared(self) -> float:
        return goodness(self._fit).rsquared

    @property
    def rsquared_adj(self) -> float:
        return goodness(self._fit).rsquared_adj

    @property
    def fvalue(self) -> float:
        return goodness(self._fit).fvalue

    @property
    def f_pvalue(self) -> float:
        return goodness(self._fit).f_pvalue

    def _text(self) -> str:
        if is_essentially_perfect(self._fit):
            warn("The fit is essentially perfect, so its tests are unreliable.", DataWarning)
        return printouts.linear_summary(
            self._fit, self._table(), self._residuals, goodness(self._fit)
        )


class GlmSummary(Summary):
    _fit: GlmFit

    def __init__(self, fit: GlmFit, tests: Array, show_residuals: bool) -> None:
        super().__init__(fit, tests)
        self._show_residuals = show_residuals

    @property
    def dispersion(self) -> float:
        return self._fit.dispersion

    @property
    def deviance(self) -> float:
        return self._fit.deviance

    @property
    def null_deviance(self) -> float:
        return self._fit.null_deviance

    @property
    def df_null(self) -> int:
        return self._fit.df_resid + self._fit.df_model

    @property
    def aic(self) -> float:
        return self._fit.aic

    @property
    def iterations(self) -> int:
        return self._fit.iterations

    def _text(self) -> str:
        shown = self._residuals if self._show_residuals else None
        return printouts.generalized_summary(self._fit, self._table(), shown)


class RobustSummary(Summary):
    _fit: RobustFit

    def _table(self) -> Table:
        names = ["Value", "Std. Error", "t value"]
        return Table.styled(Style(), self._tests[:, :3].copy(), self._fit.design.index(), names)

    @property
    def sigma(self) -> float:
        return self._fit.scale

    def _text(self) -> str:
        return printouts.robust_summary(self._fit, self._table(), self._residuals)
