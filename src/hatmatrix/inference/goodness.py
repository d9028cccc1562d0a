"""How well a linear model fits as a whole."""

import math
from typing import NamedTuple

from hatmatrix.fitting.fit import Fit
from hatmatrix.inference.distributions import f_pvalue, ratio


class Goodness(NamedTuple):
    sigma: float
    rsquared: float
    rsquared_adj: float
    fvalue: float
    f_pvalue: float
    df: tuple[int, int]


def goodness(fit: Fit) -> Goodness:
    df, explained, rss = (fit.df_model, fit.df_resid), fit.explained, fit.deviance
    sigma = math.sqrt(fit.dispersion)
    if not df[0]:
        nothing = math.nan if fit.constant_response else 0.0
        return Goodness(sigma, nothing, nothing, math.nan, math.nan, df)
    rsquared = float(ratio(explained, explained + rss))
    adjusted = 1 - float(ratio(fit.dispersion * sum(df), explained + rss))
    fvalue = float(ratio(explained / df[0], fit.dispersion))
    return Goodness(sigma, rsquared, adjusted, fvalue, float(f_pvalue(fvalue, *df)), df)


def is_essentially_perfect(fit: Fit) -> bool:
    size = float(fit.solution.triangle.sizes[-1])
    return not fit.constant_response and math.sqrt(fit.dispersion * fit.nobs) < 1e-15 * size
