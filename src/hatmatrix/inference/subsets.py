"""The best model of each size, and the criteria that choose among those."""

from __future__ import annotations

import math

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import ModelError
from hatmatrix.fitting.fit import Fit, FittedRows
from hatmatrix.inference.branch_and_bound import best_of_each_size
from hatmatrix.inference.collinearity import require_full_rank
from hatmatrix.inference.distributions import ratio
from hatmatrix.inference.records import Columns
from hatmatrix.linalg.triangle import Triangle

MOST_TERMS = 40


@np.errstate(all="ignore")
def best_subsets(fit: Fit) -> Columns:
    from tqdm import tqdm

    design, triangle = fit.design, fit.solution.triangle
    count, first = len(design.pieces), int(design.intercept)
    if not 0 < count <= MOST_TERMS:
        raise ModelError(
            f"best_subsets searches 1 to {MOST_TERMS} terms, and the model has {count}. "
            "With more, use step()."
        )
    require_full_rank(fit, "best_subsets")
    style = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(
        total=1.000001, desc="Best subsets", delay=1, disable=None, leave=False, bar_format=style
    ) as progress:
        widths = [len(span) for span in design.spans]
        subsets = best_of_each_size(triangle.matrix[first:-1, first:], widths, progress.update)
    columns = [[0] * first + [k for term in terms for k in design.spans[term]] for terms in subsets]
    triangles = [triangle.select(each) for each in columns]
    rss, ranks = np.array([each.rss for each in triangles]), np.array(list(map(len, columns)))
    unexplained, n = ratio(rss, fit.null_deviance), fit.nobs
    misfit = -2 * fit.loglik + n * np.log(ratio(rss, fit.deviance))
    table = {
        "terms": [tuple(design.pieces[k].label for k in terms) for terms in subsets],
        "rsquared": 1 - unexplained,
        "rsquared_adj": 1 - unexplained * ratio(n - first, n - ranks),
        "cp": ratio(rss, fit.dispersion) + 2 * ranks - n,
        "aic": misfit + 2 * (ranks + 1),
        "bic": misfit + math.log(n) * (ranks + 1),
        "press": fit.total(lambda rows: _press(rows, columns, triangles), wide=True),
    }
    return Columns(range(1, count + 1), table)


def _press(rows: FittedRows, columns: list[list[int]], triangles: list[Triangle]) -> Array:
    predictor, block = rows.solution.predictor, rows.block
    x = predictor.design.columns(block, predictor.shift)
    y = block.plus_offset(block.response, -1) - predictor.shift[-1]
    sums = []
    for chosen, triangle in zip(columns, triangles):
        whitened = triangle.inverse.T @ x[chosen]
        leverage = np.einsum("ij,ij->j", whitened, whitened) * rows.prior
        deleted = (y - triangle.effects @ whitened) / np.where(
            leverage > 1 - 1e-12, np.nan, 1 - leverage
        )
        sums.append(rows.prior @ deleted**2)
    return np.array(sums)
