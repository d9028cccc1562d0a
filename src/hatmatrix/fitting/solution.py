"""What a least squares reduction comes to."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.formula.block import Block
from hatmatrix.formula.design import Design
from hatmatrix.linalg.triangle import Triangle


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
    root: Array  # root @ root.T is the inverse of X'WX, on the kept columns
    inflation: float  # of the cross products; 0 if the route was by reflections

    @property
    def rank(self) -> int:
        return len(self.kept)

    def whitened(self, block: Block) -> Array:
        """Rows of X, as columns, in coordinates in which X'WX is the identity."""
        columns = self.predictor.design.columns(block, self.whole.shift)
        return self.triangle.inverse.T @ (
            columns if self.rank == len(columns) else columns[self.kept]
        )
