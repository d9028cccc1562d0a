"""How the levels of a factor become columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.data.columns import label
from hatmatrix.errors import FormulaError, listing

_PATSY_CODINGS = {"sum": "Sum", "helmert": "Helmert", "poly": "Poly", "diff": "Diff"}
_MOST_POLYNOMIAL_LEVELS = 95


@dataclass(frozen=True)
class Coding:
    """A choice of contrasts, before the levels are known."""

    kind: str
    base: str | None = None  # a level; failing that, a position from 0, as patsy has it
    position: int | None = None  # the base's position from 0
    rows: tuple[tuple[float, ...], ...] = ()  # if the kind is "matrix"
    names: tuple[str, ...] = ()
    numbered: bool = False  # columns are named by position, as contr.treatment(3) names them
    width: int | None = None  # -1 asks for one column fewer than there are levels


TREATMENT, SUM, POLYNOMIAL, FULL = map(Coding, ("treatment", "sum", "poly", "full"))
CODINGS = {
    **{kind: Coding(kind) for kind in ("treatment", "SAS", "sum", "helmert", "poly")},
    **{f"contr.{kind}": Coding(kind) for kind in ("treatment", "SAS", "sum", "helmert", "poly")},
    **{kind.title(): Coding(kind) for kind in ("treatment", *_PATSY_CODINGS)},
    "polynomial": POLYNOMIAL,
}


def patsy_level(level: Any) -> str | None:
    return None if level is None else label(level)


def to_coding(choice: Any, name: str) -> Coding:
    """A name such as "sum" or "contr.sum", one of patsy's codings, or a matrix."""
    if isinstance(choice, Coding):
        return choice
    if hasattr(choice, "code_without_intercept"):
        kind = choice if isinstance(choice, type) else type(choice)
        if kind.__name__ in CODINGS and not getattr(choice, "__dict__", {}).get("scores"):
            base = getattr(choice, "reference", getattr(choice, "omit", None))
            return Coding(CODINGS[kind.__name__].kind, patsy_level(base))
    elif isinstance(choice, str):
        for known, coding in CODINGS.items():
            if known.lower() == choice.lower():
                return coding
    elif np.ndim(choice) in (1, 2) and np.asarray(choice).dtype.kind in "fiu":
        rows = np.asarray(choice, float).reshape(len(choice), -1)
        names = tuple(map(str, choice.columns)) if isinstance(choice, pd.DataFrame) else ()
        if np.isfinite(rows).all():
            return Coding("matrix", rows=tuple(map(tuple, rows.tolist())), names=names)
    raise FormulaError(
        f"The contrasts for {name} cannot be {choice!r}. Use 'treatment', 'sum', 'helmert', "
        "'poly', 'SAS' or a matrix with a row for each level."
    )


@dataclass(frozen=True, eq=False)
class Contrast:
    """A matrix with a row for each level. One that only picks indicators is not stored."""

    levels: int
    suffixes: tuple[str, ...]
    picks: Array | None = None
    stored: Array | None = None

    @cached_property
    def matrix(self) -> Array:
        return self.stored if self.stored is not None else self.at(np.arange(self.levels)).T * 1.0

    def sparse(self) -> Any:
        from scipy import sparse

        if self.picks is None:
            return sparse.csr_array(self.matrix)
        return sparse.identity(self.levels, format="csr")[:, self.picks]

    def at(self, codes: Array) -> Array:
        """The columns for these rows, one to a row of the result."""
        if self.picks is not None:
            return np.asarray(self.picks.astype(codes.dtype)[:, None] == codes)
        return np.take(self.matrix.T, codes, axis=1)


def contrast(coding: Coding, levels: tuple[str, ...], name: str) -> Contrast:
    count = len(levels)
    numbers = tuple(map(str, range(1, count + 1)))
    if coding.kind == "full":
        return Contrast(count, levels, np.arange(count))
    if coding.kind in ("treatment", "SAS"):
        base = count - 1 if coding.kind == "SAS" else _position(coding, levels, name)
        picks = np.delete(np.arange(count), base)[: coding.width if coding.width != -1 else None]
        names = numbers if coding.numbered else levels
        return Contrast(count, tuple(names[k] for k in picks), picks)
    if coding.kind == "matrix":
        matrix, suffixes = np.array(coding.rows), coding.names
        if len(matrix) != count or matrix.shape[1] >= count:
            raise FormulaError(
                f"The contrast matrix for {name} is {len(matrix)} by {matrix.shape[1]}. It needs "
                f"a row for each of the {count} levels in use ({listing(levels)}), and fewer "
                "columns than that."
            )
    else:
        matrix, suffixes = _patsy_matrix(coding, levels, name), ()
    if coding.kind == "poly":
        suffixes = (".L", ".Q", ".C", *(f"^{k}" for k in numbers[3:]))
    width = matrix.shape[1] if coding.width is None else coding.width % count
    if width > matrix.shape[1]:
        basis = np.linalg.qr(np.column_stack([np.ones(count), matrix]), "complete")[0]
        matrix = np.column_stack([matrix, basis[:, matrix.shape[1] + 1 :]])
    suffixes = (*suffixes, *[""] * count) if suffixes else numbers
    return Contrast(count, suffixes[:width], stored=matrix[:, :width])


def _patsy_matrix(coding: Coding, levels: tuple[str, ...], name: str) -> Array:
    import patsy

    if coding.kind == "poly" and len(levels) > _MOST_POLYNOMIAL_LEVELS:
        raise FormulaError(
            f"{name} has too many levels for polynomial contrasts; the limit is "
            f"{_MOST_POLYNOMIAL_LEVELS}. Use as.numeric(), or other contrasts."
        )
    options = [] if coding.base is None else [_position(coding, levels, name)]
    coder = getattr(patsy, _PATSY_CODINGS[coding.kind])(*options)
    return np.asarray(coder.code_without_intercept(list(levels)).matrix)


def _position(coding: Coding, levels: tuple[str, ...], name: str) -> int:
    if coding.base in levels:
        return levels.index(str(coding.base))
    wanted = str(coding.position or 0) if coding.base is None else coding.base
    if not wanted.removeprefix("-").isdecimal() or not -len(levels) <= int(wanted) < len(levels):
        raise FormulaError(f"{name} has no such base level. Its levels are {listing(levels)}.")
    return int(wanted) % len(levels)
