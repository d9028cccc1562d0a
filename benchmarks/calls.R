# What timed R code can call. Packages load on first use, so a process loads only its own tool.

# Arrow's lazy vectors would move the cost of reading into the timed call.
options(arrow.use_altrep = FALSE, warn = -1)

collect_garbage <- function() gc()

read_frame <- function(path) as.data.frame(arrow::read_feather(path, mmap = FALSE))

fit_base <- function(formula, df, family) {
  coef(summary(if (family == "gaussian") lm(formula, df) else glm(formula, family, df)))
}

fit_speedglm <- function(formula, df, family) {
  fit <- if (family == "gaussian") {
    speedglm::speedlm(formula, df)
  } else {
    speedglm::speedglm(formula, df, match.fun(family)())
  }
  summary(fit)$coefficients
}

fit_fixest <- function(formula, df, family) {
  fit <- function(model, ...) {
    model(formula, df, ..., vcov = "iid", lean = TRUE, notes = FALSE,
          nthreads = parallel::detectCores())
  }
  fixest::coeftable(
    if (family == "gaussian") fit(fixest::feols) else fit(fixest::feglm, family = family)
  )
}

fit_biglm <- function(formula, glob) {
  read <- if (endsWith(glob, ".csv")) {
    function(path) data.table::fread(path, nThread = parallel::detectCores())
  } else {
    arrow::read_parquet
  }
  paths <- Sys.glob(glob)
  fit <- biglm::biglm(formula, read(paths[1]))
  for (path in paths[-1]) fit <- update(fit, read(path))
  summary(fit)$mat[, c("Coef", "SE", "p")]
}

spread <- function(x) sqrt(mean((x - mean(x))^2))

# glmnet's default threshold stops too early for its answers to agree with the exact ones.
ridge_glmnet <- function(x, y, constants) {
  glmnet::glmnet(x, y, alpha = 0, lambda = constants * spread(y), control = list(thresh = 1e-13))
}

# leaps gives the whole backward path; step() stops where AIC first fails to fall.
step_leaps <- function(x, y) {
  path <- leaps::regsubsets(x, y, nvmax = ncol(x), method = "backward")
  aic <- length(y) * log(summary(path)$rss) + 2 * seq_len(ncol(x))
  coef(path, max(1, which(diff(aic) < 0) + 1))
}
