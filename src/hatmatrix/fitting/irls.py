"""Fisher scoring with R's starting values, step halving and convergence rule."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from hatmatrix.arrays import Array
from hatmatrix.errors import ModelError
from hatmatrix.fitting.families import Family
from hatmatrix.fitting.least_squares import Reduction, rough_means
from hatmatrix.fitting.solution import Predictor, Solution
from hatmatrix.formula.block import Block
from hatmatrix.formula.design import Design
from hatmatrix.formula.frame import ModelFrame
from hatmatrix.linalg.parallel import add
from hatmatrix.linalg.triangle import norms


@dataclass(frozen=True)
class Iterate:
    """The linear predictor at one step. As a target, it gives the next step's regression."""

    family: Family
    predictor: Predictor | None  # None for the family's starting values

    def eta(self, block: Block) -> Array:
        if self.predictor is None:
            return self.family.link.link(self.family.start(block))
        return self.predictor(block)

    def __call__(self, block: Block) -> tuple[Array, Array, float]:
        eta = self.eta(block)
        mu, slope = self.family.link.inverse(eta)
        y, prior = self.family.observed(block)
        response = y - mu
        response /= slope
        response += block.plus_offset(eta, -1)
        return response, self._weights(mu, slope, prior), self._deviance(y, prior, eta, mu)

    def weights(self, block: Block) -> Array:
        mu, slope = self.family.link.inverse(self.eta(block))
        return self._weights(mu, slope, self.family.observed(block)[1])

    def deviance(self, block: Block) -> float:
        eta = self.eta(block)
        return self._deviance(*self.family.observed(block), eta, self.family.link.inverse(eta)[0])

    def _weights(self, mu: Array, slope: Array, prior: Array | None) -> Array:
        weights = slope * slope
        weights /= self.family.variance(mu)
        return weights if prior is None else weights * prior

    def _deviance(self, y: Array, prior: Array | None, eta: Array, mu: Array) -> float:
        """NaN if this step has left the family's range."""
        if not (self.family.link.valid(eta) and self.family.valid(mu)):
            return math.nan
        units = self.family.unit_deviance(y, mu)
        return float(units.sum() if prior is None else (units * prior).sum())


@dataclass(frozen=True)
class Scoring:
    solution: Solution  # its triangle is that of the last regression, as in R
    weighting: Iterate  # which gave that regression its weights
    deviance: float
    iterations: int
    converged: bool
    halved: bool
    drifting: bool  # some standard error was still growing at the end


def score(
    frame: ModelFrame,
    design: Design,
    start: Iterate,
    epsilon: float,
    maxit: int,
    tol: float,
) -> Scoring:
    family = start.family
    old = start.predictor if start.predictor and start.predictor.design is design else None
    iterate, reduction = start, Reduction.of(frame, design, start, old.shift if old else None)
    deviance, errors, halved, converged = reduction.extra, list[Array](), False, False
    if not math.isfinite(deviance):
        raise _needs_start(family, "at the starting values")
    for iteration in range(1, maxit + 1):
        weighting, solution = iterate, reduction.solve(tol, precise=family.is_linear)
        errors = [*errors[:1], *errors[1:][-1:], norms(solution.root, 1)]
        predictor = solution.predictor
        tolerance = epsilon * (0.1 + abs(deviance))
        last = iteration == maxit or expected_gain(solution, old) < tolerance
        for _ in range(maxit + 1):
            iterate = replace(start, predictor=predictor)
            if last:  # no further regression is likely to be needed
                reached = frame.reduce(iterate.deviance, add, design.block_rows)
            else:
                reduction = Reduction.of(frame, design, iterate, predictor.shift)
                reached = reduction.extra
            if math.isfinite(reached) or old is None:
                break
            halfway = (predictor.unshifted() + old.unshifted()) / 2
            predictor, halved = Predictor.of(design, predictor.shift, halfway), True
        if not math.isfinite(reached):
            raise _needs_start(family, f"in iteration {iteration}")
        converged = abs(reached - deviance) < epsilon * (0.1 + abs(reached))
        deviance, old = reached, predictor
        if converged or iteration == maxit:
            break
        if last:
            reduction = Reduction.of(frame, design, iterate, predictor.shift)
    if predictor is not solution.predictor:
        solution = replace(solution, predictor=predictor, coefficients=predictor.unshifted())
    return Scoring(solution, weighting, deviance, iteration, converged, halved, _drifting(errors))


def from_coefficients(
    frame: ModelFrame, design: Design, start: Iterate, coefficients: Array
) -> Iterate:
    shift = rough_means(frame, design, start)
    return replace(start, predictor=Predictor.of(design, shift, coefficients))


def expected_gain(solution: Solution, old: Predictor | None) -> float:
    """The fall in deviance that the quadratic approximation promises."""
    if old is None:
        return math.inf
    step = solution.whole.unshifted()[:-1, :-1] @ (solution.coefficients - old.unshifted())
    return float(step @ step)


def _drifting(errors: list[Array]) -> bool:
    """Under separation a variance grows e-fold with each step; otherwise it settles."""
    if len(errors) < 2 or len({len(each) for each in errors}) > 1:
        return True
    return bool((errors[-1] > 1.1 * errors[-2]).any() or (errors[-1] > 1e3 * errors[0]).any())


def _needs_start(family: Family, when: str) -> ModelError:
    return ModelError(
        f"The {family.name} family with the {family.link.name} link has impossible means {when}. "
        "Give start= values that lead to valid means, or use another link."
    )
