"""Every family and link, every kind of response, and profile intervals."""

import numpy as np
import pytest
import statsmodels.api as sm
from cases import ALIASED_GENERALIZED, GENERALIZED, NEGATIVE_BINOMIAL
from oracle import Model, assert_agrees, assert_same_text, data, run, text, value

import hatmatrix as hm

pytestmark = [pytest.mark.r, pytest.mark.filterwarnings("ignore::hatmatrix.HatmatrixWarning")]

CONTINUOUS = ("Volume ~ Girth + Height", "trees")
COUNTS = ("breaks ~ wool + tension", "warpbreaks")
BINARY = ("low ~ lwt + smoke", "birthwt")
RATIO = ("I(Volume/200) ~ Girth + Height", "trees")
FAMILIES = [
    *(Model(*CONTINUOUS, family=f"gaussian('{x}')") for x in ("identity", "log", "inverse")),
    *(Model(*CONTINUOUS, family=f"Gamma('{x}')") for x in ("inverse", "identity", "log")),
    *(
        Model(*COUNTS, family=f"inverse.gaussian('{x}')")
        for x in ("1/mu^2", "inverse", "identity", "log")
    ),
    *(
        Model(*COUNTS, family=f"{f}('{x}')")
        for f in ("poisson", "quasipoisson")
        for x in ("log", "identity", "sqrt")
    ),
    *(
        Model(*BINARY, family=f"{f}(link = '{x}')")
        for f in ("binomial", "quasibinomial")
        for x in ("logit", "probit", "cauchit", "cloglog")
    ),
    *(
        Model(*BINARY, family=f"{f}('log')", start=[-1, 0, 0])
        for f in ("binomial", "quasibinomial")
    ),
    *(
        Model(*COUNTS, family=f"quasi('{x}', '{v}')")
        for x in ("identity", "log", "inverse", "sqrt", "1/mu^2")
        for v in ("constant", "mu", "mu^2", "mu^3")
    ),
    *(Model(*RATIO, family=f"quasi('{x}', 'mu(1-mu)')") for x in ("logit", "probit", "cloglog")),
    Model(*CONTINUOUS, family="quasi(power(1/3), 'mu')"),
    Model(*CONTINUOUS, family="Gamma", weights="Height"),
    Model(*COUNTS, family="inverse.gaussian", weights="as.numeric(tension)"),
]
RESPONSES = [
    Model("am == 1 ~ wt", "mtcars", family="binomial"),
    Model("type ~ glu + bmi", "Pima.tr", family="binomial"),
    Model("as.character(type) == 'Yes' ~ glu", "Pima.tr", family="binomial", offset="bmi/20"),
    Model("Species ~ Sepal.Width", "iris", family="binomial"),
    Model(
        "cbind(ncases, ncontrols) ~ alcgp",
        "esoph",
        family="binomial",
        weights="as.numeric(tobgp) - 1",
    ),
    Model("cbind(ncases, pmin(ncases, ncontrols)) ~ alcgp", "esoph", family="binomial"),
    Model("carb/8 ~ wt", "mtcars", family="binomial"),
    Model("mpg ~ wt", "mtcars", family="poisson"),
    Model("carb ~ 0 + wt + offset(log(hp))", "mtcars", family="poisson"),
    Model("carb ~ 1", "mtcars", family="poisson", offset="log(hp)"),
    Model("carb ~ 0 + offset(log(hp/50))", "mtcars", family="poisson"),
    Model("vs ~ mpg", "mtcars", family="binomial('log')", start=[-3, 0.05]),
    Model("carb - 1 ~ hp", "mtcars", family="poisson('identity')", start=[1, 0.001], maxit=60),
]


