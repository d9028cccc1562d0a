"""From text to a tree, with R's precedence."""

import re
from functools import lru_cache
from typing import NamedTuple, NoReturn

from hatmatrix.errors import FormulaError
from hatmatrix.formula import syntax
from hatmatrix.formula.syntax import Formula, Node

MOST_NESTING = 100
MOST_CHARACTERS = 1_000_000

_LETTER = r"[^\x00-\x7f\s‘’“”−–—×]"  # marks count as letters; a word processor's signs do not
_WORD = rf"(?:[A-Za-z_.]|{_LETTER})(?:[A-Za-z0-9_.]|{_LETTER})*"
_TOKEN = re.compile(
    rf"""(?P<space>\s+|\#[^\n]*)
    |(?P<number>0[xX][0-9a-fA-F]{{1,16}}L?|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    |(?P<name>{_WORD}(?:::{_WORD})?)
    |(?P<backticked>`(?:[^`\\]|\\.)+`)
    |(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<operator>%[^%\s\x00]*%|\*\*|[<>=!]=|&&|\|\||[-+*/^:<>!&|~=(),\[\]$])""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|u\{?([0-9a-fA-F]{4})\}?|(.))", re.S)
_UNESCAPED = {letter: character for character, letter in syntax.ESCAPES.items()}

_NOT, _COMPARISON, _SPECIAL, _SIGN, _POWER = 3, 4, 7, 9, 10
_PRECEDENCE = {
    **dict.fromkeys(["|", "||"], 1),
    **dict.fromkeys(["&", "&&"], 2),
    **dict.fromkeys(["==", "!=", "<", ">", "<=", ">="], _COMPARISON),
    **dict.fromkeys(["+", "-"], 5),
    **dict.fromkeys(["*", "/"], 6),
    ":": 8,
    "^": _POWER,
}
_KEYWORDS = {
    **{word: word for word in ("TRUE", "FALSE", "NA", "NULL")},
    **{"True": "TRUE", "False": "FALSE", "None": "NULL", "NA_real_": "NA", "NA_integer_": "NA"},
}
_HINTS = {
    "$": "Name the column alone; it is looked up in the data.",
    "[": "Indexing is not supported: name a column, and choose rows with subset=.",
    "=": "Compare with ==, and put ~ between the response and the predictors.",
    "~": "A formula has one ~.",
    "name": "Put an operator such as + before it, or write a name with spaces as `a b`.",
}


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


@lru_cache(maxsize=256)
def parse_formula(text: str) -> Formula:
    """`y ~ x`, or the one-sided `~ x`."""
    parser = _Parser(text)
    left = None if parser.next.text == "~" else parser.expression()
    if parser.next.kind == "end":
        parser.fail("The formula has no ~. Write it as 'response ~ predictors'.")
    parser.expect("~")
    return Formula(left, parser.rest())


@lru_cache(maxsize=256)
def parse_expression(text: str) -> Node:
    return _Parser(text).rest()


def _unquoted(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        octal, byte, point, letter = match.groups()
        if letter:
            return _UNESCAPED.get(letter, letter)
        return chr(int(octal, 8) if octal else int(byte or point, 16))

    return _ESCAPE.sub(character, text[1:-1])


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS:
            raise FormulaError(f"A formula is limited to {MOST_CHARACTERS:,} characters.")
        self.text = text
        self.depth = {"brackets": 0, "operators": 0}
        self.next = _Token("start", "", 0)
        self.advance()

    def advance(self) -> _Token:
        """Take the next token."""
        taken, position = self.next, self.next.start + len(self.next.text)
        while (match := _TOKEN.match(self.text, position)) and match.lastgroup == "space":
            position = match.end()
        if match:
            self.next = _Token(str(match.lastgroup), match.group(), position)
            return taken
        self.next = _Token("end", "", position)
        if position < len(self.text):
            stray = self.text[position]
            self.fail(
                f"This {stray} is never closed, or encloses nothing."
                if stray in "\"'`%"
                else f"The character {stray!r} has no meaning here. A name that has it needs `."
            )
        return taken

    def fail(self, message: str) -> NoReturn:
        from wcwidth import wcswidth

        position = self.next.start
        line = re.sub(r"[\s\x00-\x1f]", " ", self.text)
        before = ("..." if position > 50 else "") + line[max(0, position - 50) : position]
        pointer = " " * max(0, wcswidth(before)) + "^"
        shown = before + line[position : position + 25]
        raise FormulaError(f"{message}\n  {shown}\n  {pointer} at character {position + 1}")

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.next
        found = "the end" if token.kind == "end" else repr(token.text)
        hint = _HINTS.get(token.text if token.kind == "operator" else token.kind, "")
        self.fail(f"Expected {wanted} but found {found}. {hint}".strip())

    def expect(self, text: str) -> None:
        if self.next.text != text:
            self.unexpected(repr(text))
        self.advance()

    def rest(self) -> Node:
        node = self.expression()
        if self.next.kind != "end":
            self.unexpected("an operator")
        return node

    def operator(self) -> tuple[str, int]:
        text = "^" if self.next.text == "**" else self.next.text
        return text, _SPECIAL if text.startswith("%") else _PRECEDENCE.get(text, 0)

    def nested(self, weakest: int = 1, by: str = "brackets") -> Node:
        self.depth[by] += 1
        if self.depth[by] > MOST_NESTING:
            self.fail(f"This term is nested more than {MOST_NESTING} deep. Compute it as a column.")
        node = self.expression(weakest)
        self.depth[by] -= 1
        return node

    def expression(self, weakest: int = 1) -> Node:
        node = self.operand()
        while (precedence := self.operator()[1]) >= weakest:
            operands, operators = [node], list[str]()
            while self.operator()[1] == precedence:
                if operators and precedence == _COMPARISON:
                    self.fail("Comparisons cannot be chained. Write a < x & x < b.")
                operators.append(self.operator()[0])
                self.advance()
                operands.append(self.nested(min(precedence + 1, _POWER), "operators"))
            node = syntax.Chain(operands, operators)
        return node

    def operand(self) -> Node:
        kind, text, _ = self.next
        if kind == "end" or (kind == "operator" and text not in ("+", "-", "!", "(", "[")):
            self.unexpected("a name, a number or '('")
        self.advance()
        if kind == "number":
            digits = text.removesuffix("L")
            value = int(digits, 16) if digits[:2].lower() == "0x" else float(digits)
            return syntax.Number(float(value))
        if kind == "string":
            return syntax.String(_unquoted(text))
        if kind == "backticked":
            return syntax.Name(_unquoted(text))
        if kind == "name":
            return self.word(text)
        if text == "[":
            return self.call("c", "]")
        if text == "(":
            inner = self.nested()
            self.expect(")")
            return syntax.Parenthesized(inner)
        return syntax.Unary(text, self.nested(_NOT if text == "!" else _SIGN))

    def word(self, text: str) -> Node:
        if self.next.text == "(":
            self.advance()
            call = self.call(text, ")")
            if text == "Q" and [type(node) for node in call.children] == [syntax.String]:
                return syntax.Quoted(_unquoted(call.children[0].text))
            return call
        if text in _KEYWORDS:
            return syntax.Keyword(_KEYWORDS[text])
        return syntax.Number(float(text)) if text in ("Inf", "NaN") else syntax.Name(text)

    def call(self, function: str, closing: str) -> syntax.Call:
        arguments: list[Node] = []
        keywords: list[str | None] = []
        while self.next.text != closing:
            if arguments:
                if self.next.text != ",":
                    self.unexpected(f"',' or {closing!r}")
                self.advance()
            node, keyword = self.nested(), None
            if self.next.text == "=" and isinstance(node, syntax.Name | syntax.String):
                self.advance()
                keyword = node.name if isinstance(node, syntax.Name) else node.value
                node = self.nested()
            arguments.append(node)
            keywords.append(keyword)
        self.advance()
        return syntax.Call(function, arguments, keywords)
