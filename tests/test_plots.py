"""What the figures hold, against what R puts on its graphics device."""

import io
import subprocess
import sys
from itertools import combinations

import cases
import matplotlib
import numpy as np
import oracle
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.text import Text
from oracle import Model, assert_agrees

import hatmatrix as hm
from hatmatrix.inference import scatter

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("ignore:Not plotting")

BALANCED = Model("breaks ~ wool + tension", "warpbreaks")
LEVERAGE_ONE = Model("mpg ~ wt + factor(carb)", "mtcars")
AWKWARD = [*cases.WEIGHTED, *cases.ZERO_WEIGHTS, *cases.EXCLUDED, cases.NO_INTERCEPT[0]]
GENERALIZED = [cases.GENERALIZED[k] for k in (2, 4, 7, 10)] + cases.NEGATIVE_BINOMIAL[1:2]


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def points(ax):
    if stems := drawn(ax, "stems"):
        return np.array(stems[0].get_segments())[:, 1]
    return np.asarray(drawn(ax, "points")[0].get_offsets())


def line(ax):
    """Its intercept and slope."""
    return np.polyfit(*drawn(ax, "line")[0].get_data(), 1)[::-1]


def texts(ax, gid):
    return [text.get_text() for text in drawn(ax, gid)]


def overlapping(ax, gid):
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in drawn(ax, gid)]
    return any(a.overlaps(b) for a, b in combinations(boxes, 2))


def draw_in_r(code):
    """Leaves the device's record in `xy` (points and curves), `straight` and `written`."""
    oracle.run(
        f"""
        pdf(NULL); dev.control("enable"); {code}
        record <- lapply(recordPlot()[[1]], function(entry) as.list(entry[[2]])); dev.off()
        calls <- function(name) Filter(function(x) identical(x[[1]]$name, name), record)
        xy <- function(types) {{
          found <- Filter(function(x) x[[3]] %in% types, calls("C_plotXY"))[[1]][[2]]
          na.omit(unname(cbind(found$x, found$y)))
        }}
        straight <- calls("C_abline"); written <- calls("C_text")
        """
    )


def assert_panel_agrees(ax, number, tolerance, labelled=True):
    draw_in_r(f"plot(fit, {number})")
    ours, theirs = points(ax), oracle.value("xy(c('p', 'h'))").to_numpy()
    if number == 2:  # rounding orders equal residuals
        ours, theirs = np.sort(ours, axis=0), np.sort(theirs, axis=0)
        assert_agrees(line(ax), oracle.value("unname(unlist(straight[[1]][2:3]))"), 1e-6)
    assert_agrees(ours, theirs, tolerance)
    for trend in drawn(ax, "trend"):  # statsmodels' lowess and R's differ in the fifth digit
        assert_agrees(trend.get_xydata(), oracle.value("xy('l')"), 1e-4)
    if labelled:
        assert texts(ax, "row") == list(oracle.value("unname(written[[length(written)]][[3]])"))


@pytest.mark.r
@pytest.mark.parametrize(
    "model",
    [cases.PLAIN[0], cases.OFFSETS[0], cases.ALIASED[0], LEVERAGE_ONE, *AWKWARD, *GENERALIZED],
)
def test_the_six_panels_are_rs(model):
    axes = model.fit().plot(range(1, 7)).axes
    assert [len(drawn(ax, "trend")) for ax in axes] == [1, 0, 1, 0, 1, 1]
    for number, ax in enumerate(axes, 1):
        assert_panel_agrees(ax, number, 10 * model.tolerance)


@pytest.mark.r
def test_constant_leverage_is_drawn_by_factor_level():
    (ax,) = BALANCED.fit().plot(5).axes
    assert_panel_agrees(ax, 5, 1e-9)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["A", "B"]


@pytest.mark.r
@pytest.mark.parametrize("model", cases.ROBUST[:3])
def test_a_robust_fit_has_the_panels_without_cooks_distance(model):
    fit = model.fit()
    for number, ax in zip((1, 2, 3, 5), fit.plot().axes):
        assert_panel_agrees(ax, number, 1e-6, labelled=number != 5)
        assert not drawn(ax, "contour")
    with pytest.raises(hm.NotApplicableError, match="Cook's distance"):
        fit.plot(4)


def test_contours_are_of_cooks_distance_and_of_the_standardized_residual(kutner):
    five, six = kutner.plot((5, 6)).axes
    h, residual = drawn(five, "contour")[0].get_data()
    np.testing.assert_allclose(residual**2 * h / (1 - h) / 4, 0.5)
    (_, odds), (_, cook) = drawn(six, "contour")[0].get_data()
    assert cook == pytest.approx(0.5**2 * odds / 4)


