"""ANOVA tables, linear hypotheses and robust covariances."""

import numpy as np
import pytest
from cases import (
    ALIASED,
    ALIASED_GENERALIZED,
    FULL_RANK,
    GENERALIZED,
    LIKELIHOOD,
    LINEAR,
    NEGATIVE_BINOMIAL,
    ROBUST,
    ZERO_WEIGHTS,
)
from oracle import Model, assert_agrees, assert_same_text, data, run, text, value

import hatmatrix as hm

pytestmark = [pytest.mark.r, pytest.mark.filterwarnings("ignore::hatmatrix.DataWarning")]

WITH_SUM_CONTRASTS = """
  local({
    kept <- options(contrasts = c("contr.sum", "contr.sum"))
    on.exit(options(kept))
    Anova(update(fit), type = 3%s)
  })"""


@pytest.mark.parametrize("model", LIKELIHOOD)
def test_sequential(model):
    model.check(lambda fit: fit.anova_table(), "anova(fit)", printed=True)


@pytest.mark.parametrize("model", GENERALIZED + ALIASED_GENERALIZED)
@pytest.mark.parametrize("test", ["F", "LRT", "Chisq", "Rao", "Cp"])
def test_sequential_deviance(model, test):
    model.check(
        lambda fit: fit.anova_table(test=test), f"anova(fit, test = '{test}')", printed=True
    )


@pytest.mark.parametrize("model", LIKELIHOOD)
def test_type_two(model):
    model.check(lambda fit: fit.anova_table(2), "Anova(fit)", printed=True)


@pytest.mark.parametrize("model", GENERALIZED)
@pytest.mark.parametrize("test", ["F", "Wald"])
def test_type_two_of_a_glm(model, test):
    model.check(lambda fit: fit.anova_table(2, test), f"Anova(fit, test = '{test}')", printed=True)


@pytest.mark.parametrize(
    ("model", "test"),
    [(model, None) for model in FULL_RANK]
    + [(model, test) for model in GENERALIZED for test in ("LR", "F", "Wald")],
)
def test_type_three_has_sum_contrasts(model, test):
    table, code = (
        model.fit().anova_table(3, test),
        WITH_SUM_CONTRASTS % (f", test = '{test}'" if test else ""),
    )
    assert_agrees(table, value(code), model.tolerance)
    assert_same_text(table, text(code).replace("III tests", "III tests, sum-to-zero contrasts"))


@pytest.mark.parametrize("model", ALIASED)
def test_type_three_names_what_is_aliased(model):
    with pytest.raises(hm.ModelError, match=r"aliased: .* = "):
        model.fit().anova_table(3)


@pytest.mark.parametrize("model", LINEAR)
def test_overall(model):
    table = model.fit().anova_table("overall")
    run("a <- anova(fit); last <- nrow(a)")
    for name in "Df", "Sum Sq":
        theirs = f"x <- a[['{name}']]; c(sum(x[-last]), x[last], sum(x))"
        assert_agrees(table[name], value(theirs))
    assert_agrees(table["F value"].iloc[0], value("summary(fit)$fstatistic[[1]]"))


NESTED = [
    (Model("mpg ~ wt * factor(cyl)", "mtcars", weights="hp"), ["~ wt", "~ wt + factor(cyl)"]),
    (Model("Fertility ~ .", "swiss"), ["~ 1", "~ . - Examination"]),
    (Model("breaks ~ wool * tension", "warpbreaks"), ["~ .", "~ 0 + wool"]),
    (
        Model("low ~ age + lwt + factor(race)", "birthwt", family="binomial"),
        ["~ age", "~ age + lwt"],
    ),
    (Model("Days ~ Eth + Sex * Age", "quine", family="quasipoisson"), ["~ Eth", "~ Eth + Sex"]),
    (Model("Volume ~ Girth + Height", "trees", family="Gamma('log')"), ["~ Girth"]),
]


@pytest.mark.parametrize(("model", "smaller"), NESTED)
@pytest.mark.parametrize("test", [None, "F", "Chisq", "Cp", "Rao"])
@pytest.mark.parametrize("order", [1, -1])
def test_nested_fits(model, smaller, test, order):
    fit = model.fit()
    fits = [*(fit.update(each) for each in smaller), fit][::order]
    if test == "Rao" and model.function == "lm":
        with pytest.raises(hm.ModelError, match="not an option"):
            hm.anova(*fits, test=test)
        return
    arguments = [*(f"update(fit, {each})" for each in smaller), "fit"][::order]
    code = f"anova({', '.join(arguments + [f'test = {test!r}'] * bool(test))})"
    table = hm.anova(*fits, test=test)
    assert_agrees(table, value(code), model.tolerance)
    assert_same_text(table, text(code))


