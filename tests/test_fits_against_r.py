"""A fit's own numbers and printouts."""

import pytest
from cases import ALIASED_GENERALIZED, GENERALIZED, LIKELIHOOD, LINEAR, NEGATIVE_BINOMIAL, ROBUST
from oracle import assert_agrees, assert_same_text, text, value

pytestmark = pytest.mark.r


@pytest.mark.parametrize("model", LIKELIHOOD + ROBUST)
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda fit: fit.params, "coef(fit)"),
        (lambda fit: fit.summary().coefficients, "coef(summary(fit))"),
        (lambda fit: fit.cov_params(), "vcov(fit)"),
        (lambda fit: fit.resid, "resid(fit)"),
        (lambda fit: fit.fittedvalues, "fitted(fit)"),
        (lambda fit: fit.model_matrix(), "model.matrix(fit)"),
        (lambda fit: fit.nobs, "nobs(fit)"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_numbers(model, ours, theirs):
    model.check(ours, theirs)


@pytest.mark.parametrize("model", LIKELIHOOD + ROBUST)
def test_printouts(model):
    fit = model.fit()
    assert_same_text(fit.summary(), text("summary(fit)"))
    assert_same_text(fit, text("print(fit)"))


@pytest.mark.parametrize("model", LIKELIHOOD)
def test_likelihood(model):
    fit = model.fit()
    for ours, theirs in [
        (fit.llf, "logLik"),
        (fit.aic, "AIC"),
        (fit.bic, "BIC"),
        (fit.deviance, "deviance"),
        (fit.df_resid, "df.residual"),
    ]:
        assert_agrees(ours, value(f"as.numeric({theirs}(fit))"), model.tolerance)


@pytest.mark.parametrize("model", LIKELIHOOD)
@pytest.mark.parametrize("kind", ["deviance", "pearson", "working", "response", "partial"])
def test_residuals(model, kind):
    model.check(lambda fit: fit.residuals(kind), f"residuals(fit, '{kind}')")


@pytest.mark.parametrize("model", LINEAR)
def test_linear_statistics(model):
    fit = model.fit()
    for name in ("rsquared", "rsquared_adj", "fvalue", "f_pvalue"):
        assert getattr(fit.summary(), name) == getattr(fit, name)
    assert_agrees(fit.summary().sigma, value("sigma(fit)"))
    assert_agrees(fit.scale, value("sigma(fit)^2"))
    assert_agrees(fit.rsquared, value("summary(fit)$r.squared"))
    assert_agrees(fit.rsquared_adj, value("summary(fit)$adj.r.squared"))
    assert_agrees([fit.fvalue, fit.df_model, fit.df_resid], value("summary(fit)$fstatistic"))
    assert_agrees(
        fit.f_pvalue, value("f <- summary(fit)$fstatistic; pf(f[1], f[2], f[3], lower = FALSE)")
    )
    assert_agrees(fit.summary().cov_unscaled, value("summary(fit)$cov.unscaled"))
    model.check(lambda fit: fit.conf_int(), "confint(fit)", printed=True)
    model.check(lambda fit: fit.conf_int(0.001), "confint(fit, level = 0.999)", printed=True)


@pytest.mark.parametrize("model", GENERALIZED + ALIASED_GENERALIZED + NEGATIVE_BINOMIAL)
def test_generalized_statistics(model):
    fit = model.fit()
    assert fit.iterations == value("fit$iter")[0]
    assert_agrees(fit.null_deviance, value("fit$null.deviance"), model.tolerance)
    assert_agrees(fit.scale, value("summary(fit)$dispersion"), model.tolerance)
    assert_agrees(fit.conf_int(method="wald"), value("confint.default(fit)"), model.tolerance)
    shown = text("print(summary(fit), show.residuals = TRUE)")
    assert_same_text(fit.summary(show_residuals=True), shown)


@pytest.mark.parametrize("model", NEGATIVE_BINOMIAL)
def test_theta(model):
    model.check(lambda fit: [fit.theta, fit.theta_se], "c(fit$theta, fit$SE.theta)")


@pytest.mark.parametrize("model", ROBUST)
def test_robust_statistics(model):
    model.check(lambda fit: fit.weights, "unname(fit$w)")
    model.check(lambda fit: [fit.scale, fit.iterations], "c(fit$s, length(fit$conv))")


@pytest.mark.parametrize("model", ROBUST[:3])
def test_robust_leverage(model):
    model.check(lambda fit: fit.hatvalues(), "hatvalues(fit)")


@pytest.mark.parametrize("model", LIKELIHOOD + ROBUST[:2])
def test_broom(model):
    fit = model.fit()
    tidy, theirs = fit.tidy(), value("as.data.frame(tidy(fit))")
    assert_agrees(tidy.set_index("term"), theirs.set_index("term"), model.tolerance)
    assert_agrees(
        fit.glance().set_axis(["1"]), value("as.data.frame(glance(fit))"), model.tolerance
    )
