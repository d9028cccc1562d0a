"""The methods that change or choose a model's terms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

from hatmatrix.data.sources import open_source
from hatmatrix.errors import ModelError, one_of, probability
from hatmatrix.fitting.fit import fit_model
from hatmatrix.fitting.generalized import Generalized, GlmFit
from hatmatrix.formula.caller import Caller
from hatmatrix.formula.model import Specification
from hatmatrix.formula.parser import parse_formula
from hatmatrix.formula.rows import OFFSET, SUBSET, WEIGHTS
from hatmatrix.formula.terms import expand, updated
from hatmatrix.inference import single_terms, stepwise, subsets
from hatmatrix.render import cells, headings
from hatmatrix.results.base import FitResults
from hatmatrix.results.hypotheses import chosen_test
from hatmatrix.results.tables import Table

_PRINTED = stepwise.Trace(
    lambda *reached: print(headings.step(*reached)), lambda record: print(Table.of(record))
)


class SubsetsTable(Table):
    """The best model of each size."""

    def plot(self, axes: Any = None) -> Any:
        """Each criterion against the number of terms, with the best model marked."""
        from hatmatrix.render.plots import selection

        return selection.subsets(self, axes)


class SelectionMethods(FitResults):
    path: Table
    """On the result of `step`: the steps that were taken."""

    def _refit(self, spec: Specification, caller: Caller) -> Self:
        method = self._fit.method
        method = replace(method, start=None) if isinstance(method, Generalized) else method
        mentioned = expand(spec.formula, spec.source.names).predictors
        codings = {name: coding for name, coding in spec.codings.items() if name in mentioned}
        return self._like(
            fit_model(replace(spec, codings=codings, scope=spec.scope.copy()), method, caller)
        )

    def update(
        self,
        formula: str | None = None,
        *,
        data: Any = None,
        weights: Any = None,
        subset: Any = None,
        offset: Any = None,
    ) -> Self:
        """Refit with a changed formula, such as ". ~ . - x", or other data, weights or rows."""
        model = self._fit.model
        spec = replace(model.spec, required=())
        if formula is not None:
            spec.formula = updated(model.terms, parse_formula(formula))
        if data is not None:
            spec = spec.on(open_source(data))
        for name, values in (WEIGHTS, weights), (OFFSET, offset), (SUBSET, subset):
            spec = spec if values is None else spec.with_beside(name, values)
        for name, node in spec.beside.items():
            if (
                data is not None
                and name not in getattr(spec.source, "beside", ())
                and node.text == f"`{name}`"
            ):
                raise ModelError(
                    f"The fit's {name.strip('()')} was an array. Give it for the new data too."
                )
        return self._refit(spec, Caller.here())

    def _single_term_test(self, what: str, test: Any) -> str | bool:
        self._require_likelihood(what)
        return chosen_test(
            test, False, ["F", "LRT", *["Rao"] * isinstance(self._fit, GlmFit), False]
        )

    def drop1(self, scope: Any = None, test: str | None = None, k: float = 2) -> Table:
        """R's `drop1`. The test is "F", "LRT" (or "Chisq") or "Rao"; k is AIC's penalty."""
        record = single_terms.drop_each(self._fit, scope, self._single_term_test("drop1", test), k)
        return Table.of(record, heading=headings.single_terms(self._fit, "deletions"))

    def add1(self, scope: Any, test: str | None = None, k: float = 2) -> Table:
        """R's `add1`, for a scope such as "~ . + x" or a list of terms."""
        chosen = self._single_term_test("add1", test)
        record = single_terms.add_each(self._fit, _scope(scope), chosen, k, Caller.here())
        return Table.of(record, heading=headings.single_terms(self._fit, "additions"))

    def step(
        self,
        scope: Any = None,
        direction: str | None = None,
        criterion: str = "aic",
        trace: bool = True,
        *,
        k: float | None = None,
        alpha_enter: float = 0.05,
        alpha_remove: float = 0.10,
    ) -> Self:
        """R's `step`. The fit that it returns has the steps as its `path`.

        Args:
            scope: The largest model, as a formula or a fit, or a dict of "lower" and "upper".
            direction: "backward" (the default without a scope), "forward" or "both".
            criterion: "aic", "bic" or "F".
            trace: Whether to print each step.
            k: A penalty for each coefficient, in place of the criterion's own.
            alpha_enter: With "F", the p-value below which a term enters.
            alpha_remove: With "F", the p-value above which a term leaves.
        """
        self._require_likelihood("step")
        direction = direction or ("backward" if scope is None else "both")
        one_of("direction", direction, ("both", "backward", "forward"))
        criterion = one_of(
            "criterion",
            criterion if criterion == "F" else str(criterion).lower(),
            ("aic", "bic", "F"),
        )
        probability("alpha_enter", alpha_enter), probability("alpha_remove", alpha_remove)
        if direction == "both" and criterion == "F" and alpha_enter > alpha_remove:
            raise ModelError("alpha_enter must not exceed alpha_remove, or a term could cycle.")
        if direction == "forward" and scope is None:
            raise ModelError("A forward search needs a scope, such as '~ a + b + c'.")
        bounds = scope if isinstance(scope, Mapping) else {"upper": scope}
        for name in bounds:
            one_of("scope", name, ("lower", "upper"))
        rule = stepwise.Rule(
            direction != "forward", direction != "backward", criterion, k, alpha_enter, alpha_remove
        )
        caller = Caller.here()
        search = stepwise.Search(
            self._fit, _scope(bounds.get("lower")), _scope(bounds.get("upper")), rule, caller
        )
        path = search.run(_PRINTED if trace else None)
        result = self._refit(search.specification(), caller)
        result.path = Table.of(path, cells.plain)
        return result

    def best_subsets(self) -> SubsetsTable:
        """The best model of each number of terms, found exactly. A factor enters whole."""
        fit = self._require_least_squares("best_subsets", "step()")
        return SubsetsTable.of(subsets.best_subsets(fit), partial(cells.plain, digits=4))


def _scope(scope: Any) -> Any:
    return scope._fit.model.terms if isinstance(scope, FitResults) else scope
