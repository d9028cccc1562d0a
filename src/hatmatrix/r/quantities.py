"""Each quantity that is compared: how to read ours, and how far rounding can move it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.inference.distributions import f_pvalue, ratio, t_pvalue
from hatmatrix.r.data import in_memory
from hatmatrix.r.rounding import Rounding
from hatmatrix.r.session import Value


@dataclass(frozen=True)
class Quantity:
    name: str
    read: Callable[[Any], Any]  # from a results object, through its public attributes
    theirs: Array
    rounding: Any = 0.0
    labels: list[str] | None = None  # R's, if they are compared


def _attribute(name: str, found: dict[str, Value], rounding: Any = 0.0) -> Quantity:
    return Quantity(name, attrgetter(name), found[name].numbers, rounding)


def _by_coefficient(name: str, found: dict[str, Value], rounding: Any) -> Quantity:
    return Quantity(name, attrgetter(name), found[name].numbers, rounding, found["params"].rows)


def _by_row(name: str, read: Callable[[Any], Any], theirs: Value, rounding: Any) -> Quantity:
    return Quantity(name, lambda results: in_memory(read(results)), theirs.numbers, rounding)


def of_fit(found: dict[str, Value], rounding: Rounding) -> Iterator[Quantity]:
    yield from _estimates(found, rounding)
    yield from _statistics(found, rounding)
    if "anova" in found:
        yield _anova(found["anova"], rounding)
    yield from _predictions(found, rounding)
    for key, name in ("lm_beta", "lm_beta, by its definition"), ("QuantPsyc", "QuantPsyc::lm.beta"):
        if key in found:
            moved = _standardized(rounding, rounding.coefficients())
            yield Quantity(name, methodcaller("lm_beta"), found[key].numbers, moved)


def _standardized(rounding: Rounding, coefficients: Array) -> Array:
    fit = rounding.fit
    spreads = fit.solution.whole.spreads
    moved = coefficients * ratio(spreads[:-1], 0 if fit.constant_response else spreads[-1])
    return np.asarray(moved[int(fit.design.intercept) :])


def _estimates(found: dict[str, Value], rounding: Rounding) -> Iterator[Quantity]:
    fit = rounding.fit
    errors = fit.with_aliased(fit.errors)
    statistics = ratio(fit.with_aliased(fit.estimates), errors)
    moved = rounding.statistics(statistics, errors)
    yield _by_coefficient("params", found, rounding.coefficients())
    yield _by_coefficient("bse", found, _share_of(errors, rounding.errors()))
    yield _by_coefficient("tvalues", found, moved)
    tail = partial(t_pvalue, df=fit.test_df)
    yield _by_coefficient("pvalues", found, rounding.pvalues(tail, statistics, moved))


def _share_of(values: Any, share: float) -> Any:
    return share if math.isinf(share) else np.abs(values) * share


def _statistics(found: dict[str, Value], rounding: Rounding) -> Iterator[Quantity]:
    fit = rounding.fit
    bounds: dict[str, Any] = {"nobs": 0, "df_resid": 0, "theta": 0, "theta_se": 0}
    bounds["scale"] = _share_of(found["scale"].numbers, rounding.dispersion())
    if "deviance" in found:
        bounds["deviance"] = rounding.squares(fit.deviance)
        bounds["null_deviance"] = rounding.squares(fit.null_deviance)
        bounds |= dict.fromkeys(["llf", "aic", "bic"], 2 * rounding.loglik())
    if "rsquared" in found:
        bounds["rsquared"] = ratio(2 * bounds["null_deviance"], fit.null_deviance)
        bounds["rsquared_adj"] = ratio(bounds["rsquared"] * fit.nobs, fit.df_resid)
        statistic = found["fvalue"].numbers
        bounds["fvalue"] = moved = rounding.test(
            statistic, rounding.squares(fit.explained), fit.df_model
        )
        tail = partial(f_pvalue, df=fit.df_model, error_df=fit.df_resid)
        bounds["f_pvalue"] = rounding.pvalues(tail, statistic, moved)
    return (_attribute(name, found, bound) for name, bound in bounds.items() if name in found)


def _anova(table: Value, rounding: Rounding) -> Quantity:
    fit, df = rounding.fit, table.column("Df")
    if isinstance(fit, GlmFit):
        change, left = table.column("Deviance"), table.column("Resid. Dev")
        squares = left + np.nan_to_num(change)  # a change is the difference of two deviances
        moved = 2 * (rounding.squares(squares) + rounding.tolerance * squares)
        bounds = {"Deviance": moved, "Resid. Dev": moved}
    else:
        change = table.column("Sum Sq")
        moved = rounding.squares(change)
        bounds = {"Sum Sq": moved, "Mean Sq": ratio(moved, df)}
    statistics = ratio(change, df * fit.dispersion)
    bounds["F value"] = bounds["F"] = moved = rounding.test(statistics, moved, df)
    tail = partial(f_pvalue, df=df, error_df=fit.test_df)
    bounds["Pr(>F)"] = bounds["Pr(>Chi)"] = rounding.pvalues(tail, statistics, moved)
    by_column = [np.broadcast_to(bounds.get(name, 0), len(df)) for name in table.columns]
    labels = table.rows + table.columns
    return Quantity(
        "anova_table", methodcaller("anova_table"), table.numbers, np.ravel(by_column), labels
    )


def _predictions(found: dict[str, Value], rounding: Rounding) -> Iterator[Quantity]:
    fit, predicted, residuals = rounding.fit, found["predict"].numbers, found["resid"].numbers
    moved = rounding.rows(predicted)
    on_response, on_residuals = moved, rounding.rows(residuals)
    if isinstance(fit, GlmFit) and not fit.family.is_linear:
        on_response = moved * np.abs(fit.family.link.inverse(np.nan_to_num(predicted))[1])
        squares = rounding.squares(residuals**2)
        on_residuals = np.minimum(np.sqrt(squares), ratio(squares, np.abs(residuals)))
        on_residuals += rounding.small(residuals)
    yield _by_row("fittedvalues", attrgetter("fittedvalues"), found["fittedvalues"], on_response)
    yield _by_row("resid", attrgetter("resid"), found["resid"], on_residuals)
    yield _by_row("predict", methodcaller("predict"), found["predict"], moved)
    if "se_fit" in found:
        errors = found["se_fit"].numbers
        moved = _share_of(errors, rounding.errors()) + rounding.small(errors)
        yield _by_row("predict, se_fit", _prediction_errors, found["se_fit"], moved)
    if "weights" in found:
        moved = ratio(rounding.rows(residuals), found["scale"].numbers) + rounding.tolerance
        yield _by_row("weights", attrgetter("weights"), found["weights"], moved)


def _prediction_errors(results: Any) -> Any:
    return in_memory(results.predict(se_fit=True))["se_fit"]


def of_ridge(found: dict[str, Value], rounding: Rounding, c: float) -> Iterator[Quantity]:
    """On the correlation scale, the condition number is that of r_XX + cI."""
    whole = rounding.fit.solution.whole
    spreads = whole.spreads[1:]
    eigenvalues = np.linalg.svd(whole.matrix[1:-1, 1:-1] / spreads[:-1], compute_uv=False) ** 2
    size = 1 + np.linalg.norm(found["lm_beta"].numbers)
    condition = (eigenvalues[0] + c) / (eigenvalues[-1] + c)
    moved = (
        rounding.unit
        * size
        * (condition + math.sqrt(condition) * (whole.sizes[1:] / spreads).max())
    )
    slopes = moved * spreads[-1] / spreads[:-1]
    level = slopes @ np.abs(whole.means[1:-1]) + rounding.unit * abs(whole.means[-1])
    yield _by_coefficient("params", found, np.append(level, slopes))
    yield Quantity("lm_beta", methodcaller("lm_beta"), found["lm_beta"].numbers, moved)
    yield _attribute("nobs", found)
    yield _attribute("rsquared", found, moved)
    yield from _predictions(found, rounding)
