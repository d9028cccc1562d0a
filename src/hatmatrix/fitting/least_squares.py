"""Weighted least squares: reduce the blocks to one triangle, and solve it.

Cross products are tried first, because they are several times faster. They lose digits in
proportion to the largest eigenvalue of the inverse of the scaled cross-product matrix, which is
called its inflation here. If that is too large, the blocks are reduced again by reflections.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import lapack

from hatmatrix.arrays import Array
from hatmatrix.errors import DataError
from hatmatrix.fitting import cross_products
from hatmatrix.fitting.refinement import refine
from hatmatrix.formula.block import Block
from hatmatrix.formula.design import Design
from hatmatrix.formula.frame import ModelFrame
from hatmatrix.linalg import triangle as triangles
from hatmatrix.linalg.parallel import add
from hatmatrix.linalg.triangle import ROUNDING, Triangle, norms
from hatmatrix.numerals import EPSILON

# A block's response and weights, and anything else to be summed in the same pass.
Target: TypeAlias = Callable[[Block], tuple[Array, Array | None, Any]]

_HARMLESS_INFLATION = 100
_TWELVE_DIGITS = 5e3
_TEN_DIGITS = 1e6  # will do for iterations, and where reflections would have to expand dummies


@dataclass(frozen=True, eq=False)
class Predictor:
    """Xb, computed on shifted columns so that a large mean costs no digits."""

    design: Design
    shift: Array
    coefficients: Array

    def about_level(self, block: Block) -> Array:
        return self.design.linear(block, self.shift, self.coefficients)

    def __call__(self, block: Block) -> Array:
        """The linear predictor, with the offset."""
        values = self.about_level(block)
        values += self.shift[-1]
        return block.plus_offset(values)

    def residuals(self, block: Block) -> Array:
        return block.plus_offset(block.response, -1) - self.shift[-1] - self.about_level(block)

    def unshifted(self) -> Array:
        coefficients = self.coefficients.copy()
        if self.design.intercept:
            coefficients[0] += self.shift[-1] - self.shift[:-1] @ self.coefficients
        return coefficients

    @classmethod
    def of(cls, design: Design, shift: Array, coefficients: Array) -> Predictor:
        shifted = np.array(coefficients, float)
        if design.intercept:
            shifted[0] += shift[:-1] @ shifted - shift[-1]
        return cls(design, shift, shifted)


@dataclass(frozen=True, eq=False)
class Solution:
    whole: Triangle  # of every column
    kept: Array  # the columns that are not aliased
    triangle: Triangle  # of those
    nearly_aliased: list[int]
    predictor: Predictor
    coefficients: Array  # 0 where aliased
    rss: float
    inflation: float  # of the cross products; 0 if the route was by reflections

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def root(self) -> Array:
        """root @ root.T is the inverse of X'WX, on the kept columns."""
        root = self.triangle.inverse
        if self.triangle.intercept and len(root):
            root = root.copy()
            root[0] -= self.triangle.shift[:-1] @ root
        return root

    def whitened(self, block: Block) -> Array:
        """Rows of X, as columns, in coordinates in which X'WX is the identity."""
        columns = self.predictor.design.columns(block, self.whole.shift)
        return self.triangle.inverse.T @ (
            columns if self.rank == len(columns) else columns[self.kept]
        )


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
        """A step of an iteration need not be `precise`: ten digits will do."""
        design = self.design
        # The rounding of a long sum grows with the root of its length, whatever the method.
        harmless = min(
            max(10 * math.sqrt(self.frame.tally.rows), _HARMLESS_INFLATION), _TWELVE_DIGITS
        )
        limit = _TEN_DIGITS if design.strands or not precise else min(10 * harmless, _TWELVE_DIGITS)
        whole, inflation = self._cholesky(limit, tol)
        if whole:
            kept, triangle, nearly = np.arange(design.width), whole, list[int]()
        else:
            whole = self._reflected()
            kept, triangle, nearly = whole.independent(tol)
        shifted = np.zeros(design.width)
        if len(kept):
            shifted[kept] = lapack.dtrtrs(triangle.matrix[:-1, :-1], triangle.effects)[0]
        predictor = Predictor(design, whole.shift, shifted)
        solution = Solution(
            whole, kept, triangle, nearly, predictor, predictor.unshifted(), triangle.rss, inflation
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
        return replace(rough, predictor=predictor, coefficients=coefficients, rss=rss)

    def _cholesky(self, limit: float, tol: float) -> tuple[Triangle | None, float]:
        products, width = self.products, self.design.width
        squares = products.diagonal()
        if not (width and 1e-200 < squares.min() <= squares.max() < 1e200):
            return None, 0
        matrix, failed_at = lapack.dpotrf(products)
        if failed_at:  # only the response may be spanned by the columns before it
            matrix[:-1, :-1], failed_at = lapack.dpotrf(products[:-1, :-1])
            if failed_at:
                return None, 0
            matrix[:-1, -1] = lapack.dtrtrs(matrix[:-1, :-1], products[:-1, -1], trans=1)[0]
            matrix[-1, -1] = 0
        whole = Triangle(matrix, self.shift, self.design.intercept)
        lengths = np.sqrt(squares[:-1])
        inflation = _inflation(whole.inverse * lengths[:, None])
        # No column may come near either test for being aliased.
        magnitude = 1 + (np.abs(self.shift[:-1]) / lengths).max() * lengths[0]
        margin = max(tol, 2 * ROUNDING * magnitude * math.sqrt(width)) ** 2 * inflation
        return (whole, inflation) if inflation <= limit and margin < 1 else (None, 0)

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


def _inflation(scaled_inverse: Array) -> float:
    """The square of the largest singular value, or a bound on it if that is small enough."""
    bound = float(np.vdot(scaled_inverse.T, scaled_inverse.T))
    if not _HARMLESS_INFLATION < bound < math.inf:
        return bound
    vector = scaled_inverse[np.argmax(norms(scaled_inverse, 1))]
    for _ in range(4):  # power iteration, from the worst column
        vector = (scaled_inverse @ (vector / math.sqrt(vector @ vector))) @ scaled_inverse
    return math.sqrt(vector @ vector)
