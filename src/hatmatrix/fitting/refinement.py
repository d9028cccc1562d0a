"""Iterative refinement, with the residual and X'r in extended precision."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import lapack

from hatmatrix.arrays import Array
from hatmatrix.formula.block import Block, rows_per_block
from hatmatrix.formula.design import Design
from hatmatrix.formula.frame import ModelFrame
from hatmatrix.linalg.exact import ExactMatrix, Pair, add_pairs
from hatmatrix.linalg.parallel import add
from hatmatrix.linalg.triangle import Triangle, invert, norms
from hatmatrix.numerals import EPSILON

_MOST_STEPS = 4


def _gradient(
    design: Design, target: Callable[[Block], Any], coefficients: Array, block: Block
) -> tuple[Pair, float]:
    """X'Wr and r'Wr. X is not shifted, because a shift would round it."""
    response, weights, _ = target(block)
    dense = design.dense(block)
    dense[-1] = response
    exact = ExactMatrix(dense)
    residual = exact.combine_rows(np.append(-coefficients, 1)[design.dense_places])
    for strand in design.strands:
        residual = add_pairs(residual, (-strand.linear(block, coefficients), 0.0))
    weighted = residual if weights is None else (residual[0] * weights, residual[1] * weights)
    high, low = np.zeros((2, design.width + 1))
    high[design.dense_places], low[design.dense_places] = exact.times(weighted)
    for strand in design.strands:
        high[strand.columns] = strand.sums(block, strand.times(block, weighted[0])) @ strand.coding
    return (high, low), float(residual[0] @ weighted[0])


def _merge(left: tuple[Pair, float], right: tuple[Pair, float]) -> tuple[Pair, float]:
    return add_pairs(left[0], right[0]), left[1] + right[1]


def refine(
    frame: ModelFrame,
    design: Design,
    target: Callable[[Block], Any],
    kept: Array,
    triangle: Triangle,
    coefficients: Array,
    contraction: float,
) -> tuple[Array, float, float] | None:
    """Better coefficients, the intercept for the shifted columns, and the residual sum of squares.

    `contraction` is the share of its error that a step may leave. None if the numbers overflow.
    """
    inverse, shift = triangle.inverse, triangle.shift
    root = triangle.root
    exact_shift = list(map(Fraction, shift.tolist()))
    size = rows_per_block(4 * len(design.dense_places))
    for _ in range(_MOST_STEPS):
        (high, low), squares = frame.reduce(
            partial(_gradient, design, target, coefficients), _merge, size
        )
        if not np.isfinite([*high[kept], *low[kept], squares]).all():
            return None
        gradient = [Fraction(a) + Fraction(b) for a, b in zip(high[kept], low[kept])]
        step = (
            np.array([float(g - m * gradient[0]) for g, m in zip(gradient, exact_shift)]) @ inverse
        )
        old = list(map(Fraction, coefficients[kept].tolist()))
        level = old[0] + sum(b * m for b, m in zip(old, exact_shift)) - exact_shift[-1]
        coefficients = coefficients.copy()
        coefficients[kept] += root @ step
        remaining = contraction * norms(step[:, None])[0] * norms(root, 1)
        if (remaining <= EPSILON * np.abs(coefficients[kept])).all():
            break
    return coefficients, float(level) + float(inverse[0] @ step), max(squares - step @ step, 0.0)


def _whitened_products(
    design: Design, target: Callable[[Block], Any], transform: Array, block: Block
) -> Array:
    whitened, weights = (
        ExactMatrix(design.columns(block)).combine_rows(transform)[0],
        target(block)[1],
    )
    return np.dot(whitened if weights is None else whitened * weights, whitened.T)


def refine_root(
    frame: ModelFrame, design: Design, target: Callable[[Block], Any], kept: Array, root: Array
) -> Array:
    """A better root of the inverse of X'WX: X @ root should be orthonormal, and is made so."""
    transform = np.zeros((len(kept), design.width))
    transform[:, kept] = root.T
    measure = partial(_whitened_products, design, target, transform)
    upper, failed_at = lapack.dpotrf(frame.reduce(measure, add, rows_per_block(8 * design.width)))
    return root if failed_at else root @ invert(upper)
