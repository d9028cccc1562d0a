"""Any formula gives R's model matrix. FORMULA_CASES=10000 runs a longer search."""

import os

import numpy as np
import pandas as pd
import patsy
import pytest
from oracle import assert_agrees, assign, run, value

import hatmatrix as hm
from hatmatrix.data.collation import collated

pytestmark = [pytest.mark.r, pytest.mark.filterwarnings("ignore::hatmatrix.HatmatrixWarning")]


@pytest.fixture(scope="module")
def frame():
    rng, n = np.random.default_rng(0), 60
    return pd.DataFrame(
        {
            "y": rng.normal(size=n),
            "x": rng.uniform(1, 9, n).round(2),
            "z": rng.normal(size=n),
            "k": rng.integers(-3, 4, n),
            "gap": np.where(rng.random(n) < 0.1, np.nan, rng.uniform(0, 5, n)),
            "s": rng.choice(["b", "A", "c d", None], n, p=[0.3, 0.3, 0.35, 0.05]),
            "f": pd.Categorical(rng.choice(["lo", "hi"], n), ["lo", "unused", "hi"]),
            "o": pd.Categorical(rng.choice(list("wxyz"), n), list("zyxw"), ordered=True),
            "b": rng.random(n) < 0.5,
            "a b": rng.normal(size=n),
            "class": rng.choice(["p", "q"], n),
            "체.중": rng.normal(size=n),
        }
    )


@pytest.fixture
def d(frame):
    assign("d", frame)
    return frame


def assert_same_matrix(formula, frame, r_options="", **options):
    fit = hm.lm(formula, frame, **options)
    run(f"fit <- lm({formula}, d{r_options})")
    ours, theirs = fit.model_matrix(), value("model.matrix(fit)")
    assert list(ours.columns) == list(theirs.columns), formula
    assert list(map(str, ours.index)) == list(theirs.index)
    np.testing.assert_allclose(
        ours, theirs, 1e-9, 1e-12 * np.abs(theirs.to_numpy()).max(initial=0), err_msg=formula
    )
    return fit


