"""Small inputs on which other tools go wrong. The figures are R 4.5's."""

import numpy as np
import pandas as pd
import pytest
from oracle import assert_agrees, assert_same_text, assign, data, text
from test_kutner import assert_rounds_to

import hatmatrix as hm

pytestmark = [pytest.mark.r, pytest.mark.filterwarnings("error::hatmatrix.HatmatrixWarning")]


def cars(formula="dist ~ speed"):
    return hm.lm(formula, data("cars").astype(int))


def mt(formula, **options):
    return (hm.glm if "family" in options else hm.lm)(formula, data("mtcars"), **options)


def without_control():
    return data("PlantGrowth").query("group != 'ctrl'")


def ordered_cylinders():
    return data("mtcars").astype({"cyl": int}).astype({"cyl": pd.CategoricalDtype(ordered=True)})


def transmission(values):
    frame = data("mtcars")
    return hm.glm("am ~ wt", frame.assign(am=frame.am.map(dict(enumerate(values)))), "binomial")


FIGURES = {
    "0.09996": lambda: cars("dist ~ speed + I(speed^2)").params.iloc[-1],
    "-3.7153": lambda: mt("mpg ~ .").params["wt"],
    "0.88858": lambda: hm.lm("Sepal.Length ~ Petal.Width", data("iris")).params.iloc[1],
    "65.7312": lambda: cars("dist ~ poly(speed, 2)").predict({"speed": [21]}),
    "847.725": lambda: mt("mpg ~ wt + factor(cyl)").anova_table()["Sum Sq"].iloc[0],
    "17.147 7.245 nan": lambda: mt("mpg ~ am + I(1 - am)").params,
    "6.6243": lambda: hm.lm("Temp ~ scale(Ozone)", data("airquality")).params.iloc[1],
    "-5.2293": lambda: mt("mpg ~ scale(wt)").params.iloc[1],
    "4.661 0.865": lambda: hm.lm("weight ~ group", without_control()).params,
    "-8.177": lambda: hm.lm("mpg ~ cyl", ordered_cylinders()).params["cyl.L"],
    "166.029": lambda: mt("mpg ~ wt").aic,
    "11 1.2566 -30.203": lambda: [(f := mt("mpg ~ wt", weights="am")).df_resid, f.bse["wt"], f.llf],
    "0.9649": lambda: mt("mpg ~ wt", weights="hp").cooks_distance().max(),
    "349.79 3": lambda: [
        (t := mt("mpg ~ factor(cyl)*factor(gear)").anova_table(2)).iloc[0, 0],
        t.Df.iloc[2],
    ],
    "36.850 -3.752 -0.0320": lambda: mt("mpg ~ wt + hp").ridge(1 / 32).params,
    "-1.333945 -1.366288 1.579988": lambda: mt("mpg ~ wt*hp").lm_beta(),
    "-4.024 -4.024": lambda: [transmission(x).params["wt"] for x in ([False, True], ["no", "yes"])],
    "-7.699 -1.833": lambda: transmission([False, True]).conf_int().loc["wt"],
    "0.000045": lambda: hm.glm("Volume ~ Height", data("trees"), "Gamma", link="log").pvalues[
        "Height"
    ],
    "12.8956": lambda: mt("carb ~ wt + offset(log(hp))", family="poisson").null_deviance,
    "2.2348": lambda: mt("carb ~ wt", family="poisson", offset="log(hp)").predict(
        data("mtcars")[:1], type="response"
    ),
}


@pytest.mark.parametrize("printed", FIGURES)
def test_figure(printed):
    assert_rounds_to(FIGURES[printed](), printed)


@pytest.mark.parametrize("name", ["N", "C", "I", "class", "체지방", "T", "pi", "lambda"])
def test_any_name_is_a_column(name):
    npk = data("npk").rename(columns={"N": name})
    assert_rounds_to(hm.lm(f"yield ~ block + {name}", npk).params[f"{name}1"], "5.617")


def test_nullable_integers():
    air = data("airquality")[["Ozone", "Temp"]].astype("Int64")
    fit = hm.lm("Ozone ~ Temp", air)
    assert_rounds_to(fit.params["Temp"], "2.4287")
    assert "(37 observations deleted due to missingness)" in str(fit.summary())


def test_an_object_column_of_numbers_is_numeric():
    assert_agrees(hm.lm("dist ~ speed", data("cars").astype(object)).params, cars().params)


def test_the_order_of_text_levels():
    levels = ["f", "É", "e", "B", "b", "A", "a", "9", "20-40", "10", ">40", "<20", "_x"]
    fit = hm.lm("y ~ 0 + g", {"g": levels * 2, "y": np.arange(26.0) ** 2})
    assert " ".join(name[1:] for name in fit.params.index) == "_x <20 >40 10 20-40 9 a A b B e É f"


