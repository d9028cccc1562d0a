"""A fit after the correlation transformation."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.errors import ModelError
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.least_squares import observed
from hatmatrix.inference.collinearity import require_predictors
from hatmatrix.inference.goodness import goodness
from hatmatrix.render import cells, printouts
from hatmatrix.results.estimates import Estimates, headers, wald_tests
from hatmatrix.results.tables import Style, Table


class StandardizedResults(Estimates):
    """Each variable is centred and divided by sd * sqrt(n - 1), so that X'X is r_XX.

    There is no intercept, but the errors and degrees of freedom are the original fit's.
    """

    def __init__(self, fit: Fit) -> None:
        require_predictors(fit, "The correlation transformation", intercept=True)
        if fit.constant_response:
            raise ModelError(f"{fit.model.response} is constant, so it cannot be standardized.")
        super().__init__(fit)
        self._spreads = fit.solution.whole.spreads[1:]
        self._factors = self._spreads[:-1] / self._spreads[-1]

    @cached_property
    def _tests(self) -> Array:
        fit = self._fit
        tests = fit.with_aliased(wald_tests(fit, fit.errors, fit.test_df))[1:]
        tests[:, :2] *= self._factors[:, None]
        return tests

    def _names(self) -> pd.Index:
        return super()._names()[1:]

    def _covariance(self) -> Array:
        return super()._covariance()[1:, 1:] * np.outer(self._factors, self._factors)

    @property
    def sd(self) -> pd.Series:
        """Of each column and, last, of the response: b = (s_Y / s_k) b* leads back."""
        names = [*self._names(), self._fit.model.response]
        return pd.Series(self._spreads / np.sqrt(self.nobs - 1), names, name="sd")

    @property
    def rsquared(self) -> float:
        """The original fit's R²."""
        return goodness(self._fit).rsquared

    @property
    def scale(self) -> float:
        """The mean square error on this scale."""
        return float(self._fit.dispersion / self._spreads[-1] ** 2)

    @cached_property
    def resid(self) -> Any:
        """The residuals on this scale."""
        spread = self._spreads[-1]
        return self._fit.rowwise(lambda rows: rows.pearson_residuals / spread, "resid")

    @cached_property
    def fittedvalues(self) -> Any:
        """The fitted values on this scale."""
        mean, spread = self._fit.solution.whole.means[-1], self._spreads[-1]

        def fitted(rows: Any) -> Any:
            return (
                (observed(rows.block)[0] - mean) * np.sqrt(rows.prior) - rows.pearson_residuals
            ) / spread

        return self._fit.rowwise(fitted, "fitted")

    def model_matrix(self) -> Any:
        """The transformed X. With weights, each row is multiplied by the root of its weight."""
        design, means = self._fit.design, self._fit.solution.whole.means
        spreads = self._spreads[:-1, None]

        def transformed(rows: Any) -> Any:
            return design.columns(rows.block, means)[1:] / spreads * np.sqrt(rows.prior)

        return self._fit.rowwise(transformed, design.names[1:], wide=True, padding=None)

    def summary(self) -> Table:
        """The coefficients' table, with the fit's statistics below."""
        fit = self._fit
        sigma = printouts.standard_error_lines(fit, self.scale**0.5)
        footer = "\n".join([*sigma, *printouts.goodness_lines(goodness(fit)), ""])
        style = Style(cells.coefficients, self._heading(), footer)
        return Table.styled(style, self._tests.copy(), self._names(), headers(fit.test_df))

    def _text(self) -> str:
        values = cells.named_numbers(self._names(), self._tests[:, 0], 4, 2)
        return f"{self._heading()}\n{values}\n"

    def _heading(self) -> str:
        return f"\nCorrelation transformation of {self._fit.model.written()}\n\nCoefficients:"
