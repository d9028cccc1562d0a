"""Covariances that do not assume equal variances or independence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.errors import DataError, DataWarning, ModelError, one_of, warn
from hatmatrix.fitting.fit import Fit, FittedRows
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.formula.caller import Caller
from hatmatrix.formula.model import Model
from hatmatrix.formula.rows import CLUSTERS
from hatmatrix.formula.values import combined
from hatmatrix.inference.groups import group_sums, merge_groups, pooled

KINDS = ("HC0", "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5")


def _scores(rows: FittedRows) -> Array:
    return rows.whitened * (rows.working_weights * rows.working_residuals)


def _discount(kind: str, relative: Array, largest: float) -> Any:
    """The power of 1 - h that a squared residual is divided by. `relative` is h over its mean."""
    if kind == "HC4":
        return np.minimum(4, relative)
    if kind == "HC4m":
        return np.minimum(1, relative) + np.minimum(1.5, relative)
    return np.minimum(relative, max(4, 0.7 * largest)) / 2 if kind == "HC5" else int(kind[2]) - 1


def heteroskedastic(fit: Fit, kind: str) -> Array:
    per_leverage = fit.nobs / max(fit.rank, 1)
    largest = fit.reduce(lambda r: r.leverage.max(), max, wide=True) if kind == "HC5" else 0

    def meat(rows: FittedRows) -> tuple[Array, Any]:
        scores = _scores(rows)
        if kind not in ("HC0", "HC1"):
            power = _discount(kind, rows.leverage * per_leverage, largest * per_leverage)
            scores /= np.where(rows.leverage < 1, 1 - rows.leverage, np.nan) ** (power / 2)
        return scores @ scores.T, np.count_nonzero(rows.leverage == 1)

    middle, exact = fit.total(meat, wide=True)
    if exact:
        outcome = "too small" if kind in ("HC0", "HC1") else "undefined"
        message = f"Rows of leverage 1 ({exact}; see hatvalues) make the {kind} errors {outcome}."
        warn(message, DataWarning)
    factor = fit.nobs / (fit.df_resid or np.nan) if kind == "HC1" else 1
    return fit.solution.root @ middle @ fit.solution.root.T * factor


def _with_clusters(fit: Fit, cluster: Any, caller: Caller) -> tuple[Fit, Sequence[str]]:
    if isinstance(cluster, str) and cluster.lstrip().startswith("~"):
        cluster = [each.strip() for each in cluster.lstrip()[1:].split("+")]
    if isinstance(cluster, pd.DataFrame):
        cluster = [column for _, column in cluster.items()]
    several = isinstance(cluster, list | tuple) and len(cluster) < min(fit.nobs, len(CLUSTERS) + 1)
    ways = list(cluster) if several else [cluster]
    if len(ways) > len(CLUSTERS):
        raise ModelError(f"Errors can be clustered in up to {len(CLUSTERS)} ways.")
    spec, rows = replace(fit.model.spec, scope=fit.model.spec.scope.copy()), fit.frame.rows
    for name, way in zip(CLUSTERS, ways):
        if (
            rows
            and rows.kept is not None
            and not isinstance(way, str)
            and len(way) == len(rows) < len(rows.index)
        ):
            way = (
                way.reindex(rows.index[rows.kept])
                if isinstance(way, pd.Series) and way.index.is_unique
                else way
            )
            places = np.zeros(len(rows.index), int)  # one value for each fitted row
            places[rows.kept] = np.arange(len(rows))
            way = np.asarray(way)[places]
        spec = spec.with_beside(name, way)
    with np.errstate(all="ignore"):
        model = Model.of(spec, caller)
        model.frame.survey()
    if model.frame.tally.rows != fit.frame.tally.rows:
        raise DataError(
            "The cluster is missing in some rows of the fit. Drop those rows and refit."
        )
    return replace(fit, model=model), CLUSTERS[: len(ways)]


def clustered(fit: Fit, kind: str | None, cluster: Any, caller: Caller) -> Array:
    """As `sandwich::vcovCL`. Several ways combine by inclusion and exclusion."""
    kind = one_of("vcov", kind or ("HC0" if isinstance(fit, GlmFit) else "HC1"), KINDS[:4])
    fit, names = _with_clusters(fit, cluster, caller)
    middle = np.zeros((fit.rank, fit.rank))
    for count in range(1, len(names) + 1):
        for chosen in combinations(names, count):
            middle += (-1) ** (count + 1) * _cluster_meat(fit, chosen, kind)
    factor = (fit.nobs - 1) / (fit.df_resid or np.nan) if kind == "HC1" else 1
    return fit.solution.root @ middle @ fit.solution.root.T * factor


def _cluster_meat(fit: Fit, names: Sequence[str], kind: str) -> Array:
    rank, corrected = fit.rank, kind in ("HC2", "HC3")

    def sums(rows: FittedRows) -> Any:
        values = [rows.prior, *_scores(rows)]
        if corrected:
            values += [a * b for a in rows.whitened * rows.working_weights for b in rows.whitened]
        return group_sums(combined([rows.block[name] for name in names]), values)

    totals = pooled(fit.reduce(sums, merge_groups, wide=True))[0][1]
    totals = totals[:, totals[0] > 0]
    scores, count = totals[1 : rank + 1], totals.shape[1]
    if count < 2:
        raise DataError("Clustered errors need at least two clusters.")
    if not corrected:
        return scores @ scores.T * count / (count - 1)
    leverages, axes = np.linalg.eigh(totals[rank + 1 :].T.reshape(count, rank, rank))
    free = np.where(leverages < 1 - 1e-10, 1 - leverages, np.inf) ** (0.5 if kind == "HC2" else 1)
    scores = np.einsum("gij,gj->ig", axes, np.einsum("gij,ig->gj", axes, scores) / free)
    return scores @ scores.T


def covariance(fit: Fit, vcov: Any, cluster: Any, caller: Caller) -> Array:
    """Of the kept coefficients: the model's own, a sandwich, or a matrix that the user gives."""
    if vcov is not None and not isinstance(vcov, str):
        matrix, kept = np.asarray(vcov, float), fit.solution.kept
        if cluster is not None or matrix.shape not in {
            (n, n) for n in (fit.rank, fit.design.width)
        }:
            raise ModelError(
                f"vcov must be a name such as 'HC3', or alone a {fit.rank} by {fit.rank} matrix."
            )
        return matrix if len(matrix) == fit.rank else matrix[np.ix_(kept, kept)]
    if vcov is None and cluster is None:
        return fit.covariance_root @ fit.covariance_root.T
    if hasattr(fit, "ordinary"):
        raise ModelError("Sandwich covariances are for lm and glm fits, not for rlm.")
    if cluster is not None:
        return clustered(fit, vcov, cluster, caller)
    return heteroskedastic(fit, one_of("vcov", str(vcov), KINDS))
