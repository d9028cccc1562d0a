"""Patsy's spellings, the caller's names, snapshots, pickles and caches."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import patsy
import polars as pl
import pyarrow as pa
import pytest
from oracle import assert_agrees

import hatmatrix as hm


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    columns = {"y": rng.normal(size=40), "x": rng.uniform(1, 5, 40), "a b": rng.normal(size=40)}
    return pd.DataFrame(
        {**columns, "g": rng.choice(list("abc"), 40).astype(object), "k": rng.integers(1, 4, 40)}
    )


def double(x, times=2):
    return x * times


@pytest.mark.parametrize(
    "right",
    [
        "C(g, Sum)", "C(g, Treatment('b'))", "C(g, Treatment(reference=1))", "C(k, Treatment(3))", "C(g, Helmert)",
        "C(k, Poly)", "C(g, Diff)", "C(g, Sum('a'))", "C(k)", "C(g, levels=['c', 'a', 'b'])", "C(g, coding)",
        "Q('a b')", "np.log(x)", "I(x**2)", "np.where(x > 2, x, 0)", "center(x)", "standardize(x)",
        "standardize(x, ddof=1)", "0 + cr(x, df=4)", "cr(x, df=4, constraints='center')", "0 + cc(x, df=3)",
        "double(x)", "double(x, times=power)", "I(x**power)", "0 + cr(x, knots=knots)", "patsy.center(x)",
    ],
)  # fmt: skip
def test_patsy_spellings(right, frame):
    power, knots, coding = 3, [2, 3], patsy.Sum(0)  # noqa: F841
    fit, theirs = hm.lm(f"y ~ {right}", frame), patsy.dmatrix(right, frame)
    np.testing.assert_allclose(fit.model_matrix(), theirs, atol=1e-12)
    assert_agrees(fit.predict(frame[:2]), fit.fittedvalues[:2])


def test_the_caller_s_own_function_wins_but_an_imported_one_does_not(frame):
    from math import log  # noqa: F401

    def scale(x):
        return x * 10

    matrix = hm.lm("y ~ 0 + scale(x) + log(x)", frame).model_matrix()
    np.testing.assert_allclose(matrix, np.c_[frame.x * 10, np.log(frame.x)])


KINDS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow-backed": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda d: d.astype(object),
    "categorical": lambda d: d.astype({"g": "category"}),
    "polars": lambda d: pl.from_pandas(d),
    "lazy polars": lambda d: pl.from_pandas(d).lazy(),
    "polars categorical": lambda d: pl.from_pandas(d).cast({"g": pl.Categorical}),
    "polars enum": lambda d: pl.from_pandas(d).cast({"g": pl.Enum(["a", "b", "c"])}),
    "arrow": lambda d: pa.concat_tables([pa.table(d)[:7], pa.table(d)[7:]]),
    "arrays": lambda d: {name: column.to_numpy() for name, column in d.items()},
    "lists": lambda d: d.to_dict("list"),
    "polars series": lambda d: pl.from_pandas(d).to_dict(),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table(kind, frame):
    frame["flag"] = (frame.x > 3).astype(object)
    frame.loc[1, "x"], frame.loc[2, "g"], frame.loc[3, "flag"] = np.nan, None, None
    formula = "y ~ log(x) * g + factor(k) + flag"
    expected, fit = hm.lm(formula, frame), hm.lm(formula, KINDS[kind](frame), weights="k^0")
    assert fit.nobs == 37
    assert_agrees(fit.params, expected.params)
    assert_agrees(fit.predict(KINDS[kind](frame)), expected.predict(frame))


def test_later_changes_to_the_data_do_not_reach_a_fit(frame):
    def results(fit):
        return fit.resid, fit.hatvalues(), fit.update("~ . + `a b`").params, fit.predict(before)

    before, knots, weights = frame.copy(), [2.0, 3.0], np.arange(1.0, 41)
    arrays = {name: column.to_numpy(copy=True) for name, column in frame.items()}
    expected = results(hm.lm("y ~ ns(x, knots = knots) + g", before, weights=weights.copy()))
    from_frame = hm.lm("y ~ ns(x, knots = knots) + g", frame, weights=weights)
    from_arrays = hm.lm("y ~ ns(x, knots = knots) + g", arrays, weights=weights)
    assert frame.equals(before)
    frame.iloc[0, :3] = 0
    frame["y"] *= 2
    frame.index = frame.index[::-1]
    arrays["y"][:], weights[:], knots[0] = 0, 1, 2.5
    for fit in from_frame, from_arrays:
        for ours, theirs in zip(results(fit), expected):
            assert_agrees(ours, theirs)


def test_fits_survive_pickling_into_a_new_process(frame):
    cube = lambda x: x**3  # noqa: E731, F841
    formula = (
        "k ~ cube(x) + bs(y, 4) + cr(`a b`, df=3, constraints='center') + C(g, Sum) + cut(x, 2)"
    )
    fits = [
        hm.lm(formula, frame),
        hm.glm(formula, frame, "quasi(power(0.5), mu)"),
        hm.rlm(formula, frame, maxit=99),
    ]
    fits += [fits[0].ridge(0.1), fits[0].step(trace=False)]
    assert fits[0].design_info.column_names
    code = "import pickle, sys; fits, new = pickle.load(sys.stdin.buffer); pickle.dump([(f.predict(new), str(f.summary())) for f in fits], sys.stdout.buffer)"
    done = subprocess.run(
        [sys.executable, "-c", code],
        input=pickle.dumps((fits, frame)),
        capture_output=True,
        check=True,
    )
    for fit, (predicted, printed) in zip(fits, pickle.loads(done.stdout)):
        assert_agrees(predicted, fit.predict(frame))
        assert printed == str(fit.summary())


def test_a_repeated_formula_is_never_answered_from_a_stale_cache(frame):
    variations = [
        frame,
        frame.assign(g=frame.g.map({"a": "z", "b": "b", "c": "c"})),
        frame.assign(g=frame.g.map({"a": 1, "b": 2, "c": 7})),
        frame.assign(g=frame.g == "a"),
        frame.assign(g=pd.Categorical(frame.g, list("cab"))),
        frame.assign(g=pd.Categorical(frame.g, list("cab"), ordered=True)),
        frame[frame.g != "b"].assign(x=lambda d: d.x + 1),
    ]
    for power in 1, 2:  # noqa: B007
        for each in variations:
            ours = hm.lm("y ~ g + I(scale(x)^power)", each).model_matrix()
            code = "C(g, Poly)" if getattr(each.g.dtype, "ordered", False) else "g"
            theirs = patsy.dmatrix(f"{code} + I(standardize(x, ddof=1)**power)", each)
            np.testing.assert_allclose(ours, theirs, atol=1e-12)
    assert [len(hm.lm("y ~ .", frame[list(names)]).params) for names in ("yx", "yg", "yxg")] == [
        2,
        3,
        4,
    ]


def test_importing_loads_nothing_heavy():
    heavy = {
        "statsmodels",
        "matplotlib",
        "patsy",
        "scipy.stats",
        "scipy.optimize",
        "rpy2",
        "dask",
        "jinja2",
    }
    code = f"import sys, hatmatrix; print(sorted({heavy} & set(sys.modules)))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
        == "[]\n"
    )
