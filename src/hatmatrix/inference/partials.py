"""One predictor at a time: the numbers in added-variable and component-plus-residual plots."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import CollinearityWarning, ModelError, listing, warn
from hatmatrix.fitting.fit import Fit, FittedRows
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.inference.anova import find_terms
from hatmatrix.inference.collinearity import require_predictors
from hatmatrix.inference.scatter import Scatter, UsedRows, extremes, trend

_MOST_PANELS = 36


@dataclass(frozen=True)
class Boxes:
    """R's `boxplot` for each level."""

    levels: tuple[str, ...]
    statistics: Array  # a row for each: whisker, hinge, median, hinge, whisker
    outliers: Scatter


@dataclass(frozen=True)
class Component:
    term: str
    residuals: Scatter | Boxes
    combined: bool = False  # the term has several columns, so x is their fitted sum


def _term_places(fit: Fit, names: str | Sequence[str]) -> list[int]:
    terms = [piece.term for piece in fit.design.pieces]
    if not (found := find_terms(terms, names)):
        raise ModelError(f"terms={names!r} names no predictor.")
    return [terms.index(term) for term in found]


def _names(terms: str | Sequence[str]) -> list[str]:
    names = list(terms) if np.iterable(terms) and not isinstance(terms, str) else [terms]
    if not (names and all(isinstance(name, str) for name in names)):
        raise ModelError(f"terms={terms!r} should name one or more terms, such as 'x' or 'x + z'.")
    return [str(name) for name in names]


def _estimated(fit: Fit, panels: dict[str, range]) -> list[str]:
    """The panels that have a column which is not aliased."""
    kept = set(fit.solution.kept.tolist())
    aliased = [name for name, columns in panels.items() if kept.isdisjoint(columns)]
    if len(aliased) == len(panels):
        raise ModelError(f"{listing(aliased)}: aliased, so there is no coefficient to plot.")
    if len(panels) - len(aliased) > _MOST_PANELS:
        raise ModelError(
            f"That makes {len(panels) - len(aliased)} panels, and one figure holds "
            f"{_MOST_PANELS}. Choose some with terms=."
        )
    if aliased:
        warn(f"Not plotting what is aliased: {listing(aliased)}.", CollinearityWarning)
    return [name for name in panels if name not in aliased]


def added_variables(fit: Fit, terms: str | Sequence[str] | None) -> dict[str, Scatter]:
    """The response against each column, both less their regression on the other columns.

    The regressions have the fit's working weights, so the slope is the coefficient.
    """
    require_predictors(fit, "An added-variable plot")
    design, solution = fit.design, fit.solution
    places = {name: k for k, name in enumerate(design.names) if k >= design.intercept}
    chosen = list(places) if terms is None else []
    for name in [] if terms is None else _names(terms):
        if name in places:
            chosen.append(name)
        else:
            chosen += [design.names[j] for k in _term_places(fit, name) for j in design.spans[k]]
    names = _estimated(fit, {name: range(places[name], places[name] + 1) for name in chosen})
    rows, inverse = UsedRows(fit), solution.triangle.inverse
    # X times a column of the inverse of X'WX, over its diagonal entry, is that column's residual.
    own = inverse[np.searchsorted(solution.kept, [places[name] for name in names])]
    contrasts = np.zeros((len(names), design.width))
    contrasts[:, solution.kept] = own @ inverse.T / np.sum(own**2, axis=1, keepdims=True)
    shift = solution.whole.shift

    def residuals(rows: FittedRows) -> list[Array]:
        columns = [design.linear(rows.block, shift, each) for each in contrasts]
        return [*columns, rows.working_residuals, np.abs(rows.pearson_residuals)]

    *columns, errors, sizes = rows.collect(residuals)
    outlying, plots = extremes(rows.labels, sizes, 2), {}
    for name, x in zip(names, columns):
        slope = float(solution.coefficients[places[name]])
        marked = outlying | extremes(rows.labels, np.abs(x - x.mean()), 2)
        plots[name] = Scatter(x, slope * x + errors, marked, line=(0.0, slope))
    return plots


def components(fit: Fit, terms: str | Sequence[str] | None) -> list[Component]:
    """Each term's partial residuals, against its variable."""
    require_predictors(fit, "A component-plus-residual plot")
    design = fit.design
    crossed = {name for piece in design.pieces if len(piece.term) > 1 for name in piece.term}
    alone = [k for k, piece in enumerate(design.pieces) if crossed.isdisjoint(piece.term)]
    chosen = alone if terms is None else _term_places(fit, _names(terms))
    if refused := [design.labels[k] for k in chosen or range(len(design.pieces)) if k not in alone]:
        raise ModelError(
            f"{listing(refused)}: part of an interaction, so there is no one component to plot. "
            "Use plot_added_variable()."
        )
    labels = _estimated(fit, {design.labels[k]: design.spans[k] for k in chosen})
    rows = UsedRows(fit)
    errors = rows.collect(lambda rows: rows.working_residuals)
    return [_component(fit, design.labels.index(label), rows, errors) for label in labels]


def _component(fit: Fit, place: int, rows: UsedRows, errors: Array) -> Component:
    design, shift = fit.design, fit.solution.whole.shift
    span, name = design.spans[place], design.pieces[place].term[0]
    slopes, variable = np.zeros(design.width), fit.frame.variables[name]
    slopes[span] = fit.solution.coefficients[span]

    def part(rows: FittedRows) -> Array:
        return design.linear(rows.block, shift, slopes)

    fitted = rows.collect(part)
    if design.intercept:  # R centres on all rows, whatever their weight
        fitted -= fit.total(lambda rows: part(rows).sum()) / fit.frame.tally.rows
    y, combined = fitted + errors, len(span) > 1 and not variable.is_factor
    x = fitted if combined else rows.collect(lambda rows: np.ravel(rows.block[name]))
    if variable.is_factor:
        return Component(name, _boxes(x.astype(np.intp), y, variable.names))
    x, slope = x.astype(float), 1.0 if combined else float(slopes[span.start])
    curve, line = trend(x, y, robust=not isinstance(fit, GlmFit)), (fitted[0] - slope * x[0], slope)
    return Component(name, Scatter(x, y, {}, curve, line), combined)


def _boxes(codes: Array, y: Array, levels: tuple[str, ...]) -> Boxes:
    ends = np.cumsum(np.bincount(codes, minlength=len(levels)))
    statistics = np.full((len(levels), 5), np.nan)
    for box, values in zip(statistics, np.split(y[np.argsort(codes)], ends[:-1])):
        if n := len(values):
            values.sort()
            low, high = np.median(values[: (n + 1) // 2]), np.median(values[n // 2 :])
            reach = 1.5 * (high - low)
            inside = values[(values >= low - reach) & (values <= high + reach)]
            box[:] = inside[0], low, np.median(values), high, inside[-1]
    outside = (y < statistics[codes, 0]) | (y > statistics[codes, 4])
    return Boxes(levels, statistics, Scatter(codes[outside], y[outside], {}))
