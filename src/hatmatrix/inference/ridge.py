"""Ridge regression on the correlation scale: (r_XX + cI) b = r_YX, from one decomposition."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import ModelError, listing, one_of
from hatmatrix.fitting.fit import Fit, FittedRows
from hatmatrix.fitting.least_squares import Reduction, observed
from hatmatrix.fitting.solution import Predictor
from hatmatrix.formula.block import Block
from hatmatrix.inference.collinearity import about_means, require_full_rank, require_predictors
from hatmatrix.inference.distributions import root
from hatmatrix.linalg.parallel import small_algebra
from hatmatrix.linalg.triangle import ROUNDING

RULES = ("gcv", "hkb", "lw", "loocv", "vif")


class RidgePath:
    """Each method takes values of c, and gives a row for each."""

    def __init__(self, fit: Fit) -> None:
        require_predictors(fit, "Ridge regression", intercept=True)
        whole = fit.solution.whole
        flat = whole.spreads <= ROUNDING * whole.sizes
        flat[-1] = fit.constant_response
        names = [*fit.design.names, fit.model.response]
        if constant := [name for name, is_flat in zip(names[1:], flat[1:]) if is_flat]:
            raise ModelError(
                f"{listing(constant)} is constant, so ridge cannot scale it. Leave it out."
            )
        self.fit, self.whole, self.spreads = fit, whole, whole.spreads[1:]
        scaled = whole.matrix[1:, 1:] / self.spreads
        with small_algebra(len(scaled)):
            left, singular, self.directions = np.linalg.svd(scaled[:-1, :-1])
        singular[singular < ROUNDING * singular[0]] = 0
        self.singular, self.eigenvalues = singular, singular**2
        self.projections, self.unexplained = scaled[:-1, -1] @ left, scaled[-1, -1] ** 2
        self.full_rank = fit.rank == fit.design.width

    def checked(self, c: Any) -> Array:
        values = np.atleast_1d(c)
        if values.dtype.kind not in "fiu" or values.ndim != 1 or not len(values):
            raise ModelError(
                f"c must be a number or one of {listing(map(repr, RULES))}, not {c!r}."
            )
        if not (np.isfinite(values) & (values >= 0)).all():
            raise ModelError("c must be finite and 0 or more: it is added to the diagonal of r_XX.")
        if not values.all():
            require_full_rank(self.fit, "Ridge at c = 0", " Any c above 0 works.")
        return values.astype(float)

    def _inverses(self, c: Array) -> Array:
        return 1 / (self.eigenvalues + c[:, None])

    def coefficients(self, c: Array) -> Array:
        return (self._inverses(c) * self.singular * self.projections) @ self.directions

    def vif(self, c: Array) -> Array:
        return (self._inverses(c) ** 2 * self.eigenvalues) @ self.directions**2

    def df(self, c: Array) -> Array:
        """Without the intercept."""
        return self._inverses(c) @ self.eigenvalues

    def relative_rss(self, c: Array) -> Array:
        return self.unexplained + (self._inverses(c) * c[:, None]) ** 2 @ self.projections**2

    def gcv(self, c: Array) -> Array:
        return self.relative_rss(c) * (self.spreads[-1] / (self.fit.nobs - self.df(c))) ** 2

    def press(self, c: Array) -> Array:
        """Exact leave-one-out error, with the penalty and the scaling of the whole data."""
        whole, inverses = self.whole, self._inverses(c)
        rotation = self.directions / self.spreads[:-1]
        slopes = inverses * self.singular * self.projections * self.spreads[-1]
        means, weight = whole.means * (np.arange(len(whole.shift)) > 0), whole.matrix[0, 0] ** 2

        def errors(rows: FittedRows) -> Any:
            scores = rotation @ rows.solution.predictor.design.columns(rows.block, means)[1:]
            residuals = observed(rows.block)[0] - means[-1] - slopes @ scores
            residuals /= 1 - (inverses @ scores**2 + 1 / weight) * rows.prior
            return residuals**2 @ rows.prior

        return np.asarray(self.fit.total(errors, wide=True))

    def predictor(self, c: float) -> Predictor:
        slopes = self.coefficients(np.array([c]))[0] * self.spreads[-1] / self.spreads[:-1]
        offsets = self.whole.matrix[0, 1:] / self.whole.matrix[0, 0]  # the means less the shift
        level = offsets[-1] - offsets[:-1] @ slopes
        return Predictor(self.fit.design, self.whole.shift, np.append(level, slopes))

    def default_grid(self) -> Array:
        """From where the weakest direction starts to shrink to where the strongest has halved."""
        low, high = np.floor(np.log10(self._weakest / 100)), np.ceil(np.log10(self.eigenvalues[0]))
        grid = np.logspace(low, high, int(high - low) * 10 + 1)
        return np.append(0.0, grid) if self.full_rank else grid

    @property
    def _weakest(self) -> float:
        return float(self.eigenvalues[max(self.fit.df_model, 1) - 1])

    def choose(self, c: Any, threshold: float) -> float:
        if not isinstance(c, str):
            if not isinstance(c, Real):
                raise ModelError(
                    "ridge takes one number or a rule. For several values use ridge_trace."
                )
            return float(self.checked(c)[0])
        rule = one_of("c", c.lower(), RULES)
        if rule == "vif":
            return self._least_with_vif_below(threshold)
        if rule in ("gcv", "loocv"):
            return self._minimum(self.gcv if rule == "gcv" else self.press, rule)
        count = len(self.singular)
        if not (self.full_rank and self.fit.df_resid and count >= 2):
            raise ModelError(
                f"The rule {rule!r} starts from least squares, and needs two or more predictors, "
                "none aliased, and more rows than coefficients. Use 'loocv', or a number."
            )
        signal = self.projections / self.singular if rule == "hkb" else self.projections
        return float((count - 2) * self.unexplained / self.fit.df_resid / (signal @ signal))

    def _least_with_vif_below(self, threshold: float) -> float:
        if not 0 < threshold < math.inf:
            raise ModelError("threshold must be a number above 0, such as 10.")
        least = 0.0 if self.full_rank else self._weakest * 1e-6

        def excess(c: float) -> float:
            return float(self.vif(np.array([c])).max() - threshold)

        if excess(least) > 0:
            return root(excess, least, 1 + 1 / threshold) * (1 + 1e-12)
        if not self.full_rank:
            raise ModelError(
                f"Every c above 0 keeps the VIFs under {threshold:g}. Use another rule."
            )
        return 0.0

    def _minimum(self, criterion: Callable[[Array], Array], rule: str) -> float:
        """Search a wide grid, then ever finer ones: each costs one pass at most."""
        grid = np.geomspace(self._weakest * 1e-6, self.eigenvalues[0] * 1e4, 81)
        best = int(np.nanargmin(values := criterion(grid)))
        if best == 0:
            if not self.full_rank:
                raise ModelError(
                    f"{rule} keeps falling as c nears 0. Use another rule, or a number."
                )
            if not criterion(np.zeros(1))[0] > values[0]:
                return 0.0
        for _ in range(5):
            grid = np.geomspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 33)
            best = int(np.nanargmin(criterion(grid)))
        return float(grid[best])

    def sampling(self, c: float, column: int) -> dict[str, float]:
        """One coefficient's mean and sd, in its own units, if least squares were the truth."""
        require_full_rank(self.fit, "The least squares distribution")
        sigma, at = math.sqrt(self.fit.dispersion), np.array([0.0, c])
        means = self.coefficients(at)[:, column] * self.spreads[-1] / self.spreads[column]
        sds = np.sqrt(self.vif(at)[:, column]) * sigma / self.spreads[column]
        return {"truth": means[0], "sd": sds[0], "ridge_mean": means[1], "ridge_sd": sds[1]}

    def bootstrap(self, c: float, count: int, seed: Any) -> Array:
        """Coefficients from resampled rows, each resample standardized afresh."""
        fit, shift = self.fit, self.whole.shift
        if fit.frame.rows is None:
            raise ModelError(
                "The bootstrap passes over the rows many times. Read them into memory."
            )
        generator, usable = (
            np.random.default_rng(seed),
            np.flatnonzero(fit.collect(lambda r: r.prior)),
        )
        draws = np.full((count, fit.design.width), np.nan)
        for draw in draws:
            picks = usable[generator.integers(len(usable), size=len(usable))]
            target = partial(_resampled, np.bincount(picks, minlength=fit.frame.tally.rows))
            products = Reduction.of(fit.frame, fit.design, target, shift).products
            centred, means = about_means(products), products[0, 1:] / products[0, 0] + shift[1:]
            varies = np.flatnonzero((centred.diagonal() > 1e-12 * products.diagonal()[1:])[:-1])
            spreads = np.sqrt(centred.diagonal()[varies])
            system = centred[np.ix_(varies, varies)] / np.outer(spreads, spreads) + c * np.eye(
                len(varies)
            )
            draw[varies + 1] = (
                np.linalg.lstsq(system, centred[varies, -1] / spreads, rcond=None)[0] / spreads
            )
            draw[0] = means[-1] - means[varies] @ draw[varies + 1]
        return draws


def _resampled(counts: Array, block: Block) -> tuple[Array, Array, int]:
    response, weights, _ = observed(block)
    return response, counts[block.span] * (1.0 if weights is None else weights), 0
