"""M-estimation by reweighted least squares, with the scale re-estimated as the MAD."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import ConvergenceWarning, ModelError, one_of, warn
from hatmatrix.fitting.fit import Fit, FittedRows, LeastSquares, lazy
from hatmatrix.fitting.least_squares import Reduction, observed
from hatmatrix.fitting.solution import Predictor, Solution
from hatmatrix.formula.block import Block
from hatmatrix.formula.design import Design
from hatmatrix.formula.model import Model
from hatmatrix.linalg.parallel import add
from hatmatrix.linalg.triangle import norms

TUNING = {"huber": 1.345, "bisquare": 4.685}
_MAD_OF_NORMAL = 0.6745


def _scaled_residuals(predictor: Predictor, block: Block) -> Array:
    residuals, weights = predictor.residuals(block), block.weights
    return residuals if weights is None else residuals * np.sqrt(weights)


@dataclass(frozen=True)
class Reweighting:
    """As a target, it gives the next step's regression."""

    psi: str
    cutoff: float  # the tuning constant times the scale
    predictor: Predictor | None  # None weighs all rows alike

    def of(self, residuals: Array) -> tuple[Array, Array]:
        """The weight psi(u) / u, and the derivative of psi."""
        size = np.abs(residuals) / self.cutoff
        if self.psi == "huber":
            return 1 / np.maximum(size, 1), (size <= 1) * 1.0
        square = np.minimum(size, 1) ** 2
        return (1 - square) ** 2, (1 - square) * (1 - 5 * square)

    def weights(self, block: Block) -> Array:
        if self.predictor is None:
            return np.ones(block.length)
        return self.of(_scaled_residuals(self.predictor, block))[0]

    def __call__(self, block: Block) -> tuple[Array, Array, Any]:
        response, prior, _ = observed(block)
        return response, self.weights(block) * (1 if prior is None else prior), 0


class RobustRows(FittedRows):
    def __init__(self, solution: Solution, weighting: Reweighting, block: Block) -> None:
        super().__init__(solution, block)
        self.weighting = weighting

    @lazy
    def working_weights(self) -> Array:
        return self.weighting(self.block)[1]


@dataclass(frozen=True)
class Robust:
    psi: str
    k: float
    maxit: int
    acc: float
    name: ClassVar[str] = "rlm"
    tol: ClassVar[float] = 1e-7

    def __post_init__(self) -> None:
        if not (self.k > 0 and self.acc > 0 and self.maxit >= 1):
            raise ModelError("k and acc must be above 0, and maxit at least 1.")

    @classmethod
    def of(cls, psi: str, k: float | None, maxit: int, acc: float) -> Robust:
        psi = one_of("psi", str(psi).removeprefix("psi."), TUNING)
        return cls(psi, TUNING[psi] if k is None else k, maxit, acc)

    def fit(self, model: Model, design: Design) -> RobustFit:
        frame, size = model.frame, design.block_rows
        solution = ordinary = LeastSquares().fit(model, design).solution
        weighting, converged = Reweighting(self.psi, 1, None), False
        for iteration in range(1, self.maxit + 1):  # noqa: B007
            old = solution.predictor
            sizes = frame.quantiles(partial(_sizes, old), [0.5], size)
            scale = float(sizes[0]) / _MAD_OF_NORMAL
            if converged := not scale:
                break
            weighting = Reweighting(self.psi, self.k * scale, old)
            solution = Reduction.of(frame, design, weighting, old.shift).solve(self.tol, False)
            moved, before = frame.reduce(partial(_movement, old, solution.predictor), add, size)
            if converged := moved <= self.acc**2 * max(before, 1e-20):
                break
        return RobustFit(model, self, solution, ordinary, weighting, scale, iteration, converged)


def _sizes(predictor: Predictor, block: Block) -> Array:
    sizes, weights = np.abs(_scaled_residuals(predictor, block)), block.weights
    return sizes if weights is None else sizes[weights > 0]


def _movement(old: Predictor, new: Predictor, block: Block) -> tuple[Any, Any]:
    before = _scaled_residuals(old, block)
    change = _scaled_residuals(new, block) - before
    return change @ change, before @ before


@dataclass(frozen=True, eq=False)
class RobustFit(Fit):
    method: Robust
    ordinary: Solution
    weighting: Reweighting
    scale: float
    iterations: int
    converged: bool

    @property
    def view(self) -> Callable[[Block], FittedRows]:
        return partial(RobustRows, self.solution, self.weighting)

    @property
    def test_df(self) -> float:
        return math.inf

    @lazy
    def deviance(self) -> float:
        return float(self.total(lambda rows: rows.pearson_residuals @ rows.pearson_residuals))

    @lazy
    def dispersion(self) -> float:
        """Huber's (1981, section 7.6) corrected factor for the inverse of X'X."""
        if not (self.scale and self.df_resid):
            return 0.0 if self.df_resid else math.nan
        weighting, count = self.weighting, self.nobs

        def sums(rows: FittedRows) -> tuple[Any, ...]:
            residuals = rows.pearson_residuals[rows.prior > 0]
            weights, slopes = weighting.of(residuals)
            return np.sum((weights * residuals) ** 2), slopes.sum(), slopes @ slopes

        squares, slopes, square_slopes = self.total(sums)
        mean = slopes / count
        variance = (square_slopes - count * mean**2) / (count - 1)
        correction = 1 + self.rank * variance / (count * mean**2)
        return float(squares / self.df_resid * (correction / mean) ** 2)

    @property
    def covariance_root(self) -> Array:
        if self.rank != self.ordinary.rank:
            raise ModelError("The weights removed a whole column's rows. Use psi='huber'.")
        return self.ordinary.root * math.sqrt(self.dispersion)

    @property
    def errors(self) -> Array:
        return norms(self.covariance_root, 1)

    def warn(self) -> None:
        super().warn()
        if not self.converged:
            message = f"The fit did not converge in {self.iterations} iterations. Raise maxit."
            warn(message, ConvergenceWarning)
