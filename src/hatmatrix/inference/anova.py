"""Analysis of variance and of deviance for the terms of one fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import DataWarning, ModelError, listing, nearest, warn
from hatmatrix.fitting.fit import Fit, FittedRows
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.formula.contrasts import SUM
from hatmatrix.formula.design import INTERCEPT
from hatmatrix.formula.parser import parse_formula
from hatmatrix.formula.terms import Term, expand
from hatmatrix.formula.values import combined, fingerprints
from hatmatrix.inference.collinearity import require_full_rank
from hatmatrix.inference.distributions import chi2_pvalue, f_pvalue, f_statistic, ratio
from hatmatrix.inference.groups import group_sums, merge_groups, pooled
from hatmatrix.inference.records import Columns
from hatmatrix.inference.submodels import Score, Submodels, submodels
from hatmatrix.numerals import NA


def variance_table(rows: Sequence[str], df: Sequence[int], squares: Sequence[float]) -> Columns:
    """Each row is tested against the last."""
    dfs = np.array(df, int)
    means = ratio(squares, dfs)
    statistics = np.append(ratio(means[:-1], means[-1]), NA)
    columns = {"Df": dfs, "Sum Sq": np.array(squares), "Mean Sq": means, "F value": statistics}
    return Columns(rows, {**columns, "Pr(>F)": f_pvalue(statistics, dfs, dfs[-1])})


def _increments(fit: Fit) -> tuple[list[int], list[float]]:
    """The degrees of freedom and sum of squares that each term adds to those before it."""
    kept, effects = fit.solution.kept, fit.solution.triangle.effects * (not fit.constant_response)
    ends = np.searchsorted(kept, [(span.start, span.stop) for span in fit.design.spans]).tolist()
    return [b - a for a, b in ends], [float(effects[a:b] @ effects[a:b]) for a, b in ends]


def sequential(fit: Fit) -> Columns:
    terms = [row for row in zip(fit.design.labels, *_increments(fit)) if row[1]]
    rows, df, squares = zip(*terms, ("Residuals", fit.df_resid, fit.deviance))
    return variance_table(rows, df, squares)


def overall(fit: Fit) -> Columns:
    table = variance_table(
        ["Regression", "Error"], [fit.df_model, fit.df_resid], [fit.explained, fit.deviance]
    )
    totals = {"Df": fit.df_model + fit.df_resid, "Sum Sq": fit.explained + fit.deviance}
    columns = {name: np.append(each, totals.get(name, NA)) for name, each in table.columns.items()}
    return Columns([*table.rows, "Total"], columns)


def deviance_tests(
    test: str | bool, table: dict[str, Array], change: str, left: tuple[str, str], biggest: Fit
) -> dict[str, Array]:
    """The columns that a test adds to a table of changes in deviance from row to row."""
    scale, df = biggest.dispersion, table["Df"]
    if test == "F":
        warn_if_dispersion_is_fixed(biggest)
        statistics = f_statistic(table[change], df, scale)
        return {"F": statistics, "Pr(>F)": f_pvalue(statistics, df, biggest.test_df)}
    if test == "Cp":
        return {"Cp": table[left[1]] + 2 * scale * (biggest.frame.tally.rows - table[left[0]])}
    return (
        {"Pr(>Chi)": chi2_pvalue(ratio(table.get("Rao", table[change]), scale), df)} if test else {}
    )


def warn_if_dispersion_is_fixed(fit: Fit) -> None:
    if isinstance(fit, GlmFit) and not fit.family.estimates_dispersion:
        warn(
            f"An F test is meant for an estimated dispersion, but that of {fit.family.name} is 1. "
            "Use test='LRT', or a quasi family.",
            DataWarning,
        )


def sequential_deviance(fit: GlmFit, test: str | bool) -> Columns:
    pieces, models = fit.design.pieces, submodels(fit)
    scores = [Score(fit.null_deviance, int(fit.design.intercept))]
    if fit.family.is_linear:
        dfs, squares = _increments(fit)
        for k in range(1, len(pieces) + 1):
            scores.append(Score(fit.deviance + sum(squares[k:]), scores[0].rank + sum(dfs[:k])))
    else:
        scores += [models.score(pieces[:k]) for k in range(1, len(pieces) + 1)]
    deviances, ranks = map(np.array, zip(*scores))
    table = {
        "Df": np.append(NA, np.diff(ranks)),
        "Deviance": np.append(NA, np.maximum(-np.diff(deviances), 0)),
        "Resid. Df": fit.nobs - ranks,
        "Resid. Dev": deviances,
    }
    if test == "Rao":
        table["Rao"] = np.array(
            [NA, *(models.rao(pieces[:k], pieces[: k + 1]) for k in range(len(pieces)))]
        )
    tests = deviance_tests(test, table, "Deviance", ("Resid. Df", "Resid. Dev"), fit)
    return Columns(["NULL", *fit.design.labels], table | tests)


def _with_sum_contrasts(fit: Fit) -> Fit:
    model = fit.model
    factors = [name for name in model.terms.predictors if model.frame.variables[name].is_factor]
    if not factors:
        return fit
    model = replace(model, spec=replace(model.spec, codings=dict.fromkeys(factors, SUM)))
    method = replace(fit.method, start=None) if isinstance(fit, GlmFit) else fit.method
    with np.errstate(all="ignore"):
        return method.fit(model, model.design())


def _marginal_changes(models: Submodels, relatives_stay: bool) -> tuple[Array, Array]:
    pieces = models.fit.design.pieces
    larger = [(piece, set(piece.term)) for piece in pieces if len(piece.term) > 1]
    relatives = {
        piece: [] if relatives_stay else [other for other, term in larger if term > set(piece.term)]
        for piece in pieces
    }
    topmost = [piece for piece in pieces if not relatives[piece]]
    whole = models.score(pieces)
    pairs = {p: (s, whole) for p, s in zip(topmost, models.without_each(pieces, topmost))}
    for piece in pieces:
        if piece not in pairs:
            others = [other for other in pieces if other not in relatives[piece]]
            pairs[piece] = models.without_each(others, [piece])[0], models.score(others)
    df = np.array([pairs[piece][1].rank - pairs[piece][0].rank for piece in pieces], int)
    changes = [pairs[piece][0].deviance - pairs[piece][1].deviance for piece in pieces]
    return df, np.where(df > 0, np.maximum(changes, 0), NA)


def marginal(fit: Fit, kind: int, test: str) -> Columns:
    """Type II tests each term after all that do not contain it; type III, after all others."""
    if kind == 3:
        require_full_rank(fit, "Type III tests", " Type II tests do not have this trouble.")
        fit = _with_sum_contrasts(fit)
    is_glm = isinstance(fit, GlmFit)
    wald = test == "Wald" or not is_glm
    df, changes = _marginal_changes(Submodels(fit) if wald else submodels(fit), kind == 3)
    rows = fit.design.labels
    if kind == 3 and wald and fit.design.intercept:
        squares = (fit.estimates[0] / np.linalg.norm(fit.solution.root[0])) ** 2
        rows, df, changes = [INTERCEPT, *rows], np.append(1, df), np.append(squares, changes)
    if test != "F":
        statistics = ratio(changes, fit.dispersion)
        columns = {"Df": df, "Chisq": statistics} if wald else {"LR Chisq": statistics, "Df": df}
        return Columns(rows, {**columns, "Pr(>Chisq)": chi2_pvalue(statistics, df)})
    error = (
        fit.total(lambda r: r.pearson_residuals @ r.pearson_residuals) if is_glm else fit.deviance
    )
    statistics = np.append(f_statistic(changes, df, ratio(error, fit.df_resid)), NA)
    df = np.append(df, fit.df_resid)
    name = "F values" if is_glm and kind == 3 else "F value"  # as car spells it
    columns = {"Sum Sq": np.append(changes, error), "Df": df, name: statistics}
    return Columns(
        [*rows, "Residuals"], {**columns, "Pr(>F)": f_pvalue(statistics, df, fit.df_resid)}
    )


def find_terms(known: Sequence[Term], names: str | Sequence[str]) -> list[Term]:
    """The terms that a label, a formula's right side, or a list of those, stands for."""
    by_members = {frozenset(term): term for term in known}
    by_label = {":".join(term): term for term in known}
    by_label |= {label.strip("`"): term for label, term in by_label.items()}
    found = []
    for name in [names] if isinstance(names, str) else names:
        text = name if "~" in name else f"~ {name}"
        for term in [by_label[name]] if name in by_label else expand(parse_formula(text)).terms:
            if frozenset(term) not in by_members:
                labels, label = [":".join(each) for each in known], ":".join(term)
                raise ModelError(
                    f"{label} is not a term of the model.{nearest(label, labels)} "
                    f"Its terms are {listing(labels)}."
                )
            found.append(by_members[frozenset(term)])
    return list(dict.fromkeys(found))


