"""The methods that draw a fit, and the report that gathers everything on one page."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from hatmatrix.data.output import replacing
from hatmatrix.errors import HatmatrixError, HatmatrixWarning, ModelError
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.inference import partials
from hatmatrix.inference.collinearity import HIGH_VIF, variance_inflation
from hatmatrix.inference.panels import Panels
from hatmatrix.results.base import FitResults

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hatmatrix.render.report import Section

_USUAL_PANELS = (1, 2, 3, 5)


class PictureMethods(FitResults):
    """Rows of weight zero are not drawn. Past 5,000 rows, shading shows the points' density."""

    def plot(self, which: int | Sequence[int] = _USUAL_PANELS, axes: Any = None) -> Figure:
        """R's diagnostic plots, each with its three most extreme rows labelled.

        Args:
            which: 1 residuals against fitted values, 2 Q-Q, 3 scale-location, 4 Cook's distances,
                5 residuals against leverage, 6 Cook's distance against leverage.
            axes: Matplotlib axes, one for each panel. By default a new figure is made.
        """
        from hatmatrix.render.plots.diagnostics import diagnostics

        numbers: list[Any] = list(which) if np.iterable(which) else [which]
        if not (numbers and all(isinstance(k, Integral) and k in range(1, 7) for k in numbers)):
            raise ModelError(f"which={which!r} should be one or more of the numbers 1 to 6.")
        if 4 in numbers or 6 in numbers:
            self._require_likelihood("Cook's distance, in panels 4 and 6,")
        return diagnostics(Panels(self._fit), numbers, axes)

    def plot_added_variable(
        self, terms: str | Sequence[str] | None = None, axes: Any = None
    ) -> Figure:
        """`car::avPlots`: the response against each column of X, both adjusted for the others.

        The line's slope is the coefficient. To that end an offset is taken out, and a GLM or an
        rlm fit is drawn as its last weighted regression. The two rows with the largest residuals
        and the two furthest out in x are labelled.

        Args:
            terms: Terms or coefficients, such as "x + z" or a list. By default all the slopes.
            axes: Matplotlib axes, one for each column.
        """
        from hatmatrix.render.plots.partials import added_variable

        fit = self._fit
        return added_variable(partials.added_variables(fit, terms), fit.model.response, axes)

    def plot_component_residual(
        self, terms: str | Sequence[str] | None = None, axes: Any = None
    ) -> Figure:
        """`car::crPlots`: partial residuals with the fitted component and a lowess curve.

        A factor gets a box for each level.

        Args:
            terms: Such as "x + z" or a list. By default all that are in no interaction.
            axes: Matplotlib axes, one for each term.
        """
        from hatmatrix.render.plots.partials import component_residual

        fit = self._fit
        return component_residual(partials.components(fit, terms), fit.model.response, axes)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page: the summary, ANOVA, standardized coefficients,
        collinearity, the ridge trace if VIFs call for it, diagnostic plots and the R code."""
        from hatmatrix.render.report import page

        fit = self._fit
        facts = [fit.method.name, f"{fit.nobs:,} observations"]
        if isinstance(fit, GlmFit):
            facts.insert(1, f"{fit.family.name} family, {fit.family.link.name} link")
        with replacing(path) as temporary:
            sections = [_section(title, parts, self) for title, parts in _SECTIONS.items()]
            temporary.write_text(page(self.formula, facts, sections), "utf-8", "replace")


def _section(title: str, parts: Callable[[Any], Iterator[Any]], results: Any) -> Section:
    """Warnings, and the reason why a part does not apply, go on the page for its reader."""
    from hatmatrix.render.report import Section

    section = Section(title)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", HatmatrixWarning)
        try:
            section.parts.extend(parts(results))
        except HatmatrixError as error:
            section.notes.append(str(error))
    for each in caught:
        if not issubclass(each.category, HatmatrixWarning):
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
        elif str(each.message) not in section.notes:
            section.notes.append(str(each.message))
    return section


def _summary(results: Any) -> Iterator[Any]:
    results._fit.warn()
    yield repr(results.summary()).strip("\n")


def _anova(results: Any) -> Iterator[Any]:
    yield results.anova_table()


def _standardized(results: Any) -> Iterator[Any]:
    yield results.lm_beta()


def _collinearity(results: Any) -> Iterator[Any]:
    from hatmatrix.render.report import Caption

    yield from (Caption("Variance inflation factors"), results.vif())
    yield results.collinearity()


def _ridge(results: Any) -> Iterator[Any]:
    from hatmatrix.render.report import stacked

    fit, trace = results._fit, results.ridge_trace()
    if fit.rank == fit.design.width and not variance_inflation(fit).facts["high"].any():
        raise ModelError(f"No VIF reaches {HIGH_VIF}, so nothing calls for ridge regression.")
    yield stacked(trace.plot, 2)


def _diagnostics(results: Any) -> Iterator[Any]:
    from hatmatrix.render.report import side_by_side

    yield from side_by_side(lambda axes: results.plot(axes=axes), len(_USUAL_PANELS))


def _r_code(results: Any) -> Iterator[Any]:
    from hatmatrix.r.script import model_code

    yield model_code(results._fit)


_SECTIONS = {
    "Summary": _summary,
    "ANOVA": _anova,
    "Standardized coefficients": _standardized,
    "Collinearity": _collinearity,
    "Ridge trace": _ridge,
    "Diagnostic plots": _diagnostics,
    "R code": _r_code,
}
