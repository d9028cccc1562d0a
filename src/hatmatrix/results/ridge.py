"""A ridge fit, and the trace of many."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hatmatrix.data.sources import open_source
from hatmatrix.errors import ModelError, listing, nearest, probability
from hatmatrix.inference.collinearity import HIGH_VIF
from hatmatrix.inference.prediction import Places
from hatmatrix.inference.ridge import RULES, RidgePath
from hatmatrix.numerals import NA, format_number
from hatmatrix.render import cells
from hatmatrix.results.estimates import interval_table
from hatmatrix.results.tables import Printout, Style, Table, Vector

if TYPE_CHECKING:
    from hatmatrix.results.r_comparison import RComparison


class RidgeResults(Printout):
    """The solution of (r_XX + cI) b = r_YX. It is biased, so it has no p-values.

    Attributes:
        c: The biasing constant that was used. MASS's lambda is n times c.
        rule: The rule that chose it, or None.
    """

    def __init__(self, path: RidgePath, c: float, rule: str | None) -> None:
        self._path, self._fit, self._at = path, path.fit, np.array([c])
        self._predictor = path.predictor(c)
        self.c, self.rule = c, rule

    def __reduce__(self) -> tuple[Any, ...]:
        return RidgeResults, (self._path, self.c, self.rule)

    @cached_property
    def params(self) -> pd.Series:
        """The coefficients in the original units, with the intercept."""
        return pd.Series(self._predictor.unshifted(), self._fit.design.index())

    def lm_beta(self) -> Vector:
        """The standardized coefficients."""
        return Vector.of(self._path.coefficients(self._at)[0], self.params.index[1:], "beta")

    def vif(self) -> Vector:
        """Each column's variance inflation factor at this c."""
        return Vector.of(self._path.vif(self._at)[0], self.params.index[1:], "VIF", HIGH_VIF)

    @property
    def nobs(self) -> int:
        """The rows used."""
        return self._fit.nobs

    @property
    def rsquared(self) -> float:
        """1 - SSE / SST."""
        return float(1 - self._path.relative_rss(self._at)[0])

    @property
    def df_model(self) -> float:
        """The effective degrees of freedom, without the intercept."""
        return float(self._path.df(self._at)[0])

    @cached_property
    def fittedvalues(self) -> Any:
        """The fitted values."""
        predictor = self._predictor
        return self._fit.rowwise(lambda rows: predictor(rows.block), "fitted")

    @cached_property
    def resid(self) -> Any:
        """y minus the fitted values."""
        predictor = self._predictor
        return self._fit.rowwise(lambda rows: predictor.residuals(rows.block), "resid")

    def predict(self, new: Any = None, *, offset: Any = None) -> Any:
        """Predictions at new rows, or at the fitted ones."""
        places = Places(self._fit, None if new is None else open_source(new), offset=offset)
        return places.rowwise(self._predictor, "fit", wide=False)

    def check_against_r(self) -> RComparison:
        """Refit in your R, with `MASS::lm.ridge` where it applies, and compare."""
        from hatmatrix.r.check import check
        from hatmatrix.results.r_comparison import RComparison

        fresh = RidgeResults(self._path, self.c, self.rule)
        return RComparison(check(self._fit, self, fresh, self.c))

    def to_r(self, path: str | os.PathLike[str]) -> Path:
        """Write an R script that reproduces the fit, with its data beside it. Returns its path."""
        from hatmatrix.r.export import write_script

        return write_script(self._fit, path, self.c)

    def _title(self) -> str:
        formula = self._fit.model.written()
        chosen = f" (by {self.rule})" if self.rule else ""
        return f"\nRidge regression, c = {format_number(self.c, 4)}{chosen}\n{formula}\n"

    def _text(self) -> str:
        values = cells.named_numbers(self.params.index, self.params.to_numpy(), 4, 2)
        return f"{self._title()}\nCoefficients:\n{values}\n"

    def summary(self) -> Table:
        """The coefficients on both scales and their VIFs, with R² below."""
        columns = {
            "Estimate": self.params.to_numpy(copy=True),
            "Standardized": np.append(NA, self.lm_beta()),
            "VIF": np.append(NA, self.vif()),
        }
        footer = (
            f"\nR-squared: {format_number(self.rsquared, 4)} on "
            f"{format_number(self.df_model, 4)} effective degrees of freedom, n = {self.nobs}\n"
        )
        style = Style(partial(cells.plain, digits=4, na=""), self._title(), footer)
        return Table.styled(style, columns, self.params.index)

    def bootstrap(self, n: int = 1000, seed: Any = None, alpha: float = 0.05) -> Table:
        """Percentile intervals from n resamples of the rows, at this c.

        The table's attribute `replicates` has the coefficients of each resample.
        """
        probability("alpha", alpha)
        if not (isinstance(n, int | np.integer) and n >= 2):
            raise ModelError("n is the number of resamples: a whole number such as 1000.")
        draws = self._path.bootstrap(self.c, n, seed)
        limits = np.nanquantile(draws, [alpha / 2, 1 - alpha / 2], axis=0).T
        table = interval_table(limits, self.params.index, alpha)
        facts = {"replicates": pd.DataFrame(draws, columns=self.params.index)}
        return Table.styled(
            Style(heading=f"Percentile intervals from {n} resamples", facts=facts), table
        )

    def plot_bias_variance(self, coefficient: str | None = None, ax: Any = None) -> Any:
        """The sampling distributions of one coefficient, by default the one of highest VIF,
        under least squares and under ridge, if the least squares fit were the truth."""
        from hatmatrix.render.plots import ridge

        names = self._fit.design.names[1:]
        if coefficient is not None and coefficient not in names:
            raise ModelError(
                f"There is no slope {coefficient!r}.{nearest(coefficient, names)} "
                f"The slopes are {listing(names)}."
            )
        self._path.checked(0)
        column = (
            names.index(coefficient) if coefficient else int(np.argmax(self._path.vif(np.zeros(1))))
        )
        return ridge.bias_variance(names[column], self.c, self._path.sampling(self.c, column), ax)


