"""Profile-likelihood intervals, by Venzon and Moolgavkar's (1988) iteration.

Each step goes to where the current quadratic model of the deviance reaches the cutoff with the
coefficient as far out as it can be. It costs one reduction, and no refit.
"""

import math

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import ConvergenceWarning, listing, warn
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.fitting.irls import Iterate, expected_gain
from hatmatrix.fitting.least_squares import Reduction
from hatmatrix.fitting.solution import Predictor
from hatmatrix.inference.distributions import t_quantile
from hatmatrix.numerals import NA

_MOST_PASSES = 200


def profile_intervals(fit: GlmFit, alpha: float) -> Array:
    rise = t_quantile(alpha, math.inf) ** 2 * fit.dispersion
    with np.errstate(all="ignore"):
        ends = [[_end(fit, k, side, rise) for side in (-1, 1)] for k in fit.solution.kept]
    limits = np.reshape(ends, (-1, 2))
    if open_ended := [fit.design.names[k] for k in fit.solution.kept[np.isnan(limits).any(axis=1)]]:
        warn(
            f"The profile of {listing(open_ended)} does not reach the cutoff on both sides; such "
            "a limit is NaN.",
            ConvergenceWarning,
        )
    return limits


def _end(fit: GlmFit, column: int, side: int, rise: float) -> float:
    solution, deviance, design = fit.solution, fit.deviance, fit.design
    here, goal = solution.predictor, fit.deviance + rise
    point, caution, previous = solution.coefficients, 1.0, np.zeros(design.width)
    passes = 0
    while passes < _MOST_PASSES and column in solution.kept and rise > 0:
        row = solution.root[np.searchsorted(solution.kept, column)]
        error = math.sqrt(row @ row)
        room = max(goal - deviance + expected_gain(solution, here), 0)
        step = solution.coefficients - point
        step[solution.kept] += side * math.sqrt(room) / error * (solution.root @ row)
        if (
            abs(step[column]) <= 1e-6 * error * math.sqrt(rise)
            and abs(deviance - goal) < 1e-4 * rise
        ):
            return float(point[column] + step[column])
        metric = solution.whole.unshifted()[:-1, :-1]
        if (metric @ step) @ (metric @ previous) < -0.25 * np.sum((metric @ previous) ** 2):
            caution = max(caution / 2, 1 / 16)  # the steps are overshooting in turn
        step *= caution
        while passes < _MOST_PASSES:
            passes += 1
            here = Predictor.of(design, here.shift, point + step)
            reduction = Reduction.of(fit.frame, design, Iterate(fit.family, here), here.shift)
            if reduction.extra <= max(goal + rise, deviance):
                point, previous, deviance = point + step, step / caution, reduction.extra
                solution = reduction.solve(fit.method.tol, precise=False)
                break
            step /= 2
    return NA
