"""Tukey's intervals."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hatmatrix.errors import ModelError
from hatmatrix.render.plots import canvas
from hatmatrix.render.plots.canvas import BLUE, GREY, LITERAL, RED

_MOST_PAIRS = 120


def differences(table: pd.DataFrame, ax: Any) -> Figure:
    if len(table) > _MOST_PAIRS:
        raise ModelError(f"A plot holds {_MOST_PAIRS} pairs, and the table has {len(table)}.")
    (ax,) = canvas.panels(ax, 1, size=(6.0, 1.5 + 0.22 * len(table)))
    canvas.dress(ax, "Family-wise intervals", "Difference in means", "")
    places, apart = np.arange(len(table)), (table["lwr"] > 0) | (table["upr"] < 0)
    colours = [RED if flag else BLUE for flag in apart]
    ax.axvline(0, color=GREY, linewidth=0.8, linestyle="--")
    ax.hlines(places, table["lwr"], table["upr"], colors=colours, gid="intervals")
    ax.scatter(table["diff"], places, c=colours, s=18)
    ax.set_yticks(places)
    ax.set_yticklabels([canvas.short(label, 44) for label in table.index], **LITERAL)
    ax.set_ylim(len(table) - 0.5, -0.5)
    return canvas.figure_of(ax)
