"""The live comparison passes on right fits, fails on wrong ones, and leaves R as it was."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import oracle
import pandas as pd
import pytest
from cases import EXCLUDED, LIKELIHOOD, OFFSETS, PLAIN, ROBUST, WEIGHTED, ZERO_WEIGHTS

import hatmatrix as hm

pytestmark = pytest.mark.filterwarnings("ignore::hatmatrix.HatmatrixWarning")
needs_r = pytest.mark.r

T = np.arange(60.0)
WOBBLE = 0.1 * (-1) ** T
ONE_OF_EACH = {
    "lm": lambda: hm.lm("mpg ~ wt + hp", oracle.data("mtcars")),
    "glm": lambda: hm.glm("am ~ wt + hp", oracle.data("mtcars"), "binomial"),
    "glm_nb": lambda: hm.glm_nb("Days ~ Sex + Age + Eth", oracle.data("quine")),
    "rlm": lambda: hm.rlm("mpg ~ wt + hp", oracle.data("mtcars")),
    "ridge": lambda: hm.lm("mpg ~ wt + hp", oracle.data("mtcars")).ridge(0.02),
}
MEETS_A_DEPARTURE = {
    "large mean, small spread": lambda: hm.lm("y ~ t", {"y": T / 2 + WOBBLE, "t": 1.7e9 + T}),
    "nearly collinear": lambda: hm.lm(
        "y ~ t + u", {"y": np.sin(T), "t": T, "u": T + 1e-8 * WOBBLE}
    ),
    "separation": lambda: hm.glm("y ~ x", {"x": [1, 2, 3, 3, 4, 5], "y": T[:6] > 2}, "binomial"),
    "constant response": lambda: hm.lm("y ~ t", {"y": np.full(60, 0.7), "t": T}),
    "integer overflow": lambda: hm.lm("y ~ I(a * a)", {"y": WOBBLE + T, "a": np.arange(60) * 999}),
}
FROM_NOISE = {
    "zero slope": lambda: hm.lm("y ~ t", {"y": (T - 29.5) ** 2, "t": T}),
    "equal means": lambda: hm.lm("y ~ g", {"y": [0.1, 0.5, 0.2, 0.4], "g": list("aabb")}),
    "perfect": lambda: hm.lm("y ~ t + u", {"y": 0.1 + 0.3 * T, "t": T, "u": WOBBLE}),
    "nearly perfect": lambda: hm.lm("y ~ t", {"y": T + 1e-9 * WOBBLE, "t": T}),
    "tiny p": lambda: hm.lm("y ~ t", {"y": T + WOBBLE / 100, "t": T}),
    "n = p": lambda: hm.lm("y ~ t", {"y": [0.3, 0.7], "t": [1.1, 2.3]}),
    "n < p": lambda: hm.lm("y ~ t + u", {"y": [0.3, 0.7], "t": [1.1, 2.3], "u": [5, 3]}),
    "one row": lambda: hm.lm("y ~ 1", {"y": [0.3]}),
    "mean only": lambda: hm.lm("y ~ 1", {"y": WOBBLE}),
    "longley": lambda: hm.lm("Employed ~ .", oracle.data("longley")),
    "powers": lambda: hm.lm("y ~ poly(t, 9, raw = TRUE)", {"y": np.sin(T), "t": T + 20}),
    "large response": lambda: hm.lm("y ~ t", {"y": 1e9 + T + WOBBLE, "t": T}),
    "huge scale": lambda: hm.lm("y ~ t", {"y": T + WOBBLE, "t": T * 1e150}),
    "saturated": lambda: hm.glm("y ~ g", {"y": [3, 8, 21], "g": list("abc")}, "poisson"),
    "zero log ratio": lambda: hm.glm("y ~ g", {"y": [3, 8, 5, 6], "g": list("aabb")}, "poisson"),
    "perfect glm": lambda: hm.glm("y ~ t", {"y": 0.1 + 0.3 * T, "t": T}),
    "fully separated": lambda: hm.glm("y ~ t", {"t": T[:10], "y": T[:10] > 4}, "binomial"),
    "zero robust slope": lambda: hm.rlm("y ~ t", {"y": (T - 29.5) ** 2, "t": T}),
    "zero ridge slope": lambda: hm.lm("y ~ t", {"y": (T - 29.5) ** 2, "t": T}).ridge(0.1),
}


def has_quantpsyc():
    return oracle.value("(requireNamespace('QuantPsyc', quietly = TRUE))")[0]


def assert_ok(fit):
    comparison = fit.check_against_r()
    assert comparison.ok, comparison
    assert comparison
    return comparison


def assert_differs(fit, quantity):
    comparison = fit.check_against_r()
    assert not comparison.ok
    assert not comparison
    assert not comparison.table.loc[quantity, "ok"]
    assert quantity in repr(comparison).partition("DIFFERS from R in:")[2]


@needs_r
@pytest.mark.parametrize("model", LIKELIHOOD + ROBUST)
def test_passes_on_the_parity_cases(model):
    comparison = assert_ok(model.fit())
    assert comparison.table.loc["params", "digits"] > 7


@needs_r
@pytest.mark.parametrize("model", PLAIN + WEIGHTED + ZERO_WEIGHTS + OFFSETS + EXCLUDED)
def test_passes_on_ridge(model):
    comparison = assert_ok(model.fit().ridge(0.05))
    assert ("MASS::lm.ridge(" in comparison.code) == ("weights" not in model.options)


@needs_r
@pytest.mark.parametrize("case", FROM_NOISE)
def test_rounding_noise_is_no_alarm(case):
    assert_ok(FROM_NOISE[case]())


@needs_r
@pytest.mark.parametrize("name", MEETS_A_DEPARTURE)
def test_names_a_departure(name):
    comparison = assert_ok(MEETS_A_DEPARTURE[name]())
    assert comparison.departures == [name]
    assert f"Documented departure, {name}:" in repr(comparison)


@needs_r
@pytest.mark.parametrize(
    ("kind", "quantity"),
    [
        (kind, quantity)
        for kind in ONE_OF_EACH
        for quantity in ("params", "fittedvalues", "resid", "bse", "tvalues", "pvalues")
        if kind != "ridge" or quantity in ("params", "fittedvalues", "resid")
    ],
)
def test_fails_on_an_edited_value(kind, quantity):
    fit = ONE_OF_EACH[kind]()
    assert_ok(fit)
    getattr(fit, quantity).iloc[1] *= 1 + 1e-6
    assert_differs(fit, quantity)


@needs_r
@pytest.mark.parametrize("case", [*MEETS_A_DEPARTURE, "perfect", "zero slope", "tiny p"])
@pytest.mark.parametrize("quantity", ["params", "bse", "pvalues"])
def test_an_excuse_hides_no_edit(case, quantity):
    fit = (MEETS_A_DEPARTURE | FROM_NOISE)[case]()
    getattr(fit, quantity).iloc[1] = 0.01234
    assert_differs(fit, quantity)


@needs_r
def test_fails_on_other_names_and_gaps(kutner):
    kutner.params = kutner.params.rename({"Thigh": "Calf"})
    assert_differs(kutner, "names")
    kutner.bse.iloc[0] = np.nan
    assert_differs(kutner, "bse")
    kutner.resid = kutner.resid.iloc[1:]
    assert_differs(kutner, "resid")


@needs_r
def test_fails_on_a_fault_in_the_fit_itself(kutner):
    fit = kutner._fit
    solution = replace(fit.solution, rss=fit.solution.rss * (1 + 1e-8))
    assert_differs(hm.LinearResults(replace(fit, solution=solution)), "anova_table")


@needs_r
def test_r_builds_its_own_model_matrix(bodyfat, monkeypatch):
    from hatmatrix.formula.registry import FUNCTIONS

    monkeypatch.setitem(FUNCTIONS, "log", FUNCTIONS["log2"])
    assert_differs(hm.lm("Body_Fat ~ log(Thigh)", bodyfat), "params")


@needs_r
def test_leaves_r_as_it_was_and_ignores_its_state():
    state = "capture.output(print(list(ls(globalenv(), all.names = TRUE), options(), search())))"
    fit = hm.lm("Ozone ~ log(Wind) + factor(Month) + ns(Temp, 2)", oracle.data("airquality"))
    oracle.run(
        """d <- 'mine'; log <- lm <- function(...) stop('masked')
        before <- options(contrasts = c('contr.sum', 'contr.poly'), na.action = 'na.fail')"""
    )
    try:
        before = list(oracle.run(state))
        assert_ok(fit)
        assert list(oracle.run(state)) == before
        assert list(oracle.run("d")) == ["mine"]
    finally:
        oracle.run("options(before); rm(log, lm, before)")


@needs_r
def test_printout_has_digits_and_versions_and_is_escaped():
    data = pd.DataFrame({"y": np.sin(T), "<b>": T})
    comparison = assert_ok(hm.rlm("y ~ `<b>`", data))
    first, *lines = repr(comparison).splitlines()
    assert first.startswith(f"hatmatrix {hm.__version__} against R 4.")
    assert "MASS 7." in first
    assert ["nobs", "16.0", "ok"] in [line.split() for line in lines]
    assert "&lt;b&gt;" in comparison._repr_html_()
    assert "<b>" not in comparison._repr_html_()


@needs_r
def test_files_are_gathered(tmp_path):
    data = oracle.data("warpbreaks")
    for name, part in data.groupby("tension", observed=True):
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    assert_ok(hm.lm("breaks ~ wool * tension", str(tmp_path / "*.csv")))


@needs_r
def test_says_when_r_cannot_fit(bodyfat):
    with pytest.raises(hm.ModelError, match=r"R cannot fit.*singular"):
        hm.rlm("Body_Fat ~ Thigh + I(2 * Thigh)", bodyfat).check_against_r()


@pytest.fixture
def mock_quantpsyc(tmp_path):
    """A stand-in under QuantPsyc's name, which returns what an option holds."""
    if has_quantpsyc():
        pytest.skip("the real QuantPsyc is installed")
    (tmp_path / "mock" / "R").mkdir(parents=True)
    (tmp_path / "mock" / "DESCRIPTION").write_text(
        "Package: QuantPsyc\nVersion: 0.0.0\nTitle: A mock for tests, not the real package\n"
    )
    (tmp_path / "mock" / "NAMESPACE").write_text("export(lm.beta)\n")
    (tmp_path / "mock" / "R" / "mock.R").write_text("lm.beta <- function(fit) getOption('mock')\n")
    install = ["R", "CMD", "INSTALL", "--no-test-load", "-l", ".", "mock"]
    subprocess.run(install, cwd=tmp_path, check=True, capture_output=True)
    oracle.run(f"loadNamespace('QuantPsyc', lib.loc = '{tmp_path.as_posix()}')")
    yield lambda values: oracle.run(f"options(mock = c({', '.join(map(repr, values))}))")
    oracle.run("unloadNamespace('QuantPsyc'); options(mock = NULL)")