def extra_sum_of_squares(
    fit: Fit, terms: str | Sequence[str], given: str | Sequence[str]
) -> Columns:
    known = fit.model.terms.terms
    added, present = find_terms(known, terms), find_terms(known, given)
    if not added or set(added) & set(present):
        raise ModelError("extra_ss needs at least one term, and none of them among the given ones.")
    models = Submodels(fit)
    small, large = (
        models.score(models.code(sorted(t, key=len))) for t in (present, present + added)
    )
    squares, df = max(small.deviance - large.deviance, 0), large.rank - small.rank
    error_df = fit.nobs - large.rank
    statistic = float(f_statistic(squares, df, ratio(large.deviance, error_df)))
    facts = {
        "df": df,
        "ss": squares,
        "partial_rsquared": float(ratio(squares, small.deviance)),
        "df_resid": error_df,
        "statistic": statistic,
        "pvalue": float(f_pvalue(statistic, df, error_df)),
    }
    names = ["Df", "Sum of Sq", "Partial R2", "Res.Df", "F value", "Pr(>F)"]
    label = " | ".join(", ".join(map(":".join, each)) for each in (added, present) if each)
    return Columns([label], {name: [value] for name, value in zip(names, facts.values())}, facts)


def lack_of_fit(fit: Fit) -> Columns:
    """Replicates are rows with equal values of every variable on the right side."""
    names = fit.model.terms.predictors

    def sums(rows: FittedRows) -> Any:
        block = rows.block
        settings = [fingerprints(block.stored(name)) for name in names]
        keys = combined(settings) if names else np.zeros(block.length)
        return group_sums(keys, np.array([rows.prior, rows.prior * rows.response_residuals]))

    weights, totals = pooled(fit.reduce(sums, merge_groups))[0][1]
    groups = int(np.count_nonzero(weights))
    if groups == fit.nobs:
        raise ModelError("The test needs replicates, but no two rows have the same predictors.")
    if groups <= fit.rank:
        raise ModelError("The model already fits a mean for each setting of its predictors.")
    misfit = float(totals[weights > 0] ** 2 @ (1 / weights[weights > 0]))
    table = variance_table(
        ["Lack of fit", "Pure error"],
        [groups - fit.rank, fit.nobs - groups],
        [misfit, max(fit.deviance - misfit, 0)],
    )
    columns = table.columns
    return replace(
        table, facts={"statistic": columns["F value"][0], "pvalue": columns["Pr(>F)"][0]}
    )