EXPRESSIONS = """
    I(x^2); I(-x^2); I(2^-k); I(2^k^2); I(x**2); I(-k %% 3); I(x %/% 2); I(k %% -2); I(x/2/z); I(1e5*x + 5L + .5)
    I(x > 3 & z < 0 | !b); I(!x > 3); I(gap > 2 | b); I(gap > 2 & b); xor(b, gap > 2); I(k %in% -1:1)
    I(s %in% c("A", 'b')); I(gap %in% c(NA, 1)); I(s == "b"); I(s != class); I(s < "b"); I(o >= "x"); I(f == "hi")
    I(k == "1"); (x > 5); (x > 5):z; I(b * x); I(b + T); I(pi * x); is.na(gap); is.na(s); is.finite(gap)
    log(x); log(x, 2); log(x, base = 3); log10(x); log2(x); log1p(x); exp(z); expm1(z); sqrt(x); abs(z); sign(k)
    sin(x) + cos(x) + tan(z); atan(z) + asin(z/9) + acos(z/9); tanh(z) + cosh(z); atan2(z, x); plogis(z); qnorm(x/10)
    round(x); round(x, 1); signif(x, 2); floor(z); ceiling(z); trunc(x); pmin(x, 4); pmax(gap, z, 0); pmax(gap, 1, na.rm = TRUE)
    ifelse(z > 0, x, -1); ifelse(gap > 2, "hi", "lo"); ifelse(is.na(gap), 0, gap); ifelse(b, NA, x); ifelse(b, TRUE, z > 0)
    I(x - mean(x)); I(gap/sd(gap, na.rm = TRUE)); I((x - min(x))/max(x, z)); I(x > median(x)); I(x - mean(x, trim = 0.1))
    I(x > quantile(x, 0.3)); I(x/sum(x)); I(x/var(x)/IQR(x)); I(1:length(x)); I(rep(1:3, each = 20)); I(seq(0, 1, length.out = 60))
    scale(x); scale(gap); scale(x, FALSE); scale(x, scale = FALSE); scale(x, 2, 3); I(scale(x)^2); scale(log(x)):f
    poly(x, 1); poly(x, 5); poly(x, degree = 2); poly(gap, 2, raw = TRUE); poly(x, z, degree = 2); polym(x, z, k, degree = 3)
    polym(x, z, degree = 2, raw = T); poly(log(x), 2):f; I(poly(x, 1) * 2); stats::poly(k, 3)
    ns(x, 1); ns(x, 4); ns(gap, df = 3); ns(x, knots = c(3, 6)); ns(x, df = 4, Boundary.knots = c(2, 8)); splines::ns(x, 3)
    ns(x, knots = quantile(x, 1:2/3)); ns(x, df = 3, intercept = TRUE); ns(pmax(x, 4), 5); bs(x); bs(x, 6); bs(gap, deg = 1, df = 3)
    bs(x, knots = seq(3, 7, by = 2), degree = 2); bs(x, df = 5, Boundary.knots = c(2, 8)); bs(x, df = 5, intercept = TRUE)
    cut(x, 4); cut(x * 1e4, 3); cut(x, c(2, 5, 8)); cut(k, -3:3, include.lowest = TRUE); cut(k, -3:3, right = FALSE)
    cut(z, c(-Inf, 0, Inf)); cut(x, c(0, 5, Inf)); cut(x, 3, labels = c("l", "m", "h")); cut(x, 3, labels = FALSE); cut(x, 3, dig.lab = 5)
    cut(x, quantile(x), include.lowest = TRUE, ordered_result = TRUE); cut(k, seq(-3, 3, 2), right = F, include.lowest = T)
    factor(k); factor(k/3); factor(k * 1e5); factor(b); factor(s); as.factor(o); factor(k, levels = c(2, 0, 1)); factor(s, exclude = c("A", NA))
    factor(f, labels = c("L", "H")); factor(k > 0, labels = "g"); factor(o, ordered = FALSE); ordered(k); ordered(s, c("b", "A"))
    relevel(f, "hi"); relevel(factor(k), ref = "0"); relevel(factor(s), 3); interaction(f, b); interaction(s, f, sep = "_", drop = TRUE)
    as.numeric(f); as.numeric(o); as.integer(x); as.numeric(b); as.numeric(factor(s)); as.numeric(as.character(k)); droplevels(f)
    cbind(x, z); cbind(x, w = z^2); cbind(log(x), z^2); cbind(x, z^2):f; cbind(x)
    C(o, sum); C(o, contr.helmert); C(o, treatment); C(o, contr.SAS); C(o, contr.treatment, base = 2); C(o, poly, 2)
    C(o, contr.treatment(4, base = 3)); C(o, contr.sum(4)); C(o, c(1, -1, 0, 0)); C(o, cbind(u = c(1, -1, 0, 0)), 1)
    .; . - s - x; (x + f + b)^3; . - gap + log(x); x/f; f/(x + z); x %in% f; f + x %in% f; 0 + f:b + x; -1 + x + o; +x; x - 0
    1; f:b; x:f - 1; x * offset(z) + offset(log(x)); y + y:f; `a b` * class + 체.중; `x`; x - (z - 1) + 0; log(`a b`^2)
"""


@pytest.mark.parametrize(
    "right", [x.strip() for x in EXPRESSIONS.replace("\n", ";").split(";") if x.strip()]
)
def test_expression(right, d):
    fit = assert_same_matrix(f"y ~ {right}", d)
    assert_agrees(fit.fittedvalues, value("fitted(fit)"))
    if "60" not in right and "each" not in right and "length" not in right:
        some = fit.fittedvalues.iloc[:4]  # prediction must not learn afresh from these few rows
        assert_agrees(fit.predict(d.loc[some.index]), some)


@pytest.mark.parametrize(
    "left", ["log(x)", "x + z", "I(x > 4)", "b", "scale(x)", "1/x", "-z", "`a b`"]
)
def test_response(left, d):
    fit = assert_same_matrix(f"{left} ~ k + f", d)
    assert_agrees(fit.params, value("drop(coef(fit))"))