def test_rows_of_leverage_one_are_named_in_a_warning(bodyfat):
    fit = hm.lm("Body_Fat ~ Thigh + own", bodyfat.assign(own=bodyfat.index == 7))
    with pytest.warns(hm.DataWarning, match="leverage one: 7"):
        assert [len(points(ax)) for ax in fit.plot().axes] == [20, 19, 19, 19]


@pytest.mark.r
@pytest.mark.parametrize("model", [cases.PLAIN[3], cases.NO_INTERCEPT[0], *cases.WEIGHTED])
def test_added_variables_are_cars(model):
    fit = model.fit()
    slopes = fit.params.drop("(Intercept)", errors="ignore")
    draw_in_r("added <- avPlots(fit, ask = FALSE)")
    for k, (ax, slope) in enumerate(zip(fit.plot_added_variable().axes, slopes, strict=True), 1):
        assert_agrees(points(ax), oracle.value(f"added[[{k}]]"), 1e-8)
        assert line(ax)[1] == pytest.approx(slope)


@pytest.mark.r
@pytest.mark.parametrize(
    "model",
    [cases.ALIASED[0], cases.OFFSETS[0], *cases.ZERO_WEIGHTS, *GENERALIZED, cases.ROBUST[0]],
)
def test_an_added_variable_is_a_residual_of_the_last_weighted_regression(model):
    fit = model.fit()
    ours = points(fit.plot_added_variable(fit.params.index[1]).axes[0])
    oracle.run(
        """
        X <- model.matrix(fit)[, !is.na(coef(fit))]
        w <- if (inherits(fit, "rlm")) fit$w else fit$weights
        if (is.null(w)) w <- rep(1, nrow(X))
        z <- X %*% na.omit(coef(fit)) + fit$residuals
        added <- lm.wfit(X[, -2], cbind(X[, 2], z), w)$residuals[w > 0, ]
        """
    )
    # The last weights are one iteration older than the residuals.
    assert_agrees(ours, oracle.value("added"), 1e-3 if model.function != "lm" else 1e-9)


@pytest.mark.r
@pytest.mark.parametrize(
    ("model", "term"),
    [
        (Model("prestige ~ log(income) + poly(women, 2) + type", "Prestige"), "log(income)"),
        (Model("prestige ~ log(income) + poly(women, 2) + type", "Prestige"), "poly(women, 2)"),
        (cases.WEIGHTED[0], "hp"),
        (cases.NO_INTERCEPT[0], "Girth"),
        (cases.OFFSETS[1], "wt"),
        (Model("carb ~ wt + hp", "mtcars", family="poisson"), "hp"),
    ],
)
def test_components_are_cars(model, term):
    (ax,) = model.fit().plot_component_residual(term).axes
    draw_in_r(f"crPlot(fit, '{term}')")
    assert_agrees(points(ax), oracle.value("xy('p')"), 10 * model.tolerance)
    component = oracle.value(f"predict(fit, type = 'terms')[, '{term}']")
    assert_agrees(np.polyval(line(ax)[::-1], points(ax)[:, 0]), component, 1e-6)


@pytest.mark.r
def test_a_factors_component_is_rs_boxplot():
    (ax,) = cases.WEIGHTED[1].fit().plot_component_residual("type").axes
    oracle.run("box <- boxplot(resid(fit, 'partial')[, 'type'] ~ fit$model$type, plot = FALSE)")
    whiskers, medians = (np.array(drawn(ax, g)[0].get_segments()) for g in ("whiskers", "medians"))
    assert_agrees(whiskers[:, :, 1], oracle.value("t(box$stats[c(1, 5), ])"))
    assert_agrees(medians[:, 0, 1], oracle.value("box$stats[3, ]"))
    assert_agrees(points(ax)[:, 1], oracle.value("box$out"))


def test_aliased_and_crossed_terms_are_left_out(bodyfat):
    fit = hm.lm("Body_Fat ~ Thigh + I(2 * Thigh) + Triceps * Midarm", bodyfat)
    for plot, count in ((fit.plot_added_variable, 4), (fit.plot_component_residual, 1)):
        with pytest.warns(hm.CollinearityWarning, match=r"aliased: I\(2 \* Thigh\)"):
            assert len(plot().axes) == count
    with pytest.raises(hm.ModelError, match="Midarm: part of an interaction"):
        fit.plot_component_residual("Midarm")
    with pytest.raises(hm.ModelError, match="aliased"):
        fit.plot_added_variable("I(2 * Thigh)")


