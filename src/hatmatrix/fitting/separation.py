"""Find separation exactly: a direction in which no row's likelihood falls, and some rise.

That is a linear program with a constraint for each row (Konis, 2007). It is solved with only the
rows that an earlier answer violated, so the data is streamed and X is never held.
"""

from functools import partial
from typing import Any

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.fitting.families import Binomial, Family
from hatmatrix.fitting.least_squares import Reduction
from hatmatrix.formula.block import Block
from hatmatrix.formula.design import Design
from hatmatrix.formula.frame import ModelFrame

_ROWS_A_ROUND = 200
_MOST_ROUNDS = 200


def _signs(family: Family, block: Block) -> tuple[Array, Array, float]:
    """+1 where all trials succeed, -1 at a zero, and 0 elsewhere; and the rows that count."""
    y, prior = family.observed(block)
    counted = np.ones(block.length) if prior is None else np.sign(prior)
    return ((y == 1) * float(isinstance(family, Binomial)) - (y == 0)) * counted, counted, 0


def _violations(
    family: Family, design: Design, shift: Array, direction: Array, block: Block
) -> tuple[Array, Array, float]:
    """The worst violations, those rows as constraints `row @ direction <= 0`, and the scale."""
    signs, counted, _ = _signs(family, block)
    moves = design.linear(block, shift, direction) * counted
    sides = np.where(signs == 0, np.sign(moves), -signs)
    sizes, worst = np.unique(np.maximum(sides * moves, 0), return_index=True)
    sizes, worst = sizes[-_ROWS_A_ROUND:], worst[-_ROWS_A_ROUND:]
    return sizes, (design.columns(block.part(worst), shift) * sides[worst]).T, np.abs(moves).max()


def _worst(left: Any, right: Any) -> tuple[Array, Array, float]:
    sizes, worst = np.unique(np.concatenate([left[0], right[0]]), return_index=True)
    rows = np.concatenate([left[1], right[1]])[worst[-_ROWS_A_ROUND:]]
    return sizes[-_ROWS_A_ROUND:], rows, max(left[2], right[2])


def separating_terms(frame: ModelFrame, design: Design, family: Family) -> list[str]:
    from scipy import sparse
    from scipy.optimize import linprog

    sums = Reduction.of(frame, design, partial(_signs, family))
    products, shift, count = sums.products, sums.shift, frame.tally.rows
    scale = np.sqrt(products.diagonal()[:-1] / count)
    scale[scale == 0] = 1
    gain = (products[:-1, -1] + shift[-1] * products[:-1, 0]) / scale
    constraints = sparse.csr_array(-gain[None] / count)  # the mean gain is at least 1
    cost = np.ones(design.width)  # the least absolute sum names the fewest columns
    cost[: int(design.intercept)] = 1e-6
    upper = np.full(design.width, np.inf)
    found: list[str] = []
    for _ in range(_MOST_ROUNDS):
        limits = np.r_[-1, np.zeros(constraints.shape[0] - 1)]
        bounds = np.column_stack([np.zeros(2 * design.width), np.tile(upper, 2)])
        program = linprog(
            np.tile(cost, 2), sparse.hstack([constraints, -constraints]), limits, bounds=bounds
        )
        if program.status:
            break
        scaled = np.subtract(*np.split(program.x, 2))
        measure = partial(_violations, family, design, shift, scaled / scale)
        sizes, rows, largest = frame.reduce(measure, _worst, design.block_rows)
        if (violated := sizes > 1e-7 * max(largest, 1)).any():
            constraints = sparse.vstack([constraints, sparse.csr_array(rows[violated] / scale)])
            continue
        moving = np.abs(scaled) > 1e-6 * np.abs(scaled).max()
        spans = [span for span in design.spans if moving[span].any()]
        found += [design.term_of(span.start) for span in spans or [range(1)]]
        if not spans:
            break
        for span in spans:  # other terms may separate other rows
            upper[span] = 0
    return found
