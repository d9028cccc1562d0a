"""[X y]'W[X y] as a sum over blocks. Wide factors are summed by cell, never expanded."""

from itertools import combinations_with_replacement

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.formula.block import Block
from hatmatrix.formula.design import Design


def block_rows(design: Design) -> int:
    """Enough rows that adding up the tables of cells does not dominate."""
    cells = {strand.key: strand.coding.shape[0] for strand in design.strands}.values()
    crossed = sum(cells) ** 2 - sum(count**2 for count in cells)
    return max(design.block_rows, min(crossed // 8, 2**24 // len(design.dense_places)))


def block_sums(design: Design, block: Block, dense: Array, root: Array | None) -> list[Array]:
    """`dense` is already multiplied by `root`, the square root of the weights."""
    sums = [np.dot(dense, dense.T)]  # unlike @, this frees other threads when the result is small
    scaled = [(strand, strand.times(block, root)) for strand in design.strands]
    for strand, number in scaled:
        rows = dense if number is None else dense * number
        sums.append(np.array([strand.sums(block, row) for row in rows]))
    for (first, left), (second, right) in combinations_with_replacement(scaled, 2):
        both = right if left is None else left if right is None else left * right
        if first.key == second.key:
            sums.append(first.sums(block, both))
        else:
            shape = first.coding.shape[0], second.coding.shape[0]
            cells = first.cells(block) * shape[1] + second.cells(block)
            sums.append(np.bincount(cells, both, shape[0] * shape[1]).reshape(shape))
    return sums


def assemble(design: Design, sums: list[Array]) -> Array:
    """Apply the contrasts to the sums."""
    if not design.strands:
        return sums[0]
    result = np.empty((design.width + 1, design.width + 1))

    def place(rows: Array, columns: Array, values: Array) -> None:
        result[np.ix_(rows, columns)] = values
        result[np.ix_(columns, rows)] = values.T

    parts = iter(sums)
    place(design.dense_places, design.dense_places, next(parts))
    for strand in design.strands:
        place(design.dense_places, strand.columns, next(parts) @ strand.coding)
    for first, second in combinations_with_replacement(design.strands, 2):
        table = next(parts).astype(float)
        if table.ndim == 1:
            values = (first.coding.T @ second.coding.multiply(table[:, None])).toarray()
        else:
            values = first.coding.T @ (table @ second.coding)
        place(first.columns, second.columns, values)
    return result
