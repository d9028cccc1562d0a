"""R's spelling of the NumPy and patsy functions that formulas use."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hatmatrix.formula.parser import parse_expression
from hatmatrix.formula.syntax import Call, Chain, Name, Node, Number, Parenthesized, Unary
from hatmatrix.r.literals import FALSE, call

_SAME_NAME = (
    *("log", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "abs", "sign", "floor", "trunc"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh"),
)
_SQUARES = "mean((x - mean(x, na.rm = TRUE))^2, na.rm = TRUE)"
# A template's x, y and z are the arguments. NumPy's summaries of a Series skip missing values.
_TEMPLATES = {
    **{name: f"{name}(x)" for name in _SAME_NAME},
    **{f"arc{name}": f"a{name}(x)" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: f"{name}(x, na.rm = TRUE)" for name in ("mean", "min", "max", "sum")},
    **{f"nan{name}": f"{name}(x, na.rm = TRUE)" for name in ("mean", "min", "max", "median")},
    **dict.fromkeys(["std", "nanstd"], f"sqrt({_SQUARES})"),
    **dict.fromkeys(["round", "rint"], "round(x)"),
    **dict.fromkeys(["power", "float_power"], "x^y"),
    "var": _SQUARES,
    "median": "median(x)",
    "quantile": "quantile(x, y, names = FALSE)",
    "fabs": "abs(x)",
    "ceil": "ceiling(x)",
    "arctan2": "atan2(x, y)",
    "hypot": "sqrt(x^2 + y^2)",
    "square": "x^2",
    "cbrt": "sign(x) * abs(x)^(1/3)",
    "exp2": "2^x",
    "reciprocal": "1/x",
    "negative": "-x",
    "add": "x + y",
    "subtract": "x - y",
    "multiply": "x * y",
    "divide": "x/y",
    "mod": "x%%y",
    "floor_divide": "x%/%y",
    "radians": "x * pi/180",
    "deg2rad": "x * pi/180",
    "minimum": "pmin(x, y)",
    "maximum": "pmax(x, y)",
    "clip": "pmin(pmax(x, y), z)",
    "where": "ifelse(x, y, z)",
    "isnan": "is.na(x)",
    "isfinite": "is.finite(x)",
    "logical_and": "x & y",
    "logical_or": "x | y",
    "logical_not": "!x",
}
_NUMPY = [
    *((getattr(np, name), template) for name, template in _TEMPLATES.items()),
    (np.round, "round(x * 10^y)/10^y"),
    (abs, "abs(x)"),
]


def rebuilt(node: Node, change: Callable[[Node], Node]) -> Node:
    """The same node with each child changed."""
    children = [change(child) for child in node.children]
    if isinstance(node, Call):
        return Call(node.function, children, node.keywords)
    if isinstance(node, Parenthesized):
        return Parenthesized(children[0])
    # An operand that has become an operation, or a negative number, must stay one operand.
    operands = [
        new if _same_shape(old, new) else _operand(new) for old, new in zip(node.children, children)
    ]
    if isinstance(node, Chain):
        return Chain(operands, node.operators)
    return Unary(node.operator, operands[0]) if isinstance(node, Unary) else node


def _same_shape(old: Node, new: Node) -> bool:
    return isinstance(old, Chain | Unary) and type(old) is type(new)


def _operand(node: Node) -> Node:
    loose = isinstance(node, Chain | Unary) or node.text.startswith("-")
    return Parenthesized(node) if loose else node


def _filled(template: Node, arguments: dict[str, Node]) -> Node:
    if isinstance(template, Name):
        return arguments.get(template.name, template)
    return rebuilt(template, lambda child: _filled(child, arguments))


def from_numpy(function: Any, arguments: Sequence[Node]) -> Node | None:
    """None if R has no such function of these positional arguments."""
    for known, text in _NUMPY:
        if known is function and not any(node.text == "NULL" for node in arguments):
            template = parse_expression(text)
            if len({node.text for node in template.walk()} & set("xyz")) == len(arguments):
                return _filled(template, dict(zip("xyz", arguments)))
    return None


def standardized(x: Node, center: bool = True, rescale: bool = True, ddof: float = 0) -> Node:
    """Patsy's `standardize`, which divides by n unless told otherwise."""
    options: dict[str, Node] = {} if center else {"center": FALSE}
    if not rescale:
        options["scale"] = FALSE
    elif ddof != 1 or not center:
        spread = "sd(x, na.rm = TRUE) * sqrt((sum(!is.na(x)) - 1)/(sum(!is.na(x)) - y))"
        template = parse_expression(spread if ddof else f"sqrt({_SQUARES})")
        options["scale"] = _filled(template, {"x": x, "y": Number(ddof)})
    return call("scale", x, **options)
