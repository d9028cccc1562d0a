"""The statsmodels result has our numbers, and statsmodels' own tools take it."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cases import LIKELIHOOD
from statsmodels.iolib.summary2 import summary_col
from statsmodels.stats.diagnostic import het_breuschpagan

import hatmatrix as hm

pytestmark = pytest.mark.filterwarnings("ignore::hatmatrix.HatmatrixWarning")


@pytest.mark.r
@pytest.mark.parametrize("model", LIKELIHOOD)
def test_same_numbers(model):
    fit = model.fit()
    result = fit.to_statsmodels()
    for name in "params", "bse", "pvalues":
        expected = getattr(fit, name).dropna()
        pd.testing.assert_series_equal(getattr(result, name), expected, rtol=1e-6, atol=1e-12)
    assert (result.nobs, result.df_resid) == (fit.nobs, fit.df_resid)
    np.testing.assert_allclose(result.fittedvalues, fit.fittedvalues[result.fittedvalues.index])
    if isinstance(result.model, sm.GLM):
        assert result.deviance == pytest.approx(fit.deviance)
    else:
        ours = fit.rsquared, fit.fvalue, fit.llf
        assert (result.rsquared, result.fvalue, result.llf) == pytest.approx(ours)
    if getattr(fit, "family", "").startswith(("binomial", "poisson", "Negative")):
        assert result.llf == pytest.approx(fit.llf)
    assert fit.params.index[0][:10] in str(result.summary())


def test_statsmodels_tests_take_it(kutner):
    result = kutner.to_statsmodels()
    assert isinstance(result.model, sm.OLS)
    statistic = het_breuschpagan(result.resid, result.model.exog)[0]
    assert statistic == pytest.approx(kutner.bptest().statistic)
    np.testing.assert_allclose(result.get_influence().cooks_distance[0], kutner.cooks_distance())
    pvalue = kutner.linear_hypothesis("Triceps = Thigh").pvalue
    assert result.t_test("Triceps = Thigh").pvalue == pytest.approx(pvalue)
    robust = kutner.coeftest("HC3")["Std. Error"]
    np.testing.assert_allclose(result.get_robustcov_results("HC3").bse, robust)


def test_influence_of_a_glm(bodyfat):
    fit = hm.glm("Body_Fat > 20 ~ Midarm", bodyfat, "binomial")
    leverage = fit.to_statsmodels().get_influence().hat_matrix_diag
    np.testing.assert_allclose(leverage, fit.hatvalues(), rtol=1e-3)


def test_regression_tables(kutner, bodyfat):
    from stargazer.stargazer import Stargazer

    fits = [kutner, kutner.update(". ~ . - Thigh"), hm.glm("Body_Fat ~ Thigh", bodyfat, "Gamma")]
    results = [fit.to_statsmodels() for fit in fits]
    for table in str(summary_col(results, float_format="%.3f")), Stargazer(results).render_html():
        assert all(f"{value:.3f}" in table for fit in fits for value in fit.params)


def test_files_are_gathered(kutner, bodyfat, tmp_path):
    bodyfat[:9].to_csv(tmp_path / "a.csv", index=False)
    bodyfat[9:].to_csv(tmp_path / "b.csv", index=False)
    result = hm.lm(kutner.formula, str(tmp_path / "*.csv")).to_statsmodels()
    np.testing.assert_allclose(result.params, kutner.params)


def test_badly_scaled_columns_keep_their_numbers(bodyfat):
    fit = hm.lm("Body_Fat ~ I(Thigh * 1e12) + I(Midarm / 1e9)", bodyfat)
    result = fit.to_statsmodels()
    np.testing.assert_allclose([result.params, result.bse], [fit.params, fit.bse])


def test_other_numbers_are_refused(bodyfat):
    fit = hm.lm("Body_Fat ~ I(Thigh + 1e10) + Midarm", bodyfat)
    with pytest.raises(hm.NotApplicableError, match="other coefficients or errors"):
        fit.to_statsmodels()


@pytest.mark.parametrize(("function", "right"), [(hm.rlm, "Thigh"), (hm.lm, "0")])
def test_what_statsmodels_lacks_is_refused(bodyfat, function, right):
    with pytest.raises(hm.NotApplicableError, match="statsmodels cannot represent"):
        function(f"Body_Fat ~ {right}", bodyfat).to_statsmodels()


def test_new_data_goes_through_the_formula(bodyfat):
    fit = hm.lm("Body_Fat ~ log(Triceps) + Thigh + (Midarm > 27)", bodyfat)
    result = fit.to_statsmodels()
    np.testing.assert_allclose(result.predict(bodyfat[:3]), fit.predict(bodyfat[:3]))
    np.testing.assert_allclose(sm.stats.anova_lm(result)["sum_sq"], fit.anova_table()["Sum Sq"])
