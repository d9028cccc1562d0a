"""One table of cases for pandas, polars, files and Dask alike."""

import os
import pickle
import warnings
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from oracle import assert_agrees

import hatmatrix as hm

SPLITS = [0, 40, 40, 41, 150, 290, 300]  # one part is empty, and one has a single row


def make_frame():
    rng, n = np.random.default_rng(5), SPLITS[-1]
    frame = pd.DataFrame(
        {"x": rng.uniform(1, 9, n), "z": rng.normal(size=n), "k": rng.integers(0, 12, n)}
    )
    frame["g"] = rng.choice(["b", "c", "D"], n)
    frame.loc[292:, "g"] = "a"  # the first level appears only in the last part
    frame["drift"] = np.arange(n) // 41 * 1.0  # constant within the first parts
    frame["gap"] = np.where(frame.index < 41, np.nan, rng.normal(size=n))
    frame["label"] = np.where(frame.index < 41, None, rng.choice(["u", "v"], n))
    frame["y"] = 9 + frame.x / 2 + (frame.g == "c") + rng.normal(size=n)
    frame["count"] = rng.negative_binomial(3, 3 / (3 + frame.x))
    return frame


FRAME = make_frame()
PARTS = [FRAME[a:b] for a, b in pairwise(SPLITS)]


@pytest.fixture(scope="module", params=["polars", "parquet", "csv", "dask"])
def source(request, tmp_path_factory):
    if request.param == "polars":
        yield pl.from_pandas(FRAME)
    elif request.param == "dask":
        with dask.config.set(scheduler="synchronous"):
            yield dd.from_map(lambda k: PARTS[k], range(len(PARTS)), meta=FRAME[:0])
    else:
        folder = tmp_path_factory.mktemp(request.param)
        for number, part in enumerate(PARTS):
            getattr(part, f"to_{request.param}")(
                folder / f"part{number}.{request.param}", index=False
            )
        yield str(folder / f"*.{request.param}")


def computed(result):
    return result.compute() if hasattr(result, "compute") else result


@pytest.mark.parametrize(
    ("function", "formula", "options"),
    [
        (hm.lm, "y ~ x + z + drift", {}),
        (hm.lm, "y ~ x * g + factor(k)", {"weights": "1/x", "subset": "z > -1"}),
        (hm.lm, "y ~ gap + label + I(2 * gap)", {"na_action": "exclude"}),
        (hm.lm, "log(y) ~ poly(x, 3) + scale(gap) + ns(z, 3) + I(k - mean(k))", {"offset": "z/9"}),
        (
            hm.lm,
            "y ~ cut(x, quantile(x)) + relevel(factor(g), 'c') + as.numeric(factor(drift))",
            {},
        ),
        (hm.lm, "y ~ interaction(g, k > 5) + ifelse(is.na(gap), 0, gap) + np.sqrt(x)", {}),
        (hm.lm, "y ~ poly(I(x + 30), 4, raw = TRUE)", {"tol": 1e-12}),
        (hm.glm, "count ~ x + g", {"family": "quasipoisson", "offset": "z/9"}),
        (hm.glm, "label ~ x + factor(k)", {"family": "binomial"}),
        (hm.glm_nb, "count ~ log(x)", {}),
        (hm.rlm, "y ~ x + g", {}),
    ],
)
def test_fits(source, function, formula, options):
    fit, expected = function(formula, source, **options), function(formula, FRAME, **options)
    assert_agrees(fit.summary().coefficients, expected.summary().coefficients)
    assert_agrees(computed(fit.resid), expected.resid)
    assert str(fit.summary()).split("\n\n", 1)[1] == str(expected.summary()).split("\n\n", 1)[1]


METHODS = {
    "anova 1": lambda fit: fit.anova_table(),
    "anova 2": lambda fit: fit.anova_table(2),
    "anova 3": lambda fit: fit.anova_table(3),
    "anova of two": lambda fit: hm.anova(fit.update("~ x"), fit),
    "vif": lambda fit: fit.vif(),
    "lm_beta": lambda fit: fit.lm_beta(),
    "ridge": lambda fit: fit.ridge("hkb").params,
    "ridge rows": lambda fit: fit.ridge(0.1).resid,
    "step": lambda fit: fit.step("~ . + drift + gap + label", trace=False).params,
    "add1": lambda fit: fit.add1("~ . + factor(k)", "F"),
    "subsets": lambda fit: fit.best_subsets().iloc[:, 1:],
    "HC3": lambda fit: fit.coeftest("HC3"),
    "clusters": lambda fit: fit.coeftest(cluster="k"),
    "influence": lambda fit: fit.influence_measures(),
    "outliers": lambda fit: fit.outlier_test(),
    "bptest": lambda fit: fit.bptest().pvalue,
    "dwtest": lambda fit: fit.dwtest().pvalue,
    "boxcox": lambda fit: fit.boxcox().loglik,
    "tukey": lambda fit: fit.tukey_hsd("g"),
    "lack of fit": lambda fit: fit.update("~ k + g").lack_of_fit(),
    "model matrix": lambda fit: fit.model_matrix(),
    "augment": lambda fit: computed(fit.augment()).drop(columns="g"),
    "predict": lambda fit: fit.predict(FRAME[:9], interval="prediction"),
}


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.filterwarnings("ignore::hatmatrix.DataWarning")
def test_methods(source, name):
    ours, expected = (METHODS[name](hm.lm("y ~ x * g + z", each)) for each in (source, FRAME))
    assert_agrees(computed(ours), expected)


