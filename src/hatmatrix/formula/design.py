"""The columns of X: R's coding of each term, their names, and their values on a block."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise, product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.errors import DataError, FormulaError
from hatmatrix.formula.block import Block, rows_per_block
from hatmatrix.formula.contrasts import FULL, POLYNOMIAL, TREATMENT, Coding, Contrast, contrast
from hatmatrix.formula.terms import MOST_COLUMNS, Term
from hatmatrix.formula.variables import Variable, refuse_numbers_as_text

INTERCEPT = "(Intercept)"
_MOST_DUMMIES_EXPANDED = 8

CodedTerm: TypeAlias = tuple[tuple[str, Coding | None], ...]


class Part(NamedTuple):
    """One variable of a term."""

    name: str
    contrast: Contrast | None
    suffixes: tuple[str, ...]

    def at(self, block: Block) -> Array:
        values = block[self.name]
        return self.contrast.at(values) if self.contrast else np.atleast_2d(values)


@dataclass(frozen=True, eq=False)
class Piece:
    """The columns of one term: every product of its parts' columns, the first varying fastest."""

    coded: CodedTerm
    parts: tuple[Part, ...]

    @cached_property
    def term(self) -> Term:
        return tuple(part.name for part in self.parts)

    @cached_property
    def label(self) -> str:
        return ":".join(self.term)

    @cached_property
    def names(self) -> list[str]:
        spelt = [[part.name + suffix for suffix in part.suffixes] for part in self.parts]
        return [":".join(each[::-1]) for each in product(*spelt[::-1])]

    @cached_property
    def by_cell(self) -> bool:
        """Whether to sum by the cells of its factors rather than expand its dummies."""
        contrasts = [part.contrast for part in self.parts if part.contrast]
        dummies = math.prod(len(each.suffixes) for each in contrasts)
        cells = math.prod(each.levels for each in contrasts)
        return dummies > _MOST_DUMMIES_EXPANDED and cells <= 4 * dummies

    def at(self, block: Block) -> Array:
        columns = self.parts[0].at(block)
        for part in self.parts[1:]:
            columns = np.multiply(part.at(block)[:, None], columns, dtype=float)
            columns = columns.reshape(-1, block.length)
        return columns


@dataclass(frozen=True, eq=False)
class Strand:
    """Columns that are one number times the coding of a row's cell. They are never expanded."""

    factors: tuple[Part, ...]
    numeric: tuple[tuple[Part, int], ...]  # the columns whose product is the number
    columns: Array  # their places in X
    coding: Any  # sparse, with a row for each cell

    @cached_property
    def key(self) -> tuple[str, ...]:
        return tuple(part.name for part in self.factors)

    def cells(self, block: Block) -> Array:
        if self.key not in block.cache:
            cells = block[self.factors[-1].name].astype(np.intp)
            for part in self.factors[-2::-1]:
                assert part.contrast
                cells = cells * part.contrast.levels + block[part.name]
            block.cache[self.key] = cells
        return block.cache[self.key]

    def times(self, block: Block, values: Array | None) -> Array | None:
        """The strand's number times `values`; None stands for ones."""
        for part, column in self.numeric:
            if part.name not in block.cache:
                block.cache[part.name] = np.asarray(part.at(block), float)
            number = block.cache[part.name][column]
            values = number if values is None else values * number
        return values

    def linear(self, block: Block, coefficients: Array) -> Any:
        return self.times(block, (self.coding @ coefficients[self.columns])[self.cells(block)])

    def sums(self, block: Block, values: Array | None) -> Array:
        """Sums by cell."""
        return np.bincount(self.cells(block), values, self.coding.shape[0]).astype(
            float, copy=False
        )


def _strands(piece: Piece, start: int) -> Iterable[Strand]:
    from scipy import sparse

    factors = tuple(part for part in piece.parts if part.contrast)
    coding = sparse.identity(1, format="csr")
    for part in factors:
        assert part.contrast
        coding = sparse.kron(part.contrast.sparse(), coding, format="csr")
    shape = [len(part.suffixes) for part in piece.parts]
    places = start + np.arange(len(piece.names)).reshape(shape, order="F")
    choices: list[Any] = [
        [slice(None)] if p.contrast else range(len(p.suffixes)) for p in piece.parts
    ]
    for choice in product(*choices):
        numeric = tuple((p, k) for p, k in zip(piece.parts, choice) if isinstance(k, int))
        yield Strand(factors, numeric, places[choice].ravel("F"), sparse.csr_array(coding))