def test_nested_negative_binomial_fits():
    fit = NEGATIVE_BINOMIAL[0].fit()
    table = hm.anova(fit, fit.update("~ Sex"), fit.update("~ Sex + Age"))
    assert_same_text(table, text("anova(fit, update(fit, ~ Sex), update(fit, ~ Sex + Age))"))


@pytest.mark.parametrize(
    ("model", "terms", "given"),
    [
        (Model("Fertility ~ .", "swiss"), ["Catholic", "Education"], ["Agriculture"]),
        (Model("mpg ~ wt * factor(cyl)", "mtcars", weights="hp"), ["factor(cyl)"], []),
        (Model("breaks ~ wool * tension", "warpbreaks"), ["tension:wool"], ["wool"]),
    ],
)
def test_extra_sum_of_squares(model, terms, given):
    result = model.fit().extra_ss(terms, given)
    small, large = (" + ".join(["1", *each]) for each in (given, given + terms))
    run(f"a <- anova(update(fit, ~ {small}), update(fit, ~ {large}))")
    assert_agrees([result.df, result.ss], value("unlist(a[2, 3:4])"))
    assert_agrees(result.statistic, value("a$F[2]"))
    assert_agrees(result.pvalue, value("a[2, 6]"))
    assert_agrees(result.partial_rsquared, value("a[2, 4] / a$RSS[1]"))


@pytest.mark.parametrize(
    ("model", "cells"),
    [
        (Model("dist ~ poly(speed, 2)", "cars"), "factor(speed)"),
        (Model("len ~ dose + supp", "ToothGrowth", weights="1/dose"), "factor(dose) * supp"),
        (Model("Ozone ~ 0 + Month + offset(Wind)", "airquality"), "factor(Month) + offset(Wind)"),
    ],
)
def test_lack_of_fit(model, cells):
    table = model.fit().lack_of_fit()
    run(f"a <- anova(fit, update(fit, ~ {cells}))")
    assert_agrees(table["Sum Sq"], value("c(a[2, 4], a$RSS[2])"))
    assert_agrees(table["Df"], value("c(a$Df[2], a$Res.Df[2])"))
    assert_agrees(table.statistic, value("a$F[2]"))
    assert_agrees(table.pvalue, value("a[2, 6]"))


@pytest.mark.parametrize(
    ("model", "equations", "options"),
    [
        (Model("Fertility ~ .", "swiss"), ["Agriculture = Examination", "2 Catholic = 1"], {}),
        (Model("Fertility ~ .", "swiss"), ["(Intercept) + 0.5*Education = 60"], {"test": "Chisq"}),
        (Model("Fertility ~ .", "swiss"), ["Catholic - 3*Education = 0"], {"vcov": "HC3"}),
        (Model("mpg ~ wt * factor(cyl)", "mtcars", weights="hp"), ["factor(cyl)6 = 0", "wt:factor(cyl)8 = wt"], {}),
        (Model("Ozone ~ 0 + Temp + Wind + offset(Day)", "airquality"), ["Temp + Wind = 0"], {}),
        (ALIASED[0], ["hp = 0"], {}),
        (GENERALIZED[2], ["age = 0", "lwt = 0"], {}),
        (GENERALIZED[6], ["AgeF1 = AgeF2"], {"test": "F"}),
        (ROBUST[0], ["Air.Flow = Water.Temp"], {}),
    ],
)  # fmt: skip
def test_linear_hypothesis(model, equations, options):
    more = "".join(
        f", {n} = {o!r}" if n == "test" else f", vcov = vcovHC(fit, {o!r})"
        for n, o in options.items()
    )
    code = f"linearHypothesis(fit, c({', '.join(map(repr, equations))}), singular.ok = TRUE{more})"
    model.check(
        lambda fit: fit.linear_hypothesis(", ".join(equations), **options), code, printed=True
    )


