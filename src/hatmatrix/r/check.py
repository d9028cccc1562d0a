"""Refit in R from the original columns, and compare with a results object."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix._version import __version__
from hatmatrix.arrays import Array
from hatmatrix.fitting.fit import Fit
from hatmatrix.r import quantities, session
from hatmatrix.r.data import serialized_data
from hatmatrix.r.departures import Departure, departures
from hatmatrix.r.quantities import Quantity
from hatmatrix.r.reference import questions
from hatmatrix.r.rounding import Rounding
from hatmatrix.r.script import Program, program

ALL_DIGITS = 16.0


@dataclass(frozen=True)
class Agreement:
    quantity: str
    digits: float  # NaN where there are none to count
    ok: bool
    remark: str = ""


@dataclass(frozen=True)
class Findings:
    agreements: list[Agreement]
    departures: list[Departure]
    tolerance: float
    versions: tuple[str, str]  # ours and R's
    code: str


def check(fit: Fit, results: Any, fresh: Any, ridge: float | None = None) -> Findings:
    """`fresh` is a results object of the same fit that nobody else has held.

    Rounding and departures excuse only the values that we computed, so they hide no later edit.
    """
    session.interface()  # fail before the data is gathered
    translated = program(fit, ridge)
    asked = questions(fit, ridge is not None, translated.uses_mass)
    found = session.run(f"{translated.code}\n{asked}", serialized_data(fit, translated.columns))
    met = list(departures(fit, translated, "QuantPsyc" in found))
    names = _names_in_r(fit, translated, found["variables"].rows)
    ours, theirs = [names.get(name, name) for name in results.params.index], found["params"].rows
    agreements = [_same_labels("names", ours, theirs)]
    with np.errstate(all="ignore"):
        rounding = Rounding(fit)
        compared = (
            quantities.of_fit(found, rounding)
            if ridge is None
            else quantities.of_ridge(found, rounding, ridge)
        )
        judge = _Judge(results, fresh, rounding, met, names)
        agreements += map(judge.agreement, compared)
    versions = ", ".join([*found["versions"].rows, f"rpy2 {session.rpy2_version()}"])
    both = f"hatmatrix {__version__}", versions
    return Findings(agreements, met, rounding.tolerance, both, translated.code)


def _names_in_r(fit: Fit, translated: Program, r_labels: Sequence[str]) -> dict[str, str]:
    """R's names for the terms and coefficients whose variables had to be translated."""
    labels = {a: b for a, b in zip(translated.variables, r_labels) if a in translated.respelt}
    names = {}
    for piece in fit.design.pieces if labels else ():
        stems = [labels.get(part.name, part.name) for part in piece.parts]
        spelt = [[stem + end for end in part.suffixes] for stem, part in zip(stems, piece.parts)]
        names[piece.label] = ":".join(stems)
        names.update(zip(piece.names, (":".join(each[::-1]) for each in product(*spelt[::-1]))))
    return names


def _same_labels(quantity: str, ours: Sequence[str], theirs: Sequence[str]) -> Agreement:
    for own, other in zip(ours, theirs):
        if own != other:
            return Agreement(quantity, math.nan, False, f"ours {own!r}, R's {other!r}")
    same = len(ours) == len(theirs)
    return Agreement(quantity, math.nan, same, "" if same else f"{len(ours)}, R's {len(theirs)}")


def _flat(values: Any) -> Array:
    return np.asarray(values, float).ravel("F")


def _labels(values: Any) -> list[Any]:
    axes = values.axes if isinstance(values, pd.Series | pd.DataFrame) else []
    return [label for axis in axes for label in axis]


@dataclass(frozen=True)
class _Judge:
    results: Any
    fresh: Any
    rounding: Rounding
    departures: list[Departure]
    names: dict[str, str]

    def agreement(self, quantity: Quantity) -> Agreement:
        name, held, theirs = quantity.name, quantity.read(self.results), quantity.theirs
        if quantity.labels is not None:
            labels = [self.names.get(label, label) for label in _labels(held)]
            if not (named := _same_labels(name, labels, quantity.labels)).ok:
                return named
        ours = _flat(held)
        excuse = next((each.name for each in self.departures if name in each.explains), None)
        if ours.shape != theirs.shape:
            if excuse and np.array_equal(ours, self._computed(quantity), equal_nan=True):
                return Agreement(name, math.nan, True, f"departure: {excuse}")
            return Agreement(name, math.nan, False, f"{len(ours)} values, R's {len(theirs)}")
        equal = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        gaps = np.where(equal, 0, np.nan_to_num(np.abs(ours - theirs), nan=np.inf, posinf=np.inf))
        sizes = np.nan_to_num(np.abs(theirs), posinf=0)
        allowed = self.rounding.tolerance * sizes
        relative = np.where(equal, 0, np.nan_to_num(gaps / np.abs(theirs), nan=np.inf))
        wrong = gaps > allowed
        if not wrong.any():
            return Agreement(name, _digits(relative), True)
        noise = np.nan_to_num(quantity.rounding, posinf=np.inf) + self.rounding.divergence * sizes
        computed = self._computed(quantity)
        unedited = (ours == computed) | (np.isnan(ours) & np.isnan(computed))
        if (unexplained := wrong & ~(unedited & (bool(excuse) | (gaps <= allowed + noise)))).any():
            worst = np.flatnonzero(unexplained)[np.argmax(relative[unexplained])]
            remark = f"{_place(held, worst)}ours {ours[worst]:.12g}, R's {theirs[worst]:.12g}"
            return Agreement(name, _digits(relative[unexplained]), False, remark)
        remark = f"departure: {excuse}" if excuse else "up to rounding error"
        meaningful = ~wrong | ((np.abs(theirs) > noise) & (not excuse))
        return Agreement(name, _digits(relative[meaningful]), True, remark)

    def _computed(self, quantity: Quantity) -> Array:
        return _flat(quantity.read(self.fresh))


def _digits(relative: Array) -> float:
    if not relative.size:
        return math.nan
    return float(np.clip(-np.log10(relative.max()), 0, ALL_DIGITS)) + 0.0


def _place(values: Any, position: int) -> str:
    if isinstance(values, pd.DataFrame):
        column, row = divmod(position, len(values))
        return f"{values.index[row]}, {values.columns[column]}: "
    return f"{values.index[position]}: " if isinstance(values, pd.Series) else ""
