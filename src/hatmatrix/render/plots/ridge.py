"""The ridge trace, and the trade of bias for variance."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from hatmatrix.arrays import Array
from hatmatrix.errors import ModelError
from hatmatrix.inference.collinearity import HIGH_VIF
from hatmatrix.render.plots import canvas, labels
from hatmatrix.render.plots.canvas import BLUE, GREY, LITERAL, PALE, RED, SMALL, short

_COLORS = (BLUE, "#d95f02", "#1b8a6b", "#8e4fa8", "#c2307a", "#8a6d1d", "#1596b0", "#374151")
_MOST_NAMED = 2 * len(_COLORS)
_LEADER = 16  # points
_PLAIN = FuncFormatter(lambda value, _: f"{value:g}")


def trace(coef: pd.DataFrame, vif: pd.DataFrame, suggestions: pd.Series, axes: Any) -> Figure:
    coef, vif = coef.sort_index(), vif.sort_index()
    c, named = coef.index.to_numpy(float), min(coef.shape[1], _MOST_NAMED)
    upper, lower = canvas.panels(axes, 2, 1, (8.0, max(3.3, 1.1 + 0.2 * named)))
    canvas.dress(upper, "Ridge trace", "", "Standardized coefficient")
    canvas.dress(lower, "", "Biasing constant c", "Variance inflation factor")
    if axes is None:
        upper.sharex(lower)
        upper.tick_params(labelbottom=False)
    lower.set_yscale("log")
    lower.yaxis.set_major_formatter(_PLAIN)
    lower.yaxis.set_minor_formatter(NullFormatter())
    upper.axhline(0, color=GREY, linewidth=0.8, linestyle=":")
    lower.axhline(HIGH_VIF, color=RED, linewidth=1, linestyle="--", gid="threshold")
    at_right = lower.get_yaxis_transform()
    lower.text(1, HIGH_VIF, f"VIF = {HIGH_VIF}", transform=at_right, ha="right", va="bottom").set(
        color=RED, fontsize=SMALL
    )
    largest = np.sort(np.argsort(-coef.abs().max().to_numpy(), kind="stable")[:named])
    for ax, table in ((upper, coef), (lower, vif)):
        _scale_for(ax, c)
        _lines(ax, c, table, largest)
    notes = _mark_suggestions(upper, lower, c, suggestions.dropna())
    if named < coef.shape[1]:
        notes.append(f"the largest {named} of {coef.shape[1]} coefficients are named")
    canvas.remark(lower, "; ".join(notes))
    return canvas.figure_of(upper)


def _scale_for(ax: Axes, c: Array) -> None:
    """Logarithmic if that spaces the grid more evenly, with a linear stretch to reach 0."""
    positive = np.unique(c[c > 0])
    if len(positive) > 2 and positive[-1] > 20 * positive[0]:
        steps = [np.diff(each) / np.ptp(each) for each in (np.log(positive), positive)]
        if steps[0].max() < steps[1].max():
            low, high = np.log10(positive[[0, -1]])
            if c[0]:
                ax.set_xscale("log")
            else:
                ax.set_xscale("symlog", linthresh=positive[0], linscale=(high - low) / 12)
            powers = np.arange(math.ceil(low - 1e-9), high + 1e-9, math.ceil((high - low) / 9))
            ax.set_xticks([0.0] * (not c[0]) + list(10.0**powers))
            ax.xaxis.set_major_formatter(_PLAIN)
            ax.xaxis.set_minor_formatter(NullFormatter())
    if c[-1] > c[0]:
        ax.set_xlim(c[0], c[-1])


def _lines(ax: Axes, c: Array, table: pd.DataFrame, named: Array) -> None:
    """Names go at the left, where the lines are furthest apart."""
    values, marker = table.to_numpy(), "o" if len(c) < 4 else ""
    ax.plot(c, np.delete(values, named, axis=1), color=PALE, linewidth=0.8, zorder=1)
    colors = [_COLORS[k % len(_COLORS)] for k in range(len(named))]
    for k, (column, color) in enumerate(zip(named, colors)):
        style = "-" if k < len(_COLORS) else "--"
        ax.plot(c, values[:, column], marker + style, color=color, linewidth=1.6, gid="trace")
    names, starts = [short(name, 24) for name in table.columns[named]], values[0, named]
    wanted = labels.fractions(ax, np.full(len(named), c[0]), starts)[:, 1]
    places = labels.spread(wanted, labels.LINE_HEIGHT / labels.size_of(ax)[1])
    for name, start, place, color in zip(names, starts, places, colors):
        ax.annotate(
            name,
            (c[0], start),
            (-_LEADER, place),
            textcoords=("offset points", "axes fraction"),
            ha="right",
            va="center",
            color=color,
            fontsize=SMALL,
            arrowprops=labels.leader(color, relpos=(1, 0.5)),
            annotation_clip=False,
            gid="name",
            **LITERAL,
        )
    ax.spines["left"].set_position(("outward", _LEADER + 8 + max(map(labels.width_of, names))))


def _mark_suggestions(upper: Axes, lower: Axes, c: Array, suggestions: pd.Series) -> list[str]:
    """Returns a note on those that lie off the grid."""
    inside = suggestions.between(c[0], c[-1])
    shown, off = suggestions[inside], suggestions[~inside]
    if len(shown):
        texts = [f"{rule}\n{value:.2g}" for rule, value in shown.items()]
        gap = (max(map(labels.width_of, texts)) + 10) / labels.size_of(upper)[0]
        places = labels.spread(labels.fractions(upper, shown, np.zeros(len(shown)))[:, 0], gap)
        for text, value, place in zip(texts, shown, places):
            for ax in (upper, lower):
                ax.axvline(value, color=GREY, lw=0.7, alpha=0.6, zorder=1, gid="suggestion")
            upper.annotate(
                text,
                (value, 1),
                (place, 10),
                xycoords=("data", "axes fraction"),
                textcoords=("axes fraction", "offset points"),
                ha="center",
                va="bottom",
                color=GREY,
                fontsize=SMALL,
                arrowprops=labels.leader(relpos=(0.5, 0), shrinkB=0),
                annotation_clip=False,
            )
        upper.set_title("Ridge trace", loc="left", fontsize=11, fontweight="bold", pad=38)
    listed = ", ".join(f"{rule} {value:.2g}" for rule, value in off.items())
    return [f"off the grid: {listed}"] if listed else []


def bias_variance(name: str, c: float, sampling: dict[str, float], ax: Any) -> Figure:
    from scipy.stats import norm

    truth = sampling["truth"]
    if not sampling["sd"] > 0:
        raise ModelError("The fit leaves no residual variance, so its estimates have no spread.")
    (ax,) = canvas.panels(ax, 1, size=(7.2, 4.4))
    assumed = f"Taking the least squares fit as the truth: coefficient {truth:.4g}, and its σ"
    xlabel = f"Estimate of the coefficient of {short(name)}\n{assumed}"
    canvas.dress(ax, "Bias for variance", xlabel, "Sampling density")
    estimators = (
        ("Least squares", truth, sampling["sd"], BLUE),
        (f"Ridge, c = {c:.3g}", sampling["ridge_mean"], sampling["ridge_sd"], RED),
    )
    for title, mean, sd, color in estimators:
        x = mean + sd * np.linspace(-4, 4, 201)
        density, bias = norm.pdf(x, mean, sd), mean - truth
        label = f"{title}\nbias {bias:.3g}, sd {sd:.3g}\nroot MSE {math.hypot(bias, sd):.3g}"
        ax.plot(x, density, color=color, linewidth=1.8, label=label, gid="density")
        ax.fill_between(x, density, color=color, alpha=0.12, linewidth=0)
    ax.axvline(truth, color=GREY, linewidth=1, linestyle="--", label="Assumed truth", gid="truth")
    ax.set(ylim=(0, None), yticks=[])
    free_side = "right" if sampling["ridge_mean"] < truth else "left"
    ax.legend(loc=f"upper {free_side}", frameon=False, fontsize=SMALL, labelspacing=1)
    return canvas.figure_of(ax)