class Design:
    """X in two parts: dense columns, and strands. `expanded` has every column dense."""

    def __init__(self, pieces: Sequence[Piece], intercept: bool, expand: bool = False) -> None:
        self.pieces, self.intercept = tuple(pieces), intercept
        ends = list(accumulate((len(piece.names) for piece in pieces), initial=int(intercept)))
        self.width = ends[-1]
        self.spans = [range(start, stop) for start, stop in pairwise(ends)]
        self.strands: list[Strand] = []
        self._dense: list[tuple[Piece, str | None, Any]] = []
        places = [0] * intercept
        for piece, span in zip(pieces, self.spans):
            if piece.by_cell and not expand:
                self.strands += _strands(piece, span.start)
                continue
            part = piece.parts[0]
            if len(piece.parts) == 1 == len(span) and not part.contrast:
                self._dense.append((piece, part.name, len(places)))
            else:
                self._dense.append((piece, None, slice(len(places), len(places) + len(span))))
            places += span
        self.dense_places = np.array([*places, self.width])  # with the response last
        self.block_rows = rows_per_block(len(places))

    @cached_property
    def expanded(self) -> Design:
        return Design(self.pieces, self.intercept, expand=True) if self.strands else self

    @cached_property
    def names(self) -> list[str]:
        return [INTERCEPT] * self.intercept + [n for piece in self.pieces for n in piece.names]

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.names)

    def index(self) -> pd.Index:
        return self._index.view()

    @property
    def labels(self) -> list[str]:
        return [piece.label for piece in self.pieces]

    def term_of(self, column: int) -> str:
        owners = (piece.label for piece, span in zip(self.pieces, self.spans) if column in span)
        return next(owners, INTERCEPT)

    def dense(self, block: Block, shift: Array | None = None) -> Array:
        """The dense columns minus their shift, as rows, and a spare row for the response."""
        result = np.empty((len(self.dense_places), block.length))
        if self.intercept:
            result[0] = 1
        if shift is None:
            for piece, name, place in self._dense:
                result[place] = block[name] if name else piece.at(block)
            return result
        own = shift[self.dense_places, None] if self.strands else shift[:, None]
        for piece, name, place in self._dense:
            np.subtract(block[name] if name else piece.at(block), own[place], out=result[place])
        return result

    def columns(self, block: Block, shift: Array | None = None) -> Array:
        """All of X for these rows, transposed."""
        return self.expanded.dense(block, shift)[:-1]

    def linear(self, block: Block, shift: Array, coefficients: Array) -> Array:
        """(X - shift) b. The dense columns are left in the block, for a reduction to take."""
        key = (self, id(shift))
        if key not in block.cache:
            block.cache[key] = self.dense(block, shift)
        result = coefficients[self.dense_places[:-1]] @ block.cache[key][:-1]
        for strand in self.strands:
            result += strand.linear(block, coefficients)
        return result

    def take_dense(self, block: Block, shift: Array) -> Array:
        """`dense`, to be overwritten."""
        found: Array | None = block.cache.pop((self, id(shift)), None)
        return self.dense(block, shift) if found is None else found


def code_terms(
    terms: Sequence[Term],
    intercept: bool,
    variables: Mapping[str, Variable],
    codings: Mapping[str, Coding],
    margins: Sequence[Term] = (),
) -> list[CodedTerm]:
    """R's rule: a factor gets contrasts if its term without it lies within an earlier term.

    With no intercept, the first factor met gets all its levels.
    """
    earlier: dict[str, list[set[str]]] = {}
    coded = []
    constant_spanned = intercept
    for position, term in enumerate([*margins, *terms]):
        members, choices = set(term), list[tuple[str, Coding | None]]()
        for name in term if position >= len(margins) else ():
            variable, coding = variables[name], None
            if variable.is_factor:
                rest = members - {name}
                spanned = not rest or any(rest <= each for each in earlier.get(min(rest), ()))
                default = variable.coding or (POLYNOMIAL if variable.ordered else TREATMENT)
                coding = codings.get(name, default) if spanned and constant_spanned else FULL
                constant_spanned = True
            choices.append((name, coding))
        coded.append(tuple(choices))
        for name in term:
            earlier.setdefault(name, []).append(members)
    return coded[len(margins) :]


def make_pieces(coded: Sequence[CodedTerm], variables: Mapping[str, Variable]) -> list[Piece]:
    _refuse_too_wide(coded, variables)
    parts = {
        key: _part(*key, variables[key[0]]) for key in dict.fromkeys(k for t in coded for k in t)
    }
    return [Piece(term, tuple(parts[key] for key in term)) for term in coded]


def _part(name: str, coding: Coding | None, variable: Variable) -> Part:
    if coding is None:
        return Part(name, None, variable.names)
    if len(variable.names) < 2:
        raise DataError(
            f"{name} has only the level {variable.names[0]!r} in the rows that are used, so it "
            "has no effect to estimate. Leave it out."
        )
    if variable.kind == "text":
        refuse_numbers_as_text(name, variable.names)
    columns = contrast(coding, variable.names, name)
    return Part(name, columns, columns.suffixes)


def _refuse_too_wide(coded: Sequence[CodedTerm], variables: Mapping[str, Variable]) -> None:
    widths = [
        math.prod(
            len(variables[name].names) - (coding not in (None, FULL)) for name, coding in term
        )
        for term in coded
    ]
    if sum(widths) > MOST_COLUMNS:
        widest = ":".join(name for name, _ in coded[int(np.argmax(np.array(widths, float)))])
        raise FormulaError(
            f"The model has {sum(widths):,} columns, of which {widest} makes {max(widths):,}; the "
            f"limit is {MOST_COLUMNS:,}. Leave out IDs, or pool rare levels."
        )


def compile_design(
    terms: tuple[Term, ...],
    intercept: bool,
    variables: Mapping[str, Variable],
    codings: Mapping[str, Coding],
    margins: tuple[Term, ...] = (),
) -> Design:
    # A design depends on these arguments alone. Wide ones are too large to be worth keeping.
    small = sum(len(variable.names) for variable in variables.values()) < 500
    compile_ = _compiled if small else _compiled.__wrapped__
    return compile_(terms, intercept, tuple(variables.items()), tuple(codings.items()), margins)


@lru_cache(maxsize=64)
def _compiled(
    terms: tuple[Term, ...],
    intercept: bool,
    variables: tuple[tuple[str, Variable], ...],
    codings: tuple[tuple[str, Coding], ...],
    margins: tuple[Term, ...],
) -> Design:
    coded = code_terms(terms, intercept, dict(variables), dict(codings), margins)
    return Design(make_pieces(coded, dict(variables)), intercept)
