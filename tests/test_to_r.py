"""Translation into R, and the script that Rscript runs."""

import datetime
import os
import subprocess

import numpy as np
import oracle
import pandas as pd
import patsy
import pytest

import hatmatrix as hm
from hatmatrix.r import data as gathering
from hatmatrix.r.script import model_code

pytestmark = pytest.mark.filterwarnings("ignore::hatmatrix.HatmatrixWarning")
needs_r = pytest.mark.r

# The caller's constants, which formulas below name.
d, degree, knots, cutoff, chosen = 2, 3, [0.3, 0.6], 1 / 3, ["a", "B"]
negative, start_day, summed = -1.5, datetime.date(2020, 1, 20), patsy.Sum("B")


@pytest.fixture(scope="module")
def frame():
    rng, n = np.random.default_rng(1), 80
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n), "D")
    columns = {
        "y": rng.normal(size=n),
        "x": rng.uniform(0.1, 0.9, n),
        "a b": rng.normal(size=n),
        "gappy": np.where(np.arange(n) % 9, rng.normal(size=n), np.nan),
        "count": rng.negative_binomial(2, 0.3, n),
        "size": rng.choice([100_000, 200_000, 7], n),
        "g": rng.choice(["a", "B", "_c", "É"], n),
        "digits": rng.choice(["10", "9", "2.5"], n),
        "f": pd.Categorical(rng.choice(["z", "m", "a"], n), ["z", "unused", "m", "a"]),
        "o": pd.Categorical(rng.choice(["lo", "mid", "hi"], n), ["lo", "mid", "hi"], ordered=True),
        "flag": pd.array(np.where(np.arange(n) == 4, None, rng.random(n) < 0.5), "boolean"),
        "day": days.date,
        "time": days.tz_localize("Asia/Seoul"),
    }
    return pd.DataFrame(columns, [f"row {k}" for k in range(n)])


def rscript(scripts, then, folder, locale="C"):
    """The lines that `then` prints after each script, all run in one R that starts in `folder`."""
    each = f"{{ capture.output(source(script, local = TRUE)); {then} }}"
    command = ["Rscript", "-e", f"for (script in commandArgs(TRUE)) local({each})", *scripts]
    environment = {**os.environ, "LC_ALL": locale}
    ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.splitlines()


def assert_r_agrees(fit):
    comparison = fit.check_against_r()
    assert comparison.ok, comparison


@needs_r
@pytest.mark.parametrize(
    "right",
    [
        *("C(g, Sum)", "C(g, Sum('a')) * x", "C(g, Treatment('B'))", "C(g, summed)", "C(g)"),
        *("C(size, Helmert)", "C(o, Diff)", "C(g, Poly)", "C(f, sum)", "C(o, helmert, 1)"),
        *("C(o, contr.treatment(3, base = 2))", "C(g, levels = ['É', 'a', 'B'])", "C(flag)"),
        *("C(o, [1, 0, -1])", "C(o, contr.sum)", "C(o, cbind(up = c(-1, 0, 1)))"),
        *('Q("a b") * g', "np.log(x) + np.power(x, 3):g", "np.square(x - 1) + np.abs(gappy)"),
        *("np.where(x > 0.5, x, 0) + np.clip(x, 0.2, 0.7)", "np.round(x, 1) + np.maximum(x, 0.5)"),
        *("I(1/np.add(x, 1))", "I((gappy - np.mean(gappy))/np.std(gappy))", "I(x**2)"),
        *("center(gappy)", "standardize(gappy)", "standardize(x, ddof = 1) + standardize(count)"),
        *("standardize(x, center = False, ddof = 2)", "scale(x, center = False)"),
        *("poly(x, degree) + poly(count, d)", "bs(x, knots = knots)", "I(x > cutoff)"),
        *("I(x * negative^2) + I(np.pi * count) + sin(pi * x)", "I(g %in% chosen)"),
        *("splines::ns(x, 2)", "ns(x, knots = [0.5], boundary_knots = [0, 1])"),
        *("cut(x, [0, 0.5, 1], include_lowest = True)", "I(x - mean(gappy, na_rm = True))"),
        *("g", "relevel(g, 'B')", "interaction(g, flag)", "as.numeric(digits)", "I(g < 'b')"),
        *("digits + I(x * as.numeric(digits))", "ifelse(x > 0.5, 'a', 'B')", "f + o + flag"),
        *("factor(ifelse(x > 0.5, 'a', 'B'))", "factor(size)", "relevel(size, '7')"),
        *("day", "time", "I(day > start_day)", "I(time > '2020-01-20 03:00')", "I(day^2)"),
        *("x - gappy", "x + g - g", "x:count + . - time - digits", "x > 0.5", "y + x", "0"),
    ],
)
def test_translation(frame, right):
    assert_r_agrees(hm.lm(f"y ~ {right}", frame))


