"""broom's three frames."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix.data.table import Table, to_table
from hatmatrix.errors import one_of, probability
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.fitting.robust import RobustFit
from hatmatrix.formula.syntax import Name
from hatmatrix.formula.values import numbers
from hatmatrix.formula.variables import Variable
from hatmatrix.inference.goodness import goodness
from hatmatrix.inference.influence import Influence, Scales
from hatmatrix.results.base import FitResults

_MEASURES = {
    ".hat": "hat",
    ".sigma": "sigma",
    ".cooksd": "cooks_distance",
    ".std.resid": "rstandard",
}


class BroomMethods(FitResults):
    def tidy(
        self, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
    ) -> pd.DataFrame:
        """A row for each coefficient. `exponentiate` gives odds or rate ratios."""
        names = ["estimate", "std.error", "statistic", "p.value"]
        columns = dict(zip(names[: 3 if isinstance(self._fit, RobustFit) else 4], self._tests.T))
        if conf_int:
            limits = self.conf_int(1 - probability("conf_level", conf_level)).to_numpy()
            columns |= {"conf.low": limits[:, 0], "conf.high": limits[:, 1]}
        if exponentiate:
            with np.errstate(over="ignore"):
                columns |= {n: np.exp(c) for n, c in columns.items() if n not in names[1:]}
        return pd.DataFrame({"term": self._fit.design.names, **columns})

    def glance(self) -> pd.DataFrame:
        """One row for the whole fit."""
        fit = self._fit
        shared = {"logLik": fit.loglik, "AIC": fit.aic, "BIC": fit.bic, "deviance": fit.deviance}
        own: dict[str, Any]
        if isinstance(fit, RobustFit):
            return pd.DataFrame(
                [{"sigma": fit.scale, "converged": fit.converged, **shared, "nobs": fit.nobs}]
            )
        if isinstance(fit, GlmFit):
            own = {"null.deviance": fit.null_deviance, "df.null": fit.df_resid + fit.df_model}
        else:
            whole = goodness(fit)
            own = {
                "r.squared": whole.rsquared,
                "adj.r.squared": whole.rsquared_adj,
                "sigma": whole.sigma,
                "statistic": whole.fvalue,
                "p.value": whole.f_pvalue,
                "df": fit.df_model or math.nan,
            }
        return pd.DataFrame([{**own, **shared, "df.residual": fit.df_resid, "nobs": fit.nobs}])

    def augment(self, new: Any = None, type: str = "link") -> Any:
        """The model's variables with fitted values, residuals and influence; or `new` with its
        predictions. A GLM's `.fitted` is on the scale of `type`, "link" or "response"."""
        on_link = one_of("type", type, ("link", "response")) == "link"
        if new is not None:
            return self._augmented(to_table(new), type)
        fit = self._fit
        nodes, variables = fit.frame.recipe.nodes, fit.frame.variables
        titles = {n: x.name if isinstance(x, Name) and n == x.text else n for n, x in nodes.items()}
        factors = {titles[name]: variables[name] for name in nodes if variables[name].is_factor}
        names = [
            titles[name] + suffix
            for name in nodes
            for suffix in ([""] if variables[name].is_factor else variables[name].names)
        ]
        measures = {".hat": "hat"} if isinstance(fit, RobustFit) else _MEASURES
        scales, order = Scales.of(fit), list(nodes)

        def compute(rows: Any) -> Any:
            influence = Influence(scales, rows)
            residuals = rows.deviance_residuals if scales.generalized else rows.response_residuals
            own = [
                rows.eta if on_link else rows.mu,
                residuals,
                *(getattr(influence, name) for name in measures.values()),
            ]
            if len(measures) > 1:
                own[-3][rows.prior == 0], own[-1][rows.prior == 0] = 0, math.nan  # as broom pads
            return np.vstack([*(rows.block[name] for name in order), *own])

        labels = [*names, ".fitted", ".resid", *measures]
        return fit.rowwise(compute, labels, wide=True, finish=partial(_with_factors, factors))

    def _augmented(self, table: Table, type: str) -> pd.DataFrame:
        added = {".fitted": self.predict(table, type=type).to_numpy()}
        recipe, response = self._fit.frame.recipe, self._fit.model.terms.response
        assert response
        if not isinstance(self._fit, GlmFit) and set(recipe.scope.columns([response])) <= set(
            table.names
        ):
            added[".resid"] = numbers(recipe.value(response, table)) - added[".fitted"]
        return table.frame.assign(**added)


def _with_factors(factors: dict[str, Variable], frame: pd.DataFrame) -> pd.DataFrame:
    for name, variable in factors.items():
        codes = frame[name].fillna(-1).astype(int)
        if variable.kind == "logical":
            frame[name] = frame[name].astype("boolean")
        else:
            frame[name] = pd.Categorical.from_codes(codes, list(variable.names), variable.ordered)
    return frame
