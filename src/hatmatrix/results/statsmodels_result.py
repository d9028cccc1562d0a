"""The same fit, made again by statsmodels."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS, WLS

from hatmatrix.arrays import Array
from hatmatrix.errors import NotApplicableError
from hatmatrix.fitting.families import Binomial, Family, NegativeBinomial
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.fitting.robust import RobustFit
from hatmatrix.formula.patsy_design import design_info
from hatmatrix.r.data import require_room
from hatmatrix.r.rounding import Rounding

_TOLERANCE = 1e-6
_FAMILIES = {
    "gaussian": families.Gaussian,
    "binomial": families.Binomial,
    "poisson": families.Poisson,
    "Gamma": families.Gamma,
    "inverse.gaussian": families.InverseGaussian,
}
_LINKS = {
    "identity": "Identity",
    "log": "Log",
    "logit": "Logit",
    "probit": "Probit",
    "cauchit": "Cauchy",
    "cloglog": "CLogLog",
    "sqrt": "Sqrt",
    "inverse": "InversePower",
    "1/mu^2": "InverseSquared",
}


def statsmodels_result(fit: Fit) -> Any:
    if isinstance(fit, RobustFit):
        raise NotApplicableError(
            "statsmodels cannot represent an rlm fit: its RLM has another scale, stopping rule and "
            "covariance than MASS's, so its numbers would differ. Use tidy() for a table."
        )
    if not fit.rank:
        raise NotApplicableError("statsmodels cannot represent a model without coefficients.")
    require_room(fit, fit.rank + 1)
    rows = _WeightedRows(fit)
    is_plain = not (isinstance(fit, GlmFit) or fit.frame.recipe.offsets)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # our own fit has warned, and the numbers are checked
        for result in _least_squares(fit, rows) if is_plain else _generalized(fit, rows):
            if _agrees(result, fit):
                _attach_design(result.model, fit)
                return result
    raise NotApplicableError(
        "statsmodels cannot represent this fit: it gets other coefficients or errors from the same "
        "X and y. That happens with ill-conditioned columns (centre and rescale them), separation, "
        "a perfect fit or estimates on a boundary."
    )


def _attach_design(model: Any, fit: Fit) -> None:
    """Without it, statsmodels' `predict` would take new data's raw columns for those of X."""
    model.formula = fit.model.written().text
    info = design_info(fit.design, fit.model.new_data(offsets=False))
    model.data.model_spec = info  # its name from statsmodels 0.15
    model.data.__dict__["design_info"] = info


class _WeightedRows:
    """Without the rows of weight zero, which statsmodels would count as observations."""

    def __init__(self, fit: Fit) -> None:
        self._fit, prior = fit, fit.collect(lambda rows: rows.prior)
        self._used = prior > 0
        self.prior, index = prior[self._used], fit.frame.labels()[self._used]
        design, kept = fit.design, fit.solution.kept
        columns = fit.collect(lambda rows: design.columns(rows.block)[kept], wide=True)
        self.X = pd.DataFrame(columns.T[self._used], index, design.index()[kept])
        self.y = pd.Series(self.of(lambda rows: rows.y), index, name=fit.model.response)

    def of(self, compute: Any) -> Array:
        return self._fit.collect(compute)[..., self._used]


def _least_squares(fit: Fit, rows: _WeightedRows) -> Iterator[Any]:
    for method in "pinv", "qr":  # the default drops directions of badly scaled columns
        weights = {"weights": rows.prior} if fit.frame.weighted else {}
        model = (WLS if weights else OLS)(rows.y, rows.X, hasconst=fit.design.intercept, **weights)
        model.df_model, model.df_resid = float(fit.df_model), float(fit.df_resid)
        yield model.fit(method=method)


def _generalized(fit: Fit, rows: _WeightedRows) -> Iterator[Any]:
    """OLS takes no offset, so a linear model with one becomes a Gaussian GLM."""
    family = fit.family if isinstance(fit, GlmFit) else None
    response, weights = _response(family, rows)
    offset = None
    if fit.frame.recipe.offsets:
        offset = rows.of(lambda each: each.block.offset)
    model = GLM(
        response,
        rows.X,
        _family(family),
        offset,
        var_weights=weights,
        hasconst=fit.design.intercept,
    )
    model.df_model, model.df_resid = fit.df_model, fit.df_resid
    # Repeating our last step gives R's errors, which rest on the weights before that step.
    before = fit.scoring.weighting.predictor if isinstance(fit, GlmFit) else None
    start = before.unshifted()[fit.solution.kept] if before else fit.estimates
    estimated = family is None or family.estimates_dispersion
    scale = float(fit.dispersion) if estimated else None
    for method in "lstsq", "qr":
        try:
            result = model.fit(start, maxiter=1, scale=scale, use_t=estimated, wls_method=method)
        except ValueError:
            continue
        if isinstance(fit, GlmFit):
            result._results.converged = fit.scoring.converged
            result.fit_history["iteration"] = fit.iterations
        yield result


def _response(family: Family | None, rows: _WeightedRows) -> tuple[Any, Array]:
    """statsmodels' binomial likelihood needs the trials as counts, not as weights."""
    if not isinstance(family, Binomial) or rows.y.isin([0, 1]).all():
        return rows.y, rows.prior

    def trials_of(each: Any) -> Any:
        given = family.trials(each.block)[1]
        return each.prior if given is None else given

    trials = rows.of(trials_of)
    counts = pd.DataFrame({"successes": rows.y * trials, "failures": (1 - rows.y) * trials})
    return counts, rows.prior / trials


def _family(family: Family | None) -> Any:
    if family is None:
        return families.Gaussian()
    name, power = family.link.name, family.link.power
    link = families.links.Power(power) if power else getattr(families.links, _LINKS[name])()
    if isinstance(family, NegativeBinomial):
        return families.NegativeBinomial(link, alpha=1 / family.theta, check_link=False)
    return _FAMILIES[family.true_name](link, check_link=False)


def _agrees(result: Any, fit: Fit) -> bool:
    rounding = Rounding(fit)
    moved = rounding.coefficients()[fit.solution.kept]
    same = (
        np.abs(result.params.to_numpy() - fit.estimates)
        <= _TOLERANCE * np.abs(fit.estimates) + moved
    )
    if np.isfinite(share := _TOLERANCE + rounding.errors()):
        same &= np.abs(result.bse.to_numpy() - fit.errors) <= share * fit.errors
    return bool(same.all())
