"""The methods that diagnose multicollinearity, and that treat it."""

from __future__ import annotations

from typing import Any

from hatmatrix.errors import listing
from hatmatrix.inference import collinearity
from hatmatrix.inference.collinearity import HIGH_INDEX, HIGH_VIF
from hatmatrix.inference.ridge import RidgePath
from hatmatrix.render import cells
from hatmatrix.results.base import FitResults
from hatmatrix.results.ridge import RidgeResults, RidgeTrace
from hatmatrix.results.standardized import StandardizedResults
from hatmatrix.results.tables import Table, Vector


class CollinearityMethods(FitResults):
    def lm_beta(self) -> Vector:
        """b * sd(column) / sd(y) for each column of X, weighted if the fit is."""
        fit = self._fit
        values = collinearity.standardized_coefficients(fit)
        return Vector.of(values, fit.design.index()[int(fit.design.intercept) :], "beta")

    def vif(self) -> Any:
        """`car::vif`: a Series, or a table of generalized VIFs if a term has several columns."""
        record = collinearity.variance_inflation(self._fit)
        if record.columns["Df"].max() == 1:
            return Vector.of(record.columns["GVIF"], record.rows, "VIF", HIGH_VIF)
        high = [label for label, is_high in zip(record.rows, record.facts["high"]) if is_high]
        note = f"GVIF^(1/Df) of {HIGH_VIF} or more: {', '.join(high)}" if high else ""
        return Table.of(record, cells.plain, footer=note)

    def collinearity(self, center: bool = False) -> Table:
        """Belsley's condition indices and variance proportions.

        The table's attribute `entangled` lists the columns of each near dependency.
        """
        record = collinearity.condition_indices(self._fit, center)
        found = record.facts["entangled"]
        notes = [f"Entangled at index {index:.0f}: {listing(names, 20)}" for index, names in found]
        record.facts["entangled"] = [names for _, names in found]
        none = f"No columns are entangled at a condition index of {HIGH_INDEX} or more."
        heading = "Condition indices and variance proportions\n"
        return Table.of(record, cells.proportions, heading, "\n" + "\n".join(notes or [none]))

    def standardized(self) -> StandardizedResults:
        """The fit after the correlation transformation."""
        return StandardizedResults(
            self._require_least_squares("The correlation transformation", "lm_beta()")
        )

    def ridge(self, c: float | str, *, threshold: float = HIGH_VIF) -> RidgeResults:
        """Ridge regression: (r_XX + cI) b = r_YX.

        Args:
            c: A number, or a rule: "gcv", "hkb", "lw", "loocv" or "vif".
            threshold: For the rule "vif", the most that any VIF may be.
        """
        path = RidgePath(self._require_least_squares("Ridge regression"))
        return RidgeResults(
            path, path.choose(c, threshold), c.lower() if isinstance(c, str) else None
        )

    def ridge_trace(self, c: Any = None) -> RidgeTrace:
        """Ridge fits over a grid of c, which by default spans the range where they change."""
        return RidgeTrace(RidgePath(self._require_least_squares("Ridge regression")), c)
