"""Other models on the same rows. For a linear fit they come from the triangle, with no pass."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import ConvergenceWarning, listing, warn
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import GlmFit, GlmRows
from hatmatrix.fitting.irls import Iterate, Scoring
from hatmatrix.fitting.least_squares import Reduction, observed
from hatmatrix.formula.block import Block
from hatmatrix.formula.design import CodedTerm, Design, Piece, code_terms, make_pieces
from hatmatrix.formula.model import Model
from hatmatrix.formula.terms import Term
from hatmatrix.linalg.triangle import Triangle, norms


class Score(NamedTuple):
    deviance: float
    rank: int


class Submodels:
    """Scores of lists of pieces, for a linear model. `base` is the model being examined."""

    def __init__(self, fit: Fit, model: Model | None = None) -> None:
        """`model` has more variables than the fit's, and may have fewer rows."""
        self.fit, self.model = fit, model or fit.model
        self.same_rows = self.model.frame.tally.rows == fit.frame.tally.rows
        self.intercept, self.tol = fit.design.intercept, fit.method.tol
        self.pieces: dict[CodedTerm, Piece] = {piece.coded: piece for piece in fit.design.pieces}
        self.places = dict(zip(fit.design.pieces, fit.design.spans)) if self.same_rows else {}
        self.whole: Triangle | None = fit.solution.whole if self.same_rows else None
        self.latest: tuple[Any, Triangle, bool] | None = None
        self.base = Score(fit.deviance, fit.rank)
        self.nobs = fit.nobs if self.same_rows else self.model.frame.tally.weighted_rows

    def code(self, terms: Sequence[Term]) -> list[Piece]:
        """The pieces that these terms have as a model of their own."""
        variables = self.model.frame.variables
        coded = code_terms(terms, self.intercept, variables, self.model.spec.codings)
        if new := [term for term in coded if term not in self.pieces]:
            self.pieces.update(zip(new, make_pieces(new, variables)))
        return [self.pieces[term] for term in coded]

    def offer(self, pieces: Sequence[Piece]) -> None:
        """Make sure that the triangle has these pieces."""
        if self.whole is None or not all(piece in self.places for piece in pieces):
            design = Design(list(dict.fromkeys([*self.places, *pieces])), self.intercept)
            with np.errstate(all="ignore"):
                self.whole = Reduction.of(self.model.frame, design, observed).solve(self.tol).whole
            self.places = dict(zip(design.pieces, design.spans))

    def triangle(self, pieces: Sequence[Piece]) -> Triangle:
        self.offer(pieces)
        assert self.whole
        return self.whole.select([0] * self.intercept + [k for p in pieces for k in self.places[p]])

    def reduced(self, pieces: Sequence[Piece]) -> tuple[Triangle, bool]:
        """The triangle of the columns that are not aliased, and whether those are all."""
        if not self.latest or self.latest[0] != list(pieces):
            whole = self.triangle(pieces)
            triangle = whole.independent(self.tol)[1]
            self.latest = list(pieces), triangle, len(triangle.matrix) == len(whole.matrix)
        return self.latest[1:]

    def score(self, pieces: Sequence[Piece]) -> Score:
        triangle = self.reduced(pieces)[0]
        rank = len(triangle.effects)
        exact = rank == self.nobs or self.fit.constant_response
        return Score(0.0 if exact else triangle.rss, rank)

    def move_to(self, pieces: Sequence[Piece]) -> None:
        self.base = self.score(pieces)

    @property
    def dispersion(self) -> float:
        return self.base.deviance / df if (df := self.nobs - self.base.rank) else math.nan

    @property
    def lack_of_likelihood(self) -> float:
        """Minus twice the log-likelihood, with the constant that R's `extractAIC` has."""
        rows = self.model.frame.tally.rows
        misfit = rows * math.log(self.base.deviance / rows) if self.base.deviance else -math.inf
        if isinstance(self.fit, GlmFit):
            return -2 * self.fit.normal_loglik(self.base.deviance) + 2
        return misfit

    def without_each(self, pieces: Sequence[Piece], dropped: Sequence[Piece]) -> list[Score]:
        triangle, full_rank = self.reduced(pieces)
        if not full_rank:
            return self._refit_without_each(pieces, dropped)
        rss, rank = self.score(pieces)
        inverse, effects = triangle.inverse, triangle.effects
        alone = (((inverse @ effects) / norms(inverse, 1)) ** 2).tolist()
        start, starts = int(self.intercept), {}
        for piece in pieces:
            starts[piece], start = start, start + len(piece.names)
        scores = []
        for piece in dropped:
            start, width = starts[piece], len(piece.names)
            loss = (
                alone[start]
                if width == 1
                else projection(inverse[start : start + width].T, effects)
            )
            scores.append(Score(rss + loss * (not self.fit.constant_response), rank - width))
        return scores

    def with_each(self, pieces: Sequence[Piece], added: Sequence[Piece]) -> list[Score]:
        joint = self.triangle([*pieces, *added])
        start = first = self.intercept + sum(len(piece.names) for piece in pieces)
        full_rank = self.reduced(pieces)[1]
        rest = joint.matrix[first:]  # what the model leaves of each candidate, and of y
        clear, scores = joint.clearly_independent(self.tol), []
        for piece in added:
            column = rest[:, start]
            length = math.sqrt(column @ column)
            if (
                full_rank
                and len(piece.names) == 1
                and length > clear[start]
                and first + 1 < self.nobs
            ):
                left = rest[:, -1] - column * (column @ rest[:, -1] / length / length)
                scores.append(Score(float(left @ left), first + 1))
            else:
                scores.append(self.score([*pieces, piece]))
            start += len(piece.names)
        return scores

    def rao(self, small: Sequence[Piece], large: Sequence[Piece]) -> float:
        return self.score(small).deviance - self.score(large).deviance

    def _refit_without_each(self, pieces: Sequence[Piece], dropped: Sequence[Piece]) -> list[Score]:
        return [self.score([p for p in pieces if p is not piece]) for piece in dropped]


