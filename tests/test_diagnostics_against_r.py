"""Influence, tests of the errors, and prediction."""

import numpy as np
import pytest
from cases import (
    ALIASED,
    EXCLUDED,
    GENERALIZED,
    LIKELIHOOD,
    LINEAR,
    NO_INTERCEPT,
    OFFSETS,
    PLAIN,
    ROBUST,
    WEIGHTED,
    ZERO_WEIGHTS,
)
from oracle import Model, assert_agrees, assert_same_text, data, run, text, value

pytestmark = pytest.mark.r

UNWEIGHTED = [
    *PLAIN,
    *ALIASED,
    *EXCLUDED,
    Model("dist ~ speed", "cars"),
    Model("Employed ~ GNP", "longley"),
]


@pytest.mark.parametrize("model", LIKELIHOOD)
@pytest.mark.parametrize(
    "name",
    [
        "hatvalues",
        "rstandard",
        "rstudent",
        "cooks_distance",
        "dffits",
        "dfbeta",
        "dfbetas",
        "covratio",
    ],
)
def test_influence(model, name):
    ours, theirs = getattr(model.fit(), name)(), value(f"{name.replace('_', '.')}(fit)")
    if model.options.get("na_action"):  # R loses the labels of the rows that it pads
        theirs.index = ours.index
    assert_agrees(ours, theirs, model.tolerance, one_scale=True)


@pytest.mark.parametrize("model", LIKELIHOOD)
def test_influence_measures(model):
    table = model.fit().influence_measures()
    run("m <- influence.measures(fit)")
    assert_agrees(table.iloc[:, :-1], value("m$infmat"), model.tolerance, one_scale=True)
    assert list(table["inf"]) == list(value("apply(m$is.inf, 1, any, na.rm = TRUE)"))


@pytest.mark.parametrize("model", [*WEIGHTED, *PLAIN[:2], *OFFSETS, GENERALIZED[2]])
def test_influence_measures_text(model):
    assert_same_text(model.fit().influence_measures(), text("influence.measures(fit)"))


@pytest.mark.parametrize("model", LINEAR)
def test_press(model):
    model.check(
        lambda fit: fit.press,
        "sum(na.omit(rstandard(fit, type = 'predictive')[hatvalues(fit) > 0] + 0)^2) + if (any(hatvalues(fit) == 1)) NA else 0",
    )


@pytest.mark.parametrize("model", [*LIKELIHOOD, Model("interlocks ~ assets", "Ornstein")])
def test_outliers(model):
    table = model.fit().outlier_test()
    assert_agrees(table["rstudent"], value("outlierTest(fit)$rstudent"), model.tolerance)
    assert_same_text(table, text("outlierTest(fit)"))


@pytest.mark.parametrize("model", [*UNWEIGHTED, NO_INTERCEPT[1]])
@pytest.mark.parametrize("studentize", [True, False])
def test_breusch_pagan(model, studentize):
    test, code = (
        model.fit().bptest(studentize=studentize),
        f"bptest(fit, studentize = {str(studentize).upper()})",
    )
    assert_agrees([test.statistic, test.df, test.pvalue], value(f"unlist({code}[c(1, 2, 4)])"))
    assert_same_text(test, text(code))


@pytest.mark.parametrize(
    "model", [m for m in UNWEIGHTED + NO_INTERCEPT if m not in (*ALIASED, PLAIN[3])]
)
@pytest.mark.parametrize("alternative", ["greater", "two.sided", "less"])
def test_durbin_watson(model, alternative):
    test, code = model.fit().dwtest(alternative), f"dwtest(fit, alternative = '{alternative}')"
    assert_agrees(test.statistic, value(f"{code}$statistic"))
    assert test.pvalue == pytest.approx(value(f"{code}$p.value")[0], abs=1e-9)
    assert_same_text(test, text(code))


def test_breusch_pagan_with_other_variables():
    test = PLAIN[0].fit().update("~ Education").bptest("~ Catholic + log(Agriculture)")
    theirs = "bptest(Fertility ~ Education, ~ Catholic + log(Agriculture), data = d)$p.value"
    assert_agrees(test.pvalue, value(theirs))


@pytest.mark.parametrize("model", [PLAIN[3], *ALIASED, *WEIGHTED, *OFFSETS])
def test_durbin_watson_where_lmtest_is_coarse_or_has_no_answer(model):
    """Near 100 rows lmtest's series is right to two digits, so Imhof's integral is the oracle."""
    test = model.fit().dwtest(exact=True)
    run("""
        e <- weighted.residuals(fit); dw <- sum(diff(e)^2) / sum(e^2)
        z <- qr.Q(fit$qr, complete = TRUE)[, -seq_len(fit$rank)]
        l <- svd(diff(z))$d^2 - dw
        f <- Vectorize(function(u) sin(sum(atan(l * u)) / 2) / (u * prod(1 + (l * u)^2)^0.25))
    """)
    assert_agrees(test.statistic, value("dw"))
    imhof = value("0.5 - integrate(f, 0, Inf, rel.tol = 1e-11)$value / pi")[0]
    assert test.pvalue == pytest.approx(imhof, abs=1e-9)


