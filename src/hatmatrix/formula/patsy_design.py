"""The design as a real `patsy.DesignInfo`. Patsy's cannot be pickled, so it is made on demand."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import patsy

from hatmatrix.data.table import to_table
from hatmatrix.formula.block import Block
from hatmatrix.formula.design import Design
from hatmatrix.formula.new_data import NewData
from hatmatrix.formula.values import Matrix, numbers


class _Factor:
    """Patsy's factor protocol. It is given data, or a block that is already evaluated."""

    origin = None

    def __init__(self, label: str, new_data: NewData) -> None:
        self.label, self.new_data = label, new_data

    def name(self) -> str:
        return self.label

    def __repr__(self) -> str:
        return f"Variable({self.label!r})"

    def eval(self, state: Any, data: Any) -> Any:
        variable = self.new_data.variables[self.label]
        if isinstance(data, Block):
            values = data[self.label]
        else:
            value = self.new_data.value(self.label, to_table(data))
            values = value.at(slice(None)) if isinstance(value, Matrix) else value
            values = value.codes if variable.is_factor else numbers(values)
        if variable.is_factor:
            return pd.Categorical.from_codes(values, list(variable.names))
        return np.asarray(values, float).T


def design_info(design: Design, new_data: NewData) -> patsy.DesignInfo:
    factors, infos = {}, {}
    for name in dict.fromkeys(name for piece in design.pieces for name in piece.term):
        factor = factors[name] = _Factor(name, new_data)
        variable = new_data.variables[name]
        if variable.is_factor:
            infos[factor] = patsy.FactorInfo(factor, "categorical", {}, categories=variable.names)
        else:
            infos[factor] = patsy.FactorInfo(factor, "numerical", {}, len(variable.names))
    codings = OrderedDict()
    if design.intercept:
        codings[patsy.INTERCEPT] = [patsy.SubtermInfo([], {}, 1)]
    for piece in design.pieces:
        members = [factors[name] for name in piece.term]
        contrasts = {
            factors[part.name]: patsy.ContrastMatrix(part.contrast.matrix, list(part.suffixes))
            for part in piece.parts
            if part.contrast
        }
        codings[patsy.Term(members)] = [patsy.SubtermInfo(members, contrasts, len(piece.names))]
    return patsy.DesignInfo(_distinct(design.names), infos, codings)


def _distinct(names: list[str]) -> list[str]:
    """R lets two columns share a name (`a1` and level 1 of `a`); patsy does not."""
    repeats = pd.Series(names, dtype=object).groupby(names).cumcount() if names else []
    return [f"{name}.{repeat}" if repeat else name for name, repeat in zip(names, repeats)]


def matrix_builder(design: Design, new_data: NewData) -> Callable[[Block], Any]:
    """A picklable function from a block to patsy's X for it, transposed."""

    def build(block: Block) -> Any:
        if not design.pieces:
            return np.ones((design.width, block.length))
        keep_all = patsy.NAAction(NA_types=[])
        info = design_info(design, new_data)
        return np.asarray(patsy.build_design_matrices([info], block, NA_action=keep_all)[0]).T

    return build
