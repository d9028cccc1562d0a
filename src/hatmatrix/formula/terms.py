"""Expand a formula into its terms, in R's order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NoReturn, TypeAlias

from hatmatrix.errors import FormulaError
from hatmatrix.formula.syntax import (
    Call,
    Chain,
    Formula,
    Keyword,
    Name,
    Node,
    Number,
    Parenthesized,
    String,
    Unary,
)

MOST_COLUMNS = 10_000
_MOST_PRODUCTS = 2_000_000
_MODEL_OPERATORS = {"+", "-", "*", "/", ":", "^", "%in%"}

Term: TypeAlias = tuple[str, ...]  # the labels of its variables
_Sets: TypeAlias = dict[frozenset[int], None]  # an ordered set of sets of variable numbers


@dataclass(frozen=True, eq=False)
class Terms:
    """What R's `terms` knows about a formula."""

    response: Node | None
    variables: dict[str, Node]  # all that is mentioned: a removed variable still drops rows
    terms: tuple[Term, ...]
    offsets: tuple[str, ...]
    intercept: bool
    repeats_response: bool = False
    has_dot: bool = False

    @cached_property
    def labels(self) -> list[str]:
        return [":".join(term) for term in self.terms]

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        used = {label for term in self.terms for label in term}
        return tuple(label for label in self.variables if label in used)

    @cached_property
    def used(self) -> tuple[str, ...]:
        return (*([self.response.text] if self.response else []), *self.predictors, *self.offsets)

    @cached_property
    def removed(self) -> list[Node]:
        used = set(self.used)
        return [node for label, node in self.variables.items() if label not in used]

    def formula(self) -> Formula:
        """The formula written out term by term, as R's `update` leaves it."""
        operands = [self.term_node(term) for term in self.terms]
        operands += [self.variables[label] for label in self.offsets]
        operators = ["+"] * (len(operands) - 1)
        operands = operands or [Number(1)]
        if not self.intercept:
            operands, operators = [*operands, Number(1)], [*operators, "-"]
        return Formula(self.response, Chain(operands, operators) if operators else operands[0])

    def term_node(self, term: Term) -> Node:
        nodes = [self.variables[label] for label in term]
        nodes = [Parenthesized(n) if isinstance(n, Chain | Unary) else n for n in nodes]
        return Chain(nodes, [":"] * (len(nodes) - 1)) if len(nodes) > 1 else nodes[0]


def is_dot(node: Node) -> bool:
    return node.text == "."


@lru_cache(maxsize=256)
def expand(formula: Formula, columns: tuple[str, ...] = ()) -> Terms:
    """The terms of `formula`, in which a dot stands for `columns` other than the response's."""
    response = formula.left
    taken = {n.name for n in response.walk() if isinstance(n, Name)} if response else set()
    expansion = _Expansion([name for name in columns if name not in taken])
    if response:
        expansion.variable(response)
    sets = expansion.terms(formula.right, True)
    nodes = expansion.nodes
    offsets = {i for i, n in enumerate(nodes) if isinstance(n, Call) and n.function == "offset"}
    alone = frozenset([0]) if response else None
    kept = sorted((each for each in sets if not each & offsets and each != alone), key=len)
    return Terms(
        response=response,
        variables={node.text: node for node in nodes},
        terms=tuple(tuple(nodes[i].text for i in sorted(each)) for each in kept),
        offsets=tuple(nodes[i].text for i in sorted(offsets)),
        intercept=expansion.intercept,
        repeats_response=alone in sets,
        has_dot=any(map(is_dot, formula.walk())),
    )


def updated(old: Terms, change: Formula) -> Formula:
    """R's `update`: on each side of `change`, a dot stands for that side of the old formula."""
    assert old.response
    left = _with_dot(change.left, old.response) if change.left else old.response
    right = _with_dot(change.right, Parenthesized(old.formula().right))
    return expand(Formula(left, right)).formula()


def _with_dot(node: Node, meaning: Node) -> Node:
    if is_dot(node):
        return meaning
    if isinstance(node, Chain | Unary) and isinstance(meaning, Chain | Unary):
        meaning = Parenthesized(meaning)
    children = [_with_dot(child, meaning) for child in node.children]
    if isinstance(node, Chain):
        return Chain(children, node.operators)
    if isinstance(node, Call):
        return Call(node.function, children, node.keywords)
    if isinstance(node, Unary):
        return Unary(node.operator, children[0])
    return Parenthesized(children[0]) if children else node


