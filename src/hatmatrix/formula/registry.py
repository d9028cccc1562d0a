"""The table of functions that a formula may call, and R's matching of arguments."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hatmatrix.errors import FormulaError, listing
from hatmatrix.formula.syntax import Call, Node

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Function:
    """A function's first `columns` parameters, and its *args, take data; the rest are options.

    A function that `learns` is given each column as a `Whole`. It returns a constant, or a
    picklable transform of the columns. Either is kept for every later chunk and for prediction.
    """

    run: Callable[..., Any]
    columns: int
    learns: bool
    spells: bool  # it is also given `spelt`, the nodes and keywords of its *args
    parameters: list[inspect.Parameter] = field(default_factory=list)

    def match(self, call: Call) -> tuple[list[Node], dict[str, Node], list[str | None]]:
        """The data arguments, the options, and the keywords of the data arguments."""
        names = [p.name for p in self.parameters if p.kind != p.VAR_POSITIONAL]
        variadic = len(names) < len(self.parameters)
        given: dict[str, Node] = {}
        loose: list[tuple[str | None, Node]] = []
        for keyword, node in zip(call.keywords, call.children):
            name = _parameter(keyword, names, partial=not self.spells) if keyword else None
            if name in given or (keyword and not name and not self.spells):
                takes = listing(each.strip("_").replace("_", ".") for each in names)
                raise FormulaError(f"{call.function}() cannot take {keyword} here. It has {takes}.")
            if name:
                given[name] = node
            else:
                loose.append((keyword, node))
        for parameter in self.parameters:
            if parameter.kind == parameter.POSITIONAL_OR_KEYWORD and parameter.name not in given:
                if loose:
                    given[parameter.name] = loose.pop(0)[1]
                elif parameter.default is parameter.empty:
                    raise FormulaError(f"{call.function}() needs its argument {parameter.name}.")
        if loose and not variadic:
            raise FormulaError(f"{call.function}() was given too many arguments.")
        data = [given.pop(name) for name in names[: self.columns]] + [node for _, node in loose]
        return data, given, [keyword for keyword, _ in loose]


def _parameter(keyword: str, names: list[str], partial: bool) -> str | None:
    wanted = keyword.replace(".", "_").lower()
    found = [name for name in names if name.rstrip("_") == wanted]
    if partial and not found:
        found = [name for name in names if name.startswith(wanted)]
    return found[0] if len(found) == 1 else None


FUNCTIONS: dict[str, Function] = {}


def register(*names: str, columns: int = 1, learns: bool = False) -> Callable[[F], F]:
    def add(run: F) -> F:
        parameters = dict(inspect.signature(run).parameters)
        spells = parameters.pop("spelt", None) is not None
        function = Function(run, columns, learns, spells, list(parameters.values()))
        FUNCTIONS.update(dict.fromkeys(names, function))
        return run

    return add
