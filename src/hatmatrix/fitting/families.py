"""The families of a generalized linear model: a variance, a deviance and a likelihood each."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special

from hatmatrix.arrays import Array
from hatmatrix.fitting.links import Link
from hatmatrix.formula.block import Block

_TINY = 1e-300


def _y_log(y: Array, mu: Array) -> Array:
    """y log(y / mu), which is 0 at y = 0."""
    return y * np.log(np.maximum(y / mu, _TINY))


@dataclass(frozen=True)
class Family:
    """The Gaussian family. The others say where they differ."""

    link: Link
    quasi: str = ""  # the name of a family with this variance but no likelihood

    true_name: ClassVar[str] = "gaussian"
    default_link: ClassVar[str] = "identity"
    variance_name: ClassVar[str] = "constant"
    has_scale: ClassVar[bool] = True
    requirement: ClassVar[str] = ""

    @property
    def name(self) -> str:
        return self.quasi or self.true_name

    @property
    def estimates_dispersion(self) -> bool:
        return self.has_scale or bool(self.quasi)

    @property
    def is_linear(self) -> bool:
        return self.variance_name == "constant" and self.link.name == "identity"

    def observed(self, block: Block) -> tuple[Array, Array | None]:
        """The response and its prior weights."""
        return block.response, block.weights

    def impossible(self, block: Block) -> Any:
        return False

    def start(self, block: Block) -> Array:
        return block.response

    def valid(self, mu: Array) -> Any:
        return True

    def variance(self, mu: Array) -> Any:
        return 1.0

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return (y - mu) ** 2

    def loglik(self, block: Block, mu: Array, prior: Array, scale: float) -> Any:
        """Each row's log-likelihood, given the deviance for each unit of weight."""
        raise NotImplementedError("the Gaussian likelihood is the linear model's")


class _Positive(Family):
    def valid(self, mu: Array) -> Any:
        return mu.min() > 0

    def impossible(self, block: Block) -> Any:
        return block.response < 0 if self.quasi or not self.has_scale else block.response <= 0

    def start(self, block: Block) -> Array:
        return block.response + 0.1 * (block.response == 0)


class Poisson(_Positive):
    true_name, default_link, variance_name, has_scale = "poisson", "log", "mu", False
    requirement = "0 or more"

    def start(self, block: Block) -> Array:
        return super().start(block) if self.quasi == "quasi" else block.response + 0.1

    def variance(self, mu: Array) -> Any:
        return mu

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return 2 * (_y_log(y, mu) - (y - mu))

    def loglik(self, block: Block, mu: Array, prior: Array, scale: float) -> Any:
        y = block.response
        whole = np.abs(y - np.rint(y)) <= 1e-7 * np.maximum(y, 1)
        return np.where(whole, prior * (y * np.log(mu) - mu - log_gamma(y + 1)), -np.inf)


class Gamma(_Positive):
    true_name, default_link, variance_name = "Gamma", "inverse", "mu^2"
    requirement = "above 0"

    def variance(self, mu: Array) -> Any:
        return mu * mu

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return np.maximum(2 * ((y - mu) / mu - np.log(np.where(y == 0, 1, y) / mu)), 0)

    def loglik(self, block: Block, mu: Array, prior: Array, scale: float) -> Any:
        ratio = block.response / (mu * scale)
        return prior * (
            np.log(ratio) / scale - ratio - np.log(block.response) - math.lgamma(1 / scale)
        )


class InverseGaussian(_Positive):
    true_name, default_link, variance_name = "inverse.gaussian", "1/mu^2", "mu^3"
    requirement = "above 0"

    def valid(self, mu: Array) -> Any:
        return not self.quasi or super().valid(mu)

    def variance(self, mu: Array) -> Any:
        return mu**3

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return (y - mu) ** 2 / (y * mu * mu)

    def loglik(self, block: Block, mu: Array, prior: Array, scale: float) -> Any:
        return prior * (1 + np.log(2 * np.pi * scale) + 3 * np.log(block.response)) / -2


@dataclass(frozen=True)
class Binomial(Family):
    coded: bool = False  # the response is a factor, whose first level is failure

    true_name, default_link, variance_name, has_scale = "binomial", "logit", "mu(1-mu)", False
    requirement = "from 0 to 1, or cbind(successes, failures) with neither negative"

    def trials(self, block: Block) -> tuple[Array, Array | None]:
        """The proportion, and the number of trials if the response gives it."""
        y = block.response
        if y.ndim == 1:
            return np.sign(y) if self.coded else y, None
        trials = y[0] + y[1]
        return y[0] / np.where(trials == 0, 1, trials), trials

    def observed(self, block: Block) -> tuple[Array, Array | None]:
        (y, trials), weights = self.trials(block), block.weights
        if weights is None:
            return y, trials
        return (y * (weights != 0), weights) if trials is None else (y, weights * trials)

    def impossible(self, block: Block) -> Any:
        y = self.observed(block)[0]
        return (block.response < 0).any(axis=0) if block.response.ndim == 2 else (y < 0) | (y > 1)

    def start(self, block: Block) -> Array:
        (y, weights), trials = self.observed(block), self.trials(block)[1]
        if self.quasi == "quasi":
            return np.clip(y, 0.001, 0.999)
        size = trials if trials is not None else 1 if weights is None else weights
        return (size * y + 0.5) / (size + 1)

    def valid(self, mu: Array) -> Any:
        return mu.min() > 0 and mu.max() < 1

    def variance(self, mu: Array) -> Any:
        return mu * (1 - mu)

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        rest = 1 - y
        if not y @ rest:  # only zeros and ones: one logarithm will do
            return -2 * np.log(np.abs(rest - mu))
        return 2 * (_y_log(y, mu) + _y_log(rest, 1 - mu))

    def loglik(self, block: Block, mu: Array, prior: Array, scale: float) -> Any:
        y, trials = self.trials(block)
        if trials is None and block.weights is None:
            return np.log(np.abs(1 - np.rint(y) - mu))
        trials = prior if trials is None else trials
        size, wins = np.rint(trials), np.rint(trials * y)
        ways = log_gamma(size + 1) - log_gamma(wins + 1) - log_gamma(size - wins + 1)
        density = ways + wins * np.log(mu) + (size - wins) * np.log1p(-mu)
        return np.where(trials > 0, prior / trials * density, 0)


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    theta: float = 1.0

    variance_name = "mu + mu^2/theta"

    @property
    def name(self) -> str:
        return f"Negative Binomial({round(self.theta, 4):.7g})"

    def start(self, block: Block) -> Array:
        return block.response + (block.response == 0) / 6

    def variance(self, mu: Array) -> Any:
        return mu + mu * mu / self.theta

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        excess = np.log1p((y - mu) / (mu + self.theta))
        return 2 * (y * np.log(np.maximum(y, 1) / mu) - (y + self.theta) * excess)

    def loglik(self, block: Block, mu: Array, prior: Array, scale: float) -> Any:
        y, theta = block.response, self.theta
        ways = log_gamma(y, theta) - math.lgamma(theta) - log_gamma(y + 1)
        return prior * (ways - theta * np.log1p(mu / theta) + y * np.log(mu / (theta + mu)))


def log_gamma(counts: Array, plus: float = 0) -> Array:
    """By table if the values are small counts, which is many times faster."""
    whole = counts.astype(np.intp)
    if 0 <= counts.min() <= counts.max() < len(counts) and (whole == counts).all():
        return np.asarray(special.gammaln(np.arange(whole.max() + 1) + plus)[whole])
    return np.asarray(special.gammaln(counts + plus))
