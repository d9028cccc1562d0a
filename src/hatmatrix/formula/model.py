"""A request for a model, and that request bound to its data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hatmatrix.data.table import Source, Table
from hatmatrix.errors import DataError, FormulaError, nearest, one_of
from hatmatrix.formula.caller import Caller
from hatmatrix.formula.contrasts import Coding, to_coding
from hatmatrix.formula.design import Design, compile_design
from hatmatrix.formula.frame import ModelFrame
from hatmatrix.formula.learning import Learner
from hatmatrix.formula.new_data import NewData
from hatmatrix.formula.parser import parse_expression, parse_formula
from hatmatrix.formula.rows import OFFSET, SUBSET, WEIGHTS, Recipe
from hatmatrix.formula.scope import Scope
from hatmatrix.formula.syntax import Formula, Name, Node
from hatmatrix.formula.terms import Terms, expand


@dataclass(slots=True)
class Specification:
    formula: Formula
    source: Source
    beside: dict[str, Node] = field(default_factory=dict)  # weights, offset, subset and cluster
    codings: dict[str, Coding] = field(default_factory=dict)
    na_action: str = "omit"
    required: tuple[Node, ...] = ()  # other variables that a row must have
    scope: Scope = field(default_factory=Scope)
    data_name: str = ""

    @classmethod
    def of(
        cls,
        formula: str,
        source: Source,
        data_name: str = "",
        weights: Any = None,
        subset: Any = None,
        offset: Any = None,
        contrasts: Mapping[str, Any] | None = None,
        na_action: str = "omit",
    ) -> Specification:
        if not isinstance(formula, str):
            raise FormulaError("The formula comes first, as a string such as 'y ~ x'.")
        spec = cls(parse_formula(formula), source, data_name=data_name)
        if na_action != "omit":
            spec.na_action = one_of(
                "na_action", str(na_action).removeprefix("na."), ("omit", "exclude", "fail")
            )
        for name, values in (WEIGHTS, weights), (OFFSET, offset), (SUBSET, subset):
            if values is not None:
                spec = spec.with_beside(name, values)
        if contrasts is not None and not isinstance(contrasts, Mapping):
            raise FormulaError("contrasts must name its factors, as in {'group': 'sum'}.")
        for name, choice in (contrasts or {}).items():
            is_column = name in source.names
            node = Name(name) if is_column else parse_expression(name)
            spec.codings[node.text] = to_coding(choice, name)
        return spec

    def on(self, source: Source) -> Specification:
        """The same request for other data, from which its functions will learn afresh."""
        scope = self.scope.copy()
        scope.learned, scope.in_days = {}, {}
        return replace(self, source=source, scope=scope, data_name="")

    def with_beside(self, name: str, values: Any) -> Specification:
        """Add an expression on the data, or an array, under one of the reserved names."""
        source = self.source
        if isinstance(values, str):
            node = Name(values) if values in source.names else parse_expression(values)
        elif isinstance(source, Table):
            source, node = source.with_array(name, values), Name(name)
        else:
            raise DataError(
                f"For data that is not in memory, {name.strip('()')} must be a column's name or "
                "an expression."
            )
        return replace(self, source=source, beside={**self.beside, name: node})


@dataclass(frozen=True, slots=True)
class Model:
    spec: Specification
    terms: Terms
    frame: ModelFrame

    @classmethod
    def of(cls, spec: Specification, caller: Caller, more: Sequence[Node] = ()) -> Model:
        """Evaluate the variables, and `more` of them, and drop the incomplete rows."""
        terms = expand(spec.formula, spec.source.names)
        if terms.response is None:
            raise FormulaError(f"{spec.formula.text} has no response. Put one before the ~.")
        nodes = {name: terms.variables[name] for name in terms.used}
        required = {node.text: node for node in (*terms.removed, *spec.required)}
        nodes.update({node.text: node for node in more})
        nodes.update(spec.beside)
        learner = Learner(spec.scope, spec.source, caller)
        if subset := nodes.pop(SUBSET, None):
            learner.subset(subset)
        for node in (*nodes.values(), *required.values()):
            learner.variable(node)
        offsets = (*terms.offsets, OFFSET) if OFFSET in nodes else terms.offsets
        recipe = Recipe(
            spec.scope, nodes, required, terms.response.text, offsets, subset, spec.na_action
        )
        return cls(spec, terms, ModelFrame(recipe, spec.source, learner.known))

    @property
    def response(self) -> str:
        assert self.terms.response
        return self.terms.response.text

    def design(self) -> Design:
        terms, variables = self.terms, self.frame.variables
        margins = ((self.response,),) if terms.repeats_response else ()
        used = {name: variables[name] for name in terms.predictors}
        return compile_design(terms.terms, terms.intercept, used, self.spec.codings, margins)

    def check_codings(self) -> None:
        variables = self.frame.variables
        factors = [name for name in self.terms.predictors if variables[name].is_factor]
        for name in self.spec.codings.keys() - factors:
            raise FormulaError(
                f"contrasts names {name}, which is not a factor in the formula."
                f"{nearest(name, factors)}"
            )

    def new_data(self, offsets: bool = True) -> NewData:
        recipe = self.frame.recipe
        kept_offsets = recipe.offsets if offsets else ()
        nodes = {name: recipe.nodes[name] for name in (*self.terms.predictors, *kept_offsets)}
        return NewData(Recipe(recipe.scope, nodes, {}, None, kept_offsets), self.frame.variables)

    def written(self) -> Formula:
        """The formula as R shows it after the fit: with any dot spelt out."""
        return self.terms.formula() if self.terms.has_dot else self.spec.formula
