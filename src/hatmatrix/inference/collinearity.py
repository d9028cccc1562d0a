"""How the predictors depend on each other, and coefficients on a common scale."""

from __future__ import annotations

from typing import Any

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import DataWarning, ModelError, warn
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.fitting.least_squares import Reduction
from hatmatrix.formula.block import Block
from hatmatrix.formula.design import Design
from hatmatrix.inference.distributions import ratio
from hatmatrix.inference.records import Columns
from hatmatrix.linalg.triangle import norms
from hatmatrix.numerals import format_number

HIGH_VIF = 10
HIGH_INDEX = 30
HIGH_PROPORTION = 0.5


def aliases(fit: Fit) -> tuple[Array, Array]:
    """The aliased columns, and their coefficients on the kept ones, all shifted."""
    solution, matrix = fit.solution, fit.solution.whole.matrix
    dropped = np.setdiff1d(np.arange(fit.design.width), solution.kept)
    inverse = solution.triangle.inverse
    basis = matrix[:, solution.kept] @ inverse
    return dropped, inverse @ (basis.T @ matrix[:, dropped])


def dependencies(fit: Fit, most: int = 5) -> list[str]:
    """Each aliased column as an equation in the others."""
    whole, kept, names = fit.solution.whole, fit.solution.kept, fit.design.names
    equations = []
    dropped, weights = aliases(fit)
    for column, each in zip(dropped[:most], weights.T):
        each = np.where(np.abs(each) * whole.spreads[kept] > 1e-7 * whole.spreads[column], each, 0)
        parts = [(weight, f" * {names[k]}") for weight, k in zip(each, kept)]
        if whole.intercept:
            level = whole.means[column] - each[1:] @ whole.means[kept[1:]]
            size = (whole.sizes[column] + np.abs(each) @ whole.sizes[kept]) / whole.sizes[0]
            parts[0] = (level * (abs(level) > 1e-9 * size), "")
        right = " + ".join(format_number(w, 5) + name for w, name in parts if w) or "0"
        right = f" {right}".replace("+ -", "- ").replace(" 1 * ", " ").replace(" -1 * ", " -")
        equations.append(f"{names[column]} ={right}")
    return equations + [f"and {len(dropped) - most} more"] * (len(dropped) > most)


def require_full_rank(fit: Fit, what: str, advice: str = "") -> None:
    if fit.rank < fit.design.width:
        raise ModelError(
            f"{what} cannot be had while columns are aliased: {'; '.join(dependencies(fit))}. "
            f"Drop a term from each such equation.{advice}"
        )


def require_predictors(fit: Fit, what: str, intercept: bool = False) -> None:
    if not fit.design.pieces:
        raise ModelError(f"{what} needs at least one predictor.")
    if intercept and not fit.design.intercept:
        raise ModelError(f"{what} centres every variable, so the model needs an intercept.")


def variance_inflation(fit: Fit) -> Columns:
    """Fox and Monette's generalized VIF, which for a term of one column is the usual one."""
    require_predictors(fit, "vif")
    require_full_rank(fit, "VIFs")
    if not fit.design.intercept:
        warn("Without an intercept, VIFs also count closeness to a constant.", DataWarning)
    triangle, first = getattr(fit, "ordinary", fit.solution).triangle, int(fit.design.intercept)
    columns = triangle.matrix[first:-1] / np.where(triangle.spreads, triangle.spreads, 1)
    rows = triangle.inverse * triangle.spreads[:-1, None]
    alone = norms(rows, 1) ** 2

    def log_volume(vectors: Array) -> float:
        return float(np.log(np.abs(np.linalg.qr(vectors, "r").diagonal())).sum())

    spans = fit.design.spans
    df = np.array(list(map(len, spans)))
    values = np.array(
        [
            alone[s.start]
            if len(s) == 1
            else np.exp(2 * (log_volume(columns[:, s]) + log_volume(rows[s].T)))
            for s in spans
        ]
    )
    table = {"GVIF": values, "Df": df, "GVIF^(1/(2*Df))": values ** (0.5 / df)}
    return Columns(fit.design.labels, table, {"high": values ** (1 / df) >= HIGH_VIF})


def condition_indices(fit: Fit, center: bool) -> Columns:
    """Belsley, Kuh and Welsch: X is scaled to columns of length 1, and by default not centred."""
    require_predictors(fit, "collinearity", intercept=center)
    require_full_rank(fit, "Condition indices")
    triangle = fit.solution.triangle
    matrix = triangle.matrix[1:-1, 1:-1] if center else triangle.unshifted()[:-1, :-1]
    _, singular, directions = np.linalg.svd(matrix / norms(matrix))
    shares = (directions / singular[:, None]) ** 2
    shares /= shares.sum(axis=0)
    indices, names = singular[0] / singular, fit.design.names[int(center) :]
    # Dependencies of like strength share their variances, so proportions add up from the worst.
    entangled: list[tuple[float, list[str]]] = []
    held = np.zeros(len(names))
    for index, share in zip(indices[::-1], shares[::-1]):
        held += share
        if index >= HIGH_INDEX and (involved := held >= HIGH_PROPORTION).sum() > 1:
            entangled.append((float(index), [name for name, x in zip(names, involved) if x]))
            held[:] = 0
    columns = {"Condition index": indices, **dict(zip(names, shares.T))}
    return Columns([str(k + 1) for k in range(len(names))], columns, {"entangled": entangled})


def centred_products(fit: Fit, less_offset: bool = False) -> Array:
    """Sums of products about the means, under the prior weights, of the predictors and y."""
    generalized = isinstance(fit, GlmFit) and not fit.family.is_linear
    triangle = getattr(fit, "ordinary", fit.solution).whole
    if fit.design.intercept and not (generalized or (fit.frame.recipe.offsets and not less_offset)):
        return triangle.matrix[1:, 1:].T @ triangle.matrix[1:, 1:]
    view = fit.view

    def target(block: Block) -> tuple[Array, Array, Any]:
        rows = view(block)
        return block.plus_offset(rows.y, -1) if less_offset else rows.y, rows.prior, 0

    with np.errstate(all="ignore"):
        return about_means(
            Reduction.of(fit.frame, Design(fit.design.pieces, True), target).products
        )


def about_means(products: Array) -> Array:
    return products[1:, 1:] - np.outer(products[0, 1:], products[0, 1:] / products[0, 0])


def standardized_coefficients(fit: Fit) -> Array:
    """b * sd(column) / sd(y), for every column but the intercept."""
    require_predictors(fit, "lm_beta")
    spreads = np.sqrt(np.maximum(centred_products(fit).diagonal(), 0))
    slopes = fit.with_aliased(fit.estimates)[int(fit.design.intercept) :]
    return np.asarray(
        slopes * ratio(spreads[:-1], np.nan if fit.constant_response else spreads[-1])
    )
