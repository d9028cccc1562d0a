"""The six panels of R's `plot.lm`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hatmatrix.inference.panels import Cells, Panels, odds
from hatmatrix.inference.scatter import Scatter
from hatmatrix.render.plots import canvas, points
from hatmatrix.render.plots.canvas import BLUE, GREY, PALE, SMALL

_COOK_LEVELS = (0.5, 1.0)
_MOST_STEMS = 600
_GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}


def _zero_line(ax: Axes) -> None:
    ax.axhline(0, color=GREY, linewidth=0.8, linestyle=":", zorder=3)


def _fitted_label(panels: Panels) -> str:
    return "Predicted values (link scale)" if panels.generalized else "Fitted values"


def _standardized_label(panels: Panels) -> str:
    return "Std. Pearson resid." if panels.generalized else "Standardized residuals"


def _residuals(ax: Axes, panels: Panels, scatter: Scatter) -> None:
    ylabel = "Pearson residuals" if panels.generalized else "Residuals"
    canvas.dress(ax, "Residuals vs Fitted", _fitted_label(panels), ylabel)
    drawn = points.draw(ax, scatter)
    _zero_line(ax)
    points.name_extremes(ax, scatter, drawn)


def _quantiles(ax: Axes, panels: Panels, scatter: Scatter) -> None:
    if panels.generalized:
        canvas.dress(ax, "Q-Q Residuals", "Half-normal quantiles", "|Std. deviance resid.|")
    else:
        canvas.dress(ax, "Q-Q Residuals", "Theoretical quantiles", "Standardized residuals")
    drawn = points.draw(ax, scatter)
    points.draw_line(ax, scatter, GREY, "--")
    points.name_extremes(ax, scatter, drawn)


def _scale_location(ax: Axes, panels: Panels, scatter: Scatter) -> None:
    canvas.dress(ax, "Scale-Location", _fitted_label(panels), f"√|{_standardized_label(panels)}|")
    drawn = points.draw(ax, scatter)
    ax.set_ylim(bottom=0)
    points.name_extremes(ax, scatter, drawn)


def _cooks_distances(ax: Axes, panels: Panels, scatter: Scatter) -> None:
    canvas.dress(ax, "Cook's distance", "Observation number", "Cook's distance")
    # Of stems too close to tell apart, the tallest hides the rest.
    runs = np.array_split(np.arange(len(scatter.x)), min(len(scatter.x), _MOST_STEMS))
    shown = [run[np.argmax(scatter.y[run])] for run in runs]
    x, y = scatter.x[shown], scatter.y[shown]
    ax.vlines(x, 0, y, BLUE, linewidth=1.6 if len(x) < 80 else 0.7, gid="stems")
    ax.set_ylim(0, 1.1 * y.max() or 1)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    along_stems = np.column_stack([np.tile(x, 20), np.linspace(y / 20, y, 20).ravel()])
    points.name_extremes(ax, scatter, along_stems)


def _leverage(ax: Axes, panels: Panels, scatter: Scatter | Cells) -> None:
    if isinstance(scatter, Cells):
        return _factor_levels(ax, panels, scatter)
    canvas.dress(ax, "Residuals vs Leverage", "Leverage", _standardized_label(panels))
    drawn = points.draw(ax, scatter)
    ax.set_xlim(0, min(1.06 * scatter.x.max(), 1.02) or 1)
    _zero_line(ax)
    if not panels.robust:
        _cook_contours(ax, panels)
    points.name_extremes(ax, scatter, drawn)


def _cook_contours(ax: Axes, panels: Panels) -> None:
    low, high = ax.get_ylim()
    leverage = np.linspace(0, min(ax.get_xlim()[1], 0.999), 201)[1:]
    for level in _COOK_LEVELS:
        size = panels.residual_at(level, leverage)
        for contour in (size, -size):
            inside = np.flatnonzero((low < contour) & (contour < high))
            if len(inside):
                ax.plot(leverage, contour, gid="contour", **_GUIDE)
                # Towards leverage one the contours meet, and their labels would too.
                at = inside[0] + np.searchsorted(leverage[inside[:-1]], 0.8)
                _name_guide(ax, level, leverage[at], contour[at])
                canvas.remark(ax, "- - Cook's distance")


def _name_guide(ax: Axes, value: float, x: float, y: float) -> None:
    ax.annotate(
        f"{value:g}", (x, y), (2, 1), textcoords="offset points", fontsize=SMALL, color=GREY
    ).set_annotation_clip(False)


def _factor_levels(ax: Axes, panels: Panels, cells: Cells) -> None:
    first, *others = (canvas.short(name, 20) for name in cells.factors)
    xlabel = f"{first}, and within it {canvas.short(', '.join(others))}" if others else first
    canvas.dress(ax, "Residuals vs Factor Levels", xlabel, _standardized_label(panels))
    canvas.remark(ax, "constant leverage")
    drawn = points.draw(ax, cells.scatter)
    edges = np.arange(len(cells.levels) + 1) * cells.width - 0.5
    ax.set_xlim(edges[0], edges[-1])
    if others:
        ax.vlines(edges[1:-1], *ax.get_ylim(), PALE, linewidth=0.8)
    canvas.name_ticks(ax, edges[:-1] + cells.width / 2, cells.levels)
    _zero_line(ax)
    points.name_extremes(ax, cells.scatter, drawn)


def _cook_against_leverage(ax: Axes, panels: Panels, scatter: Scatter) -> None:
    canvas.dress(
        ax, "Cook's dist vs Leverage", "Leverage h, spaced as h/(1 − h)", "Cook's distance"
    )
    canvas.remark(ax, "- - |std. resid.|")
    drawn = points.draw(ax, scatter)
    right, top = 1.08 * scatter.x.max(), 1.15 * scatter.y.max() or 1
    ticks = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, right / (1 + right)))
    ticks = ticks[ticks < right / (1 + right)]
    ticks = ticks[np.append(True, np.diff(odds(ticks)) > right / 12)]
    ax.set_xticks(odds(ticks), [f"{tick:g}" for tick in ticks])
    ax.set(xlim=(0, right), ylim=(-0.03 * top, top))
    last = np.array([np.inf, np.inf])
    for residual in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, panels.largest_residual)[1:]:
        slope = panels.cook_slope(residual)
        x = min(right, 0.95 * top / slope)
        end = np.array([x / right, slope * x / top])
        if np.abs(end - last).max() > 0.06:
            ax.plot([0, x], [0, slope * x], gid="contour", **_GUIDE)
            _name_guide(ax, residual, x, slope * x)
            last = end
    points.name_extremes(ax, scatter, drawn)


_PANELS: dict[int, tuple[Callable[[Panels], Any], Callable[[Axes, Panels, Any], None]]] = {
    1: (Panels.residuals, _residuals),
    2: (Panels.quantiles, _quantiles),
    3: (Panels.scale_location, _scale_location),
    4: (Panels.cooks_distances, _cooks_distances),
    5: (Panels.leverage, _leverage),
    6: (Panels.cook_against_leverage, _cook_against_leverage),
}


def diagnostics(panels: Panels, which: Sequence[int], axes: Any) -> Figure:
    # All the numbers come first, so that an error leaves no half-drawn figure open.
    contents = [_PANELS[number][0](panels) for number in which]
    axes = canvas.panels(axes, len(which))
    for ax, number, content in zip(axes, which, contents):
        _PANELS[number][1](ax, panels, content)
    return canvas.figure_of(axes[0])
