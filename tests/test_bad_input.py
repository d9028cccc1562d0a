"""Bad input gets an error that names its cause, and limits are met before any large work."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hatmatrix as hm
from hatmatrix.formula.parser import parse_formula

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "y": RNG.normal(size=12),
        "x": np.arange(12.0),
        "z": RNG.normal(size=12),
        "g": list("abc") * 4,
        "one": "only",
        "empty": np.nan,
        "gap": [np.nan, *range(11)],
        "huge": [np.inf, *range(11)],
        "mixed": [1, "two"] * 6,
        "count": [3, 0, -1, 2] * 3,
        "period": pd.period_range("2020", periods=12, freq="M"),
    }
)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x +", r"found the end\.\n  y ~ x \+\n {9}\^ at character 8"),
        ("y ~ x z", r"found 'z'.*\n  y ~ x z\n {8}\^"),
        ("y ~ log(x", "Expected ',' or '\\)'"),
        ("y ~ `x", "never closed"),
        ("y = x", "put ~ between"),
        ("y + x", "has no ~"),
        ("~ x", "no response"),
        ("y ~ x ~ z", "one ~"),
        ("y ~ d$x", "Name the column alone"),
        ("y ~ x[1]", "subset="),
        ("y ~ x – z", "'–' has no meaning"),
        ("y ~ 2 * x", "inside I"),
        ("y ~ x^z", "must be a number"),
        ("y ~ I(0 < x < 3)", "cannot be chained"),
        ("y ~ X", "no column 'X'. Did you mean 'x'"),
        ("y ~ sqr(x)", "no function sqr.*Did you mean 'sqrt'"),
        ("y ~ poly(x, degre = 2, rw = TRUE)", "cannot take rw"),
        ("y ~ log()", "needs its argument x"),
        ("y ~ log(g)", r"In log\(g\).*given text"),
        ("y ~ poly(gap, 2)", "gap has missing values"),
        ("y ~ poly(count, 4)", "less than the distinct values of count"),
        ("y ~ I(x - mean(gap))", "na.rm = TRUE"),
        ("y ~ I(x * c(1, 2))", "combines 2 values with 12"),
        ("y ~ I(x > 1 && z > 1)", "Use &"),
        ("y ~ relevel(g, 'q')", "no level q"),
        ("y ~ ns(x, df = z)", "z must be a constant"),
        ("y ~ x + (1 | g)", "random effects"),
        ("y ~ (x || g)", "random effects"),
        ("y ~ s(x)", "penalized smooths"),
        ("y ~ x + Error(g)", "error strata"),
        ("cbind(y, z) ~ x", "several responses"),
        ("g ~ x", "response g is not numeric"),
        ("y ~ empty", "empty is missing in all"),
        ("y ~ huge", "huge is infinite in row 0"),
        ("y ~ log(x)", r"log\(x\) is infinite in row 0"),
        ("y ~ one", "one has only the level 'only'"),
        ("y ~ mixed", "'mixed' mixes types: .*str"),
        ("y ~ period", "'period' has dtype period"),
        ("y ~ __import__('os')", "no function __import__"),
    ],
)
def test_bad_formula(formula, message):
    with pytest.raises(hm.HatmatrixError, match=message):
        hm.lm(formula, FRAME)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": FRAME[:0]}, "data has no rows"),
        ({"data": np.eye(3)}, "cannot be a ndarray"),
        ({"data": {"y": [1, 2], "x": [1]}}, "y has 2, x has 1"),
        ({"subset": "x > 99"}, "subset has no rows"),
        ({"subset": np.arange(12)}, "true or false"),
        ({"subset": "0:99"}, "row numbers"),
        ({"weights": "count"}, "row 2 is negative"),
        ({"weights": np.zeros(12)}, "All the weights are zero"),
        ({"weights": "g"}, "g must be one column of numbers"),
        ({"weights": [1, 2]}, "each of the 12 rows"),
        ({"weights": pd.Series(1.0, range(3, 15))}, "lacks the rows 0, 1, 2"),
        ({"offset": "gap", "na_action": "fail"}, "missing in row 0"),
        ({"na_action": "drop"}, "'omit', 'exclude', 'fail'"),
        ({"contrasts": {"G": "sum"}}, "not a factor in the formula. Did you mean 'g'"),
        ({"contrasts": {"g": "summ"}}, "cannot be 'summ'"),
        ({"contrasts": {"g": np.eye(2)}}, "each of the 3 levels"),
        ({"family": "binomal"}, "Did you mean 'binomial'"),
        ({"family": "poisson", "link": "logg"}, "Did you mean 'log'"),
        (
            {"family": "poisson", "formula": "count ~ x"},
            "count must be 0 or more, but row 2 has -1",
        ),
        ({"family": "binomial", "formula": "count ~ x"}, "from 0 to 1.*row 0 has 3"),
        ({"family": "binomial", "formula": "cbind(count, x) ~ z"}, "row 2 has -1, 2"),
        ({"family": "Gamma", "formula": "x ~ z"}, "above 0, but row 0 has 0"),
        ({"family": "gaussian(log)"}, "Give start="),
        ({"family": "gaussian", "start": [1]}, r"one for each of \(Intercept\), x, gb, gc"),
    ],
)
def test_bad_option(options, message):
    with pytest.raises(hm.HatmatrixError, match=message):
        (hm.glm if "family" in options else hm.lm)(
            **{"formula": "y ~ x + g", "data": FRAME, **options}
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.predict({"x": [1], "g": ["q"]}), "g has the level 'q'"),
        (lambda fit: fit.predict({"x": ["1"], "g": ["a"]}), "x was numeric"),
        (lambda fit: fit.predict({"g": ["a"]}), "no column 'x'"),
        (lambda fit: fit.predict(interval="conf"), "not an option"),
        (lambda fit: fit.predict(interval="confidence", level=95), "between 0 and 1"),
        (lambda fit: fit.anova_table(4), "not an option"),
        (lambda fit: fit.anova_table(test="Chisq"), "not an option"),
        (lambda fit: fit.residuals("studentized"), "not an option"),
        (lambda fit: fit.coeftest("HC9"), "not an option"),
        (lambda fit: fit.step(direction="back"), "not an option"),
        (lambda fit: fit.step("~ z"), "upper scope lacks g, x"),
        (lambda fit: fit.extra_ss("z"), "z is not a term"),
        (lambda fit: fit.tukey_hsd("x"), "term of factors"),
        (lambda fit: fit.lack_of_fit(), "needs replicates"),
        (lambda fit: fit.boxcox(), "y to be above 0"),
        (lambda fit: fit.linear_hypothesis("q = 1"), "cannot be read"),
        (lambda fit: fit.linear_hypothesis("x = 1, 2*x = 2"), "follows from"),
        (lambda fit: fit.ridge(-1), "finite and 0 or more"),
        (lambda fit: fit.ridge(np.nan), "finite and 0 or more"),
        (lambda fit: fit.ridge("cv"), "not an option"),
        (lambda fit: fit.ridge([0.1, 0.2]), "ridge_trace"),
        (lambda fit: fit.update("~ . - 1").ridge(1), "needs an intercept"),
        (lambda fit: fit.update("~ 1").ridge(1), "at least one predictor"),
        (lambda fit: fit.update("~ x + I(0 * x + 2)").ridge(1), r"I\(0 \* x \+ 2\) is constant"),
        (lambda fit: fit.update("~ x + I(2 * x)").ridge(0), "Any c above 0 works"),
        (lambda fit: hm.glm("x ~ z", FRAME, "poisson").ridge(1), "not for the poisson family"),
        (lambda fit: hm.rlm("y ~ z", FRAME).anova_table(), "rlm fit has neither"),
        (lambda fit: hm.glm("x ~ z", FRAME, "quasipoisson").step(), "criterion='F'"),
    ],
)
def test_bad_request(call, message):
    with pytest.raises(hm.HatmatrixError, match=message):
        call(hm.lm("y ~ x + g", FRAME))


def test_a_misspelt_keyword_is_an_error():
    with pytest.raises(TypeError, match="wieghts"):
        hm.lm("y ~ x", FRAME, wieghts="x")


def test_a_function_that_makes_nan_is_named():
    with pytest.warns(hm.DataWarning, match=r"sqrt\(count\) is NaN"):
        assert hm.lm("y ~ sqrt(count)", FRAME).nobs == 9


def test_a_column_name_is_never_run():
    called = []

    def spy(x):
        called.append(x)

    frame = FRAME[["y", "x", "z"]].set_axis(["y", "spy(y)", "a` + `b\n"], axis=1)
    fit = hm.lm("y ~ .", frame)
    assert list(fit.params.index) == ["(Intercept)", "`spy(y)`", "`a\\` + \\`b\\n`"]
    assert fit.update("~ .").params.equals(hm.lm(fit.formula, frame).params)
    assert not called


WIDE = pd.DataFrame(RNG.normal(size=(50, 42))).add_prefix("x")
IDS = pd.DataFrame(
    {"y": RNG.normal(size=20_000), "id": np.arange(20_000), "g": np.arange(20_000) % 150}
)


@pytest.mark.parametrize(
    ("formula", "frame", "message"),
    [
        ("x0 ~ " + "(" * 101 + "x1" + ")" * 101, WIDE, "nested more than 100"),
        ("x0 ~ " + "log(" * 5000 + "x1" + ")" * 5000, WIDE, "nested more than 100"),
        ("x0 ~ " + "-" * 5000 + "x1", WIDE, "nested more than 100"),
        ("x0 ~ " + "I(1 | 2 & 3 < 4 + 5 * " * 99 + "x1" + ")" * 99, WIDE, "nested more than 100"),
        ("x0 ~ .^20", WIDE, r"\.\^20 expands to more than 10,000"),
        ("x0 ~ " + " * ".join(WIDE.columns[1:]), WIDE, r"x1 \* x2.*more than 10,000"),
        ("x0 ~ poly(x1, x2, x3, x4, x5, degree = 30)", WIDE, "more than 10,000 columns"),
        ("y ~ factor(id)", IDS, r"factor\(id\) has at least 20,000 levels"),
        ("y ~ factor(g) * factor(id %/% 150)", IDS, r"factor\(g\):factor\(id%/%150\) makes 19,817"),
    ],
    ids=range(9),
)
def test_limits_are_met_before_allocating(formula, frame, message):
    tracemalloc.start()
    with pytest.raises(hm.HatmatrixError, match=message):
        hm.lm(formula, frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_the_limits_themselves_work():
    for opening in "(", "abs(", "I(1 + ":
        assert hm.lm("x0 ~ " + opening * 99 + "x1" + ")" * 99, WIDE).nobs == 50
    assert hm.lm(f"x0 ~ I({' + '.join(['x1'] * 5000)})", WIDE).df_model == 1
    many = pd.DataFrame(RNG.normal(size=(8, 5001))).add_prefix("x")
    fit = hm.lm("x0 ~ " + " + ".join(many.columns[1:]), many)
    assert (len(fit.params), fit.params.count()) == (5001, 8)


def test_best_subsets_points_to_step():
    with pytest.raises(hm.ModelError, match=r"1 to 40 terms.*step\(\)"):
        hm.lm("x0 ~ .", WIDE).best_subsets()


PIECES = [
    *"~+-*/:^()(),.!<=&|[]`'\"%\\ 0123e",
    "x",
    "g",
    "y ~ ",
    "%in%",
    "NA",
    "NULL",
    "TRUE",
    "x = ",
]
PIECES += [
    f"{name}("
    for name in [
        "I",
        "c",
        "log",
        "poly",
        "ns",
        "cut",
        "factor",
        "C",
        "Q",
        "scale",
        "ifelse",
        "seq",
        "rep",
        "cbind",
        "offset",
        "mean",
    ]
]


@settings(max_examples=1000)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_gives_a_formula_or_our_error(text):
    try:
        formula = parse_formula(f"y ~ {text}")
    except hm.FormulaError:
        return
    assert parse_formula(formula.text).text == formula.text


EXPRESSIONS = st.recursive(
    st.sampled_from(
        ["x", "g", "gap", "2", "0", "'a'", "NA", "NULL", "TRUE", "Inf", "c(1, 5)", "Sum"]
    ),
    lambda inner: (
        st.builds(
            "({} {} {})".format, inner, st.sampled_from(["+", ":", "^", "<", "&", "%in%"]), inner
        )
        | st.builds(
            lambda name, parts: f"{name}{', '.join(parts)})",
            st.sampled_from(PIECES[-16:]),
            st.lists(inner, max_size=3),
        )
    ),
    max_leaves=6,
)


@settings(max_examples=1000)
@given(EXPRESSIONS)
@pytest.mark.filterwarnings("ignore::hatmatrix.HatmatrixWarning")
def test_any_expression_gives_a_fit_or_our_error(expression):
    try:
        fit = hm.lm(f"y ~ {expression}", FRAME)
    except hm.HatmatrixError:
        return
    assert "Residuals" in str(fit.summary())


def test_r_habits_get_a_pointer():
    fit = hm.lm("y ~ x", FRAME)
    with pytest.raises(AttributeError, match=r"\.params"):
        _ = fit.coef
    with pytest.raises(hm.NotApplicableError, match="defined for least squares"):
        _ = hm.glm("x ~ z", FRAME, "poisson").rsquared
    with pytest.warns(hm.HatmatrixWarning, match="a 5% interval"):
        fit.conf_int(0.95)
