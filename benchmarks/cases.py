"""The cases of `make bench-methods`: hatmatrix's code beside R's.

Code sees the frame `df`, the formulas below, and what calls.py or calls.R defines. A case's setup
runs untimed before every run, because a fit remembers what it has computed.
"""

from dataclasses import dataclass

NUMERIC = "x0 + x1 + x2 + x3 + x4"
TERMS = f"{NUMERIC} + g + h"
FORMULA = f"y ~ {TERMS}"


@dataclass(frozen=True)
class Case:
    python: str
    r: str
    python_setup: str = ""
    r_setup: str = ""


def method(python, r, formula=FORMULA, r_fit="lm({}, df)"):
    return Case(python, r, f"fit = hm.lm({formula!r}, df)", f"fit = {r_fit.format(formula)}")


def glm_method(python, r, formula=f"event ~ {TERMS}"):
    setups = f"fit = hm.glm({formula!r}, df, 'binomial')", f"fit = glm({formula}, binomial, df)"
    return Case(python, r, *setups)


def fitting(formula, python="lm", r="lm", options=""):
    """From the formula to the table of coefficients. `options` reads the same in both languages."""
    return Case(
        f"hm.{python}({formula!r}, df, {options}).summary().coefficients",
        f"coef(summary({r}({formula}, data = df{options and ', ' + options})))",
    )


LM = fitting(FORMULA)
INTERACTION = f"{FORMULA} + h:x0"
NUMBERS = f"y ~ {NUMERIC}"
# Two predictors that have no effect, so that selection has steps to take.
PADDED = f"{FORMULA} + dose + age"
SUM_CODED = "lm({}, df, contrasts = list(g = 'contr.sum', h = 'contr.sum'))"

