"""The upper triangular R with R'R = A'A, where A is the weighted, shifted [X y]."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from hatmatrix.arrays import Array
from hatmatrix.numerals import EPSILON

ROUNDING = 1e-13  # a column this small beside the numbers it came from is rounding error
_CLEARLY_INDEPENDENT = 1e-3


def norms(matrix: Array, axis: int = 0) -> Array:
    """Lengths of columns or rows, without overflow."""
    with np.errstate(all="ignore"):
        squares = np.add.reduce(matrix * matrix, axis)
    if squares.size and 1e-280 < squares.min() <= squares.max() < 1e280:
        return np.asarray(np.sqrt(squares))
    return np.asarray(np.hypot.reduce(matrix, axis, initial=0.0))


def householder(rows: Array, onto: Array | None = None) -> Array:
    """The triangle of a block of rows, which is overwritten, stacked under an earlier triangle."""
    width = rows.shape[1]
    top = np.zeros((width, width), order="F") if onto is None else onto
    panel = min(width, 4 if width < 64 else 32)
    return np.asarray(lapack.dtpqrt(0, panel, top, rows, overwrite_b=True)[0])


def merge(upper: Array, lower: Array) -> Array:
    return householder(np.array(lower, order="F"), upper)


def cholesky(products: Array) -> Array | None:
    """None if a column other than the last, the response, is spanned by those before it."""
    matrix, failed_at = lapack.dpotrf(products)
    if failed_at == len(products):
        matrix[:-1, :-1], failed_at = lapack.dpotrf(products[:-1, :-1])
        matrix[:-1, -1] = lapack.dtrtrs(matrix[:-1, :-1], products[:-1, -1], trans=1)[0]
        matrix[-1, -1] = 0
    return None if failed_at else matrix


def cholesky_with_gaps(products: Array, panel: int = 64) -> Array:
    """A column that seems to be spanned by those before it gets a row of zeros."""
    matrix = np.zeros_like(products)
    for start in range(0, len(products), panel):
        stop = min(start + panel, len(products))
        rows = products[start:stop, start:] - matrix[:start, start:stop].T @ matrix[:start, start:]
        for k in range(start, stop):
            row = rows[k - start, k - start :] - matrix[start:k, k] @ matrix[start:k, k:]
            if row[0] > 1e-9 * products[k, k] * (k < len(products) - 1):
                matrix[k, k:] = row / math.sqrt(row[0])
    return matrix


def invert(upper: Array) -> Array:
    return np.asarray(lapack.dtrtri(upper)[0]) if len(upper) else upper


@dataclass(frozen=True, eq=False)
class Triangle:
    """With an intercept, the first row holds the means and the rest is the centred data's R."""

    matrix: Array
    shift: Array  # what was subtracted from each column; all zero without an intercept
    intercept: bool

    @property
    def effects(self) -> Array:
        """Their squares are the sequential sums of squares."""
        return self.matrix[:-1, -1]

    @property
    def rss(self) -> float:
        return float(self.matrix[-1, -1]) * float(self.matrix[-1, -1])

    @cached_property
    def inverse(self) -> Array:
        """Of the part that belongs to X."""
        return invert(self.matrix[:-1, :-1])

    @cached_property
    def root(self) -> Array:
        """root @ root.T is the inverse of X'WX, for X as it was given."""
        root = self.inverse.copy()
        if self.intercept and len(root):
            root[0] -= self.shift[:-1] @ root
        return root

    @cached_property
    def spreads(self) -> Array:
        """The lengths of the columns, centred if there is an intercept."""
        return norms(self.matrix[int(self.intercept) :])

    @property
    def means(self) -> Array:
        return np.asarray(self.shift + self.matrix[0] / self.matrix[0, 0])

    @cached_property
    def sizes(self) -> Array:
        """The lengths of the columns as they were given."""
        if not self.intercept:
            return self.spreads
        return np.asarray(np.hypot(self.spreads, self.matrix[0] + self.matrix[0, 0] * self.shift))

    @property
    def constant_response(self) -> bool:
        """Up to rounding. Without an intercept, only a response of zeros counts."""
        spread = math.hypot(*self.matrix[int(self.intercept) :, -1].tolist())
        level = abs(self.matrix[0, -1] + self.matrix[0, 0] * self.shift[-1])
        return bool(spread <= 4 * EPSILON * level * self.intercept)

    def unshifted(self) -> Array:
        matrix = self.matrix.copy()
        matrix[0] += matrix[0, 0] * self.shift
        return matrix

    def select(self, columns: Any) -> Triangle:
        """The triangle of some columns and y. An intercept must stay first."""
        chosen = np.append(np.asarray(columns, int), len(self.matrix) - 1)
        matrix = householder(np.asfortranarray(self.matrix[:, chosen]))
        return Triangle(matrix, self.shift[chosen], self.intercept)

    def clearly_independent(self, tol: float) -> Array:
        """A column whose remainder is longer than this needs no closer look."""
        return np.asarray(
            np.maximum(max(tol, _CLEARLY_INDEPENDENT) * self.spreads, ROUNDING * self.sizes)
        )

    def independent(self, tol: float) -> tuple[Array, Triangle, list[int]]:
        """Going left to right as R does, drop each column that the kept ones nearly span.

        Returns the kept columns, their triangle, and the dropped ones that were not quite spanned.
        """
        width = len(self.matrix) - 1
        spreads, sizes, clear = self.spreads, self.sizes, self.clearly_independent(tol)
        if (np.abs(self.matrix.diagonal()) > clear)[:-1].all():
            return np.arange(width), self, []
        work = np.array(self.matrix)
        kept, nearly = list[int](), []
        for column in range(width + 1):
            rank = len(kept)
            remainder = float(np.hypot.reduce(work[rank : column + 1, column], initial=0.0))
            if column < width and remainder <= clear[column]:
                rounding = sizes[column]
                if rank and remainder > ROUNDING * rounding:
                    weights = solve_triangular(work[:rank, kept], work[:rank, column])
                    rounding += np.abs(weights) @ sizes[kept]
                if remainder <= max(tol * spreads[column], ROUNDING * rounding):
                    nearly += [column] * bool(remainder > ROUNDING * rounding)
                    continue
            if rank < column and remainder:
                _reflect(work[rank : column + 1, column:], remainder)
            kept.append(column)
        reduced = Triangle(np.triu(work[: len(kept), kept]), self.shift[kept], self.intercept)
        return np.array(kept[:-1], int), reduced, nearly


def _reflect(rows: Array, length: float) -> None:
    """Reflect the rows in place so that the first column is zero below its top."""
    normal = rows[:, 0] / np.copysign(length, rows[0, 0])
    normal[0] += 1
    rows -= np.outer(normal, normal @ rows / normal[0])
