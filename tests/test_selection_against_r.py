"""update, drop1, add1, step and best subsets."""

import itertools

import numpy as np
import pandas as pd
import pytest
from cases import ALIASED_GENERALIZED, GENERALIZED, LINEAR, NEGATIVE_BINOMIAL
from oracle import Model, assert_agrees, assert_same_text, assign, data, run, text, value

import hatmatrix as hm

pytestmark = [pytest.mark.r, pytest.mark.filterwarnings("ignore::hatmatrix.DataWarning")]


@pytest.mark.parametrize(
    "change",
    [". ~ . - wt", "~ . + hp:wt", "log(.) ~ .", "~ . - 1", "~ .^2", "~ 1", "hp ~ I(qsec > 18) + .", "~ 0"],
)  # fmt: skip
def test_update(change):
    model = Model("mpg ~ wt * factor(am) + offset(drat)", "mtcars", weights="carb")
    model.check(lambda fit: fit.update(change).params, f"coef(update(fit, {change}))")
    theirs = value(f"deparse1(formula(update(fit, {change})))")[0]
    assert model.fit().update(change).formula == theirs


def with_tests(linear, generalized):
    return [(model, test) for model in linear for test in ("none", "F", "Chisq")] + [
        (model, test) for model in generalized for test in ("none", "F", "LRT", "Rao")
    ]


@pytest.mark.parametrize(
    ("model", "test"), with_tests(LINEAR, GENERALIZED + ALIASED_GENERALIZED + NEGATIVE_BINOMIAL[:1])
)
def test_drop1(model, test):
    if test == "Rao" and "~ 0" in model.formula:  # a departure: R's drop1 assumes an intercept
        theirs = "anova(update(fit, ~ . - wool), fit, test = 'Rao')$Rao[2]"
        return model.check(lambda fit: fit.drop1(test=test).loc["wool", "Rao score"], theirs)
    model.check(lambda fit: fit.drop1(test=test), f"drop1(fit, test = '{test}')", printed=True)


ADDITIONS = {
    Model("mpg ~ wt + hp", "mtcars", weights="carb"): "~ .^2 + factor(cyl) + I(2 * wt)",
    Model("Ozone ~ Temp + offset(Day)", "airquality"): "~ . + Month + Wind",
    Model("breaks ~ 0 + wool", "warpbreaks"): "~ wool * tension",
    Model("Fertility ~ 1", "swiss"): "~ Education + Catholic",
    Model("mpg ~ wt", "mtcars", family="gaussian"): "~ . + hp + factor(cyl)",
    Model("low ~ age + smoke", "birthwt", family="binomial"): "~ .^2 + factor(race)",
    Model("Volume ~ Girth", "trees", family="Gamma('log')"): "~ . + Height + I(Girth^2)",
    Model("Days ~ Sex", "quine", family="quasipoisson"): "~ . + Eth + Age",
}


@pytest.mark.parametrize(("model", "test"), with_tests(list(ADDITIONS)[:4], list(ADDITIONS)[4:]))
def test_add1(model, test):
    scope = ADDITIONS[model]
    model.check(
        lambda fit: fit.add1(scope, test), f"add1(fit, {scope}, test = '{test}')", printed=True
    )


