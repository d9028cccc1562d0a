"""R's rules for numbers and tables, on random input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same_text, assign, run, text, value

import hatmatrix as hm
from hatmatrix.numerals import NA, format_numbers, format_pvalues, round_as_r, signif
from hatmatrix.render import cells
from hatmatrix.render.abbreviation import abbreviated
from hatmatrix.render.layout import width

SEEDS = range(6)


def random_numbers(rng, size):
    values = rng.normal(size=size) * 10.0 ** (
        rng.integers(-8, 9) + rng.integers(0, rng.integers(1, 7), size)
    )
    values = signif(values, rng.integers(1, 4)) * 1.0 if rng.random() < 0.15 else values
    special = rng.random(size) < rng.choice([0, 0, 0.2])
    return np.where(special, rng.choice([0, NA, np.nan, np.inf], size), values)


def random_pvalues(rng, size):
    values = rng.random(size) ** rng.choice([1, 3, 10, 60])
    return np.where(rng.random(size) < 0.1, rng.choice([NA, 0, 1], size), values)


def random_table(rng, names):
    rows = [
        f"r{k}" + "x" * rng.integers(rng.choice([3, 25, 60])) for k in range(rng.integers(1, 7))
    ]
    makers = {name: random_pvalues if name.startswith("Pr(") else random_numbers for name in names}
    table = pd.DataFrame({name: make(rng, len(rows)) for name, make in makers.items()}, rows)
    assign("x", table.to_numpy())
    run(
        f"x <- matrix(x, {len(rows)}, dimnames = list(c({str(rows)[1:-1]}), c({str(names)[1:-1]})))"
    )
    return table


@pytest.mark.r
@pytest.mark.parametrize("seed", SEEDS)
def test_numbers(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        values, digits = random_numbers(rng, rng.integers(1, 15)), int(rng.integers(3, 10))
        assign("x", values)
        assert format_numbers(values, digits) == list(
            value(f"trimws(format(x, digits = {digits}))")
        )
        names = [f"n{k}" + "y" * rng.integers(12) for k in range(len(values))]
        theirs = text(f"print(setNames(x, c({str(names)[1:-1]})), digits = {digits})")
        assert_same_text(cells.named_numbers(names, values, digits), theirs)


@pytest.mark.r
@pytest.mark.parametrize("seed", SEEDS)
def test_pvalues_and_rounding(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        pvalues, digits = random_pvalues(rng, rng.integers(1, 6)), int(rng.integers(2, 6))
        assign("x", pvalues)
        theirs = value(f"trimws(format.pval(x, digits = {digits}))")
        assert format_pvalues(pvalues, digits) == list(theirs)
    halves = rng.integers(-9999, 9999, 2000) / 1000
    assign("x", halves)
    for digits in -1, 0, 1, 2:
        np.testing.assert_array_equal(round_as_r(halves, digits), value(f"round(x, {digits})"))


@pytest.mark.r
@pytest.mark.parametrize("seed", SEEDS)
def test_tables(seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        table = random_table(rng, ["Estimate", "Std. Error", "t value", "Pr(>|t|)"])
        if np.isfinite(table.iloc[:, :2].replace(0, np.nan)).any(axis=None):
            assert_same_text(cells.coefficients(table).text(), text("printCoefmat(x, digits = 4)"))
        table = random_table(
            rng, ["Df", "Sum Sq", "RSS", "AIC", "F value", "Pr(>F)"][: rng.integers(2, 7)]
        )
        theirs = text("structure(as.data.frame(x), class = c('anova', 'data.frame'))")
        assert_same_text(cells.anova(table).text(), theirs)
        table = random_table(rng, [f"column{k}" for k in range(rng.integers(1, 12))])
        assert_same_text(cells.plain(table).text(), text("x"))


@pytest.mark.r
def test_abbreviations():
    names = "unique(c(state.name, names(Cars93), rownames(mtcars), 'poly(x, 2)1', 'poly(x, 2)2', 'I(a * b)'))"
    assert abbreviated(list(value(names))) == list(value(f"abbreviate({names})"))


def test_wide_characters_line_up(bodyfat):
    fit = hm.lm(
        "체지방 ~ 삼두근 + Thigh",
        bodyfat.rename(columns={"Body_Fat": "체지방", "Triceps": "삼두근"}),
    )
    rows = str(fit.conf_int()).split("\n")
    assert len({width(row) for row in rows}) == 1
    assert len({len(row) for row in rows}) == 2


def test_a_table_is_a_frame_and_what_is_derived_from_it_is_plain(kutner):
    table = kutner.anova_table()
    assert isinstance(table, pd.DataFrame)
    for derived in (
        table.iloc[:2],
        table * 2,
        table.T,
        table.round(2),
        table.copy(),
        pd.concat([table] * 2),
    ):
        assert type(derived) is pd.DataFrame
    assert type(kutner.vif() * 2) is pd.Series
    assert str(pickle.loads(pickle.dumps(table))) == str(table)
    assert table.to_csv().startswith(",Df,Sum Sq,Mean Sq,F value,Pr(>F)")
    table["note"] = "x"
    assert repr(table) == repr(pd.DataFrame(table))


def test_changing_a_result_does_not_change_the_fit(kutner):
    printed = str(kutner.summary())
    kutner.params.iloc[:] = 0
    table = kutner.summary().coefficients
    table.iloc[:, :] = 0
    kutner.bse.index.name = "changed"
    assert str(kutner.summary()) == printed
    assert kutner.update("~ .").bse.index.name is None


def test_notebook_html_escapes_names(bodyfat):
    name = "<script>alert(1)</script>"
    frame = bodyfat.rename(columns={"Thigh": name}).set_axis([f"{name}{k}" for k in range(20)])
    fit = hm.lm("Body_Fat ~ .", frame)
    shown = [
        *(
            fit,
            fit.summary(),
            fit.anova_table(),
            fit.vif(),
            fit.collinearity(),
            fit.drop1(),
            fit.bptest(),
        ),
        *(
            fit.ridge(0.1),
            fit.ridge(0.1).summary(),
            fit.ridge_trace(),
            fit.standardized(),
            fit.matrices,
        ),
        *(fit.best_subsets(), fit.influence_measures(), fit.outlier_test(), fit.coeftest()),
    ]
    for each in shown:
        assert "<script" not in each._repr_html_()
        assert "&lt;script&gt;" in each._repr_html_()
