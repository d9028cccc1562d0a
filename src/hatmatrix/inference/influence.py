"""What leaving out each row would do, in closed form."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from hatmatrix.arrays import Array
from hatmatrix.fitting.fit import Fit, FittedRows, lazy
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.inference.distributions import t_pvalue
from hatmatrix.inference.records import Columns
from hatmatrix.linalg.triangle import norms
from hatmatrix.numerals import NA


@dataclass(frozen=True)
class Scales:
    """The numbers of the whole fit that a row's influence depends on."""

    deviance: float
    dispersion: float
    df: int
    rank: int
    generalized: bool
    unit_variance: bool

    @classmethod
    def of(cls, fit: Fit) -> Scales:
        family = fit.family.name if isinstance(fit, GlmFit) else ""
        unit = family in ("binomial", "poisson")
        return cls(fit.deviance, fit.dispersion, fit.df_resid, fit.rank, bool(family), unit)


def _finite(values: Array) -> Array:
    values[np.isinf(values)] = np.nan
    return values


class Influence:
    """The measures for one block."""

    def __init__(self, scales: Scales, rows: FittedRows) -> None:
        self.scales, self.rows = scales, rows
        self.hat = rows.leverage
        self.free = 1 - self.hat
        self.residuals = rows.deviance_residuals

    @lazy
    def deleted(self) -> Array:
        return np.where(self.free > 0, self.residuals / self.free, 0)

    @lazy
    def sigma(self) -> Array:
        """The residual standard deviation without the row."""
        rest = np.maximum(self.scales.deviance - self.residuals * self.deleted, 0)
        return np.sqrt(rest / (self.scales.df - 1 if self.scales.df > 1 else np.nan))

    @lazy
    def _studentized(self) -> Array:
        return _finite(self.residuals / (self.sigma * np.sqrt(self.free)))

    @property
    def rstandard(self) -> Array:
        return _finite(self.residuals / np.sqrt(self.scales.dispersion * self.free))

    @property
    def rstandard_pearson(self) -> Array:
        return _finite(self.rows.pearson_residuals / np.sqrt(self.scales.dispersion * self.free))

    @property
    def predictive(self) -> Array:
        return _finite(self.residuals / self.free)

    @property
    def rstudent(self) -> Array:
        if not self.scales.generalized:
            return self._studentized
        squares = self.residuals**2 + self.hat * self.rows.pearson_residuals**2 / self.free
        values = _finite(np.copysign(np.sqrt(squares), self.residuals))
        return values if self.scales.unit_variance else values / self.sigma

    @property
    def cooks_distance(self) -> Array:
        return _finite(self.rstandard_pearson**2 * self.hat / (self.free * self.scales.rank))

    @property
    def dffits(self) -> Array:
        return self._studentized * np.sqrt(self.hat / self.free)

    @property
    def covratio(self) -> Array:
        df = self.scales.df
        shrinkage = (df - 1 + self._studentized**2) / df
        return 1 / (self.free * np.exp(self.scales.rank * np.log(shrinkage)))

    def _moves(self, root: Array, divisor: Any) -> Array:
        moves = root @ self.rows.whitened
        moves *= self.deleted * np.sqrt(self.rows.working_weights) / divisor
        return moves

    @property
    def dfbeta(self) -> Array:
        return self._moves(self.rows.solution.root, 1)

    @property
    def dfbetas(self) -> Array:
        root = self.rows.solution.root
        return self._moves(root / norms(root, 1)[:, None], self.sigma)

    @property
    def all_measures(self) -> list[Array]:
        """R's matrix, and whether any of R's rules of thumb flags the row."""
        k, df = self.scales.rank, self.scales.df or math.nan
        dfbetas, dffits, covratio, cook = (
            self.dfbetas,
            self.dffits,
            self.covratio,
            self.cooks_distance,
        )
        flagged = (np.abs(dfbetas) > 1).any(axis=0) | (np.abs(dffits) > 3 * math.sqrt(k / df))
        flagged |= (np.abs(1 - covratio) > 3 * k / df) | (self.hat > 3 * k / (k + df))
        flagged |= cook > special.fdtri(k, df, 0.5)
        return [*dfbetas, dffits, covratio, cook, self.hat, flagged]


def measure(fit: Fit, name: str) -> Callable[[FittedRows], Any]:
    scales = Scales.of(fit)
    return lambda rows: getattr(Influence(scales, rows), name)


def press(fit: Fit) -> float:
    errors = measure(fit, "predictive")
    return float(fit.total(lambda rows: np.sum(errors(rows) ** 2), wide=True))


def outliers(fit: Fit, cutoff: float, most: int) -> Columns:
    """The largest studentized residuals, with Bonferroni's adjustment."""
    rstudent = measure(fit, "rstudent")

    def largest(rows: FittedRows) -> tuple[int, list[tuple[float, Any]]]:
        values = rstudent(rows)
        usable = np.flatnonzero(~np.isnan(values) & (rows.prior > 0))
        top = usable
        if len(usable) > most:
            top = np.sort(usable[np.argpartition(-np.abs(values[usable]), most)[:most]])
        return len(usable), list(zip(values[top], rows.block.part(top).labels))

    def merge(left: Any, right: Any) -> Any:
        return left[0] + right[0], sorted(left[1] + right[1], key=lambda x: -abs(x[0]))[:most]

    count, found = merge(fit.reduce(largest, merge, wide=True), (0, []))
    values = np.array([value for value, _ in found])
    pvalues = t_pvalue(values, math.inf if fit.method.name == "glm" else fit.df_resid - 1)
    significant = int(np.sum(count * pvalues <= cutoff))
    shown = slice(max(significant, 1))
    adjusted = np.where(count * pvalues > 1, NA, count * pvalues)
    columns = {"rstudent": values, "unadjusted p-value": pvalues, "Bonferroni p": adjusted}
    facts = {
        "statistic": float(np.append(values, NA)[0]),
        "pvalue": float(np.minimum(np.append(count * pvalues, NA)[0], 1)),
        "significant": bool(significant),
    }
    return Columns(
        [label for _, label in found[shown]], {n: c[shown] for n, c in columns.items()}, facts
    )
