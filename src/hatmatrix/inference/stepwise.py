"""Stepwise selection, by an information criterion as in R, or by F tests."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hatmatrix.errors import ModelError, listing
from hatmatrix.fitting.fit import Fit
from hatmatrix.formula.caller import Caller
from hatmatrix.formula.model import Specification
from hatmatrix.formula.syntax import Formula
from hatmatrix.formula.terms import Term, Terms, addable, droppable
from hatmatrix.inference.records import Columns
from hatmatrix.inference.single_terms import additions, changes, scope_terms, widened
from hatmatrix.inference.submodels import Score, submodels
from hatmatrix.numerals import NA

_MOST_STEPS = 1000


@dataclass(frozen=True)
class Rule:
    backward: bool
    forward: bool
    criterion: str
    penalty: float | None
    alpha_enter: float
    alpha_remove: float


@dataclass(frozen=True)
class Trace:
    """Callbacks for each model reached, and for each table of candidates."""

    model: Callable[[bool, float, Formula], None]
    table: Callable[[Columns], None]


class Search:
    def __init__(self, fit: Fit, lower: Any, upper: Any, rule: Rule, caller: Caller) -> None:
        self.start: Terms = fit.model.terms
        self.rule = rule
        self.upper = self.start if upper is None else scope_terms(fit, upper)
        self.fixed = set(map(frozenset, scope_terms(fit, lower).terms)) if lower else set()
        present = set(map(frozenset, self.start.terms))
        if lacking := self.fixed - present:
            raise ModelError(
                f"The model lacks {_listed(lacking)} of the lower scope. Add it first."
            )
        if beyond := present - set(map(frozenset, self.upper.terms)):
            raise ModelError(f"The upper scope lacks {_listed(beyond)}. Write it as '~ . + x'.")
        self.models = submodels(fit, widened(fit, self.upper, caller) if rule.forward else None)
        usual = math.log(self.models.nobs) if rule.criterion == "bic" else 2.0
        self.penalty = usual if rule.penalty is None else rule.penalty
        self.written = self.terms = list(self.start.terms)
        self.models.offer(
            self.models.code(self.terms) + self.models.code(self.upper.terms) * rule.forward
        )
        self.path: list[tuple[str, Score, float]] = []

    def formula(self) -> Formula:
        if self.written == list(self.start.terms):
            return self.models.model.written()
        variables = self.upper.variables | self.start.variables
        return replace(self.start, variables=variables, terms=tuple(self.written)).formula()

    def specification(self) -> Specification:
        """The chosen model, on the rows that the search used."""
        model = self.models.model
        recipe, gaps = model.frame.recipe, model.frame.tally.gaps
        mentioned = {
            *(name for term in self.terms for name in term),
            *self.start.offsets,
            model.response,
            *model.spec.beside,
        }
        required = [
            n
            for name, n in (recipe.nodes | recipe.required).items()
            if name in gaps and name not in mentioned
        ]
        return replace(model.spec, formula=self.formula(), required=tuple(required))

    def run(self, trace: Trace | None) -> Columns:
        change, by_f = "", self.rule.criterion == "F"
        seen = set()
        while len(self.path) <= _MOST_STEPS:
            pieces = self.models.code(self.terms)
            self.models.move_to(pieces)
            value = self._criterion()
            if trace:
                trace.model(not self.path, value, self.formula())
            if self.path and not by_f and value >= self.path[-1][2] + 1e-7:
                break
            self.path.append((change, self.models.base, value))
            if by_f and (key := frozenset(map(frozenset, self.terms))) in seen:
                break
            seen.add(key if by_f else frozenset())
            if not (move := self._best_move(pieces, trace)):
                break
            change = f"{move[0]} {':'.join(move[1])}"
            self._apply(*move)
        return self._path()

    def _criterion(self) -> float:
        models = self.models
        counted = models.base.rank
        if models.fit.method.name == "lm":  # R's running AIC counts the rows of weight zero too
            counted += models.model.frame.tally.rows - models.nobs
        value = models.lack_of_likelihood + self.penalty * counted
        if self.rule.criterion != "F" and not math.isfinite(value):
            cause = "fits perfectly" if value == -math.inf else "has no finite likelihood"
            raise ModelError(f"The model {cause}, so AIC cannot guide a search. Use criterion='F'.")
        return value

    def _best_move(self, pieces: list[Any], trace: Trace | None) -> tuple[str, Term] | None:
        models, rule = self.models, self.rule
        moves, scores = list[tuple[str, Term]](), list[Score]()
        if rule.backward:
            loose = droppable(self.terms)
            loose = (
                [term for term in loose if frozenset(term) not in self.fixed]
                if self.fixed
                else loose
            )
            by_term = dict(zip(self.terms, pieces))
            moves, scores = (
                [("-", t) for t in loose],
                models.without_each(pieces, [by_term[t] for t in loose]),
            )
            if idle := [move for move, s in zip(moves, scores) if s.rank == models.base.rank]:
                return idle[-1]
        if rule.forward and (wanted := addable(self.terms, self.upper.terms)):
            for term, score in zip(
                wanted, models.with_each(*additions(models, self.terms, wanted))
            ):
                if score.rank != models.base.rank:
                    moves, scores = [*moves, ("+", term)], [*scores, score]
        elif not moves:
            return None
        by_f = rule.criterion == "F"
        table = changes(models, scores, self.penalty, "F" if by_f else False)
        order = np.argsort(-table["Pr(>F)"] if by_f else table["AIC"], kind="stable")
        if trace:
            labels = ["<none>", *(f"{sign} {':'.join(term)}" for sign, term in moves)]
            trace.table(
                Columns([labels[k] for k in order], {n: c[order] for n, c in table.items()})
            )
        if by_f:
            return self._by_f(moves, table["Pr(>F)"][1:], table["F value"][1:])
        return moves[order[0] - 1] if order[0] else None

    def _by_f(
        self, moves: Sequence[tuple[str, Term]], pvalues: Any, statistics: Any
    ) -> tuple[str, Term] | None:
        """Remove the weakest term if it fails; otherwise enter the strongest if it passes."""
        ranked = sorted(zip(pvalues, -statistics, range(len(moves))))
        out = [k for p, _, k in ranked if moves[k][0] == "-" and p > self.rule.alpha_remove]
        into = [k for p, _, k in ranked if moves[k][0] == "+" and p < self.rule.alpha_enter]
        return moves[out[-1]] if out else moves[into[0]] if into else None

    def _apply(self, sign: str, term: Term) -> None:
        if sign == "-":
            self.written = [each for each in self.terms if each != term]
        else:
            self.written = sorted(_in_order_of_mention([*self.terms, term]), key=len)
        self.terms = _in_order_of_mention(self.written)

    def _path(self) -> Columns:
        steps, scores, values = zip(*self.path)
        deviances, ranks = map(np.array, zip(*scores))
        columns = {
            "Step": list(steps),
            "Df": np.append(NA, -np.diff(ranks)),
            "Deviance": np.append(NA, np.abs(np.diff(deviances))),
            "Resid. Df": self.models.nobs - ranks,
            "Resid. Dev": deviances,
            "AIC": np.array(values),
        }
        return Columns([str(k + 1) for k in range(len(steps))], columns)


def _in_order_of_mention(terms: list[Term]) -> list[Term]:
    if all(len(term) == 1 for term in terms):
        return terms
    rank = {name: k for k, name in enumerate(dict.fromkeys(n for term in terms for n in term))}
    return [tuple(sorted(term, key=rank.__getitem__)) for term in terms]


def _listed(terms: set[frozenset[str]]) -> str:
    return listing(sorted(":".join(sorted(term)) for term in terms))
