"""Each place where R is silently wrong, and what we give instead. See docs/departures.md."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from oracle import Model, assert_agrees, data, run, value
from scipy import stats

import hatmatrix as hm

pytestmark = pytest.mark.filterwarnings("error::hatmatrix.HatmatrixWarning")

T = np.arange(60.0)
Y = 0.5 * T + 0.1 * (-1) ** T


def test_a_large_mean_with_a_small_spread_is_fitted():
    fit = hm.lm("y ~ t", {"y": Y, "t": 1.7e9 + T})
    assert fit.params["t"] == pytest.approx(0.49983, abs=5e-6)
    assert_agrees(fit.resid, hm.lm("y ~ t", {"y": Y, "t": T}).resid)


@pytest.mark.parametrize("column", ["I(t/7 + 0.3 - t/7)", "I(1e12 + t/7)", "I(0 * t)"])
def test_what_differs_only_by_rounding_is_aliased(column):
    for right in f"t + {column}", f"{column} + t":
        assert hm.lm(f"y ~ {right}", {"y": Y, "t": T}).params.isna().sum() == 1


def test_a_nearly_collinear_column_is_named():
    frame = {"y": Y, "t": T, "u": T + 1e-7 * np.sin(T)}
    with pytest.warns(hm.CollinearityWarning, match=r"u: dropped as nearly.*tol=1e-07") as caught:
        assert np.isnan(hm.lm("y ~ t + u", frame).params["u"])
    assert caught[0].filename == __file__
    assert hm.lm("y ~ t + u", frame, tol=1e-12).params.notna().all()


def test_a_constant_response():
    with pytest.warns(hm.DataWarning, match="y is constant"):
        fit = hm.lm("y ~ t", {"y": np.full(60, 0.1), "t": T})
    assert np.isnan([fit.rsquared, fit.fvalue, fit.f_pvalue, *fit.pvalues]).all()
    assert fit.anova_table()["Pr(>F)"].isna().all()
    np.testing.assert_allclose(fit.params, [0.1, 0], atol=1e-16)


@pytest.mark.parametrize(
    "term", ["cut(t, 4)", "I(t - mean(t))", "I(t - np.mean(t))", "as.numeric(factor(t %/% 9))"]
)
def test_what_a_function_learned_is_kept_for_prediction(term):
    fit = hm.lm(f"y ~ {term}", {"y": Y, "t": T})
    assert_agrees(fit.predict({"t": T[50:]}).to_numpy(), fit.fittedvalues[50:])


def test_numbers_stored_as_text():
    frame = {"y": Y, "x": [*map(str, T[:-1]), "n/a"]}
    with pytest.raises(hm.DataError, match=r"x is text.*'n/a'.*as\.numeric\(x\).*factor\(x\)"):
        hm.lm("y ~ x", frame)
    with pytest.warns(hm.DataWarning, match="made NA of 'n/a'"):
        assert hm.lm("y ~ as.numeric(x)", frame).nobs == 59
    assert hm.lm("y ~ factor(x)", frame).df_model == 59


def test_a_variable_is_never_taken_from_the_caller():
    time = T  # noqa: F841
    for right in "time", "log(time + 1)", "I(times * time)":
        with pytest.raises(hm.DataError, match=r"no column 'time'\. Did you mean 'times'"):
            hm.lm(f"y ~ {right}", {"y": Y, "times": T})
    with pytest.raises(hm.DataError, match="2 columns named 't'"):
        hm.lm("y ~ t", pd.DataFrame(np.c_[Y, T, T], columns=["y", "t", "t"]))


def separation(formula, frame, **options):
    with pytest.warns(hm.HatmatrixWarning) as caught:
        fit = hm.glm(formula, frame, "binomial", **options)
    (message,) = [str(w.message) for w in caught if w.category is hm.SeparationWarning]
    assert "Warning: Separation by" in str(fit.summary())
    return message.removeprefix("Separation by ").split(":")[0]


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
@pytest.mark.parametrize("x", [[1, 2, 3, 3, 4, 5], [1, 2, 3, 4, 5, 6], 1.7e9 + np.arange(6)])
def test_separation_by_a_number(x, link):
    assert separation("y ~ x", {"x": x, "y": [0, 0, 0, 1, 1, 1]}, link=link) == "x"


@pytest.mark.parametrize("rows", [60, 100_000])
def test_separation_names_only_the_terms_that_cause_it(rows):
    rng = np.random.default_rng(1)
    x, z = rng.normal(size=(2, rows))
    frame = pd.DataFrame(
        {"x": x, "z": z, "g": rng.choice(list("abc"), rows), "y": rng.random(rows) < 0.5}
    )
    assert not hm.glm("y ~ x + g + z", frame, "binomial")._fit.scoring.drifting
    assert separation("y ~ x + g + z", frame.assign(y=z > 0.2)) == "z"
    assert separation("y ~ x + g + z", frame.assign(y=x + z > 0)) == "x, z"
    frame.loc[:1, ["g", "y"]] = ["rare", False]
    assert separation("y ~ x + g + z", frame) == "g"


def test_saturated_and_steep_fits_are_not_separated():
    grouped = {"g": list("abc"), "wins": [1, 5, 9], "losses": [9, 5, 1]}
    assert "Warning" not in str(hm.glm("cbind(wins, losses) ~ g", grouped, "binomial").summary())
    steep = {"x": [-900, 1, 2, 3, 4, 900], "y": [0, 0, 1, 0, 1, 1]}
    assert "Warning" not in str(hm.glm("y ~ x", steep, "binomial").summary())


@pytest.mark.r
@pytest.mark.parametrize("kind", ["HC0", "HC1", "HC3", "HC5"])
def test_rows_of_weight_zero_do_not_shrink_robust_errors(kind):
    model = Model("mpg ~ wt + qsec", "mtcars", weights="carb - 1")
    without = "f <- update(fit, subset = carb > 1)"
    model.check(lambda fit: fit.coeftest(kind), f"{without}; coeftest(f, vcovHC(f, '{kind}'))")
    model.check(
        lambda fit: fit.coeftest(cluster="carb"),
        f"{without}; coeftest(f, vcovCL(f, d$carb[d$carb > 1]))",
    )


@pytest.mark.r
@pytest.mark.parametrize("kind", ["HC2", "HC3"])
def test_weighted_cluster_corrections_are_those_of_the_transformed_model(kind):
    ours = Model("mpg ~ wt", "mtcars", weights="hp").fit().coeftest(kind, "carb").vcov
    run("f <- lm(I(sqrt(hp) * mpg) ~ 0 + sqrt(hp) + I(sqrt(hp) * wt), d)")
    assert_agrees(ours.to_numpy(), value(f"vcovCL(f, d$carb, '{kind}')"))


@pytest.mark.r
@pytest.mark.parametrize(
    "model",
    [
        Model("mpg ~ wt + hp", "mtcars", weights="carb"),
        Model("mpg ~ wt + hp", "mtcars", offset="qsec"),
        Model("mpg ~ 0 + wt + hp", "mtcars"),
    ],
)
def test_breusch_pagan_uses_the_fit_s_own_residuals(model):
    fit = model.fit()
    assert_agrees(fit.bptest(studentize=False).pvalue, value("ncvTest(fit, ~ wt + hp, data = d)$p"))
    squares = "32 * summary(lm(weighted.residuals(fit)^2 ~ wt + hp, d))$r.squared"
    assert_agrees(fit.bptest().statistic, value(squares))


@pytest.mark.r
def test_box_cox_uses_the_weights():
    profile = Model("mpg ~ wt + hp", "mtcars", weights="carb").fit().boxcox([-1, 0.5, 2])
    run("y <- d$mpg / exp(mean(log(d$mpg)))")
    theirs = "sapply(c(-1, 0.5, 2), function(l) -16 * log(deviance(lm((y^l - 1) / l ~ wt + hp, d, weights = carb))))"
    assert_agrees(profile.loglik.to_numpy(), value(theirs))


@pytest.mark.r
def test_tukey_uses_the_weights():
    table = Model("mpg ~ factor(cyl)", "mtcars", weights="hp").fit().tukey_hsd("factor(cyl)")
    run("k <- coef(summary(fit))[-1, ]")
    assert_agrees(table["diff"].to_numpy()[:2], value("k[, 1]"))
    theirs = value("ptukey(sqrt(2) * abs(k[, 3]), 3, 29, lower.tail = FALSE)")
    np.testing.assert_allclose(table["p adj"][:2], theirs, atol=1e-8)


@pytest.mark.r
def test_add1_counts_only_the_rows_that_it_uses():
    fit = hm.lm("Ozone ~ Temp", data("airquality"))
    with pytest.warns(hm.DataWarning, match="111 of 116 rows"):
        table = fit.add1("~ . + Solar.R + Wind", "F")
    theirs = "add1(lm(Ozone ~ Temp, na.omit(airquality)), ~ . + Solar.R + Wind, test = 'F')"
    assert_agrees(table, value(theirs))


@pytest.mark.parametrize("variant", ["Café", "café.", " café", "cafe\u0301"])
def test_levels_that_look_alike_are_named(variant):
    frame = {"y": Y, "g": [variant, *["café", "tea"] * 29, "tea"]}
    with pytest.warns(hm.DataWarning, match="g has the levels .*caf.*fitted apart"):
        assert hm.lm("y ~ g", frame).df_model == 2
    assert hm.lm("y ~ factor(g)", frame).df_model == 2


def test_rows_of_weight_zero_do_not_shrink_the_robust_scale(bodyfat):
    weighted = hm.rlm("Body_Fat ~ Thigh", bodyfat, weights="Midarm > 25")
    absent = hm.rlm("Body_Fat ~ Thigh", bodyfat, subset="Midarm > 25")
    assert_agrees(weighted.summary().coefficients, absent.summary().coefficients)
    assert hm.rlm("Body_Fat ~ Thigh + I(2 * Thigh)", bodyfat).params.isna().sum() == 1


def test_deleting_a_row_needs_a_degree_of_freedom_to_spare(bodyfat):
    assert hm.lm("Body_Fat ~ Thigh", bodyfat[:3]).rstudent().isna().all()


@pytest.mark.parametrize("function", [partial(hm.glm, family="poisson"), hm.glm_nb])
def test_a_level_of_zero_counts_is_named(function):
    frame = {"y": [0, 0, 0, 1, 9, 4, 0, 14, 2], "g": list("aaabbbccc"), "x": [1, 2, 4] * 3}
    with pytest.warns(hm.SeparationWarning, match="Separation by g:"):
        function("y ~ x + g", frame)


def test_theta_is_found_where_newton_runs_away():
    fit = hm.glm_nb("y ~ 1", {"y": [0] * 8 + [500, 0, 0, 3]})
    y, mean = np.array([500, 3] + [0] * 10), 503 / 12
    nearby = [
        stats.nbinom.logpmf(y, t, t / (t + mean)).sum()
        for t in fit.theta * np.array([0.99, 1, 1.01])
    ]
    assert np.argmax(nearby) == 1
    assert fit.llf == pytest.approx(nearby[1])


def test_a_gaussian_glm_with_weights_of_zero_has_an_aic(bodyfat):
    fits = [
        function("Body_Fat ~ Thigh", bodyfat, weights="Midarm > 25") for function in (hm.glm, hm.lm)
    ]
    assert fits[0].aic == pytest.approx(fits[1].aic)