class RidgeTrace(Printout):
    """Ridge fits over a grid of c.

    Attributes:
        c: The grid.
    """

    def __init__(self, path: RidgePath, c: Any) -> None:
        self._path = path
        self.c = path.default_grid() if c is None else path.checked(c)

    def _by_c(self, values: Any, columns: Any) -> Table:
        return Table.styled(Style(cells.by_constant), values, pd.Index(self.c, name="c"), columns)

    @property
    def coef(self) -> Table:
        """The standardized coefficients, a row for each c."""
        return self._by_c(self._path.coefficients(self.c), self._path.fit.design.index()[1:])

    @property
    def vif(self) -> Table:
        """The VIFs, a row for each c."""
        return self._by_c(self._path.vif(self.c), self._path.fit.design.index()[1:])

    @property
    def criteria(self) -> Table:
        """`rsquared`, the effective `df` and MASS's `gcv`, a row for each c."""
        path, c = self._path, self.c
        values = np.column_stack([1 - path.relative_rss(c), path.df(c), path.gcv(c)])
        return self._by_c(values, ["rsquared", "df", "gcv"])

    def suggest(self, threshold: float = HIGH_VIF) -> Vector:
        """Each rule's c, or NaN where the rule does not apply."""
        values = np.full(len(RULES), NA)
        for k, rule in enumerate(RULES):
            with suppress(ModelError):
                values[k] = self._path.choose(rule, threshold)
        return Vector.of(values, list(RULES), "c")

    def plot(self, axes: Any = None) -> Any:
        """The coefficients above the VIFs, with each rule's c marked."""
        from hatmatrix.render.plots import ridge

        return ridge.trace(self.coef, self.vif, self.suggest(), axes)

    def _text(self) -> str:
        rows = np.unique(np.linspace(0, len(self.c) - 1, 15).round().astype(int))
        table = pd.concat(
            [self.coef, self.vif.max(axis=1).rename("max VIF"), self.criteria], axis=1
        )
        shown = f" ({len(rows)} of {len(self.c)} values of c)" if len(rows) < len(self.c) else ""
        return (
            f"Ridge trace: standardized coefficients{shown}\n"
            f"{cells.by_constant(table.iloc[rows]).text()}"
            f"\n\nSuggested c:\n{cells.named_numbers(RULES, self.suggest().to_numpy(), 3)}"
        )
