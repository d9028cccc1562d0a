"""Matrix-vector products with about 90 correct bits, at the speed of BLAS.

Each operand is cut into slices so short that their products, and the sums of those, are exact
(Ozaki, Ogita, Oishi and Rump, 2012). A result is a pair of floats whose sum is the value.
"""

from typing import Any, TypeAlias

import numpy as np

from hatmatrix.arrays import Array

Pair: TypeAlias = tuple[Array, Array]


def add_pairs(left: tuple[Any, Any], right: tuple[Any, Any]) -> Pair:
    total = left[0] + right[0]
    part = total - left[0]
    error = (left[0] - (total - part)) + (right[0] - part) + (left[1] + right[1])
    high = total + error
    return high, error - (high - total)


def _power_above(values: Array) -> Array:
    largest = np.maximum(values.max(axis=-1), -values.min(axis=-1))
    return np.asarray(np.ldexp(1.0, np.frexp(largest)[1]))


def _slices(values: Array, bits: int) -> list[Array]:
    """Three arrays that sum to `values`, which must lie within ±1 and are overwritten."""
    slices = []
    for level in (1, 2):
        rounder = 1.5 * 2.0 ** (52 - bits * level)
        part = values + rounder
        part -= rounder
        values -= part
        slices.append(part)
    return [*slices, values]


class ExactMatrix:
    def __init__(self, matrix: Array) -> None:
        """The matrix is overwritten."""
        self.bits = (53 - max(matrix.shape).bit_length()) // 2
        self.scales = _power_above(matrix)
        matrix /= self.scales[:, None]
        self.slices = _slices(matrix, self.bits)

    def combine_rows(self, weights: Array) -> Pair:
        """weights @ matrix, for one row of weights or several"""
        return self._product(self.slices, weights * self.scales, 0.0)

    def times(self, vector: Pair) -> Pair:
        """matrix @ vector"""
        high, low = self._product([each.T for each in self.slices], *vector)
        return high * self.scales, low * self.scales

    def _product(self, slices: list[Array], high: Array, low: Any) -> Pair:
        scale = _power_above(high)[..., None]
        parts = np.array(_slices(high / scale, self.bits))
        parts[2] += low / scale
        first, second = parts @ slices[0], parts @ slices[1]
        small = first[2] + second[1] + second[2] + (high / scale) @ slices[2]
        total = add_pairs(add_pairs((first[0], 0.0), (first[1], 0.0)), (second[0], small))
        return total[0] * scale, total[1] * scale
