"""VIFs, standardized coefficients and ridge regression."""

import numpy as np
import pytest
from cases import ALIASED, FULL_RANK, GENERALIZED, LINEAR, NEGATIVE_BINOMIAL, ROBUST
from oracle import Model, assert_agrees, assert_same_text, data, run, text, value

import hatmatrix as hm

pytestmark = [pytest.mark.r, pytest.mark.filterwarnings("ignore::hatmatrix.DataWarning")]

BODYFAT = "read.csv('src/hatmatrix/data/sets/bodyfat.csv')"
FOR_MASS = [
    Model("Body_Fat ~ .", BODYFAT),
    Model("Employed ~ .", "longley"),
    Model("prestige ~ income + education + type + offset(women/10)", "Prestige"),
    Model("mpg ~ wt * factor(cyl) + hp", "mtcars"),
]
BEYOND_MASS = [
    Model("mpg ~ wt + hp + factor(gear)", "mtcars", weights="carb - 1"),
    Model("mpg ~ wt + I(2 * wt) + hp + factor(cyl)", "mtcars"),
    Model("mpg ~ .^2", "mtcars", subset="1:20"),
]
# Kutner's correlation transformation, and ridge by plain algebra.
TRANSFORM = """
    mf <- model.frame(fit); X <- model.matrix(fit)[, -1]
    w <- if (is.null(weights(fit))) rep(1, nrow(X)) else weights(fit)
    offset <- if (is.null(fit$offset)) 0 else fit$offset
    y <- model.response(mf) - offset
    m <- cov.wt(cbind(X, y), w, cor = TRUE); p <- ncol(X)
    rxx <- m$cor[1:p, 1:p]; ryx <- m$cor[1:p, p + 1]; s <- sqrt(diag(m$cov))
    standardized <- function(c) solve(rxx + c * diag(p), ryx)
    original <- function(c) {
      b <- standardized(c) * s[p + 1] / s[1:p]
      c("(Intercept)" = m$center[[p + 1]] - sum(b * m$center[1:p]), b)
    }
    vifs <- function(c) { a <- solve(rxx + c * diag(p)); diag(a %*% rxx %*% a) }
"""


@pytest.mark.parametrize(
    "model", FULL_RANK + GENERALIZED + NEGATIVE_BINOMIAL + ROBUST[:1] + FOR_MASS
)
def test_vif(model):
    ours = model.fit().vif()
    assert_agrees(ours, value("vif(fit)"), max(model.tolerance, 1e-9))
    assert_same_text(str(ours).split("\nVIF of")[0].split("\nGVIF^(1/Df) of")[0], text("vif(fit)"))


@pytest.mark.parametrize(
    ("formula", "dependency"),
    [
        ("mpg ~ wt + I(2 * wt)", "I(2 * wt) = 2 * wt."),
        ("mpg ~ am + hp + I(1 - am)", "I(1 - am) = 1 - am."),
        ("mpg ~ wt + hp + qsec + I(hp - wt/4)", "I(hp - wt/4) = -0.25 * wt + hp."),
    ],
)
def test_vif_names_the_dependency(formula, dependency):
    with pytest.raises(hm.ModelError) as raised:
        hm.lm(formula, data("mtcars")).vif()
    assert dependency in str(raised.value)


@pytest.mark.parametrize("model", FOR_MASS + BEYOND_MASS[:1])
def test_condition_indices(model):
    table = model.fit().collinearity()
    run(f"""{TRANSFORM}
        A <- model.matrix(fit) * sqrt(w); e <- svd(sweep(A, 2, sqrt(colSums(A^2)), "/"))
        phi <- t(e$v^2) / e$d^2""")
    assert_agrees(table["Condition index"], value("e$d[1] / e$d"))
    assert_agrees(table.iloc[:, 1:].to_numpy(), value("sweep(phi, 2, colSums(phi), '/')"))


def test_entangled_predictors_are_named():
    rng = np.random.default_rng(0)
    a, b, c, d, e, f, y = rng.normal(size=(7, 200))
    frame = {"y": y, "a": a, "b": b, "sum": a + b + e / 1000, "c": c, "twin": c + f / 100, "d": d}
    assert hm.lm("y ~ .", frame).collinearity().entangled == [["a", "b", "sum"], ["c", "twin"]]
    assert hm.lm("y ~ a + b + c", frame).collinearity().entangled == []


@pytest.mark.parametrize("model", [m for m in LINEAR + GENERALIZED if "cbind" not in m.formula])
def test_lm_beta(model):
    theirs = """
        X <- model.matrix(fit); X <- X[, colnames(X) != "(Intercept)"]; mf <- model.frame(fit)
        w <- if (is.null(model.weights(mf))) rep(1, nrow(X)) else model.weights(mf)
        s <- sqrt(diag(cov.wt(cbind(X, model.response(mf)), w)$cov))
        coef(fit)[colnames(X)] * head(s, -1) / tail(s, 1)"""
    model.check(lambda fit: fit.lm_beta(), theirs)


