"""Speed may not cost digits."""

import os
import tracemalloc

import mpmath
import nist
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_agrees, assign, run, value
from scipy import stats

import hatmatrix as hm
from hatmatrix.data.order import quantiles
from hatmatrix.formula import block
from hatmatrix.inference.distributions import range_pvalue

needs_nist = pytest.mark.skipif(
    "NIST_STRD_DIR" not in os.environ, reason="NIST_STRD_DIR is not set"
)


@needs_nist
@pytest.mark.parametrize("name", nist.LIMITS)
def test_nist_estimates_in_any_row_order(name):
    problem = nist.problem(name)
    frame = problem.frame
    orders = [
        frame,
        frame[::-1],
        frame.sort_values("y"),
        *(frame.sample(frac=1, random_state=k) for k in range(10)),
    ]
    assert min(problem.digits(each)[0] for each in orders) >= min(nist.LIMITS[name] - 1, 13)


@needs_nist
@pytest.mark.r
@pytest.mark.parametrize("name", list(nist.LIMITS)[:11])
def test_nist_standard_errors(name):
    problem = nist.problem(name)
    for seed in range(5):
        frame = problem.frame.sample(frac=1, random_state=seed) if seed else problem.frame
        assign("d", frame)
        theirs = value(f"coef(summary(lm({problem.formula}, d, tol = 1e-12)))[, 2]")
        assert problem.digits(frame)[1] >= nist.digits(theirs, problem.errors) - 1


def hard_problem(seed, condition, noise, shape, rows=60):
    rng = np.random.default_rng(seed)
    left, right = (np.linalg.qr(rng.normal(size=(n, 4)))[0] for n in (rows, 4))
    x = left * np.geomspace(1, 1 / condition, 4) @ right
    x = (x + rng.normal(size=4) / 8) * 10.0 ** rng.integers(-3, 4, 4)
    weights = 10.0 ** rng.uniform(-8, 8, rows) if shape == "extreme weights" else np.ones(rows)
    if shape == "drifting":
        x[:, 0] += np.arange(rows) ** 4 * x[:, 0].std() / rows**3
    y = x @ (rng.normal(size=4) / x.std(axis=0)) + noise * rng.normal(size=rows) / np.sqrt(weights)
    frame = pd.DataFrame(x, columns=list("abcd")).assign(y=y, w=weights)
    return frame.sort_values("a") if shape == "sorted" else frame


def exact(frame):
    with mpmath.workdps(80):
        x = mpmath.matrix(np.c_[np.ones(len(frame)), frame[list("abcd")]].tolist())
        y, w = mpmath.matrix(frame.y.tolist()), frame.w.tolist()
        xtw = mpmath.matrix([[x[i, j] * w[i] for i in range(x.rows)] for j in range(x.cols)])
        inverse = (xtw * x) ** -1
        b = inverse * (xtw * y)
        variance = sum(wi * e**2 for wi, e in zip(w, y - x * b)) / (x.rows - x.cols)
        return np.array(list(b), float), np.array(
            [mpmath.sqrt(variance * inverse[j, j]) for j in range(5)], float
        )


@pytest.mark.r
@pytest.mark.parametrize("shape", ["plain", "sorted", "drifting", "extreme weights"])
@pytest.mark.parametrize("noise", [1, 1e-2, 1e-9])
def test_never_materially_less_accurate_than_r(shape, noise):
    """Within a digit of R, or right to twelve digits, on both sides of every switch."""
    routes = set()
    for seed, condition in enumerate(np.geomspace(1, 1e6, 19)):
        frame = hard_problem(seed, condition, noise, shape)
        fit = hm.lm("y ~ a + b + c + d", frame, weights="w", tol=1e-12)
        routes.add("cross products" if fit._fit.solution.inflation else "Householder")
        assign("d", frame)
        # One row order can be lucky by a digit, so R's error is that of three.
        run("""k <- sapply(list(1:60, 60:1, order(d$y)), function(rows)
            coef(summary(lm(y ~ a + b + c + d, d[rows, ], weights = w, tol = 1e-12)))[, 1:2])""")
        estimates, errors = exact(frame)
        size = np.maximum(np.abs(estimates), errors)
        ours, theirs = (
            np.max(np.abs(each - estimates) / size)
            for each in (fit.params, value("t(k[1:5, ])").to_numpy())
        )
        assert ours <= max(10 * theirs, 1e-12)
        ours, theirs = (
            np.max(np.abs(each / errors - 1))
            for each in (fit.bse, value("t(k[6:10, ])").to_numpy())
        )
        assert ours <= max(10 * theirs, 1e-12)
    assert routes == {"cross products", "Householder"}


