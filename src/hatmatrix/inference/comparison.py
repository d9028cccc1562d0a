"""Tests between several fits of one response."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from hatmatrix.errors import ModelError, listing
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.fitting.negative_binomial import NegativeBinomialFit
from hatmatrix.inference.anova import deviance_tests
from hatmatrix.inference.distributions import chi2_pvalue
from hatmatrix.inference.records import Columns
from hatmatrix.inference.submodels import score_statistic
from hatmatrix.numerals import NA


def check_comparable(fits: Sequence[Fit]) -> None:
    def differing(what: str, describe: Any, advice: str) -> None:
        if len(set(found := [describe(fit) for fit in fits])) > 1:
            raise ModelError(f"The models {what} ({listing(found)}). {advice}")

    same_rows = "Drop the rows with missing values first, and fit all models to what is left."
    differing("are of different kinds", _kind, "Fit them in the same way.")
    differing("have different responses", lambda fit: fit.model.response, "Use one response.")
    differing("were fitted to different rows", lambda fit: f"{fit.nobs} rows", same_rows)
    if all(fit.frame.rows is not None for fit in fits):
        first, *others = (fit.collect(lambda rows: [rows.y, rows.prior]) for fit in fits)
        for other in others:
            alike = other.shape == first.shape and (
                np.array_equal(first, other) or np.array_equal(np.sort(first), np.sort(other))
            )
            if not alike:
                raise ModelError(
                    f"The models were fitted to different rows or weights. {same_rows}"
                )


def _kind(fit: Fit) -> str:
    if isinstance(fit, GlmFit) and not isinstance(fit, NegativeBinomialFit):
        return f"{fit.family.name} glm"
    return fit.method.name


def compare(fits: Sequence[Fit], test: str | bool) -> Columns:
    df, deviances = np.array([fit.df_resid for fit in fits]), np.array([f.deviance for f in fits])
    is_glm = isinstance(fits[0], GlmFit)
    left, change = (
        (("Resid. Df", "Resid. Dev"), "Deviance") if is_glm else (("Res.Df", "RSS"), "Sum of Sq")
    )
    table = {
        left[0]: df,
        left[1]: deviances,
        "Df": np.append(NA, -np.diff(df)),
        change: np.append(NA, -np.diff(deviances)),
    }
    if test == "Rao":
        table["Rao"] = np.array([NA, *(_rao(*pair) for pair in pairwise(fits))])
    tests = deviance_tests(test, table, change, left, fits[int(np.argmin(df))])
    return Columns([str(k + 1) for k in range(len(fits))], table | tests)


def _rao(first: Any, second: Any) -> float:
    if first.rank > second.rank:
        return -_rao(second, first)
    if not set(first.model.terms.used) <= set(second.model.terms.used):
        raise ModelError("The score test needs each model's variables to be among the next one's.")
    return score_statistic(second.model, first.scoring, second.design)


def likelihood_ratios(fits: Sequence[NegativeBinomialFit]) -> Columns:
    """For fits in order of size, each with its own theta."""
    df, twice = np.array([fit.df_resid for fit in fits]), np.array([2 * f.loglik for f in fits])
    steps, statistics = np.append(NA, -np.diff(df)), np.append(NA, np.diff(twice))
    columns = {
        "Model": [fit.model.written().right.text for fit in fits],
        "theta": [fit.theta.value for fit in fits],
        "Resid. df": df,
        "2 x log-lik.": twice,
        "Test": ["", *(f"{k} vs {k + 1}" for k in range(1, len(fits)))],
        "df": steps,
        "LR stat.": statistics,
        "Pr(Chi)": chi2_pvalue(statistics, steps),
    }
    return Columns([str(k + 1) for k in range(len(fits))], columns)
