"""R's `print` and `summary` of each kind of fit."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.fitting.negative_binomial import NegativeBinomialFit
from hatmatrix.fitting.robust import RobustFit
from hatmatrix.inference.goodness import Goodness
from hatmatrix.numerals import (
    format_general,
    format_number,
    format_numbers,
    format_pvalues,
    round_as_r,
    signif,
    zap_small,
)
from hatmatrix.render import cells
from hatmatrix.render.headings import call
from hatmatrix.render.layout import LINE_WIDTH, aligned

QUARTILES = ("Min", "1Q", "Median", "3Q", "Max")


@dataclass(frozen=True)
class ShownResiduals:
    """Five quantiles, or every residual if there are few degrees of freedom."""

    names: Any
    values: Array
    weighted: bool


def _rounded(value: Any, digits: int = 4) -> str:
    return format_number(float(signif(value, digits)))


def _deleted(fit: Fit) -> list[str]:
    count = fit.frame.tally.omitted
    return [f"  ({count} observation{'s' * (count > 1)} deleted due to missingness)"] * bool(count)


def _troubles(fit: Fit) -> list[str]:
    messages = [message for message, _ in getattr(fit, "troubles", ())]
    return [textwrap.fill(f"Warning: {message}", LINE_WIDTH) for message in messages]


def _estimates(fit: Fit) -> list[str]:
    if not fit.design.width:
        return ["No coefficients"]
    return [
        "Coefficients:",
        cells.named_numbers(fit.design.names, fit.with_aliased(fit.estimates), 4, 2),
    ]


def brief(fit: Fit) -> str:
    if isinstance(fit, RobustFit):
        outcome = f"Converged in {fit.iterations} iterations"
        outcome = (
            outcome if fit.converged else f"Ran {fit.iterations} iterations without convergence"
        )
        lines = [
            f"Call:\n{call(fit)}\n{outcome}\n\nCoefficients:",
            cells.named_numbers(fit.design.names, fit.with_aliased(fit.estimates)),
            f"\nDegrees of freedom: {fit.nobs} total; {fit.df_resid} residual",
            *_deleted(fit),
            f"Scale estimate: {_rounded(fit.scale, 3)}",
        ]
    elif isinstance(fit, GlmFit):
        lines = [
            f"\nCall:  {call(fit)}\n",
            *_estimates(fit),
            "\n"
            * (not fit.design.width)
            + f"\nDegrees of Freedom: {fit.df_resid + fit.df_model} Total (i.e. Null);  "
            f"{fit.df_resid} Residual",
            *_deleted(fit),
            f"Null Deviance:\t    {_rounded(fit.null_deviance)}",
            f"Residual Deviance: {_rounded(fit.deviance)} \tAIC: {_rounded(fit.aic)}",
            *_troubles(fit),
        ]
    else:
        lines = [f"\nCall:\n{call(fit)}\n", *_estimates(fit), ""]
    return "\n".join(lines)


def _flush_left(name: str, texts: list[str]) -> tuple[str, list[str]]:
    size = max(len(name), len(texts[0]))
    return name.ljust(size), [text.ljust(size) for text in texts]


def _coefficients(fit: Fit, table: pd.DataFrame) -> str:
    if not fit.design.width:
        return "No Coefficients"
    aliased = fit.design.width - fit.rank
    note = f" ({aliased} not defined because of singularities)" if aliased else ""
    grid = cells.alike(table, 4, 4) if isinstance(fit, RobustFit) else cells.coefficients(table)
    if isinstance(fit, RobustFit):
        grid.columns[:] = [_flush_left(name, texts) for name, texts in grid.columns]
    return f"Coefficients:{note}\n{grid.text()}"


def _residuals(fit: Fit, shown: ShownResiduals, linear: bool) -> str:
    title = f"{'Weighted ' * (shown.weighted and linear)}Residuals:\n"
    if not fit.df_resid:
        return f"{title}ALL {fit.rank} residuals are 0: no residual degrees of freedom!"
    values = zap_small(shown.values, 5) if linear and fit.df_resid > 5 else shown.values
    return title + cells.named_numbers(shown.names, values, 4)


def standard_error_lines(fit: Fit, sigma: float) -> list[str]:
    line = f"\nResidual standard error: {_rounded(sigma)} on {fit.df_resid} degrees of freedom"
    return [line, *_deleted(fit)]


def goodness_lines(goodness: Goodness) -> list[str]:
    def number(value: float) -> str:
        return format_general(value, 4).rjust(5)

    return [
        f"Multiple R-squared:  {number(goodness.rsquared)},\t"
        f"Adjusted R-squared:  {number(goodness.rsquared_adj)}",
        f"F-statistic: {number(goodness.fvalue)} on {goodness.df[0]} and {goodness.df[1]} DF,  "
        f"p-value: {format_pvalues([goodness.f_pvalue], 4)[0]}",
    ]


def linear_summary(fit: Fit, table: pd.DataFrame, shown: ShownResiduals, goodness: Goodness) -> str:
    lines = [
        f"\nCall:\n{call(fit)}\n\n{_residuals(fit, shown, True)}\n\n{_coefficients(fit, table)}",
        *standard_error_lines(fit, goodness.sigma),
        *(goodness_lines(goodness) if fit.df_model else []),
    ]
    return "\n".join(lines) + "\n"


def robust_summary(fit: RobustFit, table: pd.DataFrame, shown: ShownResiduals) -> str:
    top = f"\nCall: {call(fit)}\n{_residuals(fit, shown, False)}\n\n{_coefficients(fit, table)}"
    return "\n".join([top, *standard_error_lines(fit, fit.scale)])


def generalized_summary(fit: GlmFit, table: pd.DataFrame, shown: ShownResiduals | None) -> str:
    lines = [f"\nCall:\n{call(fit)}\n"]
    if shown:
        residuals = cells.named_numbers(shown.names, zap_small(shown.values, 5), 4, 2)
        lines.append(f"Deviance Residuals:\n{residuals}\n")
    deviances = aligned(format_numbers([fit.null_deviance, fit.deviance], 5))
    dfs = aligned([str(fit.df_resid + fit.df_model), str(fit.df_resid)])
    lines += [
        _coefficients(fit, table),
        f"\n(Dispersion parameter for {fit.family.name} family "
        f"taken to be {format_number(fit.dispersion)})\n",
        *(
            f"{name:>8} deviance: {deviance}  on {df}  degrees of freedom"
            for name, deviance, df in zip(("Null", "Residual"), deviances, dfs)
        ),
        *_deleted(fit),
        f"AIC: {format_number(fit.aic, 5)}\n",
        f"Number of Fisher Scoring iterations: {fit.iterations}\n",
    ]
    if isinstance(fit, NegativeBinomialFit):
        lines += _theta(fit)
    return "\n".join([*lines, *(f"{message}\n" for message in _troubles(fit))])


def _theta(fit: NegativeBinomialFit) -> list[str]:
    """All three have at least the decimals that give theta's error three digits."""
    decimals = max(2 - int(f"{fit.theta.error:e}".partition("e")[2] or 0), 0)

    def shown(value: float, places: int) -> str:
        rounded = float(round_as_r(value, places))
        text = format_number(rounded)
        enough = "e" in text or len(text.partition(".")[2]) >= decimals
        return text if enough else f"{rounded:.{decimals}f}"

    return [
        f"\n              Theta:  {shown(fit.theta.value, decimals)}",
        f"          Std. Err.:  {shown(fit.theta.error, decimals)}",
        f"\n 2 x log-likelihood:  {shown(2 * fit.loglik, 3)}",
    ]