@pytest.mark.parametrize("model", FAMILIES + RESPONSES)
def test_fit(model):
    fit = model.fit()
    assert fit.iterations == value("fit$iter")[0]
    assert fit.converged == value("fit$converged")[0]
    assert_agrees(fit.params, value("coef(fit)"), model.tolerance)
    assert_agrees(fit.bse, value("sqrt(diag(vcov(fit)))"), model.tolerance)
    assert_agrees(
        [fit.aic, fit.deviance, fit.null_deviance],
        value("with(fit, c(aic, deviance, null.deviance))"),
        model.tolerance,
    )
    ours = str(fit.summary(show_residuals=True)).split("Warning:")[0]
    assert_same_text(ours, text("print(summary(fit), show.residuals = TRUE)"))


@pytest.mark.parametrize(
    ("family", "link"),
    [
        ("BINOMIAL", "Probit"),
        ("binomial(link='probit')", None),
        ("binomial(probit)", None),
        (sm.families.Binomial(sm.families.links.Probit()), None),
        (sm.families.Binomial, "probit"),
    ],
)
def test_spellings_of_a_family(family, link):
    fit = hm.glm("am ~ wt", data("mtcars"), family, link=link)
    assert_agrees(fit.params, value("coef(glm(am ~ wt, binomial('probit'), mtcars))"), 1e-7)


@pytest.mark.parametrize(
    "model",
    GENERALIZED + ALIASED_GENERALIZED + NEGATIVE_BINOMIAL[:1] + FAMILIES[1:21] + RESPONSES[:1],
)
def test_profile_intervals(model):
    """R interpolates a spline through a few refits, so it is only near. The definition is exact:
    with the coefficient fixed at a limit, R's refit must raise the deviance by the cutoff."""
    fit = model.fit()
    limits = fit.conf_int(0.1)
    theirs = value("confint(fit, level = 0.9)")
    assert list(limits.columns) == list(theirs.columns)
    gaps = (limits - theirs).abs().max(axis=1) / fit.bse
    assert gaps.max() < 0.02
    assert list(gaps.isna()) == list(fit.params.isna())
    for limit in limits.iloc[-1]:
        run(f"""
            X <- model.matrix(fit)[, !is.na(coef(fit))]; k <- ncol(X)
            fixed <- glm.fit(
              X[, -k, drop = FALSE], fit$y, fit$prior.weights, family = family(fit), mustart = fit$fitted.values,
              offset = X[, k] * {limit!r} + if (is.null(fit$offset)) 0 else fit$offset, control = list(epsilon = 1e-13, maxit = 99))""")
        rise = value("(fixed$deviance - deviance(fit)) / summary(fit)$dispersion")
        assert_agrees(rise, value("qchisq(0.9, 1)"), model.tolerance)


def test_a_profile_under_separation_has_one_finite_side():
    frame = {"x": [1, 2, 3, 3, 4, 5], "y": [0, 0, 0, 1, 1, 1]}
    fit = hm.glm("y ~ x", frame, "binomial")
    with pytest.warns(hm.ConvergenceWarning, match="does not reach"):
        lower, upper = fit.conf_int().loc["x"]
    assert np.isnan(upper)
    fixed = hm.glm(f"y ~ offset({lower!r} * x)", frame, "binomial")
    assert fixed.deviance - fit.deviance == pytest.approx(3.841459, rel=1e-6)


def test_odds_ratios():
    fit = GENERALIZED[2].fit()
    ours = fit.tidy(conf_int=True, exponentiate=True).set_index("term")
    theirs = value("as.data.frame(tidy(fit, conf.int = TRUE, exponentiate = TRUE))").set_index(
        "term"
    )
    assert_agrees(ours.iloc[:, :4], theirs.iloc[:, :4], 1e-7)
    assert_agrees(ours.iloc[:, 4:], theirs.iloc[:, 4:], 1e-3)  # R interpolates its profile


@pytest.mark.parametrize(
    "right",
    ["Sex + Age", "Sex + Eth", "Sex + Eth + Lrn", "Age * Eth", "Lrn + offset(as.numeric(Age)/9)"],
)
def test_the_search_for_theta_stops_where_mass_s_does(right):
    model = Model(f"Days ~ {right}", "quine", "glm_nb")
    model.check(
        lambda fit: [*fit.params, fit.theta, fit.null_deviance],
        "c(coef(fit), fit$theta, fit$null.deviance)",
    )