@pytest.mark.parametrize("model", FOR_MASS + BEYOND_MASS[:1])
def test_standardized(model):
    fit = model.fit()
    star, _ = fit.standardized(), run(TRANSFORM)
    x = star.model_matrix()
    assert_agrees(x.T @ x, value("rxx"))
    assert_agrees(fit.matrices.r_XX, value("rxx"))
    assert_agrees(fit.matrices.r_YX, value("ryx"))
    assert_agrees(star.params, value("standardized(0)"))
    assert_agrees(star.tvalues, value("coef(summary(fit))[-1, 3]"))
    assert_agrees(star.params * star.sd.iloc[-1] / star.sd.iloc[:-1], value("coef(fit)[-1]"))
    assert_agrees(star.cov_params(), value("solve(rxx)") * star.scale)
    assert_agrees(star.fittedvalues, x @ star.params)
    assert star.resid @ star.resid == pytest.approx(1 - fit.rsquared)
    assert star.df_resid == fit.df_resid


@pytest.mark.parametrize("model", FOR_MASS)
def test_ridge_against_mass(model):
    fit, grid = model.fit(), np.array([0, 0.001, 0.02, 1])
    run(
        f"n <- nobs(fit); r <- lm.ridge(formula(fit), d, lambda = n * c({', '.join(map(str, grid))}))"
    )
    assert_agrees(np.array([fit.ridge(c).params for c in grid]), value("coef(r)"))
    trace = fit.ridge_trace(grid)
    assert_agrees(trace.criteria["gcv"].to_numpy(), value("r$GCV"))
    assert_agrees(trace.suggest()[["hkb", "lw"]], value("c(r$kHKB, r$kLW) / n"))
    c = fit.ridge("gcv").c
    finer = value(
        f"lm.ridge(formula(fit), d, lambda = n * c({c}, {c} * c(0.999, 1.001), 10^seq(-7, 1, 0.02)))$GCV"
    )
    assert np.argmin(finer) == 0


@pytest.mark.parametrize("model", FOR_MASS + BEYOND_MASS)
def test_ridge_against_algebra(model):
    ridge = model.fit().ridge(0.03)
    run(f"{TRANSFORM}; f <- drop(cbind(1, X) %*% original(0.03))")
    assert_agrees(ridge.lm_beta(), value("standardized(0.03)"))
    assert_agrees(ridge.params, value("original(0.03)"))
    assert_agrees(ridge.vif().to_numpy(), value("vifs(0.03)"))
    assert_agrees(ridge.fittedvalues, value("f + offset"))
    assert_agrees(ridge.resid, value("y - f"))
    assert_agrees(ridge.predict(data(model.data).iloc[:3]), value("(f + offset)[1:3]"))
    assert_agrees(
        ridge.rsquared, value("1 - sum(w * (y - f)^2) / sum(w * (y - m$center[p + 1])^2)")
    )
    assert_agrees(ridge.df_model, value("sum(diag(solve(rxx + 0.03 * diag(p), rxx)))"))


@pytest.mark.parametrize("model", FOR_MASS + BEYOND_MASS)
def test_the_leave_one_out_rule(model):
    c = model.fit().ridge("loocv").c
    run(f"""{TRANSFORM}
        Z <- cbind(1, scale(X, m$center[1:p], sqrt(colSums(w * sweep(X, 2, m$center[1:p])^2))))
        press <- function(c) sum(sapply(seq_along(y), function(i) {{
          b <- solve(crossprod(Z[-i, ], w[-i] * Z[-i, ]) + diag(c(0, rep(c, p))), crossprod(Z[-i, ], (w * y)[-i]))
          w[i] * (y[i] - Z[i, ] %*% b)^2
        }}))""")
    assert np.argmin(value(f"sapply(c({c}, {c} * c(0.99, 1.01), 10^(-6:1)), press)")) == 0


@pytest.mark.parametrize("model", FOR_MASS[:2] + FOR_MASS[3:] + ALIASED[:1])
def test_the_vif_rule(model):
    ridge = model.fit().ridge("vif", threshold=2)
    run(TRANSFORM)
    assert ridge.rule == "vif"
    assert ridge.vif().max() <= 2
    assert_agrees(2, value(f"max(vifs({ridge.c}))"))


def test_the_bootstrap_resamples_rows():
    cars = data("mtcars")
    ridge = hm.lm("mpg ~ wt + hp + disp", cars, weights="gear").ridge(0.05)
    table = ridge.bootstrap(200, seed=4)
    picks = np.random.default_rng(4).integers(32, size=32)
    first = hm.lm("mpg ~ wt + hp + disp", cars.iloc[picks], weights="gear").ridge(0.05)
    assert_agrees(table.replicates.iloc[0], first.params)
    assert_agrees(table.to_numpy(), table.replicates.quantile([0.025, 0.975]).T.to_numpy())
    assert table.equals(ridge.bootstrap(200, seed=4))
