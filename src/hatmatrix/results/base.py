"""What every fit has: its numbers, its rows, its design and its predictions."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from hatmatrix.data.sources import open_source
from hatmatrix.errors import ModelError, NotApplicableError, one_of, probability
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.fitting.robust import RobustFit
from hatmatrix.inference import prediction
from hatmatrix.inference.goodness import Goodness, goodness
from hatmatrix.render import printouts
from hatmatrix.results.estimates import Estimates

if TYPE_CHECKING:
    import patsy

    from hatmatrix.results.matrices import Matrices

_RESIDUALS = ("deviance", "pearson", "working", "response", "partial")
_R_NAMES = {
    **dict.fromkeys(["coef", "coefficients"], ".params"),
    **{"anova": ".anova_table()", "confint": ".conf_int()", "vcov": ".cov_params()"},
    **{"fitted": ".fittedvalues", "logLik": ".llf", "sigma": ".summary().sigma"},
}


class FitResults(Estimates):
    def _text(self) -> str:
        return printouts.brief(self._fit)

    def __getstate__(self) -> dict[str, Any]:
        return {name: self.__dict__[name] for name in ("_fit", "path") if name in self.__dict__}

    def _like(self, fit: Fit) -> Self:
        return type(self)(fit)

    if not TYPE_CHECKING:  # a type checker should still catch a misspelt name

        def __getattr__(self, name):
            if not (hint := _R_NAMES.get(name)) or hasattr(type(self), name):
                return object.__getattribute__(self, name)
            raise AttributeError(f"R's {name} is {hint} here.")

    def _require_likelihood(self, what: str) -> None:
        if isinstance(self._fit, RobustFit):
            raise NotApplicableError(
                f"{what} rests on least squares or a likelihood, and an rlm fit has neither. "
                "Use linear_hypothesis(), or fit with lm()."
            )

    def _require_least_squares(self, what: str, instead: str = "") -> Fit:
        self._require_likelihood(what)
        fit = self._fit
        if isinstance(fit, GlmFit) and not fit.family.is_linear:
            raise NotApplicableError(
                f"{what} is defined for least squares, not for the {fit.family.name} family with "
                f"the {fit.family.link.name} link.{instead and f' Use {instead}.'}"
            )
        return fit

    def _goodness(self, what: str) -> Goodness:
        return goodness(self._require_least_squares(what, "deviance and null_deviance"))

    @property
    def formula(self) -> str:
        """The formula as R spells it, with any dot written out."""
        return self._fit.model.written().text

    @property
    def rsquared(self) -> float:
        """R², about the mean if there is an intercept and about zero otherwise."""
        return self._goodness("R²").rsquared

    @property
    def rsquared_adj(self) -> float:
        """Adjusted R²."""
        return self._goodness("R²").rsquared_adj

    @property
    def fvalue(self) -> float:
        """The overall F statistic."""
        return self._goodness("The overall F").fvalue

    @property
    def f_pvalue(self) -> float:
        """The p-value of the overall F."""
        return self._goodness("The overall F").f_pvalue

    @property
    def llf(self) -> float:
        """R's `logLik`."""
        return self._fit.loglik

    @property
    def aic(self) -> float:
        """R's `AIC`, which counts an estimated scale as a parameter."""
        return self._fit.aic

    @property
    def bic(self) -> float:
        """R's `BIC`."""
        return self._fit.bic

    @property
    def scale(self) -> float:
        """The mean square error, a GLM's dispersion, or an rlm fit's robust sigma."""
        fit = self._fit
        return fit.scale if isinstance(fit, RobustFit) else fit.dispersion

    @property
    def deviance(self) -> float:
        """For a linear model, the residual sum of squares."""
        return self._fit.deviance

    @property
    def null_deviance(self) -> float:
        """The deviance with only the intercept and the offset."""
        self._require_likelihood("The null deviance")
        return self._fit.null_deviance

    @cached_property
    def fittedvalues(self) -> Any:
        """R's `fitted`, on the scale of the response."""
        return self._fit.rowwise(lambda rows: rows.mu, "fitted")

    @cached_property
    def resid(self) -> Any:
        """R's `resid`: deviance residuals for a GLM, and otherwise y minus the fitted values."""
        return self.residuals()

    def residuals(self, type: str | None = None) -> Any:
        """Of type "deviance", "pearson", "working", "response" or "partial"."""
        fit = self._fit
        default = "deviance" if isinstance(fit, GlmFit) else "working"
        kind = one_of("type", default if type is None else type, _RESIDUALS)
        if kind != "partial":
            return fit.rowwise(lambda rows: getattr(rows, f"{kind}_residuals"), "resid")
        terms = prediction.term_forecast(fit, False)[0]

        def partial_residuals(rows: Any) -> Any:
            return np.reshape(terms(rows.block), (-1, rows.block.length)) + rows.working_residuals

        return fit.rowwise(partial_residuals, fit.design.labels, wide=True)

    @cached_property
    def design_info(self) -> patsy.DesignInfo:
        """A `patsy.DesignInfo` with R's terms, coding and names."""
        from hatmatrix.formula.patsy_design import design_info

        return design_info(self._fit.design, self._fit.model.new_data(offsets=False))

    def model_matrix(self) -> Any:
        """X, as a frame under R's names."""
        from hatmatrix.formula.frame import RowResult
        from hatmatrix.formula.patsy_design import matrix_builder

        fit = self._fit
        build = matrix_builder(fit.design, fit.model.new_data(offsets=False))
        return fit.frame.rowwise(RowResult(build, fit.design.names, fit.design.expanded.block_rows))

    @cached_property
    def matrices(self) -> Matrices:
        """The textbook's matrices: X'X, r_XX, the hat matrix and the rest."""
        from hatmatrix.results.matrices import Matrices

        return Matrices(self._require_least_squares("The textbook's algebra", "model_matrix()"))

    def predict(
        self,
        new: Any = None,
        *,
        type: str | None = None,
        interval: str | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        simultaneous: str | None = None,
        weights: Any = None,
        offset: Any = None,
    ) -> Any:
        """Predict at new rows, or at the fitted ones. One row comes out for each that goes in.

        Args:
            new: Any kind of data that a fit takes.
            type: "response", "link" (a GLM's default) or "terms".
            interval: "confidence" or "prediction"; adds the columns `lwr` and `upr`.
            level: The interval's coverage.
            se_fit: Adds the column `se_fit`.
            simultaneous: "bonferroni", "scheffe" or "working-hotelling", to cover all rows at once.
            weights: The new rows' weights, for prediction intervals.
            offset: The new rows' offset, if the fit's `offset=` was an array.
        """
        fit = self._fit
        link = fit.family.link if isinstance(fit, GlmFit) else None
        kind = one_of(
            "type", type or ("link" if link else "response"), ("link", "response", "terms")
        )
        interval = one_of("interval", interval or "none", ("none", "confidence", "prediction"))
        one_of("simultaneous", simultaneous, (None, "bonferroni", "scheffe", "working-hotelling"))
        probability("level", level)
        if simultaneous and interval == "none":
            raise ModelError("simultaneous= widens an interval. Give interval= too.")
        if interval == "prediction" and link:
            self._require_least_squares("A prediction interval", "interval='confidence'")
        places = prediction.Places(fit, None if new is None else open_source(new), weights, offset)
        prediction.warn_if_not_estimable(places)
        if kind == "terms":
            if interval != "none":
                raise ModelError("Terms have no intervals. Ask for se_fit=True.")
            return self._terms(places, se_fit)
        reach = (
            None
            if interval == "none"
            else prediction.multiplier(places, interval, level, simultaneous)
        )
        names = [
            "fit",
            *(["lwr", "upr"] if reach is not None else []),
            *(["se_fit"] if se_fit else []),
        ]
        forecast = prediction.Forecast(
            fit.solution,
            getattr(fit, "ordinary", fit.solution),
            (fit.scale**2 if isinstance(fit, RobustFit) else fit.dispersion)
            if len(names) > 1
            else math.nan,
            link if kind == "response" else None,
            reach,
            interval == "prediction",
            bool(se_fit),
        )
        return places.rowwise(
            forecast, names if len(names) > 1 else kind if link else "fit", len(names) > 1
        )

    def _terms(self, places: prediction.Places, se_fit: bool) -> Any:
        labels = self._fit.design.labels
        if not labels:
            raise ModelError("The model has no terms to predict.")
        compute, constant = prediction.term_forecast(self._fit, se_fit)
        names: list[Any] = (
            [(part, x) for part in ("fit", "se_fit") for x in labels] if se_fit else labels
        )
        terms = places.rowwise(compute, names, wide=True)
        if isinstance(terms, pd.DataFrame):
            terms.attrs["constant"] = constant
        return terms