def test_prediction_streams(source):
    fit = hm.lm("y ~ gap + g", FRAME)
    assert_agrees(computed(fit.predict(source, se_fit=True)), fit.predict(FRAME, se_fit=True))


def write_parts(folder):
    for number, part in enumerate(PARTS):
        part.to_parquet(folder / f"part{number}.parquet")
    return str(folder / "*.parquet")


def test_a_fit_of_numbers_reads_its_files_once_and_only_its_columns(tmp_path, monkeypatch):
    from hatmatrix.data.fileset import FileSet

    finished, chunks = [], FileSet.chunks

    def counted(self, columns):
        yield from chunks(self, columns)
        finished.append(columns)

    monkeypatch.setattr(FileSet, "chunks", counted)
    assert hm.lm("y ~ x + z", write_parts(tmp_path)).anova_table().Df.sum() == len(FRAME) - 1
    assert finished == [["y", "x", "z"]]


def test_a_later_pass_notices_changed_files(tmp_path):
    fit = pickle.loads(pickle.dumps(hm.lm("y ~ x", write_parts(tmp_path))))
    assert len(fit.resid.head(3)) == 3
    PARTS[0][:9].to_parquet(tmp_path / "part0.parquet")
    assert fit.params.notna().all()
    for later in fit.resid.compute, lambda: fit.coeftest("HC0"):
        with pytest.raises(hm.DataError, match=r"part0\.parquet.*changed"):
            later()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ np.mean(x):z", {}, "may need all rows"),
        ("y ~ I(x * 1:300)", {}, "cannot be streamed"),
        ("y ~ x", {"subset": "1:10"}, "must be a condition"),
        ("y ~ x", {"weights": np.ones(300)}, "column's name"),
        ("y ~ x", {"subset": "x > 99"}, "no rows"),
    ],
)
def test_what_cannot_be_streamed_exactly_is_refused(tmp_path, formula, options, message):
    with pytest.raises(hm.HatmatrixError, match=message):
        hm.lm(formula, write_parts(tmp_path), **options)


def test_a_stray_word_matters_only_in_a_column_that_is_used(tmp_path):
    path = tmp_path / "one.csv"
    FRAME.astype({"z": object}).assign(z=lambda d: d.z.mask(d.index == 7, "oops")).to_csv(
        path, index=False
    )
    assert_agrees(hm.lm("y ~ x", path).resid, hm.lm("y ~ x", FRAME).resid)
    with pytest.raises(hm.DataError, match="oops"):
        hm.lm("y ~ z", path)


def test_a_cluster_gives_the_same_answer_when_a_worker_dies(tmp_path):
    formula, marker = "y ~ poly(x, 2) + g", tmp_path / "killed"

    def part(number, frame, splits):
        if number == 4 and not marker.exists():
            marker.touch()
            os._exit(1)
        return frame[splits[number] : splits[number + 1]]

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with warnings.catch_warnings(), LocalCluster(**options) as cluster, Client(cluster):
        warnings.simplefilter("ignore", ResourceWarning)
        table = dd.from_map(part, range(6), frame=FRAME, splits=SPLITS, meta=FRAME[:0])
        fit, expected = hm.lm(formula, table), hm.lm(formula, FRAME)
        assert marker.exists()
        assert_agrees(fit.summary().coefficients, expected.summary().coefficients)
        assert isinstance(fit.resid, dd.Series)
        assert_agrees(fit.cooks_distance().compute(), expected.cooks_distance())
        poisson = [hm.glm("count ~ x", each, "poisson").coeftest("HC0") for each in (table, FRAME)]
        assert_agrees(*poisson)


def test_dates_in_files_are_days_and_new_times_are_converted(tmp_path):
    times = pd.to_datetime(18262 + FRAME.k, unit="D")
    dated = FRAME[["y"]].assign(t=times.dt.date)
    dated.to_parquet(path := tmp_path / "dated.parquet")
    expected = hm.lm("y ~ as.numeric(t)", dated.assign(t=18262 + FRAME.k))
    for data in path, [path], dd.read_parquet(path):
        fit = hm.lm("y ~ as.numeric(t)", data)
        assert_agrees(fit.params, expected.params)
        assert_agrees(fit.predict({"t": times}), expected.fittedvalues)


def test_scanning_takes_reading_options(tmp_path):
    (tmp_path / "1.csv").write_text("y,g\n1,01\n2,01\n")
    (tmp_path / "2.csv").write_text("y,g\n5,x\n8,x\n")
    with pytest.raises(hm.DataError, match="scan_table"):
        hm.lm("y ~ g", tmp_path)
    fit = hm.lm("y ~ g", hm.scan_table(tmp_path, text=["g"]))
    assert_agrees(fit.params, [1.5, 5])
    assert_agrees(np.asarray(fit.augment()[".hat"]), [0.5] * 4)
