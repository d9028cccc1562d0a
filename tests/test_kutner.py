"""The published figures of the body fat example."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_agrees, assert_same_text, assign, data, run, value

import hatmatrix as hm

ROOT = Path(__file__).parent.parent
FORMULA = "Body_Fat ~ Triceps + Thigh + Midarm"
RECORDED = (ROOT / "r_reference/kutner.out").read_text(encoding="utf-8")
QUANTPSYC = json.loads((ROOT / "r_reference/quantpsyc_lm_beta.json").read_text())["cases"]
RIDGE_TABLE = {
    0: "4.2637 -2.9287 -1.5614 708.84 564.34 104.61",
    0.002: "1.4407 -0.4113 -0.4813 50.56 40.45 8.28",
    0.004: "1.0063 -0.0248 -0.3149 16.98 13.72 3.36",
    0.006: "0.8300 0.1314 -0.2472 8.50 6.98 2.12",
    0.008: "0.7343 0.2158 -0.2103 5.15 4.30 1.62",
    0.01: "0.6742 0.2684 -0.1870 3.49 2.98 1.38",
    0.02: "0.5463 0.3774 -0.1369 1.10 1.08 1.01",
    0.03: "0.5004 0.4134 -0.1181 0.63 0.70 0.92",
    0.04: "0.4760 0.4302 -0.1076 0.45 0.56 0.88",
    0.05: "0.4605 0.4392 -0.1005 0.37 0.49 0.85",
    0.1: "0.4234 0.4490 -0.0812 0.25 0.37 0.76",
    0.5: "0.3377 0.3791 -0.0295 0.15 0.21 0.40",
    1: "0.2798 0.3101 -0.0059 0.11 0.14 0.23",
}


def assert_rounds_to(values, printed):
    values, figures = np.atleast_1d(values), printed.split()
    assert len(values) == len(figures)
    assert [f"{x:.{len(text.partition('.')[2])}f}" for x, text in zip(values, figures)] == figures


def test_least_squares(kutner):
    assert_rounds_to(kutner.params, "117.085 4.334 -2.857 -2.186")
    assert_rounds_to(kutner.anova_table()["Sum Sq"], "352.27 33.17 11.55 98.40")
    assert_rounds_to(kutner.anova_table("overall").loc["Total", "Sum Sq"], "495.39")
    assert_rounds_to(kutner.fvalue, "21.52")
    assert_rounds_to(kutner.extra_ss(["Thigh", "Midarm"], given="Triceps").statistic, "3.635")


@pytest.mark.parametrize("function", [hm.lm, hm.glm])
def test_ridge(function, bodyfat):
    fit = function(FORMULA, bodyfat)
    assert_rounds_to(fit.ridge(0.02).params, "-7.4034 0.5554 0.3681 -0.1916")
    assert_rounds_to([*fit.lm_beta(), *fit.vif()], RIDGE_TABLE[0])
    trace = fit.ridge_trace(list(RIDGE_TABLE))
    for c, row in RIDGE_TABLE.items():
        assert_rounds_to([*fit.ridge(c).lm_beta(), *fit.ridge(c).vif()], row)
        assert_rounds_to([*trace.coef.loc[c], *trace.vif.loc[c]], row)


def test_the_misprinted_copy(bodyfat):
    misprint = hm.dataset("bodyfat_misprint")
    assert (misprint != bodyfat).sum().sum() == 1
    fit = hm.glm(FORMULA, misprint)
    summary = fit.summary()
    assert_rounds_to(summary.residual_quantiles, "-3.8030 -2.0115 0.4389 1.2766 3.8433")
    assert_rounds_to(fit.params, "16.5509 1.2935 -0.2552 -0.5813")
    assert_rounds_to(fit.bse, "49.9606 1.4991 1.3010 0.7850")
    assert_rounds_to(fit.tvalues, "0.331 0.863 -0.196 -0.740")
    assert_rounds_to(fit.pvalues, "0.745 0.401 0.847 0.470")
    assert_rounds_to([summary.dispersion, fit.aic, fit.iterations], "6.604998 100.05 2")
    assert_rounds_to(
        [fit.null_deviance, summary.df_null, fit.deviance, fit.df_resid], "495.39 19 105.68 16"
    )
    assert_rounds_to(fit.lm_beta(), "1.2725364 -0.2584344 -0.4151709")


def test_we_print_the_recorded_output(kutner):
    misprint = hm.glm(FORMULA, hm.dataset("bodyfat_misprint")).summary(show_residuals=True)
    vif = str(kutner.vif()).rsplit("\n", 1)[0]
    ours = [kutner.summary(), kutner.anova_table(), kutner.lm_beta(), vif, misprint]
    lines = RECORDED.split("\n")
    ridge = next(k for k, line in enumerate(lines) if line.startswith("-7.4034"))
    del lines[ridge - 1 : ridge + 1]
    assert_same_text("\n".join(map(str, ours)), "\n".join(lines))


@pytest.mark.r
def test_the_recorded_output_is_what_r_prints():
    command = ["Rscript", "r_reference/kutner.R"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, check=True, encoding="utf-8")
    assert printed.stdout == RECORDED


def our_fit(call):
    """From calls such as glm(am ~ wt, binomial, mtcars)."""
    function, formula, rest = re.fullmatch(r"(g?lm)\((.*?), (.*)\)", call).groups()
    arguments = rest.replace("data = ", "").split(", ")
    options = {"subset": arguments.pop().removeprefix("subset = ")} if "subset" in rest else {}
    name = arguments.pop()
    frame = hm.dataset(name) if name.startswith("bodyfat") else data(name)
    return getattr(hm, function)(formula, frame, *arguments, **options)


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(c, id=c["call"], marks=[pytest.mark.r] * ("bodyfat" not in c["call"]))
        for c in QUANTPSYC
    ],
)
def test_lm_beta_against_the_quantpsyc_recordings(case):
    ours = our_fit(case["call"]).lm_beta()
    assert list(ours.index) == list(case["lm_beta"])
    assert_agrees(ours, list(case["lm_beta"].values()), 1e-7 if "glm" in case["call"] else 1e-9)


@pytest.mark.r
def test_lm_beta_against_quantpsyc_itself():
    if not value("isTRUE(requireNamespace('QuantPsyc', quietly = TRUE))")[0]:
        pytest.skip("QuantPsyc is not installed; it is only on CRAN")
    for name in "bodyfat", "bodyfat_misprint":
        assign(name, hm.dataset(name))
    for case in QUANTPSYC:
        run(f"fit <- {case['call']}")
        assert_agrees(our_fit(case["call"]).lm_beta(), value("QuantPsyc::lm.beta(fit)"), 1e-7)
