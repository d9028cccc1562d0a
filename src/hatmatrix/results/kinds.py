"""The results of each fitting function."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

from hatmatrix.errors import one_of
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.fitting.negative_binomial import NegativeBinomialFit
from hatmatrix.fitting.robust import RobustFit
from hatmatrix.inference.profile import profile_intervals
from hatmatrix.results.broom import BroomMethods
from hatmatrix.results.collinear import CollinearityMethods
from hatmatrix.results.diagnostics import DiagnosticMethods
from hatmatrix.results.estimates import checked_alpha, interval_table
from hatmatrix.results.hypotheses import HypothesisMethods
from hatmatrix.results.pictures import PictureMethods
from hatmatrix.results.selection import SelectionMethods
from hatmatrix.results.sharing import SharingMethods
from hatmatrix.results.summary import GlmSummary, LinearSummary, RobustSummary
from hatmatrix.results.tables import Table


class Results(
    HypothesisMethods,
    SelectionMethods,
    DiagnosticMethods,
    CollinearityMethods,
    BroomMethods,
    PictureMethods,
    SharingMethods,
):
    """The methods of every fit. One that makes no sense for a kind of fit says why."""


class LinearResults(Results):
    """What `lm` returns."""

    def summary(self) -> LinearSummary:
        """R's printout, with its parts as attributes."""
        return LinearSummary(self._fit, self._tests)


class GlmResults(Results):
    """What `glm` returns."""

    _fit: GlmFit

    def summary(self, show_residuals: bool = False) -> GlmSummary:
        """R's printout, with its parts as attributes."""
        return GlmSummary(self._fit, self._tests, show_residuals)

    @property
    def family(self) -> str:
        """R's name for the family."""
        return self._fit.family.name

    @property
    def link(self) -> str:
        """R's name for the link."""
        return self._fit.family.link.name

    @property
    def converged(self) -> bool:
        """Whether the deviance settled within `maxit` iterations."""
        return self._fit.scoring.converged

    @property
    def iterations(self) -> int:
        """The number of Fisher scoring iterations."""
        return self._fit.iterations

    def conf_int(self, alpha: float = 0.05, method: str = "profile") -> Table:
        """Profile-likelihood intervals; method="wald" gives R's `confint.default`."""
        fit = self._fit
        if one_of("method", method, ("profile", "wald")) == "wald" or fit.family.is_linear:
            return self._wald_interval(alpha, math.inf)
        limits = profile_intervals(fit, checked_alpha(alpha))
        return interval_table(fit.with_aliased(limits), self._names(), alpha)


class NegativeBinomialResults(GlmResults):
    """What `glm_nb` returns."""

    _fit: NegativeBinomialFit

    @property
    def theta(self) -> float:
        """The shape: the variance is mu + mu² / theta."""
        return self._fit.theta.value

    @property
    def theta_se(self) -> float:
        """The standard error of theta."""
        return self._fit.theta.error

    @property
    def converged(self) -> bool:
        """Whether both the coefficients and theta settled."""
        return super().converged and self._fit.theta.converged


class RobustResults(Results):
    """What `rlm` returns."""

    _fit: RobustFit

    def summary(self) -> RobustSummary:
        """R's printout, with its parts as attributes."""
        return RobustSummary(self._fit, self._tests)

    @property
    def converged(self) -> bool:
        """Whether the residuals settled within `maxit` iterations."""
        return self._fit.converged

    @property
    def iterations(self) -> int:
        """The number of reweightings."""
        return self._fit.iterations

    @cached_property
    def weights(self) -> Any:
        """Each row's robustness weight in the last iteration."""
        weighting = self._fit.weighting
        return self._fit.rowwise(lambda rows: weighting.weights(rows.block), "weight")
