"""A finished linear fit, and its view of a block of rows. Other kinds of fit extend both."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import (
    CollinearityWarning,
    DataError,
    DataWarning,
    FormulaWarning,
    listing,
    warn,
)
from hatmatrix.fitting.least_squares import Reduction, observed
from hatmatrix.fitting.solution import Solution
from hatmatrix.formula.block import Block
from hatmatrix.formula.caller import Caller
from hatmatrix.formula.design import Design
from hatmatrix.formula.frame import ModelFrame, RowResult
from hatmatrix.formula.model import Model, Specification
from hatmatrix.formula.variables import NUMERIC, lookalikes, refuse_numbers_as_text
from hatmatrix.linalg.parallel import add
from hatmatrix.linalg.triangle import norms
from hatmatrix.numerals import EPSILON, NA

T = TypeVar("T")


class lazy(Generic[T]):
    """A cached property without the lock that Python 3.11 shares among all instances."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute

    def __get__(self, instance: Any, owner: Any = None) -> T:
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value


class FittedRows:
    """What a fit says about the rows of one block."""

    def __init__(self, solution: Solution, block: Block) -> None:
        self.solution, self.block = solution, block

    @lazy
    def y(self) -> Array:
        return self.block.response

    @lazy
    def prior(self) -> Array:
        weights = self.block.weights
        return np.ones(self.block.length) if weights is None else weights

    @lazy
    def eta(self) -> Array:
        return self.solution.predictor(self.block)

    @lazy
    def mu(self) -> Array:
        return self.eta

    @lazy
    def response_residuals(self) -> Array:
        return self.solution.predictor.residuals(self.block)

    @lazy
    def working_residuals(self) -> Array:
        return self.response_residuals

    @lazy
    def working_weights(self) -> Array:
        return self.prior

    @lazy
    def pearson_residuals(self) -> Array:
        plain = self.response_residuals
        return plain if self.block.weights is None else plain * np.sqrt(self.prior)

    @lazy
    def deviance_residuals(self) -> Array:
        return self.pearson_residuals

    @lazy
    def whitened(self) -> Array:
        return self.solution.whitened(self.block)

    @lazy
    def leverage(self) -> Array:
        leverage = np.einsum("ij,ij->j", self.whitened, self.whitened) * self.working_weights
        leverage[leverage >= 1 - max(1e-12, 100 * EPSILON * self.solution.inflation)] = 1
        return leverage


class Method(Protocol):
    """A way to fit, with its options."""

    name: ClassVar[str]

    @property
    def tol(self) -> float: ...

    def fit(self, model: Model, design: Design) -> Fit: ...


@dataclass(frozen=True)
class LeastSquares:
    name: ClassVar[str] = "lm"
    tol: float = 1e-7

    def fit(self, model: Model, design: Design) -> Fit:
        require_numeric_response(model)
        return Fit(model, self, Reduction.of(model.frame, design, observed).solve(self.tol))


def require_numeric_response(model: Model) -> None:
    name = model.response
    variable = model.frame.variables[name]
    if variable.kind in ("text", "factor"):
        if variable.kind == "text":
            refuse_numbers_as_text(name, variable.names)
        raise DataError(
            f"The response {name} is not numeric: it has the values {listing(variable.names, 4)}. "
            "Use as.numeric(), or for two outcomes glm() with family='binomial'."
        )
    if variable.kind == "numeric" and variable != NUMERIC:
        raise DataError(
            f"{name} is several responses, which hatmatrix does not fit together. Fit each alone; "
            "for successes and failures use glm() with family='binomial'."
        )