@pytest.mark.parametrize("model", UNWEIGHTED + NO_INTERCEPT)
def test_box_cox(model):
    model.check(lambda fit: fit.boxcox().loglik, "boxcox(fit, plotit = FALSE)$y")


@pytest.mark.parametrize("model", LINEAR + ROBUST[:2])
@pytest.mark.parametrize("interval", ["confidence", "prediction"])
@pytest.mark.filterwarnings("ignore::hatmatrix.HatmatrixWarning")
def test_linear_prediction(model, interval):
    fit, new = model.fit(), data(model.data).iloc[:12]
    run(f"p <- predict(fit, d[1:12, ], interval = '{interval}', level = 0.9, se.fit = TRUE)")
    ours = fit.predict(new, interval=interval, level=0.9, se_fit=True)
    assert_agrees(ours, value("cbind(p$fit, se_fit = p$se.fit)"), model.tolerance)


@pytest.mark.parametrize("model", LINEAR)
def test_prediction_at_the_fitted_rows(model):
    model.check(lambda fit: fit.predict(), "predict(fit)")
    model.check(
        lambda fit: fit.predict(interval="prediction"), "predict(fit, interval = 'prediction')"
    )


def test_prediction_weights():
    fit, new = WEIGHTED[0].fit(), data("mtcars")
    ours = fit.predict(new, interval="prediction", weights="1/disp")
    assert_agrees(ours, value("predict(fit, d, interval = 'prediction', weights = ~ 1/disp)"))


@pytest.mark.parametrize("model", [m for m in LIKELIHOOD if m.function != "lm"])
@pytest.mark.parametrize("kind", ["link", "response"])
def test_generalized_prediction(model, kind):
    fit, new = model.fit(), data(model.data).iloc[:12]
    run(f"p <- predict(fit, d[1:12, ], type = '{kind}', se.fit = TRUE)")
    assert_agrees(
        fit.predict(new, type=kind, se_fit=True),
        value("cbind(fit = p$fit, se_fit = p$se.fit)"),
        model.tolerance,
    )
    assert fit.predict(new, type=kind).name == kind
    assert_agrees(fit.predict(), value("predict(fit)"), model.tolerance)


@pytest.mark.parametrize("model", LIKELIHOOD)
def test_terms(model):
    terms = model.fit().predict(type="terms", se_fit=True)
    run("p <- predict(fit, type = 'terms', se.fit = TRUE)")
    assert_agrees(terms["fit"], value("p$fit"), model.tolerance)
    assert_agrees(terms["se_fit"], value("p$se.fit"), model.tolerance)
    constant = "attr(predict(fit, d[1, ], type = 'terms'), 'constant')"
    assert_agrees(terms.attrs["constant"], value(constant), model.tolerance)


@pytest.mark.parametrize("model", [PLAIN[0], PLAIN[2], OFFSETS[0]])
@pytest.mark.parametrize(
    ("simultaneous", "interval", "multiplier"),
    [
        ("bonferroni", "confidence", "qt(1 - 0.1 / 6, df)"),
        ("bonferroni", "prediction", "qt(1 - 0.1 / 6, df)"),
        ("scheffe", "prediction", "sqrt(3 * qf(0.9, 3, df))"),
        ("working-hotelling", "confidence", "sqrt(fit$rank * qf(0.9, fit$rank, df))"),
    ],
)
def test_simultaneous_intervals(model, simultaneous, interval, multiplier):
    fit, new = model.fit(), data(model.data).iloc[:3]
    ours = fit.predict(new, interval=interval, level=0.9, simultaneous=simultaneous)
    run("p <- predict(fit, d[1:3, ], se.fit = TRUE); df <- p$df")
    noise = "p$residual.scale^2" if interval == "prediction" else "0"
    assert_agrees(ours.upr, value(f"p$fit + {multiplier} * sqrt(p$se.fit^2 + {noise})"))


@pytest.mark.parametrize(
    "model", [*PLAIN[:3], *WEIGHTED, *GENERALIZED[:3], GENERALIZED[6], *ZERO_WEIGHTS]
)
def test_augment(model):
    ours = model.fit().augment()
    theirs = value("a <- as.data.frame(augment(fit)); a[names(a) != '.rownames']").set_axis(
        ours.index
    )
    assert list(ours.columns) == list(theirs.columns)
    numeric = theirs.select_dtypes(np.number).columns
    assert_agrees(ours[numeric], theirs[numeric], model.tolerance)
    assert ours.drop(columns=numeric).equals(theirs.drop(columns=numeric))


def test_augment_new_rows_and_probabilities():
    fit, new = Model("log(mpg) ~ wt", "mtcars").fit(), data("mtcars")[:4]
    assert_agrees(
        fit.augment(new).to_numpy(), value("as.data.frame(augment(fit, newdata = d[1:4, ]))[-1]")
    )
    probabilities = GENERALIZED[2].fit().augment(type="response")[".fitted"]
    assert_agrees(probabilities, value("fitted(fit)"), 1e-7)
