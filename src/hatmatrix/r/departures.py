"""The documented departures from R that a comparison can meet."""

from collections.abc import Iterator
from dataclasses import dataclass

from hatmatrix.errors import listing
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.r.script import Program, column_lost_to_its_mean

_FROM_NOISE = (
    *("tvalues", "pvalues", "rsquared", "rsquared_adj", "fvalue", "f_pvalue", "llf", "aic", "bic"),
    *("anova_table", "lm_beta, by its definition", "QuantPsyc::lm.beta"),
)


@dataclass(frozen=True)
class Departure:
    name: str
    detail: str
    explains: tuple[str, ...] = ()  # the quantities that it lets differ


def departures(fit: Fit, program: Program, quantpsyc: bool) -> Iterator[Departure]:
    if column_lost_to_its_mean(fit):
        lowered = " R was given a lower tol, so that it keeps it too." * (fit.method.name == "lm")
        yield Departure(
            "large mean, small spread",
            f"R drops as aliased a column that hatmatrix keeps, by centring it first.{lowered}",
        )
    if nearly := fit.solution.nearly_aliased:
        names = listing(fit.design.names[k] for k in nearly)
        yield Departure("nearly collinear", f"Both drop {names}; only hatmatrix warns of it.")
    if isinstance(fit, GlmFit) and fit.separated:
        yield Departure(
            "separation",
            f"Only hatmatrix names the terms that separate the outcomes: {listing(fit.separated)}.",
        )
    if fit.constant_response:
        yield Departure(
            "constant response",
            "R computes R² and tests from rounding noise; hatmatrix gives NaN.",
            _FROM_NOISE,
        )
    if fit.method.name == "rlm" and fit.nobs < fit.frame.tally.rows:
        yield Departure(
            "rlm with weights of zero",
            "R lets those rows shrink the scale, so the fits differ. Drop them with subset=.",
        )
    if program.widened:
        yield Departure(
            "integer overflow",
            "R drops the rows where its integers overflow; hatmatrix computes in float64. R was "
            f"given {listing(program.widened)} as doubles.",
        )
    if quantpsyc and not _suits_quantpsyc(fit):
        yield Departure(
            "QuantPsyc::lm.beta",
            "It is right only for an intercept and plain numeric terms, without weights; "
            "hatmatrix standardizes each column of X.",
            ("QuantPsyc::lm.beta",),
        )


def _suits_quantpsyc(fit: Fit) -> bool:
    """Whether the model frame holds just the response and the columns of X."""
    recipe, design = fit.frame.recipe, fit.design
    others = fit.frame.weighted or recipe.offsets or recipe.required
    return (
        design.intercept
        and not others
        and design.names[1:] == list(fit.model.terms.predictors)
        and fit.rank == design.width
    )