@pytest.mark.parametrize(
    ("dtype", "size"),
    [("float32", 4097), ("int32", 2**20 + 1), ("int64", 2**40 + 1), ("uint8", 200)],
)
def test_arithmetic_is_in_double_precision(dtype, size):
    x = (size + np.arange(5)).astype(dtype)
    for term in "I(x^2)", "I(x * z)", "x:z":
        matrix = hm.lm(f"y ~ 0 + {term}", {"x": x, "z": x, "y": np.arange(5)}).model_matrix()
        np.testing.assert_array_equal(matrix.iloc[:, 0], x.astype(float) ** 2)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_dates_are_days_and_times_are_seconds(unit):
    times = pd.Series(pd.date_range("2020-01-01", periods=6, unit=unit))
    y = [0, 1.1, 2, 3, 4.1, 5]
    per_day = hm.lm("y ~ t", {"y": y, "t": 18262 + np.arange(6)}).params
    for dates in (
        times.dt.date,
        times.to_numpy().astype("datetime64[D]"),
        times.astype("date32[pyarrow]"),
    ):
        assert_agrees(hm.lm("y ~ t", {"y": y, "t": dates}).params, per_day)
    zoned = times.dt.tz_localize("UTC").dt.tz_convert("Asia/Seoul")
    for moments in times, zoned, times.astype(f"timestamp[{unit}][pyarrow]"), times.astype(object):
        assert_agrees(hm.lm("y ~ t", {"y": y, "t": moments}).params * [1, 86400], per_day)
    assert hm.lm("y ~ t", {"y": y, "t": times}, subset="t >= '2020-01-03'").nobs == 4
    assert (
        hm.lm("y ~ 0 + factor(t)", {"y": y, "t": times.dt.date}).params.index[0]
        == "factor(t)2020-01-01"
    )


@pytest.mark.parametrize("factor", [1e150, 1e-150])
def test_extreme_scales(factor):
    frame = data("mtcars")
    scaled = frame.assign(wt=frame.wt * factor, hp=frame.hp * factor)
    assert_agrees(hm.lm("mpg ~ wt + hp", scaled).tvalues, mt("mpg ~ wt + hp").tvalues)
    assert_agrees(hm.lm("mpg ~ wt + hp", scaled).vif(), mt("mpg ~ wt + hp").vif())


@pytest.mark.parametrize("rows", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("formula", ["mpg ~ wt + hp", "mpg ~ 1", "mpg ~ 0", "mpg ~ 0 + wt"])
def test_few_rows(rows, formula):
    frame = data("mtcars").iloc[2 : 2 + rows]
    assign("d", frame)
    fit = hm.lm(formula, frame)
    assert_same_text(fit.summary(), text(f"summary(lm({formula}, d))"))
    assert_same_text(fit, text(f"lm({formula}, d)"))


def test_the_response_on_both_sides():
    with pytest.warns(hm.FormulaWarning, match="mpg was dropped"):
        fit = mt("mpg ~ wt + mpg")
    assert_agrees(fit.params, mt("mpg ~ wt").params)


def test_duplicate_row_labels():
    air = data("airquality")
    repeated = air.set_axis(air.Month)
    fit, plain = (
        hm.lm("Ozone ~ Solar.R", x, weights=x.Temp, na_action="exclude") for x in (repeated, air)
    )
    assert fit.resid.index.equals(repeated.index)
    np.testing.assert_array_equal(fit.resid, plain.resid)
    np.testing.assert_array_equal(fit.predict(repeated), plain.predict(air))


def test_prediction_keeps_incomplete_rows():
    predicted = cars().predict({"speed": [10, np.nan, 20]}, interval="confidence")
    assert list(predicted.isna().all(axis=1)) == [False, True, False]


def test_fits_to_different_rows_cannot_be_compared():
    air = data("airquality")
    with pytest.raises(hm.ModelError, match=r"different rows \(116 rows, 111 rows\)"):
        hm.anova(hm.lm("Ozone ~ Temp", air), hm.lm("Ozone ~ Temp + Solar.R", air))
    with pytest.raises(hm.ModelError, match="different rows"):
        hm.anova(mt("mpg ~ wt", subset="1:20"), mt("mpg ~ wt + hp", subset="2:21"))


def test_a_rank_deficient_fit_warns_only_of_rows_it_cannot_estimate():
    fit = mt("mpg ~ factor(cyl) * factor(gear)")
    assert fit.predict(data("mtcars")).notna().all()
    with pytest.warns(
        hm.CollinearityWarning, match=r"cannot estimate 1 of these rows \(such as 1\)"
    ):
        fit.predict({"cyl": [4, 8], "gear": [4, 4]})


def test_a_fit_that_does_not_converge_says_so():
    with pytest.warns(hm.ConvergenceWarning, match="did not converge in 2"):
        fit = mt("am ~ wt", family="binomial", maxit=2)
    assert not fit.converged
    assert "Warning: The fit did not converge" in str(fit.summary())
