"""A fitted model's variables on other data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from hatmatrix.data.columns import Factor
from hatmatrix.data.table import Table
from hatmatrix.errors import DataError
from hatmatrix.formula.factors import with_levels
from hatmatrix.formula.rows import WEIGHTS, Recipe, Rows, coded
from hatmatrix.formula.values import is_missing, numbers
from hatmatrix.formula.variables import NUMERIC, Variable


@dataclass(frozen=True)
class NewData:
    recipe: Recipe
    variables: dict[str, Variable]

    def value(self, name: str, table: Table) -> Any:
        value = self.recipe.value(self.recipe.nodes[name], table)
        variable = self.variables.get(name, NUMERIC)
        if variable.is_factor and name not in (*self.recipe.offsets, WEIGHTS):
            return with_levels(variable.names, name, value)
        if isinstance(value, Factor):
            raise DataError(f"{name} was numeric in the fit, but is text or a factor here.")
        if name == WEIGHTS and ((value := numbers(value)) <= 0).any():
            raise DataError("The weights of new rows must be above 0.")
        return value

    def rows(self, table: Table) -> Rows:
        values = {name: self.value(name, table) for name in self.recipe.nodes}
        incomplete = np.zeros(table.length, bool)
        for value in values.values():
            incomplete |= is_missing(value)
        kept = np.flatnonzero(~incomplete) if incomplete.any() else None
        return coded(
            Rows(values, table.index, kept, None, None, self.recipe.offsets), self.variables
        )
