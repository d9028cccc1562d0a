"""What kind of thing each variable of a model is, as judged from the rows in use."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hatmatrix.data.columns import Factor, Logical
from hatmatrix.data.levels import Levels
from hatmatrix.errors import DataError
from hatmatrix.formula.contrasts import Coding
from hatmatrix.formula.values import Matrix

_MOST_NUMERIC_LABELS = 10


class Variable(NamedTuple):
    kind: str  # numeric, logical, text or factor
    names: tuple[str, ...]  # levels, or the suffixes of numeric columns
    ordered: bool = False
    coding: Coding | None = None

    @classmethod
    def of(cls, value: Any) -> Variable:
        """All but a factor's levels, which one chunk cannot tell."""
        if isinstance(value, Factor):
            return cls("text" if value.text else "factor", (), value.ordered, value.coding)
        if isinstance(value, Logical):
            return cls("logical", ("FALSE", "TRUE"))
        wide = isinstance(value, Matrix) and len(value.suffixes) > 1
        return cls("numeric", value.suffixes) if wide else NUMERIC

    @property
    def is_factor(self) -> bool:
        return self.kind != "numeric"


NUMERIC = Variable("numeric", ("",))


@dataclass(slots=True)
class Tally:
    """What a look at some chunks found."""

    rows: int
    weighted_rows: int  # those whose weight is not zero
    omitted: int
    variables: dict[str, Variable]
    levels: dict[str, Levels]
    gaps: dict[str, int]  # missing values, by variable
    undefined: frozenset[str]  # variables that made NaN out of numbers

    def merged(self, other: Tally) -> Tally:
        variables = {**other.variables, **self.variables}
        for name, theirs in other.variables.items():
            ours = variables[name]
            if ours != theirs and {ours.kind, theirs.kind} != {"text", "factor"}:
                raise DataError(
                    f"{name} is {ours.kind} in one part of the data and {theirs.kind} in another. "
                    "Store it with one type throughout."
                )
        levels = {**other.levels, **self.levels}
        for name in self.levels.keys() & other.levels.keys():
            levels[name] = levels[name].merged(other.levels[name], name)
        gaps = {
            name: self.gaps.get(name, 0) + other.gaps.get(name, 0)
            for name in self.gaps | other.gaps
        }
        return replace(
            self,
            rows=self.rows + other.rows,
            weighted_rows=self.weighted_rows + other.weighted_rows,
            omitted=self.omitted + other.omitted,
            variables=variables,
            levels=levels,
            gaps=gaps,
            undefined=self.undefined | other.undefined,
        )

    def described(self) -> dict[str, Variable]:
        """The variables with the levels that are in use."""
        variables = dict(self.variables)
        for name, levels in self.levels.items():
            labels = levels.labels(name, variables[name].ordered)
            variables[name] = variables[name]._replace(names=labels)
        return variables


def refuse_numbers_as_text(name: str, labels: Any) -> None:
    """One stray word would otherwise turn a measurement into a factor."""
    if len(labels) <= _MOST_NUMERIC_LABELS:
        return
    labels = np.asarray(labels, object)
    words = np.isnan(pd.to_numeric(labels, errors="coerce").astype(float))
    if words.mean() < 0.5:
        example = labels[np.argmax(words)]
        raise DataError(
            f"{name} is text, though most of its values are numbers; one value is {example!r}. "
            f"Write as.numeric({name}) to use the numbers, or factor({name}) for a factor."
        )


def lookalikes(labels: Sequence[str]) -> list[str]:
    """Labels that differ only in case, spacing, Unicode form or a final stop.

    Codes of one or two letters, such as the genotypes Aa and AA, differ in case on purpose.
    """
    groups: dict[str, list[str]] = {}
    for label in labels:
        plain = " ".join(unicodedata.normalize("NFKC", label).split()).removesuffix(".")
        groups.setdefault(plain.casefold() if len(plain) > 2 else plain, []).append(label)
    return next((group for group in groups.values() if len(group) > 1), [])
