"""Plots that choose something: a model's size, or a power of the response."""

from __future__ import annotations

import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hatmatrix.inference.residual_tests import Profile
from hatmatrix.render.plots import canvas
from hatmatrix.render.plots.canvas import BLUE, GREY, LITERAL, RED, SMALL

# Each with the sign that makes less better. R² only ever rises, so it has no best.
_CRITERIA = {
    "rsquared": ("R²", 0),
    "rsquared_adj": ("Adjusted R²", -1),
    "cp": ("Mallows' Cp", 1),
    "aic": ("AIC", 1),
    "bic": ("BIC", 1),
    "press": ("PRESS", 1),
}


def subsets(table: pd.DataFrame, axes: Any) -> Figure:
    axes = canvas.panels(axes, len(_CRITERIA), size=(3.7, 3.0))
    sizes = table.index.to_numpy()
    for ax, (column, (title, sign)) in zip(axes, _CRITERIA.items()):
        values = table[column].to_numpy(float)
        values = np.where(np.isfinite(values), values, np.nan)
        canvas.dress(ax, title, "Number of terms", "")
        ax.plot(sizes, values, "o-", color=BLUE, markersize=4.5, linewidth=1.3, gid="criterion")
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
        ax.margins(0.06, 0.1)
        if np.isnan(values).all():
            canvas.remark(ax, "not defined for this fit")
        elif sign:
            best = int(np.nanargmin(sign * values))
            ax.plot(sizes[best], values[best], "o", color=RED, markersize=8, gid="best")
            canvas.remark(ax, f"best with {sizes[best]}")
            terms = " + ".join(canvas.short(term) for term in table["terms"].iloc[best])
            ax.text(
                0.98,
                0.97 if sign > 0 else 0.04,
                textwrap.fill(terms, 32, max_lines=4, placeholder=" …"),
                transform=ax.transAxes,
                ha="right",
                va="top" if sign > 0 else "bottom",
                color=RED,
                fontsize=SMALL,
                **LITERAL,
            )
            low, high = ax.get_ylim()  # the text gets a band of its own
            room = (high - low) * 0.08 * min(math.ceil(len(terms) / 30), 4)
            ax.set_ylim(low - room * (sign < 0), high + room * (sign > 0))
    return canvas.figure_of(axes[0])


def box_cox(profile: Profile, level: float, ax: Any) -> Figure:
    (ax,) = canvas.panels(ax, 1, size=(6.0, 4.0))
    canvas.dress(ax, "Box-Cox profile", "λ", "Log-likelihood")
    ax.plot(profile.powers, profile.loglik, ".-", color=BLUE, linewidth=1.6, gid="profile")
    ax.axvline(profile.best, color=RED, linewidth=1.2, gid="best")
    note = f"λ = {profile.best:.3g}"
    if math.isfinite(profile.cutoff):
        ends = np.where(np.isnan(profile.interval), profile.powers[[0, -1]], profile.interval)
        ax.axvspan(*ends, color=RED, alpha=0.1, linewidth=0)
        ax.axhline(profile.cutoff, color=GREY, linewidth=0.8, linestyle="--", gid="cutoff")
        ax.margins(x=0)
        low, high = ("off the grid" if math.isnan(x) else f"{x:.3g}" for x in profile.interval)
        note += f", {100 * level:g}% interval {low} to {high}"
    canvas.remark(ax, note)
    return canvas.figure_of(ax)