def projection(columns: Array, vector: Array) -> float:
    """The squared length of the vector's projection on the columns."""
    return float(np.sum((vector @ np.linalg.qr(columns)[0]) ** 2))


class GlmSubmodels(Submodels):
    """Each model is fitted by Fisher scoring, with the base model's family."""

    fit: GlmFit

    def __init__(self, fit: GlmFit, model: Model | None = None) -> None:
        super().__init__(fit, model)
        self.scorings = {frozenset(fit.design.pieces): fit.scoring} if self.same_rows else {}

    def offer(self, pieces: Sequence[Piece]) -> None:
        pass

    def scoring(self, pieces: Sequence[Piece]) -> Scoring:
        if (key := frozenset(pieces)) not in self.scorings:
            design, fit = Design(pieces, self.intercept), self.fit
            # A model that needed start= would fail from the family's own starting values.
            start = Iterate(fit.family, fit.solution.predictor if fit.method.start else None)
            self.scorings[key] = fit.method.score(self.model, design, start)
            if not self.scorings[key].converged:
                terms = listing(design.labels) or "no terms"
                warn(f"The model with {terms} did not converge.", ConvergenceWarning)
        return self.scorings[key]

    def score(self, pieces: Sequence[Piece]) -> Score:
        scoring = self.scoring(pieces)
        return Score(scoring.deviance, scoring.solution.rank)

    def move_to(self, pieces: Sequence[Piece]) -> None:
        if list(pieces) != list(self.fit.design.pieces) or not self.same_rows:
            method = replace(self.fit.method, start=None)
            with np.errstate(all="ignore"):
                self.fit = method.fit(self.model, Design(pieces, self.intercept))
            self.scorings, self.same_rows = {frozenset(pieces): self.fit.scoring}, True
        self.base, self.nobs = self.score(pieces), self.fit.nobs

    @property
    def dispersion(self) -> float:
        return self.fit.dispersion

    @property
    def lack_of_likelihood(self) -> float:
        return -2 * self.fit.loglik + 2 * self.fit.family.has_scale

    def without_each(self, pieces: Sequence[Piece], dropped: Sequence[Piece]) -> list[Score]:
        return self._refit_without_each(pieces, dropped)

    def with_each(self, pieces: Sequence[Piece], added: Sequence[Piece]) -> list[Score]:
        return [self.score([*pieces, piece]) for piece in added]

    def rao(self, small: Sequence[Piece], large: Sequence[Piece]) -> float:
        return score_statistic(self.model, self.scoring(small), Design(large, self.intercept))


def _working(small: Scoring, block: Block) -> tuple[Array, Array, int]:
    rows = GlmRows(small.solution, small.weighting, block)
    return rows.working_residuals, rows.working_weights, 0


def score_statistic(model: Model, small: Scoring, large: Design) -> float:
    """Rao's: what the larger model explains of the smaller one's working residuals."""
    with np.errstate(all="ignore"):
        solution = Reduction.of(model.frame, large, partial(_working, small)).solve(1e-11, False)
    effects = solution.triangle.effects[int(large.intercept) :]
    return float(effects @ effects)


def submodels(fit: Fit, model: Model | None = None) -> Submodels:
    if isinstance(fit, GlmFit) and not fit.family.is_linear:
        return GlmSubmodels(fit, model)
    return Submodels(fit, model)