def fit_model(spec: Specification, method: Method, caller: Caller) -> Fit:
    with np.errstate(all="ignore"):
        model = Model.of(spec, caller)
        fit = model.frame.settled(lambda: method.fit(model, model.design()))
        fit.warn()
    return fit


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    method: Method
    solution: Solution

    @property
    def frame(self) -> ModelFrame:
        return self.model.frame

    @property
    def design(self) -> Design:
        return self.solution.predictor.design

    @property
    def nobs(self) -> int:
        return self.frame.tally.weighted_rows

    @property
    def rank(self) -> int:
        return self.solution.rank

    @property
    def df_resid(self) -> int:
        return self.nobs - self.rank

    @property
    def df_model(self) -> int:
        return self.rank - self.design.intercept

    @property
    def test_df(self) -> float:
        """The degrees of freedom of a coefficient's t; infinite if it is a z."""
        return self.df_resid

    @property
    def deviance(self) -> float:
        return self.solution.rss if self.df_resid and not self.constant_response else 0.0

    @property
    def explained(self) -> float:
        """The regression sum of squares."""
        effects = self.solution.triangle.effects[int(self.design.intercept) :]
        return 0.0 if self.constant_response else float(effects @ effects)

    @property
    def null_deviance(self) -> float:
        return self.explained + self.deviance

    @property
    def dispersion(self) -> float:
        return self.deviance / self.df_resid if self.df_resid else math.nan

    @property
    def parameters(self) -> int:
        """What AIC counts."""
        return self.rank + 1

    @lazy
    def loglik(self) -> float:
        return self.normal_loglik(self.deviance)

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        return math.log(self.nobs) * self.parameters - 2 * self.loglik

    def normal_loglik(self, rss: float) -> float:
        logs = 0.0
        if self.frame.weighted:
            logs = self.total(lambda rows: np.log(rows.prior[rows.prior > 0]).sum())
        if not rss:
            return math.inf
        return float(logs - self.nobs * (math.log(2 * math.pi * rss / self.nobs) + 1)) / 2

    @lazy
    def constant_response(self) -> bool:
        return self.solution.whole.constant_response

    def with_aliased(self, values: Array) -> Array:
        """Values for the kept columns, spread over all columns."""
        if self.rank == self.design.width:
            return values
        result = np.full((self.design.width, *values.shape[1:]), NA)
        result[self.solution.kept] = values
        return result

    @property
    def estimates(self) -> Array:
        """Of the kept columns."""
        return self.solution.coefficients[self.solution.kept]

    @property
    def covariance_root(self) -> Array:
        """root @ root.T is the covariance of the estimates."""
        return self.solution.root * math.sqrt(self.dispersion)

    @property
    def errors(self) -> Array:
        return norms(self.solution.root, 1) * math.sqrt(self.dispersion)

    @property
    def view(self) -> Callable[[Block], FittedRows]:
        """It holds no data, so that it can be sent to where the data is."""
        return partial(FittedRows, self.solution)

    def reduce(
        self, measure: Callable[[Any], T], merge: Callable[[T, T], T], wide: bool = False
    ) -> T:
        """One pass over the fitted rows. It is `wide` if it expands all of X."""
        with np.errstate(all="ignore"):
            return self.frame.reduce(self._viewed(measure), merge, self.block_rows(wide))

    def total(self, measure: Callable[[Any], Any], wide: bool = False) -> Any:
        return self.reduce(measure, add, wide)

    def collect(self, compute: Callable[[Any], Any], wide: bool = False) -> Array:
        with np.errstate(all="ignore"):
            return self.frame.collect(self._viewed(compute), self.block_rows(wide))

    def quantiles(self, compute: Callable[[Any], Array], probabilities: Sequence[float]) -> Array:
        with np.errstate(all="ignore"):
            return self.frame.quantiles(self._viewed(compute), probabilities, self.block_rows())

    def rowwise(
        self,
        compute: Callable[[Any], Any],
        names: str | Sequence[str],
        wide: bool = False,
        weighted_only: bool = False,
        padding: Any = NA,
        finish: Callable[[Any], Any] | None = None,
    ) -> Any:
        """Values under the data's row labels."""
        padding = padding if self.model.spec.na_action == "exclude" else None
        skip = weighted_only and self.nobs < self.frame.tally.rows
        weights = self._viewed(lambda rows: rows.prior) if skip else None
        size = self.block_rows(wide)
        return self.frame.rowwise(
            RowResult(self._viewed(compute), names, size, padding, weights, finish)
        )

    def block_rows(self, wide: bool = False) -> int:
        return self.design.expanded.block_rows // 2 if wide else self.design.block_rows

    def _viewed(self, function: Callable[[Any], T]) -> Callable[[Block], T]:
        view = self.view
        return lambda block: function(view(block))

    def warn(self) -> None:
        """Say aloud what the numbers alone would hide."""
        model, tally = self.model, self.frame.tally
        if model.terms.repeats_response:
            warn(f"The response {model.response} was dropped from the right side.", FormulaWarning)
        for name in sorted(tally.undefined):
            warn(
                f"{name} is NaN for some values of the data. Those rows were dropped.", DataWarning
            )
        for name, variable in self.frame.variables.items():
            if variable.kind == "text" and (alike := lookalikes(variable.names)):
                warn(
                    f"{name} has the levels {listing(map(ascii, alike))}, which are fitted apart. "
                    f"If they are one, spell them alike; if not, write factor({name}).",
                    DataWarning,
                )
        if nearly := self.solution.nearly_aliased:
            warn(
                f"{listing(self.design.names[k] for k in nearly)}: dropped as nearly, but not "
                f"exactly, collinear with earlier columns at tol={self.method.tol:g}. Centre the "
                "variables, use poly(), or lower tol.",
                CollinearityWarning,
            )
        if self.constant_response and self.nobs > 1:
            warn(
                f"The response {model.response} is constant, so R², F and p-values are NaN.",
                DataWarning,
            )
