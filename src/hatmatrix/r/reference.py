"""What to ask R about the model in `fit`, as code that ends with a named list."""

from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.fitting.negative_binomial import NegativeBinomialFit
from hatmatrix.fitting.robust import RobustFit

_EVERY_FIT = """
version <- function(package) paste(package, utils::packageDescription(package)$Version)
found <- list(
  versions = paste("R", getRversion()),
  variables = as.character(rownames(attr(terms(fit), "factors"))))
"""
_USES_MASS = 'found$versions <- c(found$versions, version("MASS"))'
_ESTIMATES = """
s <- summary(fit)
tests <- function(k) {
  values <- coef(fit)
  values[!is.na(values)] <- coef(s)[, k]
  values
}
found <- c(found, list(
  params = coef(fit), bse = tests(2), tvalues = tests(3), nobs = nobs(fit),
  fittedvalues = fitted(fit), resid = resid(fit),
  predict = predict(fit)))
# R refuses these for some ill-conditioned fits.
found$se_fit <- tryCatch(predict(fit, se.fit = TRUE)$se.fit, error = function(error) NULL)
"""
_LIKELIHOOD = """
found <- c(found, list(
  pvalues = tests(4), df_resid = df.residual(fit), deviance = deviance(fit),
  llf = logLik(fit), aic = AIC(fit), bic = BIC(fit)))
"""
_LINEAR = """
f <- if (is.null(s$fstatistic)) rep(NA_real_, 3) else s$fstatistic
found <- c(found, list(
  scale = s$sigma^2, rsquared = s$r.squared, rsquared_adj = s$adj.r.squared, fvalue = f[1],
  f_pvalue = pf(f[1], f[2], f[3], lower.tail = FALSE), anova = anova(fit)))
"""
_MOMENTS = """
frame <- model.frame(fit)
X <- model.matrix(fit)
X <- X[, attr(X, "assign") > 0, drop = FALSE]
w <- if (is.null(model.weights(frame))) rep(1, nrow(X)) else model.weights(frame)
y <- as.numeric(model.response(frame))
spread <- function(x) sqrt(sum(w * (x - weighted.mean(x, w))^2))
standardized <- function(b) utils::tail(b, ncol(X)) * apply(X, 2, spread) / spread(y)
"""
_BETA = """
found$lm_beta <- standardized(coef(fit))
if (requireNamespace("QuantPsyc", quietly = TRUE)) {
  found$versions <- c(found$versions, version("QuantPsyc"))
  found$QuantPsyc <- tryCatch(QuantPsyc::lm.beta(fit), error = function(error) double())
}
"""
_GENERALIZED = """
found <- c(found, list(
  scale = s$dispersion, null_deviance = fit$null.deviance, anova = anova(fit, test = "{test}")))
"""
_THETA = "found <- c(found, list(theta = fit$theta, theta_se = fit$SE.theta))"
_ROBUST = """
found <- c(found, list(
  pvalues = 2 * pnorm(-abs(tests(3))), scale = fit$s, weights = naresid(fit$na.action, fit$w)))
"""
_RIDGE = """
known <- if (is.null(model.offset(frame))) 0 else model.offset(frame)
y <- y - known
predicted <- drop(model.matrix(fit) %*% ridge)
found <- c(found, list(
  params = ridge, lm_beta = standardized(ridge), nobs = sum(w > 0),
  rsquared = 1 - sum(w * (y - predicted)^2) / spread(y)^2,
  fittedvalues = napredict(fit$na.action, predicted + known),
  predict = napredict(fit$na.action, predicted + known),
  resid = naresid(fit$na.action, y - predicted)))
"""


def questions(fit: Fit, ridge: bool, uses_mass: bool) -> str:
    if ridge:
        parts = [_MOMENTS, _RIDGE]
    elif isinstance(fit, RobustFit):
        parts = [_ESTIMATES, _ROBUST]
    elif isinstance(fit, GlmFit):
        test = "F" if fit.family.estimates_dispersion else "Chisq"
        parts = [_ESTIMATES, _LIKELIHOOD, _GENERALIZED.format(test=test)]
        parts += [_THETA] * isinstance(fit, NegativeBinomialFit)
    else:
        parts = [_ESTIMATES, _LIKELIHOOD, _LINEAR, *[_MOMENTS, _BETA] * bool(fit.design.pieces)]
    return "\n".join([_EVERY_FIT, _USES_MASS * uses_mass, *parts, "found"])
