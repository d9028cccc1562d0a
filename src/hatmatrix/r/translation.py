"""A model's expressions as R code.

The code is built afresh from the tree. Its functions and operators come from fixed tables, and
whatever the user named or typed goes through `literals`, so none of it can run.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from hatmatrix.data.collation import collated
from hatmatrix.data.columns import Factor, Logical, Times
from hatmatrix.data.table import Table
from hatmatrix.errors import FormulaError
from hatmatrix.formula.model import Model
from hatmatrix.formula.scope import built_in, unqualified
from hatmatrix.formula.syntax import Call, Chain, Name, Node, Number, Parenthesized, String
from hatmatrix.formula.values import numbers
from hatmatrix.formula.whole import Whole
from hatmatrix.r import literals, spellings
from hatmatrix.r.literals import call, literal, symbol, texts
from hatmatrix.r.serialization import LARGEST_INTEGER

_ONLY_IN_PATSY = ("cr", "cc", "Treatment", "Sum", "Helmert", "Poly", "Diff")
_SORT_TEXT = ("factor", "ordered", "as.ordered", "as.factor", "interaction")
_NEED_FACTOR = ("relevel", "droplevels", "C")
_NEED_TEXT = ("as.numeric", "as.double", "as.integer", "ifelse", "c", "rep", "np.where")
_ORDERINGS = {"<", ">", "<=", ">="}
_R_CODINGS = ("treatment", "SAS", "sum", "helmert", "poly", "cbind")
_SCRIPT_NAMES = ("d", "fit", "ns", "bs", "na.omit", "na.exclude", "na.fail")


class Translator:
    """Translates expressions, and notes what R must be told before it can evaluate them."""

    def __init__(self, model: Model) -> None:
        self.model, self.scope, self.source = model, model.frame.recipe.scope, model.frame.source
        self.columns: dict[str, str] = {}  # those in use, and their names in R
        self.constants: dict[str, Node] = {}
        self.levels: dict[str, tuple[str, ...]] = {}  # of text columns to be made factors
        self.widened: dict[str, None] = {}  # integer columns to be made doubles
        self.splines: dict[str, None] = {}
        recipe = model.frame.recipe
        roots = [*recipe.nodes.values(), *recipe.required.values(), recipe.subset]
        self._kept_as_text = {
            child.name
            for root in filter(None, roots)
            for node in root.walk()
            if self._needs_text(node)
            for child in node.children
            if isinstance(child, Name)
        }

    def variable(self, node: Node) -> Node:
        """One variable of the formula."""
        described = self.model.frame.variables.get(node.text)
        if described and described.kind == "text":
            return self._in_order(node, needs_factor=node is self.model.terms.response)
        code = self.expression(node)
        is_operation = isinstance(node, Call) and not isinstance(code, Call)
        return call("I", code) if is_operation else code

    def variable_for_rlm(self, node: Node) -> Node:
        """MASS::rlm keeps unused levels, and cannot find a variable whose name needs backticks."""
        code, described = self.variable(node), self.model.frame.variables.get(node.text)
        levels = described.names if described and described.kind in ("text", "factor") else ()
        if levels and not node.text.startswith("C(") and levels != self._whole(node).levels():
            return call("factor", code, levels=texts(levels))
        return call("I", code) if code.text.startswith("`") and isinstance(node, Name) else code

    def numeric(self, node: Node) -> Node:
        code = self.expression(node)
        return call("as.numeric", code) if isinstance(self._sample(node), Logical | Times) else code

    def expression(self, node: Node) -> Node:
        if isinstance(node, Name):
            return self._name(node.name)
        if isinstance(node, Number):
            return literals.number(node.value) if node.value == node.value else node
        if isinstance(node, String):
            return literals.string(node.value)
        if isinstance(node, Call):
            return self._call(node)
        return (
            self._chain(node)
            if isinstance(node, Chain)
            else spellings.rebuilt(node, self.expression)
        )

    def _name(self, name: str) -> Node:
        if name not in self.scope.constants:
            if name not in self.columns:
                self.columns[name] = name if name in self.source.names else self._free_name(name)
            return symbol(self.columns[name])
        value = literal(self.scope.constants[name], name)
        if name in _SCRIPT_NAMES or name.startswith("contr."):
            return value
        if (name, value.text) not in [("T", "TRUE"), ("F", "FALSE"), ("pi", f"{np.pi:.17g}")]:
            self.constants[name] = value
        return symbol(name)

    def _free_name(self, reserved: str) -> str:
        """For an array that was given beside the data."""
        name = "." + reserved.strip("()")
        while name in self.source.names or name in self.scope.constants:
            name += "_"
        return name

    def _whole(self, node: Node) -> Whole:
        scope, source, columns = self.scope, self.source, self.scope.columns([node])
        if isinstance(source, Table) or not columns:
            return Whole.of(node.text, self._sample(node))
        return Whole(
            node.text,
            lambda f, merge: source.reduce(columns, lambda t: f(scope.evaluate(node, t)), merge),
        )

    def _sample(self, node: Node) -> Any:
        """The value on the first chunk, which shows its type."""
        scope, columns = self.scope, self.scope.columns([node])
        if not columns:
            return scope.evaluate(node, None)
        return self.source.first(columns, lambda t: scope.evaluate(node, t) if t.length else None)

    def _is_text(self, node: Node) -> bool:
        value = self._sample(node)
        return isinstance(value, Factor) and value.text

    def _needs_text(self, node: Node) -> bool:
        """Whether a factor in place of text would change its value."""
        if isinstance(node, Call):
            return unqualified(node.function) in _NEED_TEXT or node.function in self.scope.functions
        operators = set(getattr(node, "operators", ()))
        compares_columns = all(self.scope.columns([child]) for child in node.children)
        return bool(operators & _ORDERINGS or (operators & {"==", "!="} and compares_columns))

    def _in_order(self, node: Node, needs_factor: bool) -> Node:
        """Text, with its levels stated so that R's locale does not sort them."""
        code, levels = self.expression(node), self._whole(node).levels()
        if isinstance(node, Name) and node.name not in {*self._kept_as_text, *self.scope.constants}:
            self.levels[node.name] = levels
            return code
        if not needs_factor and list(levels) == sorted(levels) and "".join(levels).isascii():
            return code
        return call("factor", code, levels=texts(levels))

    def _chain(self, node: Chain) -> Node:
        operators = set(node.operators)
        if operators & {"+", "-", "*"}:
            for end in range(2, len(node.children) + 1):
                start = Chain(node.children[:end], node.operators[: end - 1])
                if sum(bool(self.scope.columns([each])) for each in start.children) > 1:
                    self._widen_if_large(start)
        if operators & {"*", "/", "^", "%%", "%/%"}:
            return spellings.rebuilt(node, self._without_time)
        if operators & {*_ORDERINGS, "==", "!="}:
            values = [self._sample(child) for child in node.children]
            times = [each for each in values if isinstance(each, Times) and not each.dates]
            if times:
                return spellings.rebuilt(node, lambda child: self._in_zone(child, times[0].zone))
            if operators & _ORDERINGS and all(map(self._is_text, node.children)):
                words = {word for child in node.children for word in self._whole(child).levels()}
                levels = texts(collated(words))
                return spellings.rebuilt(
                    node, lambda x: call("ordered", self.expression(x), levels)
                )
        return spellings.rebuilt(node, self.expression)

    def _without_time(self, node: Node) -> Node:
        """R refuses to multiply a date, or the difference of two."""
        inner = node.children[0] if isinstance(node, Parenthesized) else node
        parts = inner.children if isinstance(inner, Chain) else [inner]
        timed = any(isinstance(self._sample(part), Times) for part in parts)
        return call("as.numeric", self.expression(inner)) if timed else self.expression(node)

    def _in_zone(self, node: Node, zone: Any) -> Node:
        """R would read text in the zone of its own session."""
        code, name = self.expression(node), literals.string(literals.zone_name(zone))
        return call("as.POSIXct", code, tz=name) if self._is_text(node) else code

    def _widen_if_large(self, node: Node) -> None:
        columns = self.scope.columns(node.children)
        kinds = {
            getattr(self._sample(Name(name)), "dtype", np.dtype(float)).kind for name in columns
        }
        if kinds <= {"i", "u"} and self._whole(node).any(_overflows):
            self.widened.update(dict.fromkeys(columns))

    def _call(self, node: Call) -> Node:
        name = unqualified(node.function)
        if node.function in self.scope.functions:
            return self._callers_function(node)
        if name in _ONLY_IN_PATSY:
            raise FormulaError(
                f"{node.text} cannot be translated: R has no {name}(). Its splines are ns and bs."
            )
        data = built_in(node).match(node)[0]
        if name in ("center", "standardize"):
            options = self.scope.options(node) if name == "standardize" else {"rescale": False}
            return spellings.standardized(self.expression(data[0]), **options)
        if name == "C":
            return self._with_contrasts(node, data[0])
        if name == "sum":
            self._widen_if_large(node)
        if name in ("bs", "ns") and node.function != f"splines::{name}":
            self.splines[name] = None
        elif name in ("bs", "ns"):
            name = node.function
        arguments = [self._argument(name, each, each in data) for each in node.children]
        keywords = [key and (key if name == "cbind" else _r_keyword(key)) for key in node.keywords]
        return Call(name, arguments, keywords)

    def _argument(self, function: str, node: Node, is_data: bool) -> Node:
        if not (is_data and function in (*_SORT_TEXT, *_NEED_FACTOR)):
            return self.expression(node)
        needs_factor = function in _NEED_FACTOR
        if self._is_text(node):
            return self._in_order(node, needs_factor)
        code = self.expression(node)
        return (
            call("factor", code)
            if needs_factor and not isinstance(self._sample(node), Factor)
            else code
        )

    def _callers_function(self, node: Call) -> Node:
        if not any(isinstance(n, Name) and self.scope.columns([n]) for n in node.walk()):
            return literal(self._sample(node), node.text)
        arguments = [self.expression(child) for child in node.children]
        function = self.scope.functions[node.function]
        code = None if any(node.keywords) else spellings.from_numpy(function, arguments)
        if code is None:
            raise FormulaError(
                f"{node.text} cannot be translated: R has no counterpart of this call of "
                f"{node.function}(). Write it with R's functions, or add its values to the data."
            )
        return code

    def _with_contrasts(self, node: Call, data: Node) -> Node:
        factor = self._argument("C", data, True)
        described = self.model.frame.variables.get(node.text)
        levels = described.names if described else self._whole(node).levels()
        # R forgets the contrasts of a factor from which it drops a level.
        if levels != self._whole(data).levels():
            factor = call("factor", self.expression(data), levels=texts(levels))
        options = built_in(node).match(node)[1]
        choice = options.get("contr")
        spelt = getattr(choice, "function", choice.text if choice else "sum")
        if spelt.removeprefix("contr.") in _R_CODINGS and not options.keys() & {
            "levels",
            "contrast",
        }:
            keywords = [key and _r_keyword(key) for key in node.keywords]
            kept = {data: factor, choice: choice if isinstance(choice, Name) else None}
            if spelt not in self.scope.constants:
                return Call(
                    "C", [kept.get(n) or self.expression(n) for n in node.children], keywords
                )
        if not (described and described.coding):
            return call("C", factor)
        coding = described.coding
        width = {"how_many": Number(coding.width)} if coding.width and coding.width > 0 else {}
        return call("C", factor, literals.contrasts(coding, levels, node.text), **width)


def _overflows(value: Any) -> bool:
    return bool((np.abs(numbers(value)) > LARGEST_INTEGER).any())


def _r_keyword(keyword: str) -> str:
    """We also take Python's spellings, such as na_rm."""
    name = keyword.lower().replace("_", ".").rstrip(".")
    return name.capitalize() if name.startswith("bo") else name  # Boundary.knots
