"""Bind the names in an expression, and let its functions learn from the data."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from hatmatrix.data.columns import Logical
from hatmatrix.data.table import Source, Table
from hatmatrix.errors import DataError, FormulaError, listing, nearest
from hatmatrix.formula.caller import Caller, call_with_pandas, constant, works_row_by_row
from hatmatrix.formula.registry import FUNCTIONS
from hatmatrix.formula.scope import Scope, blamed, built_in, is_coding, unqualified
from hatmatrix.formula.syntax import Call, Chain, Name, Node
from hatmatrix.formula.values import from_python
from hatmatrix.formula.whole import Whole

_BUILT_IN = {"T": Logical(np.ones(1)), "F": Logical(np.zeros(1)), "pi": np.array([math.pi])}
_NOT_FITTED = {
    **dict.fromkeys(["s", "te", "ti", "lo"], "penalized smooths. A regression spline is ns(x, 4)"),
    "Error": "error strata",
    **dict.fromkeys(["Surv", "strata"], "survival models"),
}


class Learner:
    """Fills a scope, innermost expression first."""

    def __init__(self, scope: Scope, source: Source, caller: Caller) -> None:
        self.scope, self.source, self.caller = scope, source, caller
        self.table = source if isinstance(source, Table) else None
        self.names = {*source.names, *(self.table.beside if self.table else ())}
        self.known: dict[str, Any] = {}

    def variable(self, node: Node) -> None:
        """Learn an expression that must give a value for each row."""
        if isinstance(node, Name):
            if node.name not in self.names:
                raise self._no_column(node.name)
            return
        self.learn(node)
        if not self.scope.columns([node]):
            for name in node.walk():
                if isinstance(name, Name) and name.name not in self.names | set(_BUILT_IN):
                    raise self._no_column(name.name)
            if not self.table:
                raise FormulaError(f"{node.text} uses no column, so it cannot be streamed.")

    def subset(self, node: Node) -> None:
        self.learn(node)
        if not self.table and not self.scope.columns([node]):
            raise FormulaError("For data that is not in memory, subset must be a condition.")

    def learn(self, node: Node, option: bool = False) -> None:
        if isinstance(node, Name):
            self._name(node.name, option)
        elif isinstance(node, Call):
            self._call(node, option)
        else:
            listed = [False, *(each == "%in%" for each in getattr(node, "operators", ()))]
            for child, is_list in zip(node.children, listed):
                self._constant(child, node) if is_list else self.learn(child, option)
            if isinstance(node, Chain):
                self._check_streamable(
                    [c for c, is_list in zip(node.children, listed) if not is_list], node
                )

    def _name(self, name: str, option: bool) -> None:
        if name in self.names:
            return
        if name not in self.scope.constants:
            value = self.caller.find(name)
            if name in _BUILT_IN and (name != "pi" or not isinstance(value, float)):
                self.scope.constants[name] = _BUILT_IN[name]
                return
            usable = hasattr(value, "code_without_intercept") or not callable(value)
            if (
                value is None
                or not usable
                or not (option or np.isscalar(value) or hasattr(value, "year"))
            ):
                raise self._no_column(name)
            self.scope.constants[name] = constant(value, name)

    def _no_column(self, name: str) -> DataError:
        advice = nearest(name, self.source.names)
        if self.caller.find(name) is not None and not advice:
            advice = " A Python variable has that name: to use it, add it to the data."
        advice = advice or f" Its columns are {listing(self.source.names)}."
        return DataError(f"The data has no column {name!r}.{advice}")

    def _constant(self, node: Node, parent: Node) -> None:
        self.learn(node, option=True)
        if self.scope.columns([node]):
            raise FormulaError(f"In {parent.text}, {node.text} must be a constant, not a column.")

    def _check_streamable(self, operands: list[Node], node: Node) -> None:
        """A vector beside a column would be matched with each chunk, not with the whole."""
        if not self.table and self.scope.columns(operands):
            constants = [each for each in operands if not self.scope.columns([each])]
            is_c = isinstance(node, Call) and node.function in ("c", "rep")
            if is_c or any(len(self.scope.evaluate(each, None)) > 1 for each in constants):
                raise FormulaError(f"{node.text} does not work row by row, so cannot be streamed.")

    def _call(self, call: Call, option: bool) -> None:
        name = call.function
        own = unqualified(name) not in FUNCTIONS or self.caller.defined(name)
        if name in self.scope.functions or own:
            return self._callers_function(call)
        function = built_in(call)
        with blamed(call):
            data, options, _ = function.match(call)
        for node in data:
            self.learn(node, option)
        for node in options.values():
            if not is_coding(call, node):
                self._constant(node, call)
        if not function.learns:
            self._check_streamable(data, call)
        elif call.text not in self.scope.learned:
            columns = [self._whole(node) for node in data]
            with blamed(call):
                self.scope.learned[call.text] = function.run(*columns, **self.scope.options(call))

    def _whole(self, node: Node) -> Whole:
        scope, source, columns = self.scope, self.source, self.scope.columns([node])
        if self.table or not columns:
            self.known[node.text] = scope.evaluate(node, self.table, self.known)
            return Whole.of(node.text, self.known[node.text])
        return Whole(
            node.text,
            lambda f, merge: source.reduce(columns, lambda t: f(scope.evaluate(node, t)), merge),
        )

    def _callers_function(self, call: Call) -> None:
        name, scope = call.function, self.scope
        function = scope.functions.get(name) or self.caller.find(name)
        if name in _NOT_FITTED and not self.caller.defined(name) and name not in scope.functions:
            raise FormulaError(f"{call.text}: hatmatrix does not fit {_NOT_FITTED[name]}.")
        if not callable(function):
            raise FormulaError(
                f"There is no function {name}().{nearest(name, FUNCTIONS, 0.65)} Compute the "
                "values as a column, or define a Python function of that name."
            )
        scope.functions[name] = function
        for position, child in enumerate(call.children):
            self.learn(child, option=position > 0 and not works_row_by_row(function))
        if call.text in scope.learned or not scope.columns([call]):
            return
        if works_row_by_row(function):
            return self._check_streamable(list(call.children), call)
        if not self.table:
            raise FormulaError(
                f"{name}() may need all rows at once, but this data comes in chunks. If it works "
                "row by row, wrap it in np.vectorize; otherwise use mean(), scale() and the like."
            )
        arguments = scope.arguments(call, [self._whole(child).value for child in call.children])
        with blamed(call):
            if stateful := getattr(function, "__patsy_stateful_transform__", None):
                state = stateful()
                call_with_pandas(state.memorize_chunk, arguments)
                state.memorize_finish()
                function = scope.learned[call.text] = partial(stateful.transform, state)
            value = from_python(call_with_pandas(function, arguments), call.text)
        is_summary = value is None or len(value) != self.table.length
        (scope.learned if is_summary else self.known)[call.text] = value
