"""Labels that keep out of each other's way. Call these once the axes' limits are final."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from hatmatrix.arrays import Array
from hatmatrix.render.plots.canvas import GREY, LITERAL, SMALL

LINE_HEIGHT = 1.3 * SMALL
_BESIDE = 5  # points


def width_of(text: str) -> float:
    """In points, roughly: measuring would need the figure to be laid out first."""
    return 0.6 * SMALL * max(map(len, text.split("\n")))


def size_of(ax: Axes) -> Array:
    return np.asarray(ax.bbox.size) * 72 / ax.figure.dpi


def fractions(ax: Axes, x: Any, y: Any) -> Array:
    """Data as fractions of the axes, a row for each point."""
    ax.get_xlim(), ax.get_ylim()  # settles any pending autoscaling
    return np.asarray((ax.transData - ax.transAxes).transform(np.column_stack([x, y])))


def leader(color: Any = GREY, **style: Any) -> dict[str, Any]:
    return {"arrowstyle": "-", "color": color, "lw": 0.6, "shrinkA": 1, "shrinkB": 2, **style}


def spread(wanted: Array, gap: float) -> Array:
    """The places between 0 and 1 that are nearest to those wanted, yet `gap` apart."""
    from scipy.optimize import isotonic_regression

    order, gap = np.argsort(wanted), min(gap, 1 / len(wanted))
    steps, places = gap * np.arange(len(wanted)), np.empty(len(wanted))
    packed = isotonic_regression(wanted[order] - steps).x
    places[order] = np.clip(packed, gap / 2, 1 - gap / 2 - steps[-1]) + steps
    return places


def name_points(ax: Axes, x: Array, y: Array, texts: Sequence[str], others: Array) -> None:
    """Put each text where it covers least. `others` has the points to avoid, a row for each."""
    size = size_of(ax)
    frame, taken = Bbox.from_bounds(0, 0, size[0], size[1] + LINE_HEIGHT / 2), list[Bbox]()
    obstacles = fractions(ax, *others.T) * size
    for text, point, (across, up) in zip(texts, zip(x, y), fractions(ax, x, y) * size):
        choices = []
        for lines, side in product((0, 0.7, -0.7, 1.4, -1.4, 2.4, -2.4, 3.4, -3.4), (1, -1)):
            offset = side * (_BESIDE if abs(lines) < 1 else 2 * _BESIDE), lines * LINE_HEIGHT
            left = across + offset[0] - (side < 0) * width_of(text)
            bottom = up + offset[1] - LINE_HEIGHT / 2
            box = Bbox.from_bounds(left, bottom, width_of(text), LINE_HEIGHT)
            covered = box.padded(2.5).count_contains(obstacles)
            outside = frame.count_contains(box.corners()) < 4
            cost = 100 * box.count_overlaps(taken) + 20 * outside + 4 * min(covered, 4) + abs(lines)
            choices.append((cost, offset, box))
        _, offset, box = min(choices, key=lambda choice: choice[0])
        taken.append(box)
        ax.annotate(
            text,
            point,
            offset,
            textcoords="offset points",
            ha="left" if offset[0] > 0 else "right",
            va="center",
            fontsize=SMALL,
            arrowprops=leader(relpos=(offset[0] < 0, 0.5)) if abs(offset[0]) > _BESIDE else None,
            gid="row",
            **LITERAL,
        ).set_in_layout(False)