@needs_r
@pytest.mark.parametrize("function", [hm.lm, hm.glm, hm.glm_nb, hm.rlm])
def test_options_of_every_function(frame, function):
    x = frame["x"].to_numpy()
    for options in [
        {"weights": x, "offset": frame["x"] / 3, "subset": x < 0.8},
        {"weights": "1/x", "offset": "np.log(x)", "subset": "g != 'a'", "na_action": "exclude"},
        {"subset": "-c(3, 7)", "contrasts": {"g": "sum", "o": np.array([[1], [0], [-2.5]])}},
        {"subset": "c(1:60, 1:5)", "contrasts": {"g": patsy.Treatment("B"), "o": "SAS"}},
    ]:
        assert_r_agrees(function("count ~ gappy + g + o", frame, **options))


@needs_r
@pytest.mark.parametrize(
    ("function", "formula", "options"),
    [
        (hm.lm, "y ~ x + I(x + count/1e4)", {"tol": 0.01}),
        (hm.lm, "y ~ x", {"weights": "flag"}),
        (hm.glm, "g ~ x", {"family": "binomial", "link": "cloglog", "maxit": 2}),
        (hm.glm, "flag ~ x", {"family": "quasibinomial", "start": [0.1, 1 / 3], "epsilon": 0.01}),
        (hm.glm, "count ~ x", {"family": "quasi", "link": "power(1/3)", "variance": "mu"}),
        (hm.glm, "x ~ y", {"family": "quasi", "variance": "mu(1-mu)"}),
        (hm.glm_nb, "count ~ x", {"link": "identity", "start": [4, 0], "epsilon": 1e-10}),
        (hm.rlm, "y ~ x", {"k": 1, "acc": 1e-8, "maxit": 60}),
        (hm.rlm, "y ~ x", {"psi": "bisquare", "k": 3, "maxit": 3}),
    ],
)
def test_control_options(frame, function, formula, options):
    assert_r_agrees(function(formula, frame, **options))


@needs_r
def test_step_keeps_its_rows(frame):
    fit = hm.lm("y ~ x + gappy + flag", frame, na_action="exclude").step(trace=False)
    assert "gappy" not in fit.formula
    assert fit.nobs == 70
    assert_r_agrees(fit)


@pytest.mark.parametrize("term", ["cr(x, 4)", "cc(x, 4)", "own(x)", "np.logaddexp(x, 1)"])
def test_what_r_lacks_is_named_and_nothing_is_written(frame, tmp_path, term):
    def own(x):
        return x + 1

    fit = hm.lm(f"y ~ {term}", frame)
    with pytest.raises(hm.FormulaError) as caught:
        fit.to_r(tmp_path / "model.R")
    assert str(caught.value).startswith(f"{term} cannot be translated")
    assert not list(tmp_path.iterdir())


def test_code_is_what_one_would_type(frame):
    fit = hm.glm("flag ~ np.log(x) + o", frame, "binomial", subset="x < 0.8")
    words = "fit <- glm(flag ~ log(x) + o, data = d, subset = x < 0.8, family = binomial())"
    assert model_code(fit._fit).split() == words.split()


def test_a_package_named_in_a_formula_is_not_loaded(frame):
    assert "other" not in model_code(hm.lm("y ~ other::log(x)", frame)._fit)


@needs_r
def test_every_kind_of_script_reproduces_its_fit(frame, tmp_path):
    formula = "count ~ ns(x, 2) + C(g, Sum) + ifelse(y > 0, 'a', 'B')"
    fits = [function(formula, frame) for function in (hm.lm, hm.glm, hm.glm_nb, hm.rlm)]
    fits += [fits[0].ridge(0.1), hm.lm(formula, frame, weights=frame["x"]).ridge("gcv")]
    fits.append(hm.lm("y ~ t", {"y": frame["y"].to_numpy(), "t": 1.7e9 + np.arange(80)}))
    scripts = [fit.to_r(tmp_path / f"{k}.R") for k, fit in enumerate(fits)]
    shown = "cat(sprintf('%.17g', if (exists('ridge')) ridge else coef(fit)), fill = 1e4)"
    lines = rscript(scripts, shown, "/")
    assert len(lines) == len(fits)
    for fit, line in zip(fits, lines):
        np.testing.assert_allclose(np.array(line.split(), float), fit.params, rtol=1e-6)


