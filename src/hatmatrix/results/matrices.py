"""The matrices of Kutner's chapters 5 to 7."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.least_squares import observed
from hatmatrix.inference.collinearity import centred_products
from hatmatrix.inference.distributions import ratio
from hatmatrix.inference.projections import Projection
from hatmatrix.results.tables import Printout, Style, Table, Vector


class Matrices(Printout):
    """With weights, each row is multiplied by the root of its weight, and rows of weight zero are
    left out. An offset is subtracted from y. So every identity of the textbook holds."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit

    def _text(self) -> str:
        return (
            f"Matrices of {self._fit.model.written()}, with n = {self._fit.nobs}:\n"
            "  X  y  XtX  XtX_inv  Xty  r_XX  r_YX\n"
            "  and, as n x n operators: hat  centering  regression  residual"
        )

    @cached_property
    def X(self) -> pd.DataFrame:
        """The model matrix."""
        design = self._fit.design
        return self._fit.rowwise(
            lambda r: design.columns(r.block) * np.sqrt(r.prior), design.names, True, True, None
        )

    @cached_property
    def y(self) -> pd.Series:
        """The response."""
        name = self._fit.model.response
        return self._fit.rowwise(
            lambda r: observed(r.block)[0] * np.sqrt(r.prior), name, False, True, None
        )

    @cached_property
    def _products(self) -> Array:
        factor = self._fit.solution.whole.unshifted()
        return factor.T @ factor

    def _square(self, values: Array, first: int = 0) -> Table:
        names = self._fit.design.index()[first:]
        return Table.styled(Style(), values.copy(), names, names.view())

    @property
    def XtX(self) -> Table:
        """X'X."""
        return self._square(self._products[:-1, :-1])

    @property
    def XtX_inv(self) -> Table:
        """The inverse of X'X; NaN in the rows and columns of aliased coefficients."""
        fit, root = self._fit, self._fit.solution.root
        return self._square(fit.with_aliased(fit.with_aliased(root @ root.T).T))

    @property
    def Xty(self) -> Vector:
        """X'y."""
        return Vector.of(self._products[:-1, -1].copy(), self._fit.design.index(), "Xty")

    @cached_property
    def _correlations(self) -> Array:
        products = centred_products(self._fit, less_offset=True)
        spreads = np.sqrt(products.diagonal())
        return np.asarray(ratio(products, np.outer(spreads, spreads)))

    @property
    def r_XX(self) -> Table:
        """The correlations among the predictors."""
        return self._square(self._correlations[:-1, :-1], int(self._fit.design.intercept))

    @property
    def r_YX(self) -> Vector:
        """The correlations of the response with the predictors."""
        names = self._fit.design.index()[int(self._fit.design.intercept) :]
        return Vector.of(self._correlations[:-1, -1].copy(), names, "r_YX")

    @cached_property
    def _bases(self) -> tuple[Array, Array]:
        """Orthonormal rows that span X, and the one that spans the constant."""
        both = self._fit.collect(
            lambda r: (np.vstack([r.whitened, np.ones(r.block.length)]) * np.sqrt(r.prior))[
                :, r.prior > 0
            ],
            wide=True,
        )
        return both[:-1], both[-1:] / np.linalg.norm(both[-1])

    def _operator(self, name: str, identity: int, of_x: int, of_constant: int) -> Projection:
        parts = [(sign, basis) for sign, basis in zip((of_x, of_constant), self._bases) if sign]
        return Projection(name, self._fit.nobs, identity, parts)

    @property
    def hat(self) -> Projection:
        """H, which takes y to the fitted values."""
        return self._operator("H", 0, 1, 0)

    @property
    def centering(self) -> Projection:
        """T = I - J/n, so that y'Ty is SST."""
        return self._operator("I - J/n", 1, 0, -1)

    @property
    def regression(self) -> Projection:
        """H - J/n, whose quadratic form is SSR. It is a projection if X spans the constant."""
        return self._operator("H - J/n", 0, 1, -1)

    @property
    def residual(self) -> Projection:
        """I - H, whose quadratic form is SSE."""
        return self._operator("I - H", 1, -1, 0)
