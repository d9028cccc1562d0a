"""Wald tests of linear restrictions, and Tukey's comparisons of means."""

from __future__ import annotations

import math
import re
from itertools import combinations, product
from typing import Any

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import DataWarning, ModelError, listing, warn
from hatmatrix.fitting.fit import Fit, FittedRows
from hatmatrix.fitting.solution import Predictor
from hatmatrix.inference.anova import find_terms
from hatmatrix.inference.distributions import chi2_pvalue, f_pvalue, range_pvalue, ratio, root
from hatmatrix.inference.records import Columns
from hatmatrix.numerals import NA

MOST_GROUPS = 500


def restrictions(fit: Fit, hypothesis: Any) -> tuple[Array, Array]:
    """L and r of Lb = r, for the kept coefficients."""
    import patsy

    names = fit.design.names
    # Patsy would take the bracket of "(Intercept)" for its own, so it is given plain names.
    plain = {name: f"b{k}_" for k, name in enumerate(names)}
    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    if isinstance(hypothesis, list | tuple) and all(isinstance(x, str) for x in hypothesis):
        hypothesis = ", ".join(hypothesis)
    given = hypothesis
    if isinstance(hypothesis, str):
        hypothesis = re.sub(rf"(?<![\w.])({any_name})(?![\w.])", lambda m: plain[m[0]], hypothesis)
        hypothesis = re.sub(r"(?<=[\d.])\s+(?=b\d+_)", "*", hypothesis)  # car's "2 x"
    try:
        constraint = patsy.DesignInfo([f"b{k}_" for k in range(len(names))]).linear_constraint(
            hypothesis
        )
    except (patsy.PatsyError, IndexError, TypeError, ValueError) as error:
        cause = re.sub(
            r"\bb(\d+)_", lambda m: names[int(m[1])], getattr(error, "message", "no equation")
        )
        raise ModelError(
            f"The hypothesis {given!r} cannot be read: {cause}. Write equations such as "
            f"'a = b, 2*c = 1' in the coefficients {listing(names, 20)}."
        ) from None
    matrix, kept = constraint.coefs, fit.solution.kept
    if aliased := [names[k] for k in np.flatnonzero(matrix.any(axis=0)) if k not in kept]:
        raise ModelError(f"{listing(aliased)} is aliased, so it has no estimate to test.")
    if np.linalg.matrix_rank(matrix) < len(matrix):
        raise ModelError("One of the equations follows from, or contradicts, the others. Drop it.")
    return matrix[:, kept], constraint.constants[:, 0]


def wald(fit: Fit, matrix: Array, values: Array, test: str, covariance: Array | None) -> Columns:
    gaps, df = matrix @ fit.estimates - values, len(matrix)
    is_lm = fit.method.name == "lm" and covariance is None
    if covariance is None:
        half = getattr(fit, "ordinary", fit.solution).root
        squares = float(np.sum(np.linalg.solve(np.linalg.qr((matrix @ half).T, "r").T, gaps) ** 2))
        chisq = float(ratio(squares, fit.dispersion))
    else:
        chisq = float(gaps @ np.linalg.solve(matrix @ covariance @ matrix.T, gaps))
    table: dict[str, Any] = {"Res.Df": [fit.df_resid + df, fit.df_resid]}
    table |= {"RSS": [fit.deviance + squares, fit.deviance]} if is_lm else {}
    table |= {"Df": [NA, df]} | ({"Sum of Sq": [NA, squares]} if is_lm else {})
    statistic = chisq / df if test == "F" else chisq
    pvalue = float(f_pvalue(statistic, df, fit.df_resid) if test == "F" else chi2_pvalue(chisq, df))
    table |= {test: [NA, statistic], f"Pr(>{test})": [NA, pvalue]}
    return Columns(["1", "2"], table, {"statistic": statistic, "pvalue": pvalue})


def tukey(fit: Fit, name: str, level: float) -> Columns:
    """As R's: a level's mean is that of the term's sequential effect, and of its margins'."""
    term, *others = find_terms(fit.model.terms.terms, name) or [()]
    variables = [fit.frame.variables[each] for each in term]
    if others or not term or not all(variable.is_factor for variable in variables):
        raise ModelError(
            f"tukey_hsd compares the levels of one term of factors; {name} is not one."
        )
    sizes = [len(variable.names) for variable in variables]
    if math.prod(sizes) > MOST_GROUPS or not fit.df_resid:
        raise ModelError(
            f"tukey_hsd needs residual degrees of freedom, and at most {MOST_GROUPS} groups."
        )
    solution, design = fit.solution, fit.design
    if covariates := [
        x for x in fit.model.terms.predictors if not fit.frame.variables[x].is_factor
    ]:
        warn(
            f"As in R, these are not the means adjusted for {listing(covariates)}. "
            "For adjusted differences use linear_hypothesis().",
            DataWarning,
        )
    own = [
        k for p, span in zip(design.pieces, design.spans) if set(p.term) <= set(term) for k in span
    ]
    coefficients = np.zeros(design.width)
    effects = solution.triangle.effects * np.isin(solution.kept, own)
    coefficients[solution.kept] = solution.triangle.inverse @ effects
    projection = Predictor(design, solution.whole.shift, coefficients)

    def sums(rows: FittedRows) -> Array:
        cells = np.ravel_multi_index([rows.block[each] for each in term], sizes, order="F")
        weighted = rows.prior, rows.prior * projection.about_level(rows.block)
        return np.array([np.bincount(cells, each, math.prod(sizes)) for each in weighted])

    counts, totals = fit.total(sums)
    counts[counts == 0] = NA
    first, second = np.array(list(combinations(range(len(counts)), 2))).T
    differences = totals[second] / counts[second] - totals[first] / counts[first]
    errors = np.sqrt(fit.dispersion / 2 * (1 / counts[first] + 1 / counts[second]))

    def tail(statistics: Any) -> Array:
        return range_pvalue(statistics, len(counts), fit.df_resid)

    width = root(lambda q: tail([q])[0] - (1 - level), 0, 1e7) * errors
    labels = [":".join(cell[::-1]) for cell in product(*(v.names for v in variables[::-1]))]
    columns = {"diff": differences, "lwr": differences - width, "upr": differences + width}
    columns["p adj"] = tail(np.abs(ratio(differences, errors)))
    rows = [f"{labels[b]}-{labels[a]}" for a, b in zip(first, second)]
    return Columns(rows, columns, {"term": ":".join(term)})