@pytest.mark.parametrize(
    ("model", "scope", "direction"),
    [
        (Model("Fertility ~ .", "swiss"), None, "backward"),
        (Model("mpg ~ .", "mtcars"), None, "both"),
        (Model("mpg ~ 1", "mtcars", weights="1/disp"), "~ wt * hp * factor(cyl) + qsec", "forward"),
        (Model("mpg ~ qsec + drat + offset(am)", "mtcars"), "~ (wt + hp + qsec + drat)^2", "both"),
        (Model("mpg ~ wt + I(2 * wt) + hp + drat", "mtcars"), None, "backward"),
        (Model("log(yield) ~ block + N * P * K", "npk"), None, "both"),
        (Model("mpg ~ 0 + factor(vs) + factor(cyl) + wt + drat", "mtcars"), None, "both"),
        (Model("log(Days + 2.5) ~ Eth * Sex * Age * Lrn", "quine"), {"lower": "~ Lrn", "upper": "~ ."}, "both"),
        (Model("medv ~ .", "Boston"), None, "backward"),
        (Model("mpg ~ wt + qsec + drat + vs", "mtcars", weights="carb - 1"), None, "backward"),
        (Model("mpg ~ wt + hp + drat + qsec", "mtcars", family="gaussian"), "~ . + am", "both"),
        (Model("low ~ age + lwt + factor(race) + smoke + ftv", "birthwt", family="binomial"), "~ .^2 + ht", "both"),
        (Model("Ozone ~ Temp + Wind + Day + Month", "airquality", family="Gamma('log')"), None, "backward"),
        (Model("Days ~ Eth * Sex + Age + Lrn", "quine", "glm_nb"), None, "backward"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_step(model, scope, direction, criterion, capsys):
    chosen = model.fit().step(scope, direction, criterion)
    bounds = (
        f"list({', '.join(f'{k} = {v}' for k, v in scope.items())})"
        if isinstance(scope, dict)
        else scope
    )
    penalty = "2" if criterion == "aic" else "log(nobs(fit))"
    call = f"s <- step(fit{f', {bounds}' * bool(scope)}, direction = '{direction}', k = {penalty})"
    assert_same_text(capsys.readouterr().out, text(call))
    # Refitted afresh, because R's step starts glm.nb from the last theta and so stops elsewhere.
    assert_agrees(
        chosen.params, value("s$call$init.theta <- NULL; coef(update(s))"), model.tolerance
    )
    assert list(chosen.path["Step"]) == list(value("as.character(s$anova$Step)"))
    # With rows of weight zero, R's path counts them against the residual degrees of freedom.
    partly = model.function == "glm_nb" or model.options.get("weights") == "carb - 1"
    compared = ["Df", "AIC"] if partly else chosen.path.columns[1:]
    assert_agrees(chosen.path[compared], value("s$anova")[compared], model.tolerance)


F_SEARCH = """
repeat {
  out <- drop1(fit, test = "F")[-1, ]
  into <- if (length(add.scope(fit, upper))) add1(fit, upper, test = "F")[-1, ]
  change <- if (nrow(out) && max(out[, 6]) > 0.15) paste("-", rownames(out)[which.max(out[, 6])])
    else if (!is.null(into) && min(into[, 6]) < 0.1) paste("+", rownames(into)[which.min(into[, 6])])
  if (is.null(change)) break
  fit <- update(fit, paste("~ .", change))
}
coef(fit)"""


@pytest.mark.parametrize(
    ("model", "scope"),
    [
        (Model("y ~ 1", "cement"), "~ x1 + x2 + x3 + x4"),
        (Model("mpg ~ drat + qsec", "mtcars", weights="gear"), "~ drat + qsec + wt * hp + factor(cyl)"),
        (Model("Fertility ~ Examination", "swiss"), "~ Examination + Education + Catholic + Agriculture"),
    ],
)  # fmt: skip
def test_step_by_f_tests(model, scope):
    chosen = model.fit().step(scope, criterion="F", alpha_enter=0.1, alpha_remove=0.15, trace=False)
    assert_agrees(chosen.params, value(f"upper <- {scope}; {F_SEARCH}"))


def test_step_keeps_the_rows_fixed():
    air = data("airquality").assign(noise=lambda d: np.where(d.Day > 3, np.cos(d.Day), np.nan))
    whole = hm.lm("Ozone ~ Temp + Wind + noise", air)
    chosen = whole.step(trace=False)
    assert chosen.formula == "Ozone ~ Temp + Wind"
    assert_agrees(chosen.params, hm.lm(chosen.formula, air.dropna(subset="noise")).params)
    with pytest.warns(hm.DataWarning, match=f"{whole.nobs} of 116 rows that also have noise"):
        forward = hm.lm("Ozone ~ 1", air).step("~ Temp + Wind + noise", trace=False)
    assert forward.nobs == chosen.nobs == whole.nobs


@pytest.mark.parametrize(
    "model",
    [
        Model("Fertility ~ .", "swiss"),
        Model("mpg ~ .", "mtcars", weights="carb"),
        Model("Employed ~ .", "longley"),
        Model("medv ~ .", "Boston"),
        Model("Ozone ~ .", "airquality"),
    ],
)
def test_best_subsets(model):
    table = model.fit().best_subsets()
    weights = ", weights = d$carb" * bool(model.options)
    run(f"s <- summary(regsubsets({model.formula}, d, nvmax = 20{weights}))")
    which = value("s$which[, -1]")
    assert list(table.terms) == [tuple(which.columns[row]) for row in which.to_numpy()]
    for ours, theirs in ("rsquared", "rsq"), ("rsquared_adj", "adjr2"), ("cp", "cp"):
        assert_agrees(table[ours], value(f"s${theirs}"))
    run(f"third <- update(fit, ~ {' + '.join(table.terms[3])}, data = na.omit(d))")
    theirs = "c(AIC(third), BIC(third), sum(rstandard(third, type = 'predictive')^2))"
    assert_agrees(table.loc[3, ["aic", "bic", "press"]].to_numpy(), value(theirs))


def test_best_subsets_of_many_predictors():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(size=(80, 23)) + rng.normal(size=(80, 1))).add_prefix("x")
    assign("d", frame)
    ours = hm.lm("x0 ~ .", frame).best_subsets().rsquared
    assert_agrees(ours, value("summary(regsubsets(x0 ~ ., d, nvmax = 22))$rsq"))


@pytest.mark.parametrize("intercept", ["1", "0"])
def test_a_factor_enters_best_subsets_whole(intercept):
    terms = ["factor(cyl)", "wt", "poly(hp, 2)", "factor(carb)", "qsec", "am"]
    fit = Model(f"mpg ~ {intercept} + {' + '.join(terms)} + offset(drat)", "mtcars").fit()
    x, y, table = fit.model_matrix(), fit.matrices.y, fit.best_subsets()

    def rss(chosen):
        columns = [name for name in x if name.startswith(("(Intercept)", *chosen))]
        return np.linalg.lstsq(x[columns], y, rcond=None)[1][0]

    assert list(table.terms) == [
        min(itertools.combinations(terms, k), key=rss) for k in table.index
    ]


def test_update_with_other_rows_weights_or_data():
    fit = Model("mpg ~ scale(wt)", "mtcars", weights="gear").fit()
    assert_agrees(
        fit.update(subset="-c(1, 2)").params, value("coef(update(fit, subset = -c(1, 2)))")
    )
    assert_agrees(
        fit.update("~ . + hp", weights="carb").params,
        value("coef(update(fit, ~ . + hp, weights = carb))"),
    )
    assert_agrees(
        fit.update(data=data("mtcars")[9:]).params, value("coef(update(fit, data = d[10:32, ]))")
    )


def test_single_terms_of_a_saturated_fit():
    model = Model("mpg ~ wt + hp", "mtcars[c(1, 3, 5), ]")
    model.check(lambda fit: fit.drop1(), "drop1(fit)")
