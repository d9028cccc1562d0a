"""Added-variable and component-plus-residual plots."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from hatmatrix.inference.partials import Boxes, Component
from hatmatrix.inference.scatter import Scatter
from hatmatrix.render.plots import canvas, points
from hatmatrix.render.plots.canvas import BLUE, RED, short

_SIZE = (4.0, 3.3)


def added_variable(plots: dict[str, Scatter], response: str, axes: Any) -> Figure:
    axes = canvas.panels(axes, len(plots), size=_SIZE)
    for ax, (name, scatter) in zip(axes, plots.items()):
        assert scatter.line
        canvas.dress(ax, short(name, 20), f"{short(name)} | others", f"{short(response)} | others")
        canvas.remark(ax, f"slope {scatter.line[1]:.4g}")
        drawn = points.draw(ax, scatter)
        points.draw_line(ax, scatter, RED)
        points.name_extremes(ax, scatter, drawn)
    return canvas.figure_of(axes[0])


def component_residual(components: Sequence[Component], response: str, axes: Any) -> Figure:
    axes = canvas.panels(axes, len(components), size=_SIZE)
    for ax, component in zip(axes, components):
        name = short(component.term)
        xlabel = f"Fitted part of {name}" if component.combined else name
        canvas.dress(ax, short(name, 20), xlabel, f"Component + residual ({short(response, 14)})")
        if isinstance(component.residuals, Boxes):
            _boxes(ax, component.residuals)
        else:
            points.draw(ax, component.residuals)
            points.draw_line(ax, component.residuals, "#1f2937", "--")
            canvas.remark(ax, "- - fit   — lowess")
    return canvas.figure_of(axes[0])


def _boxes(ax: Axes, boxes: Boxes) -> None:
    """As collections, because `Axes.bxp` is slow with hundreds of levels."""
    places = np.arange(len(boxes.levels))
    least, low, median, high, most = boxes.statistics.T
    left, right = places - 0.3, places + 0.3
    corners = np.transpose([[left, low], [right, low], [right, high], [left, high]], (2, 0, 1))
    ax.vlines(places, least, most, BLUE, linewidth=1, zorder=1, gid="whiskers")
    ax.add_collection(PolyCollection(list(corners), facecolor="#d6e4f2", edgecolor=BLUE, zorder=2))
    ax.hlines(median, left, right, RED, linewidth=1.8, zorder=3, gid="medians")
    points.dots(ax, boxes.outliers.x, boxes.outliers.y)
    ax.set_xlim(-0.6, len(places) - 0.4)
    canvas.name_ticks(ax, places, boxes.levels)
