"""The fitting functions."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from hatmatrix.data.sources import open_source
from hatmatrix.errors import ModelError
from hatmatrix.fitting.families import Poisson
from hatmatrix.fitting.family_names import find_family, to_link
from hatmatrix.fitting.fit import Fit, LeastSquares, Method, fit_model
from hatmatrix.fitting.generalized import Generalized
from hatmatrix.fitting.negative_binomial import EstimatedTheta
from hatmatrix.fitting.robust import Robust
from hatmatrix.formula.caller import Caller
from hatmatrix.formula.model import Specification
from hatmatrix.results.hypotheses import compare
from hatmatrix.results.kinds import (
    GlmResults,
    LinearResults,
    NegativeBinomialResults,
    Results,
    RobustResults,
)
from hatmatrix.results.tables import Table


def _fit(method: Method, formula: str, data: Any, *options: Any) -> Fit:
    name = os.path.basename(data) if isinstance(data, str | os.PathLike) else ""
    spec = Specification.of(formula, open_source(data), name, *options)
    fit = fit_model(spec, method, Caller.here())
    if spec.codings:
        fit.model.check_codings()
    return fit


def _start(values: Any) -> tuple[float, ...] | None:
    return None if values is None else tuple(np.asarray(values, float).ravel().tolist())


def lm(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: str = "omit",
    tol: float = 1e-7,
) -> LinearResults:
    """Fit a linear model, as R's `lm` does.

    Args:
        formula: As in R, such as "mpg ~ wt + factor(cyl)".
        data: A pandas, polars or Arrow table, a mapping of arrays, a path or glob, or a Dask
            DataFrame.
        weights: An array, or an expression on the data such as "1/pop". A Series is aligned by
            its index.
        subset: A boolean array, or an expression such as "age > 20".
        offset: An array or an expression, added to the model with coefficient 1.
        contrasts: For each factor "treatment", "sum", "helmert", "poly", "SAS" or a matrix.
        na_action: "omit" drops incomplete rows, "exclude" also pads row-wise results with NaN,
            and "fail" raises an error.
        tol: A column is aliased if the earlier ones leave less than this share of its length.
    """
    if not 0 <= tol < 1:
        raise ModelError("tol must be at least 0 and below 1, such as 1e-7.")
    options = weights, subset, offset, contrasts, na_action
    return LinearResults(_fit(LeastSquares(tol), formula, data, *options))


def glm(
    formula: str,
    data: Any,
    family: Any = "gaussian",
    *,
    link: str | None = None,
    variance: str | None = None,
    start: Any = None,
    epsilon: float = 1e-8,
    maxit: int = 25,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: str = "omit",
) -> GlmResults:
    """Fit a generalized linear model, as R's `glm` does. The other arguments are those of `lm`.

    Args:
        family: R's name for it, R's call such as "binomial(link='probit')", or a statsmodels
            family.
        link: R's name for it. The default is the family's own.
        variance: For the quasi family: "constant", "mu", "mu(1-mu)", "mu^2" or "mu^3".
        start: Starting values for the coefficients.
        epsilon: The relative change in deviance at which the iteration stops.
        maxit: The most iterations.
    """
    method = Generalized(find_family(family, link, variance), _start(start), epsilon, maxit)
    return GlmResults(_fit(method, formula, data, weights, subset, offset, contrasts, na_action))


def glm_nb(
    formula: str,
    data: Any,
    *,
    link: str = "log",
    start: Any = None,
    epsilon: float = 1e-8,
    maxit: int = 25,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: str = "omit",
) -> NegativeBinomialResults:
    """Fit a negative binomial model and its theta, as `MASS::glm.nb` does. See `glm`."""
    method = EstimatedTheta(Poisson(to_link(link)), _start(start), epsilon, maxit)
    options = weights, subset, offset, contrasts, na_action
    return NegativeBinomialResults(_fit(method, formula, data, *options))


def rlm(
    formula: str,
    data: Any,
    *,
    psi: str = "huber",
    k: float | None = None,
    maxit: int = 20,
    acc: float = 1e-4,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: str = "omit",
) -> RobustResults:
    """Fit by M-estimation, as `MASS::rlm` does. The other arguments are those of `lm`.

    Args:
        psi: "huber" or "bisquare".
        k: The tuning constant: by default 1.345 for Huber's, and 4.685 for the bisquare.
        maxit: The most iterations.
        acc: The relative change in the residuals at which the iteration stops.
    """
    options = weights, subset, offset, contrasts, na_action
    return RobustResults(_fit(Robust.of(psi, k, maxit, acc), formula, data, *options))


def anova(*fits: Results, test: str | bool | None = None) -> Table:
    """Compare nested fits, as R's `anova` does. The test is "F", "LRT", "Rao", "Cp" or False."""
    return compare(fits, test)
