"""Weighted least squares: reduce the blocks to one triangle, and solve it.

Cross products are tried first, because they are several times faster. They lose digits in
proportion to the largest eigenvalue of the inverse of the scaled cross-product matrix, which is
called its inflation here. If that is too large, the blocks are reduced again by reflections.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import lapack

from hatmatrix.arrays import Array
from hatmatrix.errors import DataError
from hatmatrix.fitting import cross_products
from hatmatrix.fitting.refinement import refine, refine_root
from hatmatrix.fitting.solution import Predictor, Solution
from hatmatrix.formula.block import Block
from hatmatrix.formula.design import Design
from hatmatrix.formula.frame import ModelFrame
from hatmatrix.linalg import triangle as triangles
from hatmatrix.linalg.parallel import add, small_algebra
from hatmatrix.linalg.triangle import ROUNDING, Triangle, norms
from hatmatrix.numerals import EPSILON

# A block's response and weights, and anything else to be summed in the same pass.
Target: TypeAlias = Callable[[Block], tuple[Array, Array | None, Any]]

_HARMLESS_INFLATION = 100
_TWELVE_DIGITS = 5e3
_NINE_DIGITS = 1e7  # will do for iterations, and where reflections would have to expand dummies


def observed(block: Block) -> tuple[Array, Array | None, Any]:
    """The target of a linear model."""
    return block.plus_offset(block.response, -1), block.weights, 0


def rough_means(frame: ModelFrame, design: Design, target: Target) -> Array:
    """A shift near the means, from a few rows. Any shift gives the same fit."""
    if not design.intercept:
        return np.zeros(design.width + 1)
    return frame.sample(partial(_sample_means, design, target))


def _sample_means(design: Design, target: Target, block: Block) -> Array:
    dense = design.dense(block)
    dense[-1] = target(block)[0]
    means = np.add.reduce(dense, 1) / block.length
    means[0] = 0
    shift = np.zeros(design.width + 1)
    shift[design.dense_places] = (
        means if math.isfinite(means @ means) else np.nan_to_num(means, posinf=0, neginf=0)
    )
    return shift


def _weighted(
    design: Design, target: Target, shift: Array, block: Block
) -> tuple[Array, Array | None, Any]:
    response, weights, extra = target(block)
    dense = design.take_dense(block, shift)
    np.subtract(response, shift[-1], out=dense[-1])
    root = None if weights is None else np.sqrt(weights)
    if root is not None:
        dense *= root
    return dense, root, extra


def _block_products(design: Design, target: Target, shift: Array, block: Block) -> Any:
    dense, root, extra = _weighted(design, target, shift, block)
    return cross_products.block_sums(design, block, dense, root), extra


def _block_triangle(design: Design, target: Target, shift: Array, block: Block) -> Array:
    return triangles.householder(_weighted(design, target, shift, block)[0].T)


@dataclass(slots=True)
class Reduction:
    """The cross products of one pass, and what its target summed on the way."""

    frame: ModelFrame
    design: Design
    target: Target
    shift: Array
    products: Array
    extra: Any

    @classmethod
    def of(
        cls, frame: ModelFrame, design: Design, target: Target, shift: Array | None = None
    ) -> Reduction:
        shift = rough_means(frame, design, target) if shift is None else shift
        measure = partial(_block_products, design, target, shift)
        sums, extra = frame.reduce(measure, add, cross_products.block_rows(design))
        return cls(frame, design, target, shift, cross_products.assemble(design, sums), extra)

    def solve(self, tol: float, precise: bool = True) -> Solution:
        """A step of an iteration need not be `precise`: nine digits will do."""
        design = self.design
        # The rounding of a long sum grows with the root of its length, whatever the method.
        harmless = min(
            max(10 * math.sqrt(self.frame.tally.rows), _HARMLESS_INFLATION), _TWELVE_DIGITS
        )
        limit = (
            _NINE_DIGITS if design.strands or not precise else min(10 * harmless, _TWELVE_DIGITS)
        )
        with small_algebra(design.width):
            whole, inflation = self._factored(limit, tol)
        if whole and not design.strands:
            kept, triangle, nearly = np.arange(design.width), whole, list[int]()
        else:
            whole = whole or self._reflected()
            kept, triangle, nearly = whole.independent(tol)
        shifted = np.zeros(design.width)
        if len(kept):
            shifted[kept] = lapack.dtrtrs(triangle.matrix[:-1, :-1], triangle.effects)[0]
        predictor = Predictor(design, whole.shift, shifted)
        solution = Solution(
            whole,
            kept,
            triangle,
            nearly,
            predictor,
            predictor.unshifted(),
            triangle.rss,
            triangle.root,
            inflation,
        )
        sound = 0 < inflation <= harmless and self.products[-1, -1] <= harmless * solution.rss
        return self._refined(solution) if precise and len(kept) and not sound else solution

    def _refined(self, rough: Solution) -> Solution:
        triangle = rough.triangle
        # Reflections lose only the square root of what cross products would.
        loss = rough.inflation or norms(triangle.inverse * triangle.sizes[:-1, None]).max()
        better = refine(
            self.frame,
            self.design,
            self.target,
            rough.kept,
            triangle,
            rough.coefficients,
            EPSILON * loss * rough.rank,
        )
        if not better:
            return rough
        coefficients, level, rss = better
        shifted = np.append(level, coefficients[1:]) if self.design.intercept else coefficients
        triangle.matrix[-1, -1] = math.sqrt(rss)
        predictor = replace(rough.predictor, coefficients=shifted)
        root = rough.root
        if (
            not rough.inflation
            and norms(triangle.inverse * triangle.spreads[:-1, None]).max() > _NINE_DIGITS
        ):
            root = refine_root(self.frame, self.design, self.target, rough.kept, root)
        return replace(rough, predictor=predictor, coefficients=coefficients, rss=rss, root=root)

    def _factored(self, limit: float, tol: float) -> tuple[Triangle | None, float]:
        """The triangle from the cross products, and their inflation, if they can be trusted."""
        design, squares = self.design, self.products.diagonal()
        nonzero = squares[squares != 0] if design.strands else squares
        if not (design.width and len(nonzero) and 1e-200 < nonzero.min() <= nonzero.max() < 1e200):
            return None, 0
        lengths = np.sqrt(squares[:-1])
        if (matrix := triangles.cholesky(self.products)) is not None:
            whole = Triangle(matrix, self.shift, design.intercept)
            if inflation := _trusted_inflation(whole, lengths, limit, tol):
                return whole, inflation
        if design.strands:  # aliased dummies are common, and expanding them all would be slow
            whole = Triangle(
                triangles.cholesky_with_gaps(self.products), self.shift, design.intercept
            )
            kept, triangle, _ = whole.independent(tol)
            inflation = _trusted_inflation(triangle, lengths[kept], limit, tol) if len(kept) else 0
            if inflation and self._spans(whole, kept, triangle, tol):
                return whole, inflation
        return None, 0

    def _spans(self, whole: Triangle, kept: Array, triangle: Triangle, tol: float) -> bool:
        """Whether the kept columns span the others, which cross products are too coarse to tell.

        One pass measures what they leave of a random mixture of the others.
        """
        mixture = np.random.default_rng(0).uniform(1, 2, self.design.width)
        mixture /= np.where(whole.spreads[:-1], whole.spreads[:-1], 1)
        mixture[kept] = 0
        basis = whole.matrix[:, kept]
        mixture[kept] = -triangle.inverse @ (
            whole.matrix[:, :-1] @ mixture @ basis @ triangle.inverse
        )
        measure = partial(_squared_length, self.design, self.target, self.shift, mixture)
        left = math.sqrt(self.frame.reduce(measure, add, self.design.block_rows))
        return left <= min(max(tol, 1e-11), 1e-9)

    def _reflected(self) -> Triangle:
        design, shift = self.design, self.shift
        if design.intercept:
            places = design.dense_places[1:]
            shift = shift.copy()
            shift[places] += np.nan_to_num(
                self.products[0, places] / self.products[0, 0], posinf=0, neginf=0
            )
        measure = partial(_block_triangle, design.expanded, self.target, shift)
        matrix = self.frame.reduce(measure, triangles.merge, design.expanded.block_rows)
        if not np.isfinite(matrix).all():
            column = int(np.argmin(np.isfinite(matrix).all(axis=0)))
            name = [*design.names, "The response"][column]
            raise DataError(f"{name} is too large to compute with. Rescale it.")
        return Triangle(matrix, shift, design.intercept)


def _squared_length(
    design: Design, target: Target, shift: Array, coefficients: Array, block: Block
) -> float:
    squares, weights = design.linear(block, shift, coefficients) ** 2, target(block)[1]
    return float(squares.sum() if weights is None else squares @ weights)


def _trusted_inflation(triangle: Triangle, lengths: Array, limit: float, tol: float) -> float:
    """0 if it is over the limit, or if a column comes near either test for being aliased."""
    inflation = _inflation(triangle.inverse * lengths[:, None])
    magnitude = 1 + (np.abs(triangle.shift[:-1]) / lengths).max() * lengths[0]
    margin = max(tol, 2 * ROUNDING * magnitude * math.sqrt(len(lengths))) ** 2 * inflation
    return inflation if inflation <= limit and margin < 1 else 0


def _inflation(scaled_inverse: Array) -> float:
    """The square of the largest singular value, or a bound on it if that is small enough."""
    bound = float(np.vdot(scaled_inverse.T, scaled_inverse.T))
    if not _HARMLESS_INFLATION < bound < math.inf:
        return bound
    vector = scaled_inverse[np.argmax(norms(scaled_inverse, 1))]
    for _ in range(4):  # power iteration, from the worst column
        vector = (scaled_inverse @ (vector / math.sqrt(vector @ vector))) @ scaled_inverse
    return math.sqrt(vector @ vector)