def droppable(terms: Sequence[Term]) -> list[Term]:
    """The terms that no other term contains."""
    larger = [set(term) for term in terms if len(term) > 1]
    return [term for term in terms if not any(other > set(term) for other in larger)]


def addable(present: Sequence[Term], wanted: Sequence[Term]) -> list[Term]:
    """The wanted terms that are absent, and contain no other term that is absent."""
    have = set(map(frozenset, present))
    absent = [term for term in wanted if frozenset(term) not in have]
    sets = list(map(frozenset, absent))
    return [t for t, s in zip(absent, sets) if len(t) == 1 or not any(other < s for other in sets)]


class _Expansion:
    def __init__(self, dot: list[str]) -> None:
        self.dot = dot
        self.nodes: list[Node] = []
        self.numbers: dict[str, int] = {}
        self.intercept = True

    def variable(self, node: Node) -> frozenset[int]:
        if node.text not in self.numbers:
            self.numbers[node.text] = len(self.nodes)
            self.nodes.append(node)
        return frozenset([self.numbers[node.text]])

    def terms(self, node: Node, adding: bool) -> _Sets:
        if isinstance(node, Parenthesized):
            return self.terms(node.children[0], adding)
        if isinstance(node, Unary) and node.operator != "!":
            plus = node.operator == "+"
            inner = self.terms(node.children[0], adding == plus)
            return inner if plus else {}
        if isinstance(node, Chain) and node.operators[0] in ("|", "||"):
            raise FormulaError(
                f"{node.text} asks for random effects or instruments, which hatmatrix does not "
                f"fit. If it means 'or', write I({node.text})."
            )
        if isinstance(node, Chain) and set(node.operators) <= _MODEL_OPERATORS:
            return self.chain(node, adding)
        if node.text in ("0", "1", "TRUE", "FALSE"):
            self.intercept = adding == (node.text[0] in "1T")
            return {}
        if node.text == "NULL":
            return {}
        if isinstance(node, Number | String | Keyword):
            raise FormulaError(
                f"{node.text} cannot be a term. Put arithmetic inside I(), as in I(2 * x), "
                "and a column's name in backticks."
            )
        if is_dot(node):
            return self.limited(dict.fromkeys(self.variable(Name(n)) for n in self.dot), node)
        return {self.variable(node): None}

    def chain(self, node: Chain, adding: bool) -> _Sets:
        left = self.terms(node.children[0], adding)
        if node.operators == ("^",):
            return self.power(left, node)
        for operator, operand in zip(node.operators, node.children[1:]):
            right = self.terms(operand, adding != (operator == "-"))
            if operator == "+":
                left.update(right)
            elif operator == "-":
                for each in right:
                    left.pop(each, None)
            elif operator == ":":
                left = self.products(left, right, node)
            elif operator == "%in%":
                left = self.products(left, [frozenset[int]().union(*right)], node)
            elif left:
                outer = left if operator == "*" else [frozenset[int]().union(*left)]
                left = left | (right if operator == "*" else {}) | self.products(outer, right, node)
            self.limited(left, node)
        return left

    def power(self, base: _Sets, node: Chain) -> _Sets:
        exponent = node.children[1]
        if not isinstance(exponent, Number) or not 1 <= exponent.value < float("inf"):
            raise FormulaError(
                f"The power in {_short(node)} must be a number from 1 up: it asks for "
                "interactions. For arithmetic, put it inside I()."
            )
        result = base
        for _ in range(int(min(exponent.value, len(base) + 1)) - 1):
            result, previous = self.products(base, result, node), result
            if list(result) == list(previous):
                break
        return result

    def products(
        self, left: Iterable[frozenset[int]], right: Iterable[frozenset[int]], node: Node
    ) -> _Sets:
        left, right = list(left), list(right)
        if len(left) * len(right) > _MOST_PRODUCTS:
            _refuse(node)
        result: _Sets = {}
        for each in left:
            result.update(dict.fromkeys(each | other for other in right))
            self.limited(result, node)
        return result

    def limited(self, sets: _Sets, node: Node) -> _Sets:
        if len(sets) > MOST_COLUMNS:
            _refuse(node)
        return sets


def _short(node: Node) -> str:
    return node.text if len(node.text) <= 70 else f"{node.text[:40]} ... {node.text[-25:]}"


def _refuse(node: Node) -> NoReturn:
    raise FormulaError(
        f"{_short(node)} expands to more than {MOST_COLUMNS:,} terms, which is the limit. "
        "Use fewer variables or a lower power."
    )
