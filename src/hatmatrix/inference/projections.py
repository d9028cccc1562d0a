"""The textbook's n by n matrices, as operators that never store n by n numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from hatmatrix.arrays import Array
from hatmatrix.errors import ModelError

MOST_DENSE_ROWS = 10_000


class Projection(LinearOperator):  # type: ignore[misc]
    """A multiple of I plus signed projections, each given by orthonormal rows."""

    def __init__(self, name: str, rows: int, identity: int, parts: list[tuple[int, Array]]) -> None:
        super().__init__(np.dtype(float), (rows, rows))
        self.name, self.identity, self.parts = name, identity, parts

    def __repr__(self) -> str:
        rows = self.shape[0]
        return f"<{rows} x {rows} operator {self.name}; .toarray() gives its entries>"

    def _matmat(self, values: Any) -> Array:
        values = np.asarray(values, float)
        parts = (sign * basis.T @ (basis @ values) for sign, basis in self.parts)
        return sum(parts, self.identity * values)

    _matvec = _matmat

    def _adjoint(self) -> Projection:
        return self

    _transpose = _adjoint

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return self.toarray()

    def diagonal(self) -> Array:
        squares = (sign * np.einsum("ij,ij->j", basis, basis) for sign, basis in self.parts)
        return np.asarray(self.identity + sum(squares))

    def trace(self) -> float:
        return float(self.diagonal().sum())

    def toarray(self) -> Array:
        if (rows := self.shape[0]) > MOST_DENSE_ROWS:
            raise ModelError(
                f"{self.name} has {rows:,} rows, and its dense form is limited to "
                f"{MOST_DENSE_ROWS:,}. Multiply with @, or use .diagonal() and .trace()."
            )
        signed = np.vstack([sign * basis for sign, basis in self.parts])
        dense = signed.T @ np.vstack([basis for _, basis in self.parts])
        dense[np.diag_indices(rows)] += self.identity
        return dense
