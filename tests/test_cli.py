"""The command line."""

import csv
import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import hatmatrix as hm
from hatmatrix.cli import main

FORMULA = "Body_Fat ~ Triceps + Thigh + Midarm"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, bodyfat):
    monkeypatch.chdir(tmp_path)
    bodyfat.to_csv("fat.csv", index=False)

    def command(*arguments, status=0):
        assert main(arguments) == status
        out, error = capsys.readouterr()
        assert not (out if status else error)
        return out or error

    return command


@pytest.mark.parametrize("data", ["bodyfat", "fat.csv"])
def test_the_main_job(run, kutner, data):
    out = run("lm", FORMULA, data, "--anova", "--beta", "--vif", "--ridge", "0.02")
    for part in (
        kutner.summary(),
        kutner.anova_table(),
        kutner.lm_beta(),
        kutner.vif(),
        kutner.ridge(0.02).summary(),
    ):
        assert str(part).strip() in out


def test_standard_input_as_a_real_process(bodyfat, kutner):
    text = bodyfat.to_csv(sep=";", decimal=",", index=False).encode()
    done = subprocess.run(
        [sys.executable, "-m", "hatmatrix", "lm", FORMULA, "-"], input=text, capture_output=True
    )
    assert done.stdout.decode().strip() == str(kutner.summary()).strip()


def test_json_is_valid_and_exact(run, kutner):
    def refuse(constant):
        raise AssertionError(constant)

    out = run(
        "lm",
        FORMULA,
        "fat.csv",
        "--json",
        "--anova-type",
        "2",
        "--ridge",
        "hkb",
        "--ridge-trace",
        "--vif",
        "--conf-int",
    )
    document = json.loads(out, parse_constant=refuse)
    assert document["coefficients"] == kutner.tidy().to_dict("records")
    assert document["anova"][-1]["F value"] is None
    assert document["ridge"]["c"] == kutner.ridge("hkb").c


def test_glm_with_model_options_and_prediction(run, bodyfat):
    options = [
        "--family",
        "Gamma",
        "--link",
        "log",
        "--weights",
        "Midarm",
        "--subset",
        "Thigh > 43",
    ]
    out = run(
        "glm",
        "Body_Fat ~ Thigh",
        "fat.csv",
        *options,
        "--predict",
        "fat.csv",
        "--interval",
        "confidence",
        "--json",
    )
    fit = hm.glm(
        "Body_Fat ~ Thigh", bodyfat, "Gamma", link="log", weights="Midarm", subset="Thigh > 43"
    )
    expected = fit.predict(bodyfat, type="response", interval="confidence")
    assert pd.DataFrame(json.loads(out)["predictions"]).drop(columns="row").equals(expected)


@pytest.mark.parametrize(
    ("direction", "chosen"), [("backward", "Triceps + Midarm"), ("forward", "Thigh")]
)
def test_step(run, direction, chosen):
    out = run("lm", FORMULA, "bodyfat", "--step", direction)
    assert out.startswith("Start:  AIC=")
    assert f"lm(formula = Body_Fat ~ {chosen})" in out


def test_exported_text_cannot_become_a_spreadsheet_formula(run, bodyfat):
    bodyfat.assign(who=["=1+1", " @x", "-2", "ok"] * 5).to_csv("named.csv", index=False)
    run("lm", FORMULA, "named.csv", "--row-names", "who", "--predict", "named.csv", "-o", "out.csv")
    with open("out.csv", newline="") as file:
        assert [row[0] for row in csv.reader(file)][:5] == ["row", "'=1+1", "'@x", "'-2", "ok"]
    run("lm", "Body_Fat ~ Thigh", "fat.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv").estimate[0] < 0


def test_plots_and_reports(run, tmp_path):
    run("lm", FORMULA, "bodyfat", "--ridge-trace", "--plot", "trace.svg", "--report", "fit.html")
    run("lm", FORMULA, "bodyfat", "--plot", "fit.png")
    assert "VIF" in (tmp_path / "trace.svg").read_text()
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    assert "Triceps" in (tmp_path / "fit.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Body_Fat ~ thigh", "fat.csv"], "Did you mean 'Thigh'"),
        (["Body_Fat ~ np.load('fat.csv')", "fat.csv"], "no function np.load"),
        ([FORMULA, "nowhere.csv"], "nowhere.csv"),
        ([FORMULA, "fat.csv", "--ridge", "-1"], "0 or more"),
        ([FORMULA, "fat.csv", "--interval", "confidence"], "needs --predict"),
        ([FORMULA, "fat.csv", "-o", "fat.csv"], "would be overwritten"),
        ([FORMULA, "fat.csv", "-o", "no/such/folder.csv"], "Cannot write"),
        ([FORMULA, "fat.csv", "--plot", "x.doc"], "should end in"),
        ([FORMULA, "latin.csv"], "--encoding"),
    ],
)
def test_an_error_is_one_message_and_leaves_no_file(run, tmp_path, arguments, message):
    (tmp_path / "latin.csv").write_bytes("größe,y\n1,2\n".encode("latin-1"))
    error = run("lm", *arguments, status=2)
    assert error.startswith("hatmatrix: error: ")
    assert message in error
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fat.csv", "latin.csv"]


def test_datasets(run, bodyfat):
    assert "bodyfat_misprint" in run("datasets")
    assert pd.read_csv(io.StringIO(run("datasets", "bodyfat"))).equals(bodyfat)


@pytest.mark.parametrize("arguments", [["--version"], ["--help"], ["glm", "--help"]])
def test_help(arguments, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(arguments)
    assert "hatmatrix" in capsys.readouterr().out


@pytest.mark.r
def test_check(run):
    assert "R" in run("check", FORMULA, "fat.csv")
    assert "R" in run("check", "Body_Fat > 20 ~ Thigh", "fat.csv", "--family", "binomial")


def test_odds_ratios(run, bodyfat):
    out = run(
        "glm",
        "Body_Fat > 20 ~ Thigh",
        "fat.csv",
        "--family",
        "binomial",
        "--exponentiate",
        "--json",
    )
    expected = hm.glm("Body_Fat > 20 ~ Thigh", bodyfat, "binomial").tidy(True, exponentiate=True)
    assert [row["conf.low"] for row in json.loads(out)["ratios"]] == list(expected["conf.low"])
