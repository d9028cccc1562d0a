"""Tests of a linear model's errors, and the transformation that would mend them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from hatmatrix.arrays import Array
from hatmatrix.errors import DataError, ModelError
from hatmatrix.fitting.fit import Fit, FittedRows
from hatmatrix.fitting.least_squares import Reduction
from hatmatrix.formula.block import Block
from hatmatrix.formula.caller import Caller
from hatmatrix.formula.design import Design
from hatmatrix.inference.distributions import chi2_pvalue, quadratic_form_below_zero, ratio
from hatmatrix.inference.records import Statistic
from hatmatrix.inference.single_terms import scope_terms, widened
from hatmatrix.inference.submodels import Submodels

_EXACT_BELOW_ROWS = 100
_MOST_EXACT_ROWS = 5000


def _require_errors(fit: Fit, what: str) -> None:
    if not fit.deviance:
        raise ModelError(f"{what} needs residuals, but the model fits perfectly.")


def breusch_pagan(fit: Fit, scope: str | None, studentize: bool, caller: Caller) -> Statistic:
    """Regress the squared residuals on the terms of `scope`, or on the predictors."""
    frame, pieces = fit.frame, list(fit.design.pieces)
    if scope is not None:
        terms = scope_terms(fit, scope)
        models = Submodels(fit, widened(fit, terms, caller))
        if not models.same_rows:
            raise DataError(f"{scope} is missing in some rows of the fit. Drop them and refit.")
        frame, pieces = models.model.frame, models.code(terms.terms)
    if not pieces:
        raise ModelError("bptest needs at least one predictor of the variance.")
    _require_errors(fit, "bptest")
    view, variance = fit.view, fit.deviance / fit.nobs

    def target(block: Block) -> tuple[Array, Array | None, Any]:
        rows = view(block)
        excess = rows.pearson_residuals**2 / variance - 1
        return excess, None if block.weights is None else np.sign(rows.prior), 0

    with np.errstate(all="ignore"):
        solution = Reduction.of(frame, Design(pieces, True), target).solve(fit.method.tol, False)
    explained = float(np.sum(solution.triangle.effects[1:] ** 2))
    statistic = (
        fit.nobs * ratio(explained, explained + solution.rss) if studentize else explained / 2
    )
    return Statistic(
        float(statistic), float(chi2_pvalue(statistic, solution.rank - 1)), solution.rank - 1
    )


def _series(rows: FittedRows) -> Array:
    """An orthonormal basis of the weighted X, and the weighted residuals, as rows."""
    if rows.block.weights is None:
        return np.vstack([rows.whitened, rows.pearson_residuals])
    return np.vstack([rows.whitened * np.sqrt(rows.prior), rows.pearson_residuals])[
        :, rows.prior > 0
    ]


def _differences(series: Array) -> tuple[Array, float]:
    """Products of the first differences, and the basis's sum of squared second differences."""
    first = np.diff(series)
    second = np.diff(first[:-1])
    return first @ first.T, float(np.vdot(second, second))


def _serial(rows: FittedRows) -> Any:
    series = _series(rows)
    return *_differences(series), series[:, :2].copy(), series[:, -2:].copy()


def _join_serial(left: Any, right: Any) -> Any:
    """Add the differences that straddle two runs of rows."""
    seam = zip(*map(_differences, (np.hstack([left[3], right[2]]), left[3], right[2])))
    sums = [a + b + both - tail - head for a, b, (both, tail, head) in zip(left, right, seam)]
    return *sums, np.hstack([left[2], right[2]])[:, :2], np.hstack([left[3], right[3]])[:, -2:]


def durbin_watson(fit: Fit, alternative: str, exact: bool | None) -> Statistic:
    """The p-value is exact below 100 rows, and otherwise from the exact mean and variance."""
    _require_errors(fit, "dwtest")
    n, df = fit.nobs, fit.df_resid
    products, curvature, head, tail = fit.reduce(_serial, _join_serial, wide=True)
    statistic = float(products[-1, -1] / fit.deviance)
    if n < _EXACT_BELOW_ROWS if exact is None else exact:
        if n > _MOST_EXACT_ROWS:
            raise ModelError(f"The exact p-value is limited to {_MOST_EXACT_ROWS:,} rows.")
        null_space = np.linalg.qr(fit.collect(_series)[:-1].T, "complete")[0][:, fit.rank :]
        eigenvalues = np.linalg.svd(np.diff(null_space, axis=0), compute_uv=False) ** 2 - statistic
        eigenvalues = np.append(eigenvalues, [-statistic] * (df - len(eigenvalues)))
        below, above = (quadratic_form_below_zero(sign * eigenvalues) for sign in (1, -1))
    else:
        curvature += np.sum(np.diff(head[:-1]) ** 2) + np.sum(np.diff(tail[:-1]) ** 2)
        trace = 2 * (n - 1) - np.trace(products[:-1, :-1])
        square_trace = 2 * (3 * n - 4) - 2 * curvature + np.sum(products[:-1, :-1] ** 2)
        spread = math.sqrt(max(2 * (square_trace - trace**2 / df) / (df * (df + 2)), 0))
        below, above = special.ndtr(ratio(statistic - trace / df, spread) * np.array([1, -1]))
    pvalue = {"greater": below, "less": above, "two.sided": 2 * min(below, above)}[alternative]
    return Statistic(statistic, float(pvalue))


@dataclass(frozen=True)
class Profile:
    powers: Array
    loglik: Array
    best: float
    interval: tuple[float, float]  # NaN where it leaves the grid
    cutoff: float


def box_cox(fit: Fit, powers: Array, level: float) -> Profile:
    from scipy.interpolate import CubicSpline

    if fit.frame.recipe.offsets:
        raise ModelError(
            "boxcox changes the response's scale, which an offset is tied to. Remove it."
        )
    if not (len(powers) and np.isfinite(powers).all() and (np.diff(powers) > 0).all()):
        raise ModelError("lambdas must be finite numbers in increasing order.")
    _require_errors(fit, "boxcox")
    middle = fit.total(lambda rows: np.log(rows.y[rows.prior > 0]).sum()) / fit.nobs
    if not math.isfinite(middle):
        raise DataError(f"boxcox needs {fit.model.response} to be above 0. Add a constant to it.")

    def sums(rows: FittedRows) -> list[Array]:
        logs, root = np.where(rows.prior > 0, np.log(rows.y) - middle, 0), np.sqrt(rows.prior)
        basis, squares, projections = rows.whitened * root, [], []
        for power in powers:
            transformed = (np.expm1(power * logs) / power if abs(power) > 1e-12 else logs) * root
            squares.append(np.einsum("i,i", transformed, transformed))
            projections.append(basis @ transformed)
        return [np.array(squares), np.array(projections)]

    squares, projections = fit.total(sums, wide=True)
    loglik = -fit.nobs / 2 * np.log(squares - np.sum(projections**2, axis=1))
    if len(powers) < 2:
        return Profile(powers, loglik, float(powers[0]), (math.nan, math.nan), math.nan)
    curve = CubicSpline(powers, loglik)
    best = max([*curve.derivative().roots(extrapolate=False), powers[0], powers[-1]], key=curve)
    cutoff = float(curve(best) - special.chdtri(1, 1 - level) / 2)
    ends = curve.solve(cutoff, extrapolate=False)
    interval = max(ends[ends < best], default=math.nan), min(ends[ends > best], default=math.nan)
    return Profile(powers, loglik, float(best), (float(interval[0]), float(interval[1])), cutoff)