@pytest.mark.r
@pytest.mark.parametrize("robust", [True, False])
def test_the_trend_of_binned_rows_is_close_to_rs_lowess(robust):
    generator = np.random.default_rng(1)
    x = generator.normal(size=30_000)
    y = np.sin(x) + generator.exponential(size=len(x))
    oracle.assign("x", x), oracle.assign("y", y)
    theirs = oracle.value(f"as.data.frame(lowess(x, y, iter = {3 * robust}))")
    at, ours = scatter.trend(x, y, robust)
    np.testing.assert_allclose(ours, np.interp(at, theirs["x"], theirs["y"]), atol=0.02)


def test_the_trend_of_mostly_equal_x_joins_the_groups():
    x, y = np.repeat([0.0, 1.0], [9, 2]), np.arange(11.0)
    assert scatter.trend(x, y, robust=False)[1].tolist() == [4] * 9 + [9.5] * 2


def test_many_rows_are_thinned_but_outliers_stay():
    data = pd.DataFrame(np.random.default_rng(2).normal(size=(200_000, 2)), columns=["x", "y"])
    data.loc[[5, 70_000, 199_999, 8, 9], "y"] = [-30, 25, 20, 15, -10]
    residuals, cook = hm.lm("y ~ x", data).plot((1, 4)).axes
    assert texts(residuals, "row") == ["5", "70000", "199999"]
    assert len(points(residuals)) < 17_000
    assert np.count_nonzero(np.abs(points(residuals)[:, 1]) > 9) == 5
    assert len(points(cook)) <= 600
    assert points(cook)[:, 1].max() == pytest.approx(hm.lm("y ~ x", data).cooks_distance().max())


def test_a_file_is_drawn_like_its_frame(bodyfat, kutner, tmp_path):
    for k, part in enumerate((bodyfat[:9], bodyfat[9:])):
        part.to_parquet(tmp_path / f"{k}.parquet", index=False)
    streamed = hm.lm(kutner.formula, str(tmp_path / "*.parquet"))
    for method in ("plot", "plot_added_variable", "plot_component_residual"):
        for ours, theirs in zip(getattr(streamed, method)().axes, getattr(kutner, method)().axes):
            assert_agrees(points(ours), points(theirs), 1e-7)


@pytest.mark.parametrize(
    ("c", "scale"),
    [(None, "symlog"), (np.geomspace(1e-4, 1), "log"), (np.linspace(1, 0), "linear")],
)
def test_the_ridge_trace_shows_its_whole_grid(kutner, c, scale):
    trace = kutner.ridge_trace(c)
    for ax, table in zip(trace.plot().axes, (trace.coef, trace.vif), strict=True):
        assert (ax.get_xscale(), ax.get_xlim()) == (scale, (trace.c.min(), trace.c.max()))
        assert_agrees(np.transpose([x.get_ydata() for x in drawn(ax, "trace")]), table.sort_index())
        assert [x.get_xdata()[0] for x in drawn(ax, "suggestion")] == list(trace.suggest())
        assert texts(ax, "name") == list(table.columns)
    assert drawn(ax, "threshold")[0].get_ydata()[0] == 10


def test_a_crowded_trace_keeps_its_names_apart_and_says_what_it_leaves_out():
    data = pd.DataFrame(np.random.default_rng(3).normal(size=(60, 26))).add_prefix("x")
    upper, lower = hm.lm("x0 ~ .", data).ridge_trace([0, 0.001]).plot().axes
    assert not overlapping(upper, "name")
    assert not overlapping(lower, "name")
    assert "off the grid: gcv" in lower.get_title("right")
    assert "16 of 25" in lower.get_title("right")


def test_bias_and_variance_are_drawn_about_the_least_squares_fit(kutner):
    ridge = kutner.ridge(0.02)
    (ax,) = ridge.plot_bias_variance("Thigh").axes
    (x, density), (ridge_x, _) = (curve.get_data() for curve in drawn(ax, "density"))
    assert [x.mean(), ridge_x.mean()] == pytest.approx([f.params["Thigh"] for f in (kutner, ridge)])
    assert density.max() == pytest.approx(1 / (kutner.bse["Thigh"] * np.sqrt(2 * np.pi)))
    assert "least squares fit as the truth" in ax.get_xlabel()


