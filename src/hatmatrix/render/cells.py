"""How R turns each kind of table into cells of text."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.numerals import (
    format_general,
    format_numbers,
    format_pvalues,
    is_na,
    round_as_r,
    signif,
    zap_small,
)
from hatmatrix.render.layout import Grid, left, vector

LEGEND = "---\nSignif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."), (1, " "))


def named_numbers(names: Any, values: Array, digits: int = 7, gap: int = 1) -> str:
    return vector(list(names), format_numbers(values, digits), gap)


def plain(table: pd.DataFrame, digits: int = 7, na: str = "NA") -> Grid:
    """Each column in a format of its own, as in a matrix or a data frame."""

    def cells(column: pd.Series) -> list[str]:
        if column.dtype.kind in "iu":
            return list(map(str, column))
        if column.dtype.kind == "f":
            return [na if text == "NA" else text for text in format_numbers(column, digits)]
        if column.dtype.kind == "b":
            return ["*" if flag else " " for flag in column]
        return [" + ".join(each) if isinstance(each, tuple) else str(each) for each in column]

    return Grid(table.index, [(str(name), cells(column)) for name, column in table.items()])


def alike(table: pd.DataFrame, digits: int = 7, decimals: int | None = None) -> Grid:
    """One format for the whole table."""
    values = table.to_numpy(float).ravel("F")
    texts = format_numbers(values if decimals is None else round_as_r(values, decimals), digits)
    size = max(map(len, texts), default=0)
    columns = np.reshape([text.rjust(size) for text in texts], table.shape[::-1]).tolist()
    return Grid(table.index, list(zip(map(str, table.columns), columns)))


def coefficients(table: pd.DataFrame, digits: int = 4) -> Grid:
    """Estimates, errors, statistics and p-values."""
    return _with_tests(table, digits, "NA", estimates=[0, 1], statistics=[2], zapped=[])


def anova(table: pd.DataFrame) -> Grid:
    names = list(map(str, table.columns))
    statistics = [k for k, name in enumerate(names) if name[:7] in ("F", "F value", "Cp", "Chisq")]
    zapped = [k for k, name in enumerate(names) if k not in statistics and name != "Df"]
    return _with_tests(table, 5, "", [], statistics, zapped)


def _with_tests(
    table: pd.DataFrame,
    digits: int,
    na: str,
    estimates: list[int],
    statistics: Collection[int],
    zapped: Collection[int],
) -> Grid:
    values = table.to_numpy(float, copy=True).T
    names = list(map(str, table.columns))
    has_p, test_digits = names[-1].startswith("Pr("), max(1, min(5, digits - 1))
    texts = np.empty(values.shape, object)
    for k in range(len(names) - has_p):
        if k in zapped:
            values[k] = zap_small(values[k], digits)
        shown = round_as_r(values[k], test_digits) if k in statistics else values[k]
        texts[k] = format_numbers(shown, digits)
    if estimates:  # they share the decimals that the smallest of them needs
        joint = values[estimates]
        smallest = np.abs(joint[np.isfinite(joint) & (joint != 0)]).min(initial=math.inf)
        decimals = digits - 1 - (math.floor(math.log10(smallest)) if smallest < math.inf else 0)
        shown = round_as_r(joint.ravel(), max(1, decimals))
        texts[estimates] = np.reshape(_padded(format_numbers(shown, digits)), joint.shape)
    if has_p:
        known = ~np.isnan(values[-1])
        texts[-1], texts[-1, known] = "NaN", format_pvalues(values[-1, known], test_digits)
    texts[np.reshape([is_na(value) for value in values.flat], values.shape).astype(bool)] = na
    columns = list(zip(names, texts.tolist()))
    if not (has_p and (values[-1] < 0.1).any()):
        return Grid(table.index, columns)
    stars = [next((mark for limit, mark in _STARS if p <= limit), "") for p in values[-1]]
    size = max(map(len, stars))
    return Grid(table.index, [*columns, ("", [left(mark, size) for mark in stars])], LEGEND)


def _padded(texts: list[str]) -> list[str]:
    size = max(map(len, texts), default=0)
    return [text.rjust(size) for text in texts]


def tukey(table: pd.DataFrame) -> Grid:
    return plain(table.assign(**{"p adj": round_as_r(table["p adj"].to_numpy(), 7)}))


def likelihood_ratios(table: pd.DataFrame) -> Grid:
    grid = plain(table, na="")
    indents = {"2 x log-lik.": "   ", "df": "   "}
    return Grid(grid.rows, [(indents.get(name, "") + name, cells) for name, cells in grid.columns])


def influence(table: pd.DataFrame) -> Grid:
    """R prints a data frame, whose names must be syntactic."""
    names = ["".join(c if c.isalnum() or c == "_" else "." for c in name) for name in table.columns]
    repeats = [names[:k].count(name) for k, name in enumerate(names)]
    names = [f"{name}.{repeat}" if repeat else name for name, repeat in zip(names, repeats)]
    return plain(table.set_axis(names, axis=1), 3)


def outliers(table: pd.DataFrame) -> Grid:
    pvalues = {name: signif(table[name].to_numpy(), 5) for name in table.columns[1:]}
    return plain(table.assign(**pvalues))


def by_constant(table: pd.DataFrame) -> Grid:
    """A ridge trace, whose rows are values of c."""
    labels = [format_general(c, 3) for c in table.index]
    return plain(table.round(4).set_axis(labels))


def proportions(table: pd.DataFrame) -> Grid:
    columns = [(str(name), [f"{x:.3f}" for x in column]) for name, column in table.items()]
    return Grid(table.index, columns)
