"""The methods that test terms and coefficients."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from hatmatrix.errors import ModelError, one_of, probability
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.fitting.negative_binomial import NegativeBinomialFit
from hatmatrix.formula.caller import Caller
from hatmatrix.inference import anova, comparison, hypotheses, sandwich
from hatmatrix.render import cells, headings
from hatmatrix.results.base import FitResults
from hatmatrix.results.estimates import headers, wald_tests
from hatmatrix.results.tables import Style, Table

_LIKELIHOOD_RATIO = ("LRT", "Chisq", "Chi", "LR")


def chosen_test(test: Any, default: str | bool, allowed: Sequence[str | bool]) -> str | bool:
    """R has four names for the likelihood-ratio test, and two for no test."""
    test = default if test is None else False if test == "none" else test
    test = "LRT" if test in _LIKELIHOOD_RATIO and "LRT" in allowed else test
    return one_of("test", test, allowed)


def _deviance_test(fit: Fit, test: Any) -> str | bool:
    default = "F" if fit.test_df < math.inf else "LRT"
    return chosen_test(test, default, ["F", "LRT", *["Rao"] * isinstance(fit, GlmFit), "Cp", False])


class TukeyTable(Table):
    """All pairwise differences."""

    def plot(self, ax: Any = None) -> Any:
        """Each difference with its interval."""
        from hatmatrix.render.plots import intervals

        return intervals.differences(self, ax)


class HypothesisMethods(FitResults):
    def anova_table(self, type: int | str = 1, test: str | bool | None = None) -> Table:
        """R's `anova`; `car::Anova` for type 2 or 3; Regression, Error and Total for "overall".

        A GLM's test is "LRT", "F", "Rao", "Cp" or False; with type 2 or 3, "LRT", "F" or "Wald".
        """
        self._require_likelihood("An ANOVA table")
        fit = self._fit
        spellings: dict[Any, Any] = {"I": 1, "II": 2, "III": 3}
        kind = one_of("type", spellings.get(type, type), (1, 2, 3, "overall"))
        if isinstance(fit, GlmFit) and kind == 1:
            record = anova.sequential_deviance(fit, _deviance_test(fit, test))
        elif isinstance(fit, GlmFit) and kind in (2, 3):
            record = anova.marginal(
                fit, int(kind), str(chosen_test(test, "LRT", ["LRT", "F", "Wald"]))
            )
        else:
            self._require_least_squares("The overall table", "type=1")
            chosen_test(test, "F", ["F"])
            tables = {1: anova.sequential, "overall": anova.overall}
            record = tables[kind](fit) if kind in tables else anova.marginal(fit, int(kind), "F")
        return Table.of(record, heading=headings.anova(fit, kind, test))

    def extra_ss(self, terms: str | Sequence[str], given: str | Sequence[str] = ()) -> Table:
        """SSR(terms | given), with the partial F and partial R² in the model that has just those.

        The table also has the attributes `ss`, `df`, `statistic`, `pvalue` and `partial_rsquared`.
        """
        fit = self._require_least_squares("An extra sum of squares", "hm.anova() of two fits")
        heading = f"Extra sum of squares\n\n{headings.response(fit)}"
        return Table.of(anova.extra_sum_of_squares(fit, terms, given), heading=heading)

    def lack_of_fit(self) -> Table:
        """The F test of the model against the pure error of replicated rows."""
        fit = self._require_least_squares("The lack-of-fit test", "the deviance")
        return Table.of(
            anova.lack_of_fit(fit), heading=f"Lack of fit test\n\n{headings.response(fit)}"
        )

    def linear_hypothesis(
        self, hypothesis: Any, test: str | None = None, vcov: Any = None, cluster: Any = None
    ) -> Table:
        """`car::linearHypothesis`, as of "a = b, 2*c = 1"; test is "F" or "Chisq"."""
        fit = self._fit
        test = one_of("test", test or ("Chisq" if isinstance(fit, GlmFit) else "F"), ("F", "Chisq"))
        matrix, values = hypotheses.restrictions(fit, hypothesis)
        own = vcov is None and cluster is None
        covariance = None if own else sandwich.covariance(fit, vcov, cluster, Caller.here())
        record = hypotheses.wald(fit, matrix, values, test, covariance)
        return Table.of(record, heading=headings.hypothesis(fit, matrix, values, own))

    def tukey_hsd(self, term: str, level: float = 0.95) -> Table:
        """R's `TukeyHSD`: all pairs of a factor's levels, or of an interaction's cells."""
        fit = self._require_least_squares("Tukey's test", "linear_hypothesis()")
        record = hypotheses.tukey(fit, term, probability("level", level))
        return TukeyTable.of(
            record, cells.tukey, headings.tukey(fit, record.facts["term"], level), " "
        )

    def coeftest(self, vcov: Any = None, cluster: Any = None) -> Table:
        """`lmtest::coeftest`. The covariance that it used is the table's attribute `vcov`.

        Args:
            vcov: "HC0" to "HC5", "HC4m", or a matrix.
            cluster: A column, an expression or an array, or a list of up to three of them.
        """
        fit = self._fit
        covariance = sandwich.covariance(fit, vcov, cluster, Caller.here())
        df = fit.df_resid if fit.method.name == "lm" else math.inf
        with np.errstate(invalid="ignore"):
            tests = fit.with_aliased(wald_tests(fit, np.sqrt(covariance.diagonal()), df))
        names, columns = fit.design.index(), headers(df)
        kept = names[fit.solution.kept]
        facts = {"vcov": Table.styled(Style(), covariance, kept, kept.view())}
        heading = f"\n{columns[2][0]} test of coefficients:\n"
        style = Style(partial(cells.coefficients, digits=5), heading, " ", facts)
        table = Table.styled(style, tests, names, columns)
        return (
            table
            if vcov is None and cluster is None
            else Table.styled(style, table.iloc[fit.solution.kept])
        )


def compare(results: Sequence[Any], test: str | bool | None) -> Table:
    if not results or not all(isinstance(each, HypothesisMethods) for each in results):
        raise ModelError("anova takes fits, as in anova(small, large). Name a test with test=.")
    if len(results) == 1:
        return HypothesisMethods.anova_table(results[0], test=test)
    results[0]._require_likelihood("anova")
    fits = [each._fit for each in results]
    comparison.check_comparable(fits)
    if isinstance(fits[0], NegativeBinomialFit):
        chosen_test(test, "LRT", ["LRT"])
        record = comparison.likelihood_ratios(sorted(fits, key=lambda fit: -fit.df_resid))
        title = "Likelihood ratio tests of Negative Binomial Models"
        return Table.of(record, cells.likelihood_ratios, f"{title}\n\n{headings.response(fits[0])}")
    record = comparison.compare(fits, _deviance_test(fits[0], test))
    return Table.of(record, heading=headings.comparison(fits))
