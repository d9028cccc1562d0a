"""Draw a scatter of any size."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patheffects import withStroke

from hatmatrix.arrays import Array
from hatmatrix.inference.scatter import Scatter
from hatmatrix.render.plots import labels
from hatmatrix.render.plots.canvas import BLUE, RED, short

_MOST_DRAWN = 5000
_CELLS = 130  # along each side
_DENSITY = LinearSegmentedColormap.from_list("density", ["#8fb6dc", BLUE, "#0c2340"])
_HALO = [withStroke(linewidth=3, foreground="white", alpha=0.8)]  # for lines over dense points


def _cell(values: Array) -> Array:
    return np.asarray((values - values.min()) / (np.ptp(values) or 1) * (_CELLS - 1), np.intp)


def dots(ax: Axes, x: Array, y: Array) -> Array:
    """Many points become one for each cell of a grid, shaded by the count, so no outlier is lost.

    Returns the points that were drawn, a row for each.
    """
    if len(x) <= _MOST_DRAWN:
        size = np.interp(np.log10(len(x) or 1), [1.7, 3.7], [24, 5])
        ax.scatter(x, y, size, BLUE, alpha=0.7, linewidths=0, zorder=2, gid="points")
        return np.column_stack([x, y])
    cells = _cell(x) * _CELLS + _cell(y)
    counts, delegates = np.bincount(cells), np.zeros(_CELLS**2, np.intp)
    delegates[cells] = np.arange(len(x))
    occupied = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    shown, shades = delegates[occupied], np.log(counts[occupied])
    colors = _DENSITY(shades / max(shades[-1], 1))
    ax.scatter(x[shown], y[shown], 11, colors, linewidths=0, rasterized=True, gid="points")
    return np.column_stack([x[shown], y[shown]])


def draw(ax: Axes, scatter: Scatter) -> Array:
    """The points and their trend. The limits are then fixed, so that guides cannot move them."""
    drawn = dots(ax, scatter.x, scatter.y)
    if scatter.trend:
        halo = _HALO if len(scatter.x) > _MOST_DRAWN else []
        ax.plot(*scatter.trend, color=RED, linewidth=1.6, zorder=4, path_effects=halo, gid="trend")
    ax.margins(0.05, 0.1)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    ax.locator_params(nbins=6, steps=[1, 2, 5, 10])
    ax.ticklabel_format(scilimits=(-3, 6))
    return drawn


def draw_line(ax: Axes, scatter: Scatter, color: str, style: str = "-") -> None:
    assert scatter.line
    (intercept, slope), ends = scatter.line, np.array(ax.get_xlim())
    y = intercept + slope * ends
    ax.plot(ends, y, style, color=color, lw=1.3, zorder=3, gid="line")


def name_extremes(ax: Axes, scatter: Scatter, drawn: Array) -> None:
    chosen = list(scatter.extremes)
    x, y = scatter.x[chosen], scatter.y[chosen]
    ax.scatter(x, y, 24, BLUE, edgecolors="#0c2340", linewidths=0.8, zorder=5)
    labels.name_points(ax, x, y, [short(label) for label in scatter.extremes.values()], drawn)
