"""The methods that look for influential rows and failed assumptions."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix.errors import ModelError, one_of, probability
from hatmatrix.fitting.fit import Fit
from hatmatrix.formula.caller import Caller
from hatmatrix.formula.design import INTERCEPT
from hatmatrix.inference import influence, residual_tests
from hatmatrix.inference.records import Statistic
from hatmatrix.numerals import NA, format_number
from hatmatrix.render import cells, headings
from hatmatrix.render.abbreviation import abbreviated
from hatmatrix.results.base import FitResults
from hatmatrix.results.tables import Printout, Style, Table

_ALTERNATIVES = {"greater": "greater than", "two.sided": "not", "less": "less than"}


class HypothesisTest(Printout):
    """R's `htest`, with `statistic`, `pvalue` and, where it has them, `df`."""

    def __init__(
        self, fit: Fit, test: Statistic, title: str, symbol: str, alternative: str = ""
    ) -> None:
        self.statistic, self.pvalue, self.df = test.statistic, test.pvalue, test.df
        self._printed = headings.hypothesis_test(
            title, symbol, fit.model.written().text, test, alternative
        )

    def _text(self) -> str:
        return self._printed


class BoxCox(Printout):
    """The profile `loglik` over lambda, its maximum `best`, and that one's `interval`."""

    def __init__(self, profile: residual_tests.Profile, level: float) -> None:
        self.loglik = pd.Series(
            profile.loglik, pd.Index(profile.powers, name="lambda"), name="loglik"
        )
        self.best, self.interval = profile.best, profile.interval
        self._profile, self._level = profile, level

    def _text(self) -> str:
        low, high = (format_number(x, 3) if x == x else "beyond the grid" for x in self.interval)
        return (
            f"Box-Cox profile: lambda = {format_number(self.best, 3)}, "
            f"{100 * self._level:g}% interval {low} to {high}"
        )

    def plot(self, ax: Any = None) -> Any:
        """The profile, with its maximum and interval marked."""
        from hatmatrix.render.plots import selection

        return selection.box_cox(self._profile, self._level, ax)


def _flags_as_booleans(frame: pd.DataFrame) -> pd.DataFrame:
    frame["inf"] = frame["inf"] == 1
    return frame


class DiagnosticMethods(FitResults):
    """As in R, rows of weight zero have no influence measures."""

    def _measure(self, name: str, labels: Any = None, **options: Any) -> Any:
        if name != "hat":
            self._require_likelihood(name)
        fit = self._fit
        return fit.rowwise(
            influence.measure(fit, name), name if labels is None else labels, True, True, **options
        )

    def _kept_names(self) -> list[str]:
        return [self._fit.design.names[k] for k in self._fit.solution.kept]

    def hatvalues(self) -> Any:
        """The leverages."""
        return self._measure("hat", padding=0.0)

    def rstandard(self, type: str = "deviance") -> Any:
        """Standardized residuals. A GLM's may be "pearson"; "predictive" gives PRESS's errors."""
        names = {
            "deviance": "rstandard",
            "pearson": "rstandard_pearson",
            "predictive": "predictive",
        }
        if one_of("type", type, names) == "predictive":
            self._require_least_squares("A predictive residual")
        return self._measure(names[type], "rstandard")

    def rstudent(self) -> Any:
        """Studentized deleted residuals."""
        return self._measure("rstudent")

    def cooks_distance(self) -> Any:
        """Cook's distances."""
        return self._measure("cooks_distance")

    def dffits(self) -> Any:
        """The scaled change in each fitted value when its row is left out."""
        return self._measure("dffits")

    def dfbeta(self) -> Any:
        """The change in each coefficient when a row is left out."""
        return self._measure("dfbeta", self._kept_names(), padding=0.0)

    def dfbetas(self) -> Any:
        """`dfbeta` in standard errors."""
        return self._measure("dfbetas", self._kept_names(), padding=0.0)

    def covratio(self) -> Any:
        """The change in the covariance's determinant when a row is left out."""
        return self._measure("covratio")

    def influence_measures(self) -> Any:
        """R's `influence.measures`. The column `inf` marks the rows that R stars."""
        names = ["1_" if name == INTERCEPT else name for name in self._kept_names()]
        labels = [
            *(f"dfb.{x}" for x in abbreviated(names)),
            "dffit",
            "cov.r",
            "cook.d",
            "hat",
            "inf",
        ]
        padding = [0] * len(names) + [NA, 1, NA, 0, 0]
        self._require_likelihood("influence_measures")
        frame = self._measure("all_measures", labels, padding=padding, finish=_flags_as_booleans)
        heading = f"Influence measures of\n\t {headings.call(self._fit)} :\n"
        return (
            Table.styled(Style(cells.influence, heading), frame)
            if isinstance(frame, pd.DataFrame)
            else frame
        )

    @cached_property
    def press(self) -> float:
        """The sum of squared leave-one-out errors."""
        return influence.press(self._require_least_squares("PRESS"))

    def outlier_test(self, cutoff: float = 0.05, n_max: int = 10) -> Table:
        """`car::outlierTest`. `statistic` and `pvalue` (Bonferroni's) are the worst row's."""
        self._require_likelihood("outlier_test")
        if self.df_resid < 2 or n_max < 1:
            raise ModelError("outlier_test needs two residual degrees of freedom, and n_max >= 1.")
        record = influence.outliers(self._fit, cutoff, int(min(n_max, self.nobs)))
        none = f"No Studentized residuals with Bonferroni p < {cutoff:g}\nLargest |rstudent|:"
        return Table.of(record, cells.outliers, "" if record.facts["significant"] else none)

    def bptest(self, varformula: str | None = None, *, studentize: bool = True) -> HypothesisTest:
        """`lmtest::bptest`, for a variance that changes with the predictors or with "~ x + z"."""
        fit = self._require_least_squares("The Breusch-Pagan test")
        title = "studentized " * bool(studentize) + "Breusch-Pagan test"
        test = residual_tests.breusch_pagan(fit, varformula, studentize, Caller.here())
        return HypothesisTest(fit, test, title, "BP")

    def dwtest(self, alternative: str = "greater", exact: bool | None = None) -> HypothesisTest:
        """`lmtest::dwtest`, for autocorrelation that is "greater", "less" or "two.sided"."""
        fit = self._require_least_squares("The Durbin-Watson test")
        relation = _ALTERNATIVES[one_of("alternative", alternative, _ALTERNATIVES)]
        claim = f"true autocorrelation is {relation} 0"
        test = residual_tests.durbin_watson(fit, alternative, exact)
        return HypothesisTest(fit, test, "Durbin-Watson test", "DW", claim)

    def boxcox(self, lambdas: Any = None, level: float = 0.95) -> BoxCox:
        """`MASS::boxcox`, by default from -2 to 2 in steps of 0.1."""
        fit = self._require_least_squares("The Box-Cox transformation", "another link")
        powers = (
            np.arange(-20, 21) / 10 if lambdas is None else np.atleast_1d(np.array(lambdas, float))
        )
        return BoxCox(residual_tests.box_cox(fit, powers, probability("level", level)), level)
