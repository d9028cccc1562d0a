"""What dropping or adding one term would do."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hatmatrix.errors import DataWarning, ModelError, listing, warn
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.formula.caller import Caller
from hatmatrix.formula.design import Piece
from hatmatrix.formula.model import Model
from hatmatrix.formula.parser import parse_formula
from hatmatrix.formula.syntax import Formula
from hatmatrix.formula.terms import Term, Terms, addable, droppable, expand, updated
from hatmatrix.inference.anova import find_terms, warn_if_dispersion_is_fixed
from hatmatrix.inference.distributions import chi2_pvalue, f_pvalue, f_statistic, ratio
from hatmatrix.inference.records import Columns
from hatmatrix.inference.submodels import Score, Submodels, submodels
from hatmatrix.numerals import NA


def scope_terms(fit: Fit, scope: Any) -> Terms:
    """A formula in which a dot is the current model, a list of terms, or another fit's terms."""
    if isinstance(scope, Terms):
        return scope
    text = scope if isinstance(scope, str) else " + ".join(scope)
    change = parse_formula(text if "~" in text else f"~ {text}")
    return expand(updated(fit.model.terms, Formula(None, change.right)))


def widened(fit: Fit, upper: Terms, caller: Caller) -> Model:
    """The fit's model with the variables of a larger one, on the rows that have them all."""
    more = [upper.variables[name] for name in upper.predictors if name not in fit.frame.variables]
    if not more:
        return fit.model
    spec = fit.model.spec
    with np.errstate(all="ignore"):
        model = Model.of(replace(spec, scope=spec.scope.copy()), caller, more)
        model.frame.survey()
    rows, tally = fit.frame.tally.rows, model.frame.tally
    if tally.rows < rows:
        gappy = [node.text for node in more if node.text in tally.gaps]
        warn(
            f"All models use the {tally.rows} of {rows} rows that also have {listing(gappy)}.",
            DataWarning,
        )
    return model


def additions(
    models: Submodels, present: Sequence[Term], candidates: Sequence[Term]
) -> tuple[list[Piece], list[Piece]]:
    """The pieces of both, coded as in the model that has them all."""
    terms = sorted([*present, *candidates], key=len)
    pieces = dict(zip(terms, models.code(terms)))
    return [pieces[term] for term in present], [pieces[term] for term in candidates]


@np.errstate(all="ignore")
def changes(
    models: Submodels, scores: Sequence[Score], penalty: float, test: str | bool, rao: Any = ()
) -> dict[str, Any]:
    """R's columns, for the base model and then for models with a term less or more."""
    fit, base = models.fit, models.base
    deviances, ranks = map(np.array, zip(base, *scores))
    rows, dispersion = models.model.frame.tally.rows, models.dispersion
    is_glm = isinstance(fit, GlmFit)
    normal = not isinstance(fit, GlmFit) or fit.family.name == "gaussian"
    misfit = (
        rows * np.log(deviances / base.deviance)
        if normal
        else (deviances - base.deviance) / dispersion
    )
    df, gap = np.abs(ranks - base.rank) * 1.0, np.abs(deviances - base.deviance)
    gap[df == 0] = 0
    df[0] = gap[0] = NA
    table = (
        {"Df": df, "Deviance": deviances}
        if is_glm
        else {"Df": df, "Sum of Sq": gap, "RSS": deviances}
    )
    if not is_glm:
        table["AIC"] = rows * np.log(deviances / rows) + penalty * ranks
    elif not math.isnan(level := models.lack_of_likelihood):
        table["AIC"] = level + np.append(0, misfit[1:]) + penalty * ranks
    if test == "F":
        error_df = models.nobs - np.maximum(ranks, base.rank)
        statistics = f_statistic(gap, df, ratio(np.minimum(deviances, base.deviance), error_df))
        table |= {"F value": statistics, "Pr(>F)": f_pvalue(statistics, df, error_df)}
    elif test:
        statistics = np.append(NA, ratio(rao, dispersion) if test == "Rao" else np.abs(misfit[1:]))
        names = ("Rao score", "scaled Rao sc.") if test == "Rao" else ("LRT", "scaled dev.")
        table |= {names[dispersion != 1]: statistics} if is_glm else {}
        table["Pr(>Chi)"] = chi2_pvalue(statistics, df)
    return table


def drop_each(fit: Fit, scope: Any, test: str | bool, penalty: float) -> Columns:
    terms, models, pieces = fit.model.terms.terms, submodels(fit), fit.design.pieces
    if isinstance(scope, str) and "~" in scope:
        scope = scope_terms(fit, scope).labels
    chosen = droppable(terms) if scope is None else find_terms(terms, scope)
    dropped = [pieces[terms.index(term)] for term in chosen]
    scores = models.without_each(pieces, dropped)
    rao = [
        models.rao([p for p in pieces if p is not each], pieces)
        for each in dropped
        if test == "Rao"
    ]
    if test == "F":
        warn_if_dispersion_is_fixed(fit)
    labels = ["<none>", *(piece.label for piece in dropped)]
    return Columns(labels, changes(models, scores, penalty, test, rao))


def add_each(fit: Fit, scope: Any, test: str | bool, penalty: float, caller: Caller) -> Columns:
    upper, present = scope_terms(fit, scope), fit.model.terms.terms
    candidates = addable(present, upper.terms)
    if not candidates:
        raise ModelError("The scope has no term to add. Give one such as '~ . + x'.")
    models = submodels(fit, widened(fit, upper, caller))
    pieces, added = additions(models, present, candidates)
    models.offer([*pieces, *added])
    models.move_to(pieces)
    scores = models.with_each(pieces, added)
    rao = [models.rao(pieces, [*pieces, each]) for each in added if test == "Rao"]
    if test == "F":
        warn_if_dispersion_is_fixed(fit)
    labels = ["<none>", *(piece.label for piece in added)]
    return Columns(labels, changes(models, scores, penalty, test, rao))