@settings(max_examples=40)
@given(
    st.integers(0, 999),
    st.sampled_from([1, 30, 300, 1e4]),
    st.sampled_from([1, 1e-7]),
    st.sampled_from(["sorted", "drifting", "extreme weights"]),
    st.integers(1, 70),
)
def test_row_order_and_block_size_do_not_matter(seed, condition, noise, shape, size):
    frame = hard_problem(seed, condition, noise, shape)
    whole = hm.lm("y ~ a + b + c + d", frame, weights="w", tol=1e-12)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(block, "_MOST_ROWS", size)
        # The new name keeps a cached design, with its block size, from being used.
        name = f"a{size}"
        shuffled = frame.sample(frac=1, random_state=seed).rename(columns={"a": name})
        split = hm.lm(f"y ~ {name} + b + c + d", shuffled, weights="w", tol=1e-12)
    assert split._fit.design.block_rows == size
    size = np.maximum(whole.params.abs(), whole.bse).to_numpy()
    assert (np.abs(split.params.to_numpy() - whole.params.to_numpy()) <= 1e-11 * size).all()
    assert_agrees(split.bse.to_numpy(), whole.bse.to_numpy())


@pytest.mark.parametrize(
    "right",
    [
        "g + x",
        "0 + g + h",
        "g * x + h",
        "C(g, Sum) + h:poly(x, 2)",
        "x:g:b + ordered(h)",
        "g * h",
        "g + I(g == 'l3')",
        "h + g + as.numeric(factor(g)) + x + I(x - 3)",
        "I(g == 'l3' & h > 'c') + g:h",
    ],
)
@pytest.mark.parametrize("noise", [1, 1e-6])
def test_sums_by_cell_equal_the_expanded_dummies(right, noise):
    rng, n = np.random.default_rng(2), 5000
    frame = pd.DataFrame(
        {"g": [f"l{k}" for k in rng.integers(12, size=n)], "h": rng.choice(list("abcdefghijk"), n)}
    )
    frame = frame.assign(
        x=rng.normal(30, 1, n), b=rng.random(n) < 0.5, w=rng.uniform(0, 2, n), y=rng.normal(size=n)
    )
    frame["y"] = 100 * hm.lm(f"y ~ {right}", frame).fittedvalues + noise * rng.normal(size=n)
    fit = hm.lm(f"y ~ {right}", frame, weights="w")
    assert fit._fit.design.strands
    x = fit.model_matrix().set_axis([f"c{k}" for k in range(len(fit.params))], axis=1)
    dense = hm.lm("y ~ 0 + . - w", x.assign(y=frame.y, w=frame.w), weights="w")
    assert_agrees(fit.params.to_numpy(), dense.params)
    assert_agrees(fit.bse.to_numpy(), dense.bse)
    assert_agrees(fit.hatvalues(), dense.hatvalues())


def test_aliased_dummies_need_no_reflections_but_nearly_aliased_ones_do():
    rng = np.random.default_rng(0)
    g = rng.integers(40, size=3000)
    frame = {"y": rng.normal(size=3000), "g": g, "noise": rng.normal(size=3000)}
    nested = hm.lm("y ~ factor(g %/% 4) + factor(g) + sqrt(g)", frame)
    assert nested._fit.solution.inflation
    assert_agrees(nested.resid, hm.lm("y ~ factor(g)", frame).resid)
    assert hm.lm("y ~ factor(g) + I(g + noise/1e5)", frame).params.notna().all()


def test_x_is_never_held_whole():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400_000, 8))).add_prefix("x")
    tracemalloc.start()
    fit = hm.lm("x0 ~ .^2 + poly(x1, 3)", frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(frame) * len(fit.params) * 8 * 0.6


@settings(max_examples=30)
@given(
    st.lists(st.floats(-1e300, 1e300) | st.sampled_from([0.0, 1.0]), min_size=1),
    st.sampled_from([0, 3, 10**6]),
)
def test_streamed_quantiles_are_exact(values, most_held):
    values, probabilities = np.array(values), [0, 0.3, 0.5, 1]

    def scan(measure, merge):
        return merge(measure(values[::2]), measure(values[1::2]))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hatmatrix.data.order._MOST_HELD", most_held)
        np.testing.assert_array_equal(
            quantiles(scan, probabilities), quantiles(values, probabilities)
        )


@pytest.mark.parametrize(
    ("groups", "df"), [(2, 1), (3, 2), (5, 12), (20, 300), (300, 5), (4, 50_000)]
)
def test_the_studentized_range_against_scipy(groups, df):
    statistics = np.array([0.3, 2, 4.5, 9])
    np.testing.assert_allclose(
        range_pvalue(statistics, groups, df),
        stats.studentized_range.sf(statistics, groups, df),
        atol=1e-9,
    )


def test_a_leverage_of_one_is_recognized_among_many_rows():
    rng, n = np.random.default_rng(0), 100_000
    frame = {
        "y": rng.normal(size=n),
        "x": rng.normal(size=n),
        "g": np.r_[0, rng.integers(1, 40, n - 1)],
    }
    assert list(np.flatnonzero(hm.lm("y ~ factor(g) + x", frame).cooks_distance().isna())) == [0]
