"""The numbers in the six panels of R's `plot.lm`."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from hatmatrix.arrays import Array
from hatmatrix.errors import DataWarning, ModelError, listing, warn
from hatmatrix.fitting.fit import Fit, FittedRows, lazy
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.fitting.robust import RobustFit
from hatmatrix.inference.influence import Influence, Scales
from hatmatrix.inference.scatter import Scatter, UsedRows, extremes, is_constant, trend


@dataclass(frozen=True)
class _Standardized:
    """Of the rows whose leverage is below one; the others have no standardized residual."""

    positions: Array
    deviance: Array
    pearson: Array
    leverage: Array
    cook: Array


@dataclass(frozen=True)
class Cells:
    """Residuals by combination of factor levels. Each level of the first factor is `width` wide."""

    scatter: Scatter
    factors: list[str]
    levels: tuple[str, ...]
    width: float


class Panels:
    def __init__(self, fit: Fit) -> None:
        self.fit, self._rows = fit, UsedRows(fit)
        self.generalized, self.robust = isinstance(fit, GlmFit), isinstance(fit, RobustFit)

    @lazy
    def _predicted(self) -> Array:
        return self._rows.collect(lambda rows: rows.eta)

    @lazy
    def _standardized(self) -> _Standardized:
        fit, scales = self.fit, Scales.of(self.fit)
        if isinstance(fit, RobustFit):
            scales = replace(scales, dispersion=fit.scale**2)
        if not scales.dispersion > 0:
            raise ModelError(
                "The residuals have no spread, so they cannot be standardized. Use which=1."
            )

        def measures(rows: FittedRows) -> list[Array]:
            each = Influence(scales, rows)
            return [each.rstandard, each.rstandard_pearson, each.hat, each.cooks_distance]

        values = self._rows.collect(measures, wide=True)
        defined = values[2] < 1
        if not defined.all():
            labels, values = listing(self._rows.labels[~defined]), values[:, defined]
            warn(f"Not plotting rows with leverage one: {labels}.", DataWarning)
        return _Standardized(np.flatnonzero(defined), *values)

    def _scatter(self, x: Array, y: Array, sizes: Array, smooth: bool = True) -> Scatter:
        labels = self._rows.labels
        labels = labels if len(x) == len(labels) else labels[self._standardized.positions]
        curve = trend(x, y, robust=not self.generalized) if smooth else None
        return Scatter(x, y, extremes(labels, sizes), curve)

    def residuals(self) -> Scatter:
        kind = "pearson_residuals" if self.generalized else "response_residuals"
        y = self._rows.collect(lambda rows: getattr(rows, kind))
        return self._scatter(self._predicted, y, np.abs(y))

    def quantiles(self) -> Scatter:
        """Against the normal; for a GLM, absolute values against the half-normal."""
        y = self._standardized.deviance
        y, lowest = (np.abs(y), 0.5) if self.generalized else (y, 0.0)

        def theoretical(probabilities: Array) -> Array:
            return np.asarray(special.ndtri(lowest + (1 - lowest) * probabilities))

        n, order, x = len(y), np.argsort(y), np.empty(len(y))
        inset = 3 / 8 if n <= 10 else 1 / 2
        x[order] = theoretical((np.arange(1, n + 1) - inset) / (n + 1 - 2 * inset))
        quartiles = np.array([0.25, 0.75])
        (left, right), (low, high) = theoretical(quartiles), np.quantile(y[order], quartiles)
        slope = (high - low) / (right - left)
        return replace(self._scatter(x, y, np.abs(y), False), line=(low - slope * left, slope))

    def scale_location(self) -> Scatter:
        rows = self._standardized
        y = np.sqrt(np.abs(rows.pearson))
        return self._scatter(self._predicted[rows.positions], y, y)

    @property
    def _cook(self) -> Array:
        if not self.fit.rank:
            raise ModelError("The model has no coefficients for a row to move. Use which=(1, 2).")
        return self._standardized.cook

    def cooks_distances(self) -> Scatter:
        numbers = self._rows.numbers()[self._standardized.positions]
        return self._scatter(numbers, self._cook, self._cook, False)

    def leverage(self) -> Scatter | Cells:
        rows, variables = self._standardized, self.fit.frame.variables
        sizes = np.abs(rows.pearson) if self.robust else self._cook
        factors = [name for name in self.fit.model.terms.predictors if variables[name].is_factor]
        if not (factors and is_constant(rows.leverage)):
            return self._scatter(rows.leverage, rows.pearson, sizes)
        counts = np.array([len(variables[name].names) for name in factors], float)
        widths = counts.prod() / counts.cumprod()
        x = self._rows.collect(lambda rows: widths @ [rows.block[name] for name in factors])
        scatter = self._scatter(x[rows.positions], rows.pearson, sizes)
        return Cells(scatter, factors, variables[factors[0]].names, widths[0])

    def cook_against_leverage(self) -> Scatter:
        return self._scatter(odds(self._standardized.leverage), self._cook, self._cook)

    def residual_at(self, cook: float, leverage: Array) -> Array:
        """The standardized residual that gives this Cook's distance."""
        return np.asarray(np.sqrt(cook * self.fit.rank / odds(leverage)))

    def cook_slope(self, residual: float) -> float:
        """Cook's distance over the leverage's odds, at this standardized residual."""
        return residual**2 / self.fit.rank

    @property
    def largest_residual(self) -> float:
        return float(np.abs(self._standardized.pearson).max())


def odds(leverage: Array) -> Array:
    return leverage / (1 - leverage)
