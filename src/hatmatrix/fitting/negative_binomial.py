"""The negative binomial fit: Fisher scoring for the means, in turn with Newton steps for theta."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special

from hatmatrix.errors import ConvergenceWarning, ModelError
from hatmatrix.fitting.families import NegativeBinomial
from hatmatrix.fitting.generalized import Generalized, GlmFit, GlmRows
from hatmatrix.fitting.irls import Iterate
from hatmatrix.formula.design import Design
from hatmatrix.formula.model import Model
from hatmatrix.numerals import EPSILON

_LOG_RANGE = 11.0  # for a larger theta, rounding hides the sign of the score


@dataclass(frozen=True)
class Theta:
    value: float
    error: float
    converged: bool


@dataclass(frozen=True, eq=False)
class NegativeBinomialFit(GlmFit):
    theta: Theta

    @property
    def parameters(self) -> int:
        return self.rank + 1

    @property
    def troubles(self) -> list[tuple[str, Any]]:
        advice = "The counts are not overdispersed: use the poisson family."
        message = f"Theta did not converge. {advice if self.theta.value > 1e3 else 'Raise maxit.'}"
        return super().troubles + [(message, ConvergenceWarning)] * (not self.theta.converged)


@dataclass(frozen=True)
class EstimatedTheta(Generalized):
    """Its family is the Poisson, from which the search starts."""

    name: ClassVar[str] = "glm.nb"

    def fit(self, model: Model, design: Design) -> NegativeBinomialFit:
        fit = super().fit(model, design)
        theta = _estimate(fit, self.maxit)
        loglik, settled = math.inf, False
        for _ in range(self.maxit):
            family = NegativeBinomial(self.family.link, theta=theta.value)
            scoring = self.score(model, design, Iterate(family, fit.solution.predictor))
            theta = _estimate(fit, self.maxit)  # one round behind the means, as MASS's is
            fit = GlmFit(model, self, scoring.solution, scoring, fit.counts)
            before, loglik = loglik, fit.total(partial(_loglik, replace(family, theta=theta.value)))
            change = abs(loglik - before) / math.sqrt(2 * max(1, fit.df_resid))
            if settled := change + abs(theta.value - family.theta) <= self.epsilon:
                break
        theta = replace(theta, converged=theta.converged and settled)
        return NegativeBinomialFit(model, self, fit.solution, fit.scoring, fit.counts, theta)


def _loglik(family: NegativeBinomial, rows: GlmRows) -> Any:
    return family.loglik(rows.block, rows.mu, rows.prior, 1).sum()


def _derivatives(theta: float, rows: GlmRows) -> tuple[float, float]:
    """The score for theta, and its information."""
    codes, counts = pd.factorize(rows.y)  # the gamma functions are slow, and the counts few
    weights = np.bincount(codes, rows.prior)
    total = rows.mu + theta
    excess = (rows.mu - rows.y) / total
    score = weights @ (special.digamma(counts + theta) - special.digamma(theta))
    score += rows.prior @ (excess - np.log1p(rows.mu / theta))
    information = weights @ (special.zeta(2, theta) - special.zeta(2, counts + theta))
    information += rows.prior @ ((excess - rows.mu / theta) / total)
    return score, information


def _score_of_log(fit: GlmFit, log_theta: float) -> float:
    return float(fit.total(partial(_derivatives, math.exp(log_theta)))[0])


def _estimate(fit: GlmFit, most_steps: int) -> Theta:
    """Newton's method for fixed means, from the moment estimate."""
    spread = fit.total(lambda rows: rows.prior @ (rows.y / rows.mu - 1) ** 2)
    theta, information, step = fit.counts.weight / spread, math.nan, math.inf
    for _ in range(max(most_steps - 1, 1)):
        theta = abs(theta)
        score, information = fit.total(partial(_derivatives, theta))
        step = score / information
        theta += step
        if not abs(step) > EPSILON**0.25:
            break
    if not (abs(step) <= EPSILON**0.25 and theta > 0 and information > 0):
        slope = partial(_score_of_log, fit)
        if slope(-_LOG_RANGE) > 0 > slope(_LOG_RANGE):  # Newton ran away from a finite maximum
            from scipy.optimize import brentq

            theta = math.exp(brentq(slope, -_LOG_RANGE, _LOG_RANGE, xtol=1e-13))
            information, step = fit.total(partial(_derivatives, theta))[1], 0
    if not 0 < theta < math.inf:
        raise ModelError("theta cannot be estimated from these counts. Use the poisson family.")
    return Theta(float(theta), float(information**-0.5), abs(step) <= EPSILON**0.25)