ATOMS = ["x", "z", "k", "gap", "s", "f", "o", "b", "`a b`", "class", "poly(x, 2)", "log(x)", "I(z > 0)", "cut(z, 3)", "offset(k)"]  # fmt: skip


def random_side(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(ATOMS)
    operator = rng.choice(["+", "+", "+", "*", ":", "-", "/", "%in%", "^", "intercept"])
    left, right = (random_side(rng, depth - 1) for _ in range(2))
    if operator == "^":
        return f"({left} + {right})^{rng.integers(2, 4)}"
    if operator == "intercept":
        return rng.choice([f"{left} - 1", f"0 + {left}", f"{left} + 1"])
    left, right = (f"({side})" if rng.random() < 0.5 else side for side in (left, right))
    return f"{left} {operator} {right}"


@pytest.mark.parametrize("batch", range(int(os.environ.get("FORMULA_CASES", 500)) // 50))
def test_random_formulas(batch, d):
    rng = np.random.default_rng(batch)
    for _ in range(50):
        formula = f"y ~ {random_side(rng, 3)}"
        fit = assert_same_matrix(formula, d)
        if len(fit.params) <= 30:  # nearer to the number of rows, aliasing is a matter of degree
            assert list(fit.params.isna()) == list(value("is.na(coef(fit))")), formula


@pytest.mark.parametrize("kind", ["treatment", "sum", "helmert", "poly", "SAS"])
def test_contrasts(kind, d):
    r_options = f", contrasts = list(o = 'contr.{kind}', s = 'contr.{kind}', b = 'contr.{kind}')"
    assert_same_matrix("y ~ o * x + s + b", d, r_options, contrasts=dict.fromkeys("osb", kind))


def test_contrast_matrix(d):
    matrix = pd.DataFrame({"first": [1, -1, 0, 0], "rest": [1, 1, -1, -1]})
    r_matrix = "cbind(first = c(1, -1, 0, 0), rest = c(1, 1, -1, -1))"
    assert_same_matrix("y ~ o", d, f", contrasts = list(o = {r_matrix})", contrasts={"o": matrix})
    assert_same_matrix(
        "y ~ o",
        d,
        f", contrasts = list(o = unname({r_matrix}))",
        contrasts={"o": matrix.to_numpy()},
    )


@pytest.mark.parametrize("subset", ["k > 0", "gap > 1", "s != 'A' & b", "5:40", "-c(1, 3, 9)"])
def test_variables_are_computed_before_the_subset_and_levels_after(subset, d):
    fit = assert_same_matrix(
        "y ~ scale(x) + poly(z, 2) + s", d, f", subset = {subset}", subset=subset
    )
    assert (
        f"({value('length(fit$na.action)')[0]} observation" in str(fit.summary()) or "b" in subset
    )


@pytest.mark.parametrize("right", ["ns(x, 4)", "bs(x, 5)", "poly(x, 3)", "scale(x)"])
def test_extrapolation(right, d):
    fit = assert_same_matrix(f"y ~ {right}", d)
    assert_agrees(
        fit.predict({"x": [-3, 5, 14]}), value("unname(predict(fit, list(x = c(-3, 5, 14))))")
    )


def test_design_info_builds_r_s_matrix_for_new_data(d):
    fit = assert_same_matrix("y ~ 0 + poly(x, 2) * o + f:b", d)
    assert isinstance(fit.design_info, patsy.DesignInfo)
    built = patsy.build_design_matrices([fit.design_info], d.iloc[:5])[0]
    np.testing.assert_allclose(built, value("model.matrix(fit)").iloc[:5], atol=1e-13)


@pytest.mark.parametrize(
    "alphabet", [[chr(k) for k in range(32, 127)], list("aAbeéÉEñnZ1 _-öoß가나漢яЯα.")]
)
def test_collation(alphabet):
    rng = np.random.default_rng(1)
    words = sorted({"".join(rng.choice(alphabet, rng.integers(1, 4))) for _ in range(1500)})
    assign("d", pd.DataFrame({"w": words}))
    assert collated(words) == list(value("sort(d$w)"))
