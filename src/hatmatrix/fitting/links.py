"""Link functions, kept off the boundary of their range as R keeps them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from hatmatrix.arrays import Array
from hatmatrix.errors import ModelError, listing, nearest
from hatmatrix.numerals import EPSILON, format_number


@dataclass(frozen=True)
class Link:
    name: str
    link: Callable[[Array], Array]
    inverse: Callable[[Array], tuple[Array, Any]]  # mu, and its derivative by eta
    valid: Callable[[Array], Any] = lambda eta: True
    power: float | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return (find_link, (self.name,)) if self.power is None else (power_link, (self.power,))


def _logistic(eta: Array) -> tuple[Array, Array]:
    odds = np.exp(eta)
    extreme = not -30 <= eta.min() <= eta.max() <= 30
    if extreme:
        odds[eta < -30], odds[eta > 30] = EPSILON, 1 / EPSILON
    total = odds + 1
    mu = np.divide(odds, total, out=odds)
    slope = np.divide(mu, total, out=total)
    if extreme:
        slope[np.abs(eta) > 30] = EPSILON
    return mu, slope


def _normal(eta: Array) -> tuple[Array, Array]:
    limit = -special.ndtri(EPSILON)
    density = np.exp(-eta * eta / 2) / np.sqrt(2 * np.pi)
    return special.ndtr(np.clip(eta, -limit, limit)), np.maximum(density, EPSILON)


def _cauchy(eta: Array) -> tuple[Array, Array]:
    mu = np.clip(np.arctan2(1, -eta) / np.pi, EPSILON, 1 - EPSILON)
    return mu, np.maximum(1 / (np.pi * (1 + eta * eta)), EPSILON)


def _gumbel(eta: Array) -> tuple[Array, Array]:
    rate = np.exp(np.minimum(eta, 700))
    return np.clip(-np.expm1(-rate), EPSILON, 1 - EPSILON), np.maximum(
        rate * np.exp(-rate), EPSILON
    )


def _exponential(eta: Array) -> tuple[Array, Array]:
    mu = np.maximum(np.exp(eta), EPSILON)
    return mu, mu


def _positive(eta: Array) -> Any:
    return eta.min() > 0


_LINKS = [
    Link("identity", lambda mu: mu, lambda eta: (eta, np.ones_like(eta))),
    Link("log", np.log, _exponential),
    Link("logit", lambda mu: np.log(mu / (1 - mu)), _logistic),
    Link("probit", special.ndtri, _normal),
    Link("cauchit", lambda mu: np.tan(np.pi * (mu - 0.5)), _cauchy),
    Link("cloglog", lambda mu: np.log(-np.log1p(-mu)), _gumbel),
    Link("sqrt", np.sqrt, lambda eta: (eta**2, 2 * eta), _positive),
    Link("inverse", np.reciprocal, lambda eta: (1 / eta, -1 / eta**2), np.all),
    Link("1/mu^2", lambda mu: mu**-2.0, lambda eta: (eta**-0.5, eta**-1.5 / -2), _positive),
]
LINKS = {link.name: link for link in _LINKS}


def power_link(power: float) -> Link:
    if power <= 0 or power == 1:
        return LINKS["identity" if power == 1 else "log"]

    def inverse(eta: Array) -> tuple[Array, Array]:
        slope = eta ** (1 / power - 1) / power
        return np.maximum(eta ** (1 / power), EPSILON), np.maximum(slope, EPSILON)

    name = f"mu^{format_number(round(power, 3), 15)}"
    return Link(name, lambda mu: mu**power, inverse, _positive, power)


def find_link(name: str) -> Link:
    if not isinstance(name, str) or name.lower() not in LINKS:
        raise ModelError(
            f"There is no link {name!r}.{nearest(str(name), LINKS)} The links are {listing(LINKS)}."
        )
    return LINKS[name.lower()]