@needs_r
def test_lm_beta_against_a_mock_of_quantpsyc(mock_quantpsyc, kutner, bodyfat):
    assert "QuantPsyc" in repr(kutner.check_against_r()).splitlines()[0]
    mock_quantpsyc([4.2637045669998423, -2.9287006520636134, -1.561416793915043])
    assert assert_ok(kutner).table.loc["QuantPsyc::lm.beta", "digits"] > 9
    mock_quantpsyc([4.26, -2.93, -1.56])
    assert_differs(kutner, "QuantPsyc::lm.beta")
    interacting = hm.lm("Body_Fat ~ Thigh * Midarm", bodyfat)
    assert assert_ok(interacting).departures == ["QuantPsyc::lm.beta"]


@needs_r
def test_lm_beta_against_the_real_quantpsyc(kutner):
    if not has_quantpsyc():
        assert "QuantPsyc" not in repr(kutner.check_against_r())
        pytest.skip("QuantPsyc is not installed")
    assert assert_ok(kutner).table.loc["QuantPsyc::lm.beta", "digits"] > 9


def test_without_rpy2_says_how_to_get_it(kutner, monkeypatch):
    monkeypatch.setitem(sys.modules, "rpy2", None)
    with pytest.raises(hm.RUnavailableError, match=r"rpy2 is not installed.*pip install rpy2"):
        kutner.check_against_r()


@needs_r
def test_without_r_says_how_to_get_it(tmp_path):
    code = "import hatmatrix as hm; hm.lm('Body_Fat ~ .', hm.dataset('bodyfat')).check_against_r()"
    nowhere = {"PATH": str(tmp_path), "R_HOME": str(tmp_path)}
    ended = subprocess.run(
        [sys.executable, "-c", code], env=nowhere, capture_output=True, text=True
    )
    assert "RUnavailableError: Cannot reach R" in ended.stderr
    assert "Install R" in ended.stderr
