"""The methods that take a fit to R and to statsmodels."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hatmatrix.results.base import FitResults

if TYPE_CHECKING:
    from hatmatrix.results.r_comparison import RComparison


class SharingMethods(FitResults):
    def check_against_r(self) -> RComparison:
        """Refit in your R, from the original columns, and compare. It needs R and rpy2."""
        from hatmatrix.r.check import check
        from hatmatrix.results.r_comparison import RComparison

        return RComparison(check(self._fit, self, type(self)(self._fit)))

    def to_r(self, path: str | os.PathLike[str]) -> Path:
        """Write an R script that reproduces the fit, with its data beside it. Returns its path."""
        from hatmatrix.r.export import write_script

        return write_script(self._fit, path)

    def to_statsmodels(self) -> Any:
        """A statsmodels result on the same X and y, without the aliased columns."""
        from hatmatrix.results.statsmodels_result import statsmodels_result

        return statsmodels_result(self._fit)
