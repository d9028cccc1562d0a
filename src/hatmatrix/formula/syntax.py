"""The tree of an R expression. Each node knows how R spells it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from hatmatrix.numerals import format_number

_BREAK = "\0"  # where R may start a new line
_TIGHT = {"^", ":", "/", "%%", "%/%"}
_SYNTACTIC = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
_RESERVED = {
    *("if", "else", "repeat", "while", "function", "for", "next", "break", "in"),
    *("TRUE", "FALSE", "NULL", "Inf", "NaN", "NA"),
    *("NA_integer_", "NA_real_", "NA_character_", "NA_complex_"),
}
ESCAPES = {"\a": "a", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t", "\v": "v", "\\": "\\"}


def quoted(text: str, quote: str = '"') -> str:
    """Text between quotes or backticks, so that R reads it back as the same text."""

    def escaped(character: str) -> str:
        if character == quote or character in ESCAPES:
            return "\\" + ESCAPES.get(character, character)
        return f"\\{ord(character):03o}" if character < " " or character == "\x7f" else character

    return quote + "".join(map(escaped, text)) + quote


def spell_name(name: str) -> str:
    return name if _SYNTACTIC.fullmatch(name) and name not in _RESERVED else quoted(name, "`")


class Node:
    """Two nodes with the same `text` mean the same."""

    def __init__(self, marked: str, children: Sequence[Node] = ()) -> None:
        self.marked = marked
        self.text = marked.replace(_BREAK, "")
        self.children = tuple(children)

    def __repr__(self) -> str:
        return self.text

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    def lines(self) -> list[str]:
        """The text on several lines, broken where R's `deparse` breaks it."""
        lines = [""]
        for piece in self.marked.split(_BREAK):
            if len(lines[-1]) > 60:
                lines.append("    ")
            lines[-1] += piece
        return lines


class Name(Node):
    def __init__(self, name: str) -> None:
        super().__init__(spell_name(name))
        self.name = name


class Quoted(Name):
    """Patsy's Q("a b")."""

    def __init__(self, name: str) -> None:
        Node.__init__(self, f"Q({quoted(name)})")
        self.name = name


class Number(Node):
    def __init__(self, value: float) -> None:
        super().__init__(format_number(value, 15))
        self.value = value


class String(Node):
    def __init__(self, value: str) -> None:
        super().__init__(quoted(value))
        self.value = value


class Keyword(Node):
    """TRUE, FALSE, NA or NULL."""


class Parenthesized(Node):
    def __init__(self, inner: Node) -> None:
        super().__init__(f"({inner.marked})", [inner])


class Unary(Node):
    def __init__(self, operator: str, operand: Node) -> None:
        super().__init__(operator + operand.marked, [operand])
        self.operator = operator


class Chain(Node):
    """Operands joined, left to right, by operators of one precedence. Flat, however long."""

    def __init__(self, operands: Sequence[Node], operators: Sequence[str]) -> None:
        joints = [each if each in _TIGHT else f" {each} {_BREAK}" for each in operators]
        marked = "".join(joint + node.marked for joint, node in zip(["", *joints], operands))
        super().__init__(marked, operands)
        self.operators = tuple(operators)


class Call(Node):
    def __init__(
        self, function: str, arguments: Sequence[Node], keywords: Sequence[str | None] = ()
    ) -> None:
        self.function = function
        self.keywords = tuple(keywords) or (None,) * len(arguments)
        spelt = [
            f"{spell_name(keyword)} = {node.marked}" if keyword else node.marked
            for keyword, node in zip(self.keywords, arguments)
        ]
        super().__init__(f"{function}({f', {_BREAK}'.join(spelt)})", arguments)


class Formula(Node):
    def __init__(self, left: Node | None, right: Node) -> None:
        marked = f"{left.marked} ~ {right.marked}" if left else f"~{right.marked}"
        super().__init__(marked, [left, right] if left else [right])
        self.left, self.right = left, right