@needs_r
def test_plain_rscript_from_another_folder_prints_our_summary(kutner, tmp_path):
    (tmp_path / "my work").mkdir()
    kutner.to_r(tmp_path / "my work" / "it's a model.R")
    (tmp_path / "my work").rename(tmp_path / "moved here")
    command = ["Rscript", "moved here/it's a model.R"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    oracle.assert_same_text(kutner.summary(), ended.stdout)


@needs_r
def test_data_is_exact_and_only_what_is_used(frame, tmp_path):
    data = frame.assign(x=np.r_[5e-324, -0.0, 0.1 + 0.2, frame["x"].iloc[3:]])
    used = ["y", "x", "gappy", "count", "f", "o", "flag", "day", "time"]
    hm.lm(f"y ~ {' + '.join(used[1:])}", data).to_r(tmp_path / "model.R")
    oracle.run(f"d <- readRDS('{tmp_path.as_posix()}/model-data.rds')")
    read = oracle.value("d")
    assert list(read) == used
    assert read["x"].to_numpy().tobytes() == data["x"].to_numpy().tobytes()
    pd.testing.assert_frame_equal(read[used[:-2]], data[used[:-2]], check_exact=True)
    moments = oracle.value("c(format(d$day[2]), format(d$time[2], usetz = TRUE))")
    assert list(moments) == ["2020-01-02", "2020-01-02 KST"]


@needs_r
def test_repeated_row_labels_are_made_distinct(tmp_path):
    data = pd.DataFrame({"y": [1.0, 3, 2, 5], "x": [1, 2, 3, 4]}, ["a", "a", "a.1", "b"])
    hm.lm("y ~ x", data).to_r(tmp_path / "model.R")
    labels = oracle.value(f"rownames(readRDS('{tmp_path.as_posix()}/model-data.rds'))")
    assert list(labels) == ["a", "a.2", "a.1", "b"]


@needs_r
def test_awkward_names_and_levels_stay_text(frame, tmp_path):
    levels = ['"); file.create("ran"); c("', "`", "a\nb\r", "\\", "NA", "", "체\u202e\x01", "'#"]
    names = ['`); file.create("ran"); (`', 'x"\nfile.create("ran")', "체지방 x²"]
    columns = [np.resize(levels, 80), frame["x"], frame["a b"]]
    fit = hm.lm("y ~ .", pd.DataFrame({"y": frame["y"], **dict(zip(names, columns))}))
    command = ["Rscript", fit.to_r(tmp_path / "model.R")]
    with open(command[1], "a") as script:
        script.write("cat(sprintf('%.17g', coef(fit)))\n")
    environment = {**os.environ, "LC_ALL": "C"}
    ended = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    np.testing.assert_allclose(np.array(ended.stdout.splitlines()[-1].split(), float), fit.params)
    assert not (tmp_path / "ran").exists()
    assert_r_agrees(fit)


def test_the_users_files_are_kept(kutner, tmp_path):
    own = [tmp_path / name for name in ("model.csv", "model.rds", "model-data.rds")]
    for path in own:
        path.write_text("mine")
    for _ in range(2):
        assert "model-data-2.rds" in kutner.to_r(tmp_path / "model.R").read_text()
    with pytest.raises(hm.DataError, match=r"must end in \.R"):
        kutner.to_r(own[0])
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert len(list(tmp_path.iterdir())) == 5


def test_a_missing_folder_is_an_error(kutner, tmp_path):
    with pytest.raises(hm.DataError, match="Cannot write"):
        kutner.to_r(tmp_path / "absent" / "model.R")


@needs_r
def test_dask_is_gathered_up_to_a_limit(frame, tmp_path, monkeypatch):
    import dask.dataframe as dd

    parts = dd.from_pandas(frame.drop(columns="day").reset_index(drop=True), npartitions=3)
    fit = hm.lm("y ~ gappy + g + f + flag + time", parts, subset="x < 0.8")
    assert_r_agrees(fit)
    monkeypatch.setattr(gathering, "MOST_GATHERED_VALUES", 100)
    with pytest.raises(hm.DataError, match="limit is 100 values"):
        fit.to_r(tmp_path / "model.R")
