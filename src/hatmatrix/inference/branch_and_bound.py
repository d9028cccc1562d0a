"""The exact best subset of each size, after Furnival and Wilson (1974).

A node has decided some terms, in or out, and the rest are free. It knows its smallest model, with
no free term, and its largest, with all of them. No model between the two fits better than the
largest, so a node is abandoned once that is no better than the best known model of every size in
between. Nodes of one depth have the same shape, and are worked on by the thousand.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.linalg.triangle import invert, norms

_BATCH_NUMBERS = 100_000
_ADDING, _DROPPING = 0, 1


@dataclass
class _Nodes:
    """The last axis of each array runs over the nodes.

    A loss is the rise in the residual sum of squares over the whole model's. `tables[_ADDING]` has
    the products of the free columns and y given the terms that are in, with the smallest model's
    loss in its corner. `tables[_DROPPING]` has the largest model's inverse and coefficients, with
    minus its loss in the corner. One elimination step adds a column to the first, or drops it from
    the second.
    """

    tables: Array
    free: Array  # a bit for each free term, in the order of the tables
    inside: Array  # the bits of the terms that are in
    count: Array  # how many those are

    def taken(self, which: Any) -> _Nodes:
        return _Nodes(*(each.take(which, -1) for each in vars(self).values()))

    def move_first(self, places: Array) -> None:
        """In each node, exchange the free term at this place with the first."""
        nodes = np.arange(len(places))
        by_row, by_column = np.moveaxis(self.tables, 1, 2), self.tables
        for each in by_row, by_column, self.free:
            each[..., places, nodes], each[..., 0, :] = (
                each[..., 0, :].copy(),
                each[..., places, nodes],
            )

    def children(self, width: int) -> _Nodes:
        """With the first free term in, and then with it out."""
        size, count = self.tables.shape[1] - width, len(self.count)
        tables = np.empty((2, size, size, 2 * count), self.tables.dtype)
        for side, half in (_ADDING, slice(count)), (_DROPPING, slice(count, None)):
            table = self.tables[side]
            for _ in range(width):
                table = table[1:, 1:] - table[1:, :1] * (table[:1, 1:] / table[0, 0])
            tables[side, ..., half] = table
            tables[1 - side, ..., half] = self.tables[1 - side, width:, width:]
        inside = np.concatenate([self.inside | self.free[0], self.inside])
        return _Nodes(tables, np.tile(self.free[1:], 2), inside, np.r_[self.count + 1, self.count])


class _Search:
    def __init__(self, terms: int, advance: Callable[[float], Any]) -> None:
        self.advance = advance
        self.best, self.chosen = np.full(terms + 1, np.inf), np.zeros(terms + 1, np.int64)

    def record(self, losses: Array, sizes: Array, models: Array) -> None:
        for k in np.flatnonzero(losses < self.best[sizes]):
            if losses[k] < self.best[sizes[k]]:
                self.best[sizes[k]], self.chosen[sizes[k]] = losses[k], models[k]

    def visit(self, nodes: _Nodes, widths: list[int], share: float) -> None:
        free, count, every = len(widths), nodes.count, np.arange(len(nodes.count))
        smallest, largest = nodes.tables[_ADDING, -1, -1], -nodes.tables[_DROPPING, -1, -1]
        everything = nodes.inside + nodes.free.sum(axis=0)
        self.record(smallest, count, nodes.inside)
        self.record(largest, count + free, everything)
        places, bounds, settled = None, np.tile(largest, (free, 1)), 1
        if max(widths, default=0) == 1:  # then the models one step from either end are known too
            gains, costs = (
                nodes.tables[:, :-1, -1] ** 2 / np.einsum("tiin->tin", nodes.tables)[:, :-1]
            )
            added, dropped, places = (
                gains.argmax(axis=0),
                costs.argmin(axis=0),
                costs.argmax(axis=0),
            )
            self.record(
                smallest - gains[added, every], count + 1, nodes.inside | nodes.free[added, every]
            )
            self.record(
                largest + costs[dropped, every],
                count + free - 1,
                everything ^ nodes.free[dropped, every],
            )
            bounds, settled = (
                bounds + np.sort(costs, axis=0),
                2,
            )  # dropping k costs at least the kth
        drops = np.arange(settled, free - settled + 1)
        promising = np.flatnonzero(
            (bounds[drops - 1] < self.best[count + free - drops[:, None]]).any(axis=0)
        )
        self.advance(share * (len(count) - len(promising)))
        batch = max(_BATCH_NUMBERS // (2 * nodes.tables.shape[1] ** 2), 1)
        for start in range(0, len(promising), batch):
            which = promising[start : start + batch]
            some = nodes.taken(which)
            if places is not None:  # deciding the most costly term next tightens the bounds most
                some.move_first(places[which])
            self.visit(some.children(widths[0]), widths[1:], share / 2)


def best_of_each_size(
    triangle: Array, widths: list[int], advance: Callable[[float], Any]
) -> list[list[int]]:
    """The terms of each best model. `triangle` is R with the effects as a last column."""
    scaled = triangle / np.where(lengths := norms(triangle), lengths, 1)
    inverse = np.vstack([invert(scaled[:, :-1]), scaled[:, -1]])
    spans = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])
    costs = [np.sum((inverse[-1] @ np.linalg.qr(inverse[span].T)[0]) ** 2) for span in spans]
    order = sorted(range(len(widths)), key=lambda k: (widths[k] == 1, -costs[k]))
    columns = np.concatenate([*(spans[k] for k in order), [-1]])
    # The tables square the condition number.
    precision = np.longdouble if np.abs(inverse).max() > 1e3 else float
    roots = np.array([scaled.T[columns], inverse[columns]], precision)
    tables = roots @ roots.transpose(0, 2, 1)
    tables[_DROPPING, -1, -1] = 0
    free, nothing = np.left_shift(1, np.array(order, np.int64))[:, None], np.zeros(1, np.int64)
    search = _Search(len(widths), advance)
    search.visit(_Nodes(tables[..., None], free, nothing, nothing), [widths[k] for k in order], 1)
    return [[k for k in range(len(widths)) if model >> k & 1] for model in search.chosen[1:]]
