"""Figures, axes and the look that all plots share. No global setting is changed."""

from __future__ import annotations

import io
import math
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hatmatrix.errors import ModelError

BLUE, RED, GREY, PALE = "#2f6ba8", "#d1403f", "#6b7280", "#d5d9df"
SMALL = 8.5  # points
PANEL = (4.6, 3.6)  # inches
# For text that holds a user's names, in which $ and _ mean nothing.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


class ShownOnce(Figure):
    """A notebook shows a cell's value, and then every open figure. This one closes in between."""

    def _repr_mimebundle_(self, **_: Any) -> None:
        if "inline" in matplotlib.get_backend():
            from matplotlib import pyplot

            pyplot.close(self)

    def _repr_png_(self) -> bytes | None:
        """For the cell that first imports pyplot, where IPython may have no formatter yet."""
        if "inline" not in matplotlib.get_backend():
            return None
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


def panels(
    given: Any, count: int, columns: int | None = None, size: tuple[float, float] = PANEL
) -> list[Axes]:
    """The user's axes, or those of a new figure that `plt.show()` shows."""
    if given is not None:
        axes = list(np.ravel(np.array(given, object)))
        if not all(isinstance(ax, Axes) for ax in axes):
            raise ModelError("Give matplotlib axes to draw on, as plt.subplots() returns them.")
        if len(axes) < count:
            raise ModelError(f"This plot needs {count} axes, but was given {len(axes)}.")
        return axes[:count]
    from matplotlib import pyplot

    columns = columns or (count if count <= 3 else math.ceil(math.sqrt(count)))
    rows = math.ceil(count / columns)
    figure = pyplot.figure(
        figsize=(size[0] * columns, size[1] * rows), layout="constrained", FigureClass=ShownOnce
    )
    return [figure.add_subplot(rows, columns, k + 1) for k in range(count)]


def figure_of(ax: Axes) -> Figure:
    """The whole figure, even if the axes are in a subfigure."""
    return cast(Figure, cast(Any, ax.figure).figure)


def dress(ax: Axes, title: str, xlabel: str, ylabel: str) -> None:
    ax.set_title(title, loc="left", fontsize=11, fontweight="bold", **LITERAL)
    ax.set_xlabel(xlabel, fontsize=9.5, **LITERAL)
    ax.set_ylabel(ylabel, fontsize=9.5, **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY, labelsize=SMALL)


def remark(ax: Axes, text: str) -> None:
    """A quiet note at the right of the title."""
    ax.set_title(text, loc="right", fontsize=SMALL, color=GREY, **LITERAL)


def short(name: object, most: int = 28) -> str:
    """On one line, and without its middle if it is long: names often differ only at the end."""
    text = " ".join(str(name).split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def name_ticks(ax: Axes, places: Any, names: tuple[str, ...]) -> None:
    """Levels along the x axis, slanted if they are long and thinned if they are many."""
    step = math.ceil(len(names) / 16)
    texts = [short(name, 18) for name in names[::step]]
    crowded = len(texts) * max(map(len, texts)) > 45
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places[::step], texts, **LITERAL, **(slant if crowded else {}))
