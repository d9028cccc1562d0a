"""The best subset of each size, by branch and bound on the triangle.

A node is a model, of whose terms some are fixed. Its children each drop one free term and fix the
more costly ones. Dropping terms never lowers the residual sum of squares, so a child that is no
better than the best known model of every size below it needs no visit.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import ModelError
from hatmatrix.fitting.fit import Fit, FittedRows
from hatmatrix.inference.collinearity import require_full_rank
from hatmatrix.inference.distributions import ratio
from hatmatrix.inference.records import Columns
from hatmatrix.linalg.triangle import Triangle, norms

MOST_TERMS = 40


class _Search:
    """`rows` are the rows of R's inverse for the free terms, less what has been dropped."""

    def __init__(self, widths: list[int], progress: Any) -> None:
        self.widths, self.progress = widths, progress
        self.single = max(widths) == 1
        self.best = [math.inf] * (len(widths) + 1)
        self.chosen: list[list[int]] = [[] for _ in self.best]

    def record(self, terms: list[int], loss: float) -> None:
        if loss < self.best[len(terms)]:
            self.best[len(terms)], self.chosen[len(terms)] = loss, terms

    def directions(self, rows: Array, free: list[int]) -> tuple[Any, Any]:
        """For each free term an orthonormal basis of its rows, and where those rows are."""
        if self.single:
            return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None], None
        places = np.split(np.arange(len(rows)), np.cumsum([self.widths[k] for k in free])[:-1])
        bases = [
            rows[p] / np.linalg.norm(rows[p]) if len(p) == 1 else np.linalg.qr(rows[p].T)[0].T
            for p in places
        ]
        return bases, places

    def visit(
        self,
        rows: Array,
        effects: Array,
        fixed: list[int],
        free: list[int],
        loss: float,
        share: float,
    ) -> None:
        bases, places = self.directions(rows, free)
        if self.single:
            costs = ((bases @ effects) ** 2).tolist()
        else:
            costs = [float(np.sum((basis @ effects) ** 2)) for basis in bases]
        order = sorted(range(len(free)), key=costs.__getitem__, reverse=True)
        terms, size = [free[k] for k in order], len(fixed) + len(free)
        self.record(fixed + terms[:-1], loss + costs[order[-1]])
        left = share
        for rank in range(len(free) - 2, -1, -1):  # cheap drops first: they tighten the bounds
            child = loss + costs[order[rank]]
            if child < max(self.best[max(len(fixed) + rank, 1) : size - 1], default=0):
                later = order[rank + 1 :]
                rest = rows[later if self.single else np.concatenate([places[k] for k in later])]
                basis = np.atleast_2d(bases[order[rank]])
                rest -= (rest @ basis.T) @ basis
                part = share / (len(free) - 1)
                left -= part
                self.visit(rest, effects, fixed + terms[:rank], terms[rank + 1 :], child, part)
        self.progress.update(left)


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
        search = _Search([len(span) for span in design.spans], progress)
        search.record(list(range(count)), 0)
        rows = triangle.inverse[first:, first:]
        rows = rows / norms(rows, 1)[:, None]
        search.visit(rows, triangle.effects[first:], [], list(range(count)), 0, 1)
    subsets = [sorted(terms) for terms in search.chosen[1:]]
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