@pytest.mark.parametrize(
    ("model", "term"),
    [
        (Model("breaks ~ wool + tension", "warpbreaks"), "tension"),
        (Model("breaks ~ wool * tension", "warpbreaks"), "wool:tension"),
        (Model("weight ~ feed", "chickwts"), "feed"),
        (Model("conformity ~ partner.status * fcategory", "Moore"), "fcategory"),
        (Model("conformity ~ partner.status * fcategory", "Moore"), "partner.status:fcategory"),
        (Model("Ozone ~ Wind + factor(Month)", "airquality"), "factor(Month)"),
        (Model("mpg ~ factor(cyl) * factor(gear)", "mtcars"), "factor(cyl):factor(gear)"),
        (Model("weight ~ 0 + feed", "chickwts"), "feed"),
        (Model("mpg ~ factor(cyl) + offset(wt)", "mtcars"), "factor(cyl)"),
    ],
)
def test_tukey(model, term):
    table = model.fit().tukey_hsd(term, level=0.9)
    run(f"t <- TukeyHSD(eval(`[[<-`(fit$call, 1, quote(aov))), {term!r}, conf.level = 0.9)")
    theirs = value("t[[1]]")
    assert_agrees(table["diff"], theirs["diff"])
    # R documents qtukey as accurate to the fourth decimal, and ptukey to the eighth.
    np.testing.assert_allclose(table["upr"] - table["diff"], theirs["upr"] - theirs["diff"], 1e-4)
    np.testing.assert_allclose(table["p adj"], theirs["p adj"], atol=1e-7)


def test_tukey_text():
    fit = Model("breaks ~ wool + tension", "warpbreaks").fit()
    theirs = text("TukeyHSD(aov(breaks ~ wool + tension, warpbreaks), 'tension')")
    assert_same_text(fit.tukey_hsd("tension"), theirs)


@pytest.mark.parametrize("model", LIKELIHOOD + ROBUST[:1])
def test_coeftest(model):
    model.check(lambda fit: fit.coeftest(), "coeftest(fit)", printed=True)


@pytest.mark.parametrize(
    "model", [m for m in LIKELIHOOD if m not in (*ZERO_WEIGHTS, GENERALIZED[-1])]
)
@pytest.mark.parametrize("kind", ["HC0", "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5"])
def test_heteroskedastic_errors(model, kind):
    if model is ALIASED[1] and kind in ("HC0", "HC1"):
        # Its intercept rests on one row, so that variance is 0 and its root is noise on both sides.
        with pytest.warns(hm.DataWarning, match="Rows of leverage 1"):
            ours = model.fit().coeftest(kind).vcov
        return assert_agrees(ours, value(f"vcovHC(fit, '{kind}')"), one_scale=True)
    model.check(
        lambda fit: fit.coeftest(kind), f"coeftest(fit, vcovHC(fit, '{kind}'))", printed=True
    )


@pytest.mark.parametrize(
    ("model", "cluster"),
    [
        (Model("weight ~ Time + Diet", "ChickWeight"), ["Chick"]),
        (Model("weight ~ Time + Diet", "ChickWeight"), ["Chick", "Time"]),
        (Model("Ozone ~ Temp + Wind", "airquality", offset="Month"), ["Day"]),
        (Model("y ~ trt + lbase", "epil", family="poisson"), ["subject"]),
    ],
)
@pytest.mark.parametrize("kind", [None, "HC0", "HC1", "HC2", "HC3"])
def test_clustered_errors(model, cluster, kind):
    covariance = (
        f"vcovCL(fit, d[c({', '.join(map(repr, cluster))})]{f', type = {kind!r}' * bool(kind)})"
    )
    model.check(
        lambda fit: fit.coeftest(kind, cluster), f"coeftest(fit, {covariance})", printed=True
    )


@pytest.mark.parametrize("kind", ["HC0", "HC1"])
def test_clustered_errors_with_weights(kind):
    model = Model("Ozone ~ Temp + Wind", "airquality", weights="Temp")
    model.check(
        lambda fit: fit.coeftest(kind, "Day"), f"coeftest(fit, vcovCL(fit, d$Day, '{kind}'))"
    )


def test_a_cluster_is_a_name_or_an_array_for_all_rows_or_for_the_fitted_ones():
    air = data("airquality")
    fit = hm.lm("Ozone ~ Temp", air)
    expected = fit.coeftest(cluster="Month")
    used = air.dropna(subset="Ozone").Month
    for cluster in (
        "~Month",
        air.Month[::-1],
        air.Month.astype(str).to_numpy(),
        used[::-1],
        list(used),
    ):
        assert_agrees(fit.coeftest(cluster=cluster), expected)
    with pytest.raises(hm.DataError, match="cluster is missing"):
        fit.coeftest(cluster="Solar.R")