CASES = {
    "lm": LM,
    "glm binomial": fitting(f"event ~ {TERMS}", "glm", "glm", "family='binomial'"),
    "glm poisson": fitting(f"count ~ {TERMS}", "glm", "glm", "family='poisson'"),
    "glm_nb": fitting(f"count ~ {TERMS}", "glm_nb", "MASS::glm.nb"),
    "rlm": fitting(FORMULA, "rlm", "MASS::rlm"),
    "printed summary": method("str(fit.summary())", "capture.output(summary(fit))"),
    "residuals": method("fit.resid", "residuals(fit)"),
    "press": method("fit.press", "sum(rstandard(fit, type = 'predictive')^2)"),
    "anova_table 1": method("fit.anova_table()", "anova(fit)", INTERACTION),
    "anova_table 2": method("fit.anova_table(type=2)", "car::Anova(fit)", INTERACTION),
    "anova_table 3": method(
        "fit.anova_table(type=3)", "car::Anova(fit, type = 3)", INTERACTION, SUM_CODED
    ),
    "anova_table overall": method("fit.anova_table(type='overall')", "anova(lm(y ~ 1, df), fit)"),
    "extra_ss": method(
        "fit.extra_ss(['x2', 'x3', 'x4'], given=['x0', 'x1'])",
        "anova(lm(y ~ x0 + x1, df), fit)",
        NUMBERS,
    ),
    "update": method("fit.update('. ~ . - x4').params", "coef(update(fit, . ~ . - x4))"),
    "drop1": method("fit.drop1(test='F')", "drop1(fit, test = 'F')"),
    "add1": method(
        "fit.add1('~ . + dose + age', test='F')", "add1(fit, ~ . + dose + age, test = 'F')"
    ),
    "step": method("fit.step(trace=False).params", "coef(step(fit, trace = 0))", PADDED),
    "best_subsets": method(
        "fit.best_subsets()",
        "summary(leaps::regsubsets(formula(fit), df))",
        f"{NUMBERS} + dose + age",
    ),
    "predict confidence": method(
        "fit.predict(df, interval='confidence')", "predict(fit, df, interval = 'confidence')"
    ),
    "predict prediction": method(
        "fit.predict(df, interval='prediction')", "predict(fit, df, interval = 'prediction')"
    ),
    "coeftest HC3": method(
        "fit.coeftest(vcov='HC3')", "lmtest::coeftest(fit, sandwich::vcovHC(fit, 'HC3'))"
    ),
    "coeftest clusters": method(
        "fit.coeftest(cluster=df['site'])", "lmtest::coeftest(fit, sandwich::vcovCL(fit, df$site))"
    ),
    **{
        name: method(f"fit.{name}()", f"{name.replace('_', '.')}(fit)")
        for name in (
            *("hatvalues", "rstandard", "rstudent", "cooks_distance"),
            *("dffits", "dfbetas", "covratio", "influence_measures"),
        )
    },
    "bptest": method("fit.bptest()", "lmtest::bptest(fit)"),
    "dwtest": method("fit.dwtest()", "lmtest::dwtest(fit)"),
    "outlier_test": method("fit.outlier_test()", "car::outlierTest(fit)"),
    "boxcox": method(
        "fit.boxcox()",
        "MASS::boxcox(fit, plotit = FALSE)",
        f"positive ~ {TERMS}",
        "lm({}, df, y = TRUE)",
    ),
    "lack_of_fit": method("fit.lack_of_fit()", "anova(fit, lm(y ~ factor(dose), df))", "y ~ dose"),
    "tukey_hsd": method("fit.tukey_hsd('g')", "TukeyHSD(fit, 'g')", "y ~ g + h", "aov({}, df)"),
    "linear_hypothesis": method(
        "fit.linear_hypothesis('x0 = x1, 2*x2 = 1')",
        "car::linearHypothesis(fit, c('x0 = x1', '2*x2 = 1'))",
    ),
    "conf_int lm": method("fit.conf_int()", "confint(fit)"),
    "conf_int glm": glm_method(
        "fit.conf_int()", "suppressMessages(confint(fit))", "event ~ x0 + x1 + x2"
    ),
    "vif": method("fit.vif()", "car::vif(fit)"),
    "collinearity": method(
        "fit.collinearity()", "svd(scale(model.matrix(fit), FALSE), 0)", NUMBERS
    ),
    "lm_beta": method(
        "fit.lm_beta()", "coef(fit)[-1] * sapply(fit$model[-1], sd) / sd(df$y)", NUMBERS
    ),
    "standardized": method(
        "fit.standardized().params", "coef(lm(data.frame(scale(fit$model))))", NUMBERS
    ),
    "ridge": method(
        "fit.ridge(0.02).params",
        "coef(MASS::lm.ridge(formula(fit), df, lambda = 0.02 * nrow(df)))",
        NUMBERS,
    ),
    "ridge_trace": method(
        "fit.ridge_trace(np.linspace(0, 1, 50)).coef",
        "MASS::lm.ridge(formula(fit), df, lambda = seq(0, 1, length.out = 50) * nrow(df))",
        NUMBERS,
    ),
    **{
        name: method(f"fit.{name}()", f"broom::{name}(fit)")
        for name in ("tidy", "glance", "augment")
    },
    "model_matrix": method("fit.model_matrix()", "model.matrix(fit)"),
    "fit text labels": fitting(f"{NUMBERS} + g_text + h_text"),
    "fit integers": fitting("count ~ dose + age + event"),
    "fit gaps": fitting("y ~ x0_gaps + x1 + x2 + x3 + x4 + g_gaps + h"),
    "fit weights": Case(
        f"hm.lm({FORMULA!r}, df, weights='w').summary().coefficients",
        f"coef(summary(lm({FORMULA}, df, weights = w)))",
    ),
    "fit splines": fitting("y ~ ns(x0, df = 5) + ns(x1, df = 5) + x2 + g"),
    # At 100 rows the factor has 20 levels.
    "fit 2,000 levels": fitting(f"{NUMBERS} + site"),
    "fit polars": Case(LM.python, LM.r, "df = read_polars(path)"),
    # R keeps nothing between formulas, so its side needs no new one.
    "fit new formula": Case(
        "hm.lm(f, renamed).summary().coefficients",
        LM.r,
        f"f, renamed = unseen({FORMULA!r}, df)",
    ),
    "fit nearly collinear": fitting(f"{FORMULA} + near"),
    "fit aliased": fitting(f"{FORMULA} + total"),
}
