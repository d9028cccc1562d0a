"""How far rounding alone can move each of a fit's numbers, in R or here.

These are the first-order bounds of least squares for a method that, like R's, does not centre the
columns. On ordinary data they are far below the tolerance. They matter for zeros, perfect fits and
ill-conditioned data.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.fitting.negative_binomial import NegativeBinomialFit
from hatmatrix.inference.distributions import ratio
from hatmatrix.linalg.triangle import norms
from hatmatrix.numerals import EPSILON

CLOSED_FORM, ITERATED = 1e-9, 1e-7
_SMALL = 1e-3  # a value below this share of its kind is judged against that share
_DIVERGING = 1e-4
_HUGE_THETA, _VANISHING_MEAN = 1e3, 1e-7


class Rounding:
    def __init__(self, fit: Fit) -> None:
        solution, self.fit = fit.solution, fit
        self.tolerance = CLOSED_FORM if fit.method.name == "lm" else ITERATED
        self.unit = 4 * EPSILON * (4 + math.sqrt(fit.nobs))
        sizes, length = solution.triangle.sizes, math.sqrt(solution.rss)
        scaled = solution.root * sizes[:-1, None]
        self.condition = float(np.linalg.norm(scaled)) if fit.rank else 1.0
        self.weight, square = fit.total(_weight_and_square)
        magnitude = sizes[-1] + math.sqrt(square) + np.abs(fit.estimates) @ sizes[:-1]
        # The length of the error in the weighted residuals.
        self.residuals = float(self.unit * (magnitude + self.condition * length))
        self._roots = fit.with_aliased(norms(solution.root, 1) if fit.rank else np.empty(0))

    @cached_property
    def divergence(self) -> float:
        """A further relative error: steps towards an infinite estimate magnify rounding."""
        fit = self.fit
        if isinstance(fit, NegativeBinomialFit) and fit.theta.value > _HUGE_THETA:
            return _DIVERGING
        if not isinstance(fit, GlmFit):
            return 0.0
        counts = fit.family.true_name == "poisson"
        vanishing = counts and fit.reduce(lambda rows: rows.mu.min(), min) < _VANISHING_MEAN
        return _DIVERGING if vanishing or fit.separated else 0.0

    def coefficients(self) -> Array:
        small = self.tolerance * _SMALL * math.sqrt(self.fit.solution.rss / self.fit.nobs)
        return self._roots * (self.residuals + small)

    def squares(self, total: Any) -> Any:
        """For a sum of squares or a deviance."""
        fit, error = self.fit, self.residuals
        bound = error * (2 * np.sqrt(np.abs(total)) + error)
        if isinstance(fit, GlmFit) and fit.family.variance_name != "constant":
            counted = fit.counts.mean if fit.family.true_name == "poisson" else 0
            bound += self.unit * fit.counts.weight * (1 + counted)  # logarithms of nearly 1
        return bound

    def dispersion(self) -> float:
        """The relative error of the estimated variance; infinite if it is nothing but error."""
        fit = self.fit
        if isinstance(fit, GlmFit) and not fit.family.estimates_dispersion:
            return 0.0
        squares = fit.dispersion * fit.df_resid if fit.df_resid else 0.0
        share = float(ratio(self.residuals * (2 * math.sqrt(squares) + self.residuals), squares))
        return share if share < 1 else math.inf

    def errors(self) -> float:
        """The relative error of a standard error."""
        return self.dispersion() + self.unit * self.condition

    def statistics(self, values: Array, errors: Array) -> Array:
        if math.isinf(self.errors()):
            return np.full(len(values), math.inf)
        return ratio(self.coefficients(), errors) + np.abs(values) * self.errors()

    def test(self, statistic: Any, moved: Any, df: Any) -> Any:
        """For a sum of squares, which can be `moved` so far, over its df and the dispersion."""
        if math.isinf(self.dispersion()):
            return math.inf
        return ratio(moved, df * self.fit.dispersion) + np.abs(statistic) * self.dispersion()

    def pvalues(self, tail: Callable[[Array], Array], statistics: Any, moved: Any) -> Array:
        """A tiny p-value changes far faster than its statistic."""
        sizes = np.abs(statistics)
        moved = moved + self.tolerance * sizes
        span = tail(np.maximum(sizes - moved, 0)) - tail(sizes + moved)
        return np.where(np.isinf(moved), math.inf, span + np.finfo(float).tiny)

    def loglik(self) -> float:
        fit = self.fit
        if isinstance(fit, GlmFit) and not fit.family.has_scale:
            return float(self.squares(fit.deviance))
        share = float(ratio(self.squares(fit.deviance), fit.deviance))
        return fit.nobs * (share + self.unit) if share < 1 else math.inf

    def rows(self, values: Array) -> float:
        """For a value of each row, on the scale of the linear predictor."""
        return self.residuals / math.sqrt(self.weight / self.fit.nobs) + self.small(values)

    def small(self, values: Array) -> float:
        return self.tolerance * _SMALL * float(np.abs(values[np.isfinite(values)]).max(initial=0))


def _weight_and_square(rows: Any) -> tuple[float, float]:
    return rows.working_weights.sum(), rows.working_weights @ rows.eta**2