def test_the_best_subset_and_the_best_power_are_marked(kutner):
    table, profile = kutner.best_subsets(), kutner.boxcox()
    best = [mark.get_xdata()[0] for ax in table.plot().axes for mark in drawn(ax, "best")]
    assert best == [table["rsquared_adj"].idxmax(), *table[["cp", "aic", "bic", "press"]].idxmin()]
    (ax,) = profile.plot().axes
    assert_agrees(drawn(ax, "profile")[0].get_ydata(), profile.loglik)
    assert drawn(ax, "best")[0].get_xdata()[0] == profile.best
    assert "off the grid" in ax.get_title("right")


def test_names_stay_text(bodyfat):
    bad = r"$\no{$"  # mathtext would refuse to draw it
    data = bodyfat.set_axis([f"a{bad}", "_b", "c", f"y{bad}"], axis=1)
    data = data.assign(c=np.tile([bad, "_"], 10)).rename(index=lambda k: f"_{k}{bad}")
    fit = hm.lm(r"`y$\\no{$` ~ .", data)
    plots = fit.plot, fit.plot_added_variable, fit.plot_component_residual, fit.best_subsets().plot
    for plot in (*plots, fit.ridge_trace().plot, fit.ridge(1).plot_bias_variance):
        plot().savefig(io.BytesIO(), format="raw", dpi=30)
    assert all(text.endswith(bad) for text in texts(fit.plot(1).axes[0], "row"))
    assert "`_b`" in texts(fit.ridge_trace().plot().axes[0], "name")


def test_labels_of_equal_rows_do_not_overlap():
    data = pd.DataFrame({"x": [*range(30), 9, 9, 9], "y": [0, 1] * 15 + [8, 8, 8]})
    assert not overlapping(hm.lm("y ~ x", data).plot(1).axes[0], "row")


def test_given_axes_are_drawn_on(kutner):
    figure = plt.figure()
    axes = figure.subfigures(1, 2)[0].subplots(2, 2)
    assert kutner.plot(axes=axes) is figure
    assert kutner.plot(2, figure.add_subplot()) is figure
    assert axes[1, 1].get_title("left") == "Residuals vs Leverage"
    assert len(plt.get_fignums()) == 1


def test_a_figure_that_a_notebook_has_shown_is_not_left_open(kutner, monkeypatch):
    figure = kutner.plot(1)
    figure._repr_mimebundle_()
    assert plt.get_fignums() == [figure.number]
    monkeypatch.setattr(matplotlib, "get_backend", lambda: "inline")
    figure._repr_mimebundle_()
    assert not plt.get_fignums()
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("ignore::hatmatrix.DataWarning")
@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda fit: fit.plot(7), "numbers 1 to 6"),
        (lambda fit: fit.plot(()), "numbers 1 to 6"),
        (lambda fit: fit.plot("qq"), "numbers 1 to 6"),
        (lambda fit: fit.plot(axes=[]), "needs 4 axes"),
        (lambda fit: fit.plot(1, "left"), "matplotlib axes"),
        (lambda fit: fit.plot_added_variable("Thig"), "Did you mean 'Thigh'"),
        (lambda fit: fit.plot_added_variable(2), "one or more terms"),
        (lambda fit: fit.plot_component_residual("1"), "names no predictor"),
        (lambda fit: fit.update(". ~ 1").plot_added_variable(), "at least one predictor"),
        (lambda fit: fit.update(". ~ 0").plot(), "no coefficients"),
        (lambda fit: fit.update("I(0 * Thigh) ~ .").plot(), "no spread"),
        (lambda fit: fit.update(". ~ factor(Body_Fat + Thigh)").plot(), "degrees of freedom"),
    ],
)
def test_errors_say_why_and_leave_no_figure(kutner, draw, message):
    with pytest.raises(hm.ModelError, match=message):
        draw(kutner)
    assert not plt.get_fignums()


def test_importing_and_fitting_do_not_import_matplotlib():
    code = "import sys, hatmatrix as hm; hm.lm('Thigh ~ .', hm.dataset('bodyfat')); "
    code += "sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_tukey_intervals(bodyfat):
    table = hm.lm("Body_Fat ~ cut(Thigh, 3)", bodyfat).tukey_hsd("cut(Thigh, 3)")
    (ax,) = table.plot().axes
    ends = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    np.testing.assert_allclose(ends, table[["lwr", "upr"]])
    assert [label.get_text() for label in ax.get_yticklabels()] == list(table.index)
