"""Predictions, their errors and intervals, for the fitted rows or for new ones."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from hatmatrix.arrays import Array
from hatmatrix.data.table import Source, Table
from hatmatrix.errors import CollinearityWarning, DataError, DataWarning, ModelError, listing, warn
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.links import Link
from hatmatrix.fitting.solution import Solution
from hatmatrix.formula.block import Block, map_blocks
from hatmatrix.formula.caller import Caller
from hatmatrix.formula.frame import RowResult
from hatmatrix.formula.learning import Learner
from hatmatrix.formula.rows import OFFSET, WEIGHTS
from hatmatrix.inference.collinearity import aliases
from hatmatrix.inference.distributions import t_quantile
from hatmatrix.numerals import NA


class Places:
    """The rows to predict at."""

    def __init__(
        self, fit: Fit, source: Source | None, weights: Any = None, offset: Any = None
    ) -> None:
        self.fit, self.source, self.new = fit, source, fit.model.new_data()
        if source is None:
            if weights is not None or offset is not None:
                raise ModelError("weights= and offset= describe new data. Give that data too.")
            return
        recipe = self.new.recipe
        spec = replace(fit.model.spec, source=source, beside={})
        if offset is not None:
            spec = spec.with_beside(OFFSET, offset)
        elif OFFSET in recipe.nodes and recipe.nodes[OFFSET].text == f"`{OFFSET}`":
            raise DataError("The fit's offset was an array. Give offset= for the new rows too.")
        if weights is not None:
            spec = spec.with_beside(WEIGHTS, weights)
        scope = recipe.scope.copy() if spec.beside else recipe.scope
        for node in spec.beside.values():
            Learner(scope, spec.source, Caller.here()).variable(node)
        offsets = tuple(dict.fromkeys([*recipe.offsets, *spec.beside.keys() & {OFFSET}]))
        recipe = replace(recipe, scope=scope, nodes=recipe.nodes | spec.beside, offsets=offsets)
        self.source, self.new = spec.source, replace(self.new, recipe=recipe)

    def rowwise(
        self, compute: Callable[[Block], Any], names: str | Sequence[Any], wide: bool
    ) -> Any:
        if self.source is None:
            return self.fit.rowwise(lambda rows: compute(rows.block), names, wide)
        new, result = self.new, RowResult(compute, names, self.fit.block_rows(wide), NA)
        return self.source.rowwise(
            new.recipe.columns(), lambda t: result.of(new.rows(t)), result.empty()
        )

    def labels_where(self, test: Callable[[Block], Any]) -> tuple[int, list[Any]]:
        """How many complete rows pass the test, and the labels of a few."""
        new, size = self.new, self.fit.block_rows(True)
        assert self.source

        def found(table: Table) -> tuple[int, list[Any]]:
            rows = new.rows(table)
            passed = np.flatnonzero(map_blocks(rows, test, 1, size)[0])
            return len(passed), Block(rows, range(len(rows))).labels[passed[:5]].tolist()

        return self.source.reduce(
            new.recipe.columns(), found, lambda a, b: (a[0] + b[0], (a[1] + b[1])[:5])
        )

    def count(self) -> int:
        return (
            self.fit.frame.tally.rows if self.source is None else self.labels_where(lambda _: 1)[0]
        )


def warn_if_not_estimable(places: Places) -> None:
    fit = places.fit
    if places.source is None or fit.rank == fit.design.width:
        return
    (dropped, weights), design = aliases(fit), fit.design
    kept, shift = fit.solution.kept, fit.solution.whole.shift
    typical = fit.solution.whole.spreads[dropped, None] / math.sqrt(fit.nobs)

    def breaks_dependency(block: Block) -> Any:
        x = design.columns(block, shift)
        size = np.abs(x[dropped]) + np.abs(weights.T) @ np.abs(x[kept]) + typical
        allowed = 1e-6 * size + 1e-12 * np.abs(shift[dropped, None])
        return (np.abs(x[dropped] - weights.T @ x[kept]) > allowed).any(axis=0)

    count, labels = places.labels_where(breaks_dependency)
    if count:
        warn(
            f"The fit is rank-deficient and cannot estimate {count} of these rows (such as "
            f"{listing(labels)}). Their predictions depend on which columns were dropped.",
            CollinearityWarning,
        )


def multiplier(places: Places, interval: str, level: float, simultaneous: str | None) -> float:
    """How many standard errors an interval reaches out."""
    fit = places.fit
    df = fit.test_df
    if (
        interval == "prediction"
        and places.source
        and fit.frame.weighted
        and WEIGHTS not in places.new.recipe.nodes
    ):
        warn(
            "The fit is weighted, but new rows are given weight 1. Say weights= for them.",
            DataWarning,
        )
    if simultaneous in (None, "bonferroni"):
        return t_quantile((1 - level) / (max(places.count(), 1) if simultaneous else 1), df)
    if simultaneous == "working-hotelling" and interval == "prediction":
        raise ModelError(
            "Working-Hotelling bands are for means. For new observations use 'scheffe'."
        )
    count = fit.rank if interval == "confidence" else max(places.count(), 1)
    return math.sqrt(
        special.chdtri(count, 1 - level)
        if df == math.inf
        else count * special.fdtri(count, df, level)
    )


@dataclass(frozen=True)
class Forecast:
    """A block's predictions, then their limits if `reach` is given, then errors if asked for."""

    solution: Solution
    spread: Solution  # whose triangle gives the errors
    dispersion: float
    link: Link | None  # to go to the scale of the response
    reach: float | None
    new_observation: bool
    with_errors: bool

    def __call__(self, block: Block) -> list[Array]:
        eta = self.solution.predictor(block)
        mu, slope = self.link.inverse(eta) if self.link else (eta, 1)
        if self.reach is None and not self.with_errors:
            return [mu]
        whitened = self.spread.whitened(block)
        variance = np.einsum("ij,ij->j", whitened, whitened)
        columns = [mu]
        if self.reach is not None:
            noise = (
                (1 if block.weights is None else 1 / block.weights) if self.new_observation else 0
            )
            half = self.reach * np.sqrt(self.dispersion * (variance + noise))
            limits = [eta - half, eta + half]
            columns += (
                list(np.sort([self.link.inverse(x)[0] for x in limits], 0)) if self.link else limits
            )
        return columns + [np.sqrt(self.dispersion * variance) * np.abs(slope)] * self.with_errors


def column_means(fit: Fit) -> Array:
    """Unweighted, as R centres the terms; zero if there is no intercept."""
    design, shift = fit.design, fit.solution.whole.shift
    if not design.intercept:
        return np.zeros(design.width + 1)
    sums = fit.reduce(
        lambda rows: design.columns(rows.block, shift).sum(axis=1), operator.add, wide=True
    )
    means = shift + np.append(sums / fit.frame.tally.rows, 0)
    means[0] = 0
    return means


def term_forecast(fit: Fit, with_errors: bool) -> tuple[Callable[[Block], list[Array]], float]:
    """Each term's centred part of the linear predictor, and the constant that is left."""
    design, coefficients, means = fit.design, fit.solution.coefficients, column_means(fit)
    root = np.nan_to_num(fit.with_aliased(fit.covariance_root), nan=0) if with_errors else None

    def compute(block: Block) -> list[Array]:
        x = design.columns(block, means)
        parts = [coefficients[span] @ x[span] for span in design.spans]
        if root is not None:
            parts += [np.linalg.norm(root[span].T @ x[span], axis=0) for span in design.spans]
        return parts

    return compute, float(coefficients[0] + means[:-1] @ coefficients) if design.intercept else 0.0
