"""Generalized linear fits."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import (
    ConvergenceWarning,
    DataError,
    DataWarning,
    ModelError,
    SeparationWarning,
    listing,
    warn,
)
from hatmatrix.fitting import irls
from hatmatrix.fitting.families import Binomial, Family, Poisson
from hatmatrix.fitting.fit import Fit, FittedRows, lazy, require_numeric_response
from hatmatrix.fitting.irls import Iterate, Scoring
from hatmatrix.fitting.separation import separating_terms
from hatmatrix.fitting.solution import Solution
from hatmatrix.formula.block import Block
from hatmatrix.formula.design import Design
from hatmatrix.formula.model import Model
from hatmatrix.linalg.parallel import add
from hatmatrix.numerals import NA, format_number


class GlmRows(FittedRows):
    def __init__(self, solution: Solution, weighting: Iterate, block: Block) -> None:
        super().__init__(solution, block)
        self.weighting, self.family = weighting, weighting.family

    @lazy
    def y(self) -> Array:
        return self.family.observed(self.block)[0]

    @lazy
    def prior(self) -> Array:
        weights = self.family.observed(self.block)[1]
        return np.ones(self.block.length) if weights is None else weights

    @lazy
    def _inverted(self) -> tuple[Array, Array]:
        return self.family.link.inverse(self.eta)

    @lazy
    def mu(self) -> Array:
        return self._inverted[0]

    @lazy
    def response_residuals(self) -> Array:
        return self.y - self.mu

    @lazy
    def working_residuals(self) -> Array:
        return self.response_residuals / self._inverted[1]

    @lazy
    def working_weights(self) -> Array:
        return self.weighting.weights(self.block)

    @lazy
    def pearson_residuals(self) -> Array:
        return self.response_residuals * np.sqrt(self.prior / self.family.variance(self.mu))

    @lazy
    def deviance_residuals(self) -> Array:
        squares = np.maximum(self.prior * self.family.unit_deviance(self.y, self.mu), 0)
        return np.copysign(np.sqrt(squares), self.response_residuals)


@dataclass(frozen=True)
class Counts:
    """What a look at the response found."""

    weighted_rows: int
    weight: float
    mean: float
    whole_numbers: bool


@dataclass(frozen=True)
class Generalized:
    family: Family
    start: tuple[float, ...] | None = None
    epsilon: float = 1e-8
    maxit: int = 25
    name: ClassVar[str] = "glm"

    def __post_init__(self) -> None:
        if not (self.epsilon > 0 and self.maxit >= 1):
            raise ModelError("epsilon must be above 0, and maxit at least 1.")

    @property
    def tol(self) -> float:
        return min(1e-7, self.epsilon / 1000)

    def fit(self, model: Model, design: Design) -> GlmFit:
        family = _bound(self.family, model)
        counts = _count_response(model, family)
        start = Iterate(family, None)
        if self.start is not None:
            if len(self.start) != design.width:
                raise ModelError(
                    f"start has {len(self.start)} values, but needs one for each of "
                    f"{listing(design.names)}."
                )
            start = irls.from_coefficients(model.frame, design, start, np.array(self.start))
        scoring = self.score(model, design, start)
        return GlmFit(model, self, scoring.solution, scoring, counts)

    def score(self, model: Model, design: Design, start: Iterate) -> Scoring:
        with np.errstate(all="ignore"):
            return irls.score(model.frame, design, start, self.epsilon, self.maxit, self.tol)


def _bound(family: Family, model: Model) -> Family:
    variable = model.frame.variables[model.response]
    if isinstance(family, Binomial) and (variable.is_factor or len(variable.names) == 2):
        if variable.is_factor and len(variable.names) < 2:
            raise DataError(
                f"The response {model.response} is {variable.names[0]!r} in every row that is "
                "used. It needs both outcomes."
            )
        return replace(family, coded=variable.is_factor)
    require_numeric_response(model)
    return family


def _look(family: Family, block: Block) -> list[Any]:
    y, prior = family.observed(block)
    impossible = family.impossible(block)
    faults = ""
    if np.any(impossible):
        row = int(np.argmax(impossible))
        value = ", ".join(map(format_number, np.atleast_1d(block.response.T[row])))
        faults = f"row {block.labels[row : row + 1].tolist()[0]!r} has {value}\n"
    weighted = y if prior is None else y * prior
    counted = weighted if isinstance(family, Binomial) else y
    fractional = not family.estimates_dispersion and np.abs(counted - np.rint(counted)).max() > 1e-3
    sizes = [block.length] * 2 if prior is None else [np.count_nonzero(prior), prior.sum()]
    return [faults, *sizes, weighted.sum(), int(fractional)]


def _count_response(model: Model, family: Family) -> Counts:
    faults, rows, weight, total, fractional = model.frame.reduce(partial(_look, family), add)
    if faults:
        raise DataError(
            f"For the {family.name} family, {model.response} must be {family.requirement}, but "
            f"{faults.splitlines()[0]}."
        )
    if not rows:
        raise DataError(f"{model.response} has no trials in any row, so there is nothing to fit.")
    return Counts(int(rows), weight, total / weight, not fractional)


@dataclass(frozen=True, eq=False)
class GlmFit(Fit):
    method: Generalized
    scoring: Scoring
    counts: Counts

    @property
    def family(self) -> Family:
        return self.scoring.weighting.family

    @property
    def nobs(self) -> int:
        return self.counts.weighted_rows

    @property
    def iterations(self) -> int:
        return self.scoring.iterations if self.design.width else 0

    @property
    def test_df(self) -> float:
        return self.df_resid if self.family.estimates_dispersion else math.inf

    @property
    def deviance(self) -> float:
        return self.scoring.deviance

    @lazy
    def null_deviance(self) -> float:
        family = self.family
        if self.design.intercept and self.frame.recipe.offsets:
            start = Iterate(family, self.solution.predictor if self.method.name == "glm" else None)
            return self.method.score(self.model, Design([], True), start).deviance
        mean = self.counts.mean if self.design.intercept else None

        def deviance(rows: GlmRows) -> Any:
            zeros = np.zeros(rows.block.length)
            mu = family.link.inverse(zeros + rows.block.offset)[0] if mean is None else zeros + mean
            return rows.prior @ np.where(rows.y == mu, 0, family.unit_deviance(rows.y, mu))

        return float(self.total(deviance))

    @lazy
    def dispersion(self) -> float:
        if not self.family.estimates_dispersion:
            return 1.0
        if self.family.is_linear or not self.df_resid:
            return super().dispersion
        squares = self.total(lambda rows: rows.working_weights @ rows.working_residuals**2)
        return float(squares) / self.df_resid

    @property
    def parameters(self) -> int:
        return self.rank + self.family.has_scale

    @property
    def bic(self) -> float:
        """Here, though not for `lm`, R counts the rows of weight zero."""
        return math.log(self.frame.tally.rows) * self.parameters - 2 * self.loglik

    @lazy
    def loglik(self) -> float:
        family, scale = self.family, self.deviance / self.counts.weight
        if family.quasi:
            return NA
        if type(family) is Family:
            return self.normal_loglik(self.deviance)
        if family.has_scale and not scale:
            return math.nan
        return float(self.total(lambda r: family.loglik(r.block, r.mu, r.prior, scale).sum()))

    @lazy
    def constant_response(self) -> bool:
        return self.family.is_linear and self.solution.whole.constant_response

    @lazy
    def separated(self) -> list[str]:
        """The terms that separate the outcomes."""
        suspect = self.scoring.drifting or not self.scoring.converged
        counts = (
            isinstance(self.family, Poisson) and self.family.link.name == "log" and self.df_resid
        )
        if not ((counts or isinstance(self.family, Binomial)) and suspect and self.design.width):
            return []
        with np.errstate(all="ignore"):
            return separating_terms(self.frame, self.design, self.family)

    @property
    def troubles(self) -> list[tuple[str, Any]]:
        """Messages for both a warning and the summary."""
        found: list[tuple[str, Any]] = []
        if self.separated:
            found.append((
                f"Separation by {listing(self.separated)}: some outcomes are predicted perfectly, "
                "so some estimates are infinite and their tests mean nothing. Drop or pool terms.",
                SeparationWarning,
            ))  # fmt: skip
        if not self.scoring.converged:
            advice = "" if self.separated else " Raise maxit, or give start=."
            message = f"The fit did not converge in {self.iterations} iterations.{advice}"
            found.append((message, ConvergenceWarning))
        return found

    @property
    def view(self) -> Callable[[Block], FittedRows]:
        return partial(GlmRows, self.solution, self.scoring.weighting)

    def warn(self) -> None:
        super().warn()
        for message, category in self.troubles:
            warn(message, category)
        if self.scoring.halved:
            warn(
                "A step was shortened to keep the means valid; the estimates may lie on the "
                "boundary of their range.",
                ConvergenceWarning,
            )
        if not self.counts.whole_numbers:
            advice = (
                "Model a rate as counts with offset(log(exposure)), or use quasipoisson."
                if isinstance(self.family, Poisson)
                else "Give proportions their numbers of trials as weights, or use quasibinomial."
            )
            warn(f"{self.model.response} does not give whole counts. {advice}", DataWarning)
