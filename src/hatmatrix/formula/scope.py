"""Evaluate expressions on a chunk, through the table of functions. Nothing is run as code."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from hatmatrix.data.columns import Logical, Times, text
from hatmatrix.errors import DataError, FormulaError, HatmatrixError
from hatmatrix.formula import bases, elementwise, factors, operators, summaries  # noqa: F401
from hatmatrix.formula.caller import call_with_pandas
from hatmatrix.formula.contrasts import CODINGS
from hatmatrix.formula.registry import FUNCTIONS, Function
from hatmatrix.formula.syntax import Call, Keyword, Name, Node, Number, String, Unary
from hatmatrix.formula.values import from_python, plain
from hatmatrix.numerals import NA

_TRUTHS = {"TRUE": 1.0, "FALSE": 0.0, "NA": NA}


class Scope:
    """What the names in a formula mean, and what its functions learned from the data."""

    def __init__(self) -> None:
        self.constants: dict[str, Any] = {}
        self.functions: dict[str, Any] = {}  # the caller's
        self.learned: dict[str, Any] = {}  # by the text of the call
        self.in_days: dict[str, bool] = {}  # for each column of times, its unit when first seen

    def __getstate__(self) -> bytes:
        import cloudpickle  # so that a lambda or a notebook's function reaches another process

        return bytes(cloudpickle.dumps(self.__dict__))

    def __setstate__(self, state: bytes) -> None:
        self.__dict__ = pickle.loads(state)

    def copy(self) -> Scope:
        scope = Scope()
        scope.__dict__ = {name: dict(table) for name, table in self.__dict__.items()}
        return scope

    def columns(self, nodes: Iterable[Node]) -> list[str]:
        """The columns that evaluating these nodes reads."""
        return list(dict.fromkeys(name for node in nodes for name in self._columns(node)))

    def _columns(self, node: Node) -> Iterator[str]:
        if isinstance(node, Name):
            if node.name not in self.constants:
                yield node.name
        elif callable(self.learned.get(node.text, callable)):
            for child in self._data(node):
                yield from self._columns(child)

    def _data(self, node: Node) -> Iterable[Node]:
        if isinstance(node, Call) and node.function not in self.functions:
            return built_in(node).match(node)[0]
        return node.children

    def evaluate(self, node: Node, table: Any, known: dict[str, Any] | None = None) -> Any:
        """The value of a node that was learned. `known` holds values on this same table."""
        if known and node.text in known:
            return known[node.text]
        if isinstance(node, Name):
            if node.name in self.constants:
                return self.constants[node.name]
            column = table.column(node.name)
            if isinstance(column, Times):
                return column.counted_in(self.in_days.setdefault(node.name, column.dates))
            return column
        if isinstance(node, Number):
            return np.array([node.value])
        if isinstance(node, String):
            return text([node.value])
        if isinstance(node, Keyword):
            return Logical(np.array([_TRUTHS[node.text]])) if node.text in _TRUTHS else None
        if node.text in self.learned and not callable(self.learned[node.text]):
            return self.learned[node.text]
        values = [self.evaluate(child, table, known) for child in self._data(node)]
        with blamed(node):
            if isinstance(node, Call):
                return self._call(node, values)
            value = values[0]
            if isinstance(node, Unary):
                return operators.unary(node.operator, value)
            for operator, operand in zip(getattr(node, "operators", ()), values[1:]):
                value = operators.binary(operator, value, operand)
            return value

    def _call(self, call: Call, values: list[Any]) -> Any:
        if call.function in self.functions:
            function = self.learned.get(call.text, self.functions[call.function])
            result = call_with_pandas(function, self.arguments(call, values))
            return from_python(result, call.text)
        if call.text in self.learned:
            return self.learned[call.text](*values)
        function = built_in(call)
        return function.run(*values, **self.options(call))

    def arguments(self, call: Call, values: list[Any]) -> list[tuple[str | None, Any, bool]]:
        per_row = [bool(self.columns([child])) for child in call.children]
        return list(zip(call.keywords, values, per_row))

    def options(self, call: Call) -> dict[str, Any]:
        function = built_in(call)
        data, nodes, keywords = function.match(call)
        options = {
            name: CODINGS[node.text] if is_coding(call, node) else plain(self.evaluate(node, None))
            for name, node in nodes.items()
        }
        return {**options, "spelt": list(zip(data, keywords))} if function.spells else options


def unqualified(name: str) -> str:
    return name.rpartition("::")[2]


def built_in(call: Call) -> Function:
    return FUNCTIONS[unqualified(call.function)]


def is_coding(call: Call, node: Node) -> bool:
    return unqualified(call.function) == "C" and node.text in CODINGS


@contextmanager
def blamed(node: Node) -> Iterator[None]:
    """Say which expression failed."""
    try:
        with np.errstate(all="ignore"):
            yield
    except DataError:
        raise
    except HatmatrixError as error:
        raise FormulaError(f"In {node.text}: {error}") from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise FormulaError(f"{node.text} cannot be evaluated: {error}") from error
