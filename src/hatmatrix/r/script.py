"""The R code that fits a model, given a data frame `d`."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from hatmatrix.errors import FormulaError, listing
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import Generalized
from hatmatrix.fitting.links import Link
from hatmatrix.fitting.negative_binomial import EstimatedTheta
from hatmatrix.fitting.robust import TUNING, Robust
from hatmatrix.formula.model import Model
from hatmatrix.formula.rows import OFFSET, SUBSET, WEIGHTS
from hatmatrix.formula.syntax import Call, Chain, Formula, Name, Node, Parenthesized, Unary
from hatmatrix.formula.terms import expand
from hatmatrix.r import literals, spellings
from hatmatrix.r.literals import call, number, string, symbol, texts
from hatmatrix.r.translation import Translator

# A profile or a session may have changed these.
R_DEFAULTS = 'contrasts = c("contr.treatment", "contr.poly"), na.action = "na.omit"'

_RIDGE_INPUTS = """\
X <- model.matrix(fit)[, -1, drop = FALSE]
y <- as.numeric(model.response(model.frame(fit))){offset}
"""
_RIDGE_BY_MASS = """\
ridge <- coef(MASS::lm.ridge(y ~ X, lambda = nrow(X) * {c}))
names(ridge) <- names(coef(fit))"""
_RIDGE_BY_ALGEBRA = """\
# MASS::lm.ridge takes neither weights nor one predictor: solve (r_XX + cI) b = r_YX.
moments <- cov.wt(cbind(y, X){weights}, cor = TRUE)
spreads <- sqrt(diag(moments$cov))
slopes <- solve(moments$cor[-1, -1] + diag({c}, ncol(X)), moments$cor[-1, 1])
slopes <- slopes * spreads[1] / spreads[-1]
ridge <- c(moments$center[1] - sum(slopes * moments$center[-1]), slopes)
names(ridge) <- names(coef(fit))"""


@dataclass(frozen=True)
class Program:
    code: str  # leaves the model in `fit`, and any ridge coefficients in `ridge`
    columns: dict[str, str]  # those that `d` must have, and their names in it
    variables: list[str]  # our labels, in the order of R's terms
    respelt: dict[str, str]  # R's spelling, where it is not ours
    widened: list[str]  # integer columns that would overflow in R
    uses_mass: bool


def model_code(fit: Fit) -> str:
    """Readable R code that fits the model to a data frame `d`."""
    return program(fit).code


def program(fit: Fit, ridge: float | None = None) -> Program:
    translator, written = Translator(fit.model), _written(fit.model)
    variables = expand(written).variables
    spell = translator.variable_for_rlm if isinstance(fit.method, Robust) else translator.variable
    spelt = {label: spell(node) for label, node in variables.items()}
    _refuse_clashes(spelt)

    def translated(node: Node) -> Node:
        return spelt.get(node.text) or spellings.rebuilt(node, translated)

    assert written.left
    right = translated(written.right)
    function, options = _method(fit)
    arguments = {"data": Name("d"), **_data_options(fit.model, translator, spelt), **options}
    if function.startswith("MASS::") and "offset" in arguments:  # they take it only as a term
        right = _extended(right, "+", [call("offset", arguments.pop("offset"))])
    fitting = call(function, Formula(translated(written.left), right), **arguments)
    lines = _preparation(translator)
    if column_lost_to_its_mean(fit) and "tol" in options:
        lines.append("# At its usual tol, R would drop a column whose mean dwarfs its spread.")
    lines.append(_assignment("fit", fitting))
    if ridge is not None:
        lines.append(_ridge(fit, ridge))
    respelt = {label: code.text for label, code in spelt.items() if code.text != label}
    code, widened = "\n".join(lines), list(translator.widened)
    uses_mass = function.startswith("MASS::") or (ridge is not None and _suits_lm_ridge(fit))
    return Program(code, translator.columns, list(variables), respelt, widened, uses_mass)


def _suits_lm_ridge(fit: Fit) -> bool:
    return not fit.frame.weighted and fit.design.width > 2


def _ridge(fit: Fit, c: float) -> str:
    return (_RIDGE_INPUTS + (_RIDGE_BY_MASS if _suits_lm_ridge(fit) else _RIDGE_BY_ALGEBRA)).format(
        offset=" - model.offset(model.frame(fit))" if fit.frame.recipe.offsets else "",
        weights=", model.weights(model.frame(fit))" if fit.frame.weighted else "",
        c=number(c),
    )


def _assignment(target: str, value: Node) -> str:
    return "\n".join(line.rstrip() for line in Node(f"{target} <- {value.marked}").lines())


def _written(model: Model) -> Formula:
    """The formula without a dot, and with each other variable that cost the fit some rows."""
    terms, formula = model.terms, model.spec.formula
    if terms.has_dot or terms.removed:
        formula = terms.formula()
        if expand(formula).labels != terms.labels:  # first mention decides between a:b and b:a
            mentions = [terms.term_node((label,)) for label in terms.predictors]
            first = Unary("-", Parenthesized(Chain(mentions, ["+"] * (len(mentions) - 1))))
            formula = Formula(formula.left, Chain([first, formula.right], ["+"]))
    required = [
        Parenthesized(node) if isinstance(node, Chain | Unary) else node
        for label, node in model.frame.recipe.required.items()
        if label in model.frame.tally.gaps and label not in terms.used
    ]
    return Formula(formula.left, _extended(formula.right, "-", required)) if required else formula


def _extended(right: Node, operator: str, more: list[Node]) -> Node:
    operators = set(getattr(right, "operators", ()))
    binds_less = right.text.startswith("!") or not operators <= {*"+-*/:^", "%in%"}
    return Chain([Parenthesized(right) if binds_less else right, *more], [operator] * len(more))


def _refuse_clashes(spelt: dict[str, Node]) -> None:
    seen: dict[str, str] = {}
    for label, code in spelt.items():
        if seen.setdefault(code.text, label) != label:
            both = listing([seen[code.text], label])
            raise FormulaError(f"{both}: R would take both for {code.text}. Spell them alike.")


def _data_options(model: Model, translator: Translator, spelt: dict[str, Node]) -> dict[str, Node]:
    spec = model.spec
    options = {
        name.strip("()"): (translator.expression if name == SUBSET else translator.numeric)(node)
        for name in (WEIGHTS, OFFSET, SUBSET)
        if (node := spec.beside.get(name))
    }
    if spec.na_action != "omit":
        options["na_action"] = Name(f"na.{spec.na_action}")
    if codings := {label: coding for label, coding in spec.codings.items() if label in spelt}:
        levels = {label: model.frame.variables[label].names for label in codings}
        choices = [
            literals.contrasts(each, levels[label], label) for label, each in codings.items()
        ]
        names = [_frame_name(model.terms.variables[label], spelt[label]) for label in codings]
        options["contrasts"] = Call("list", choices, names)
    return options


def _frame_name(node: Node, code: Node) -> str:
    """The variable's name in R's model frame."""
    return node.name if isinstance(node, Name) and not isinstance(code, Call) else code.text


def _preparation(translator: Translator) -> list[str]:
    lines = [
        f"# d${column} holds the array that was given as {name.strip('()')}."
        for name, column in translator.columns.items()
        if name != column
    ]
    lines += [f"{name} <- splines::{name}" for name in translator.splines]
    lines += [_assignment(symbol(name).text, code) for name, code in translator.constants.items()]
    for name, levels in translator.levels.items():
        column = Node(f"d${symbol(name)}")
        lines.append(_assignment(column.text, call("factor", column, levels=texts(levels))))
    for name in translator.widened:
        column = Node(f"d${symbol(name)}")
        lines.append(f"{column} <- as.numeric({column})  # R's integers could overflow")
    return lines


def _least_remainder(fit: Fit) -> float:
    """The least share of a kept column's uncentred length that the earlier ones leave."""
    triangle = fit.solution.triangle
    return float((np.abs(triangle.matrix.diagonal()[:-1]) / triangle.sizes[:-1]).min(initial=1))


def column_lost_to_its_mean(fit: Fit) -> bool:
    """Whether R, which judges `tol` on columns that are not centred, drops one that we keep."""
    return _least_remainder(fit) < fit.method.tol


def _method(fit: Fit) -> tuple[str, dict[str, Node]]:
    """R's function, and the options that are not its defaults."""
    method = fit.method
    if isinstance(method, Robust):
        options = _changed(maxit=(method.maxit, 20), acc=(method.acc, 1e-4))
        constant = {"k" if method.psi == "huber" else "c": (method.k, TUNING[method.psi])}
        return "MASS::rlm", {
            "psi": Node(f"MASS::psi.{method.psi}"),
            **_changed(**constant),
            **options,
        }
    if not isinstance(method, Generalized):
        lost = column_lost_to_its_mean(fit)
        tol = (
            float(f"1e{math.floor(math.log10(_least_remainder(fit) / 2))}") if lost else method.tol
        )
        return "lm", _changed(tol=(tol, 1e-7))
    options, family = {}, method.family
    if method.start is not None:
        options["start"] = literals.vector(map(number, method.start))
    if control := _changed(epsilon=(method.epsilon, 1e-8), maxit=(method.maxit, 25)):
        options["control"] = call("glm.control", **control)
    usual = "identity" if family.name == "quasi" else family.default_link
    choices = {} if family.link.name == usual else {"link": _link(family.link)}
    if isinstance(method, EstimatedTheta):
        return "MASS::glm.nb", {**choices, **options}
    if family.name == "quasi":
        choices["variance"] = string(family.variance_name)
    return "glm", {"family": call(family.name, **choices), **options}


def _changed(**options: tuple[float, float]) -> dict[str, Node]:
    return {name: number(value) for name, (value, usual) in options.items() if value != usual}


def _link(link: Link) -> Node:
    return string(link.name) if link.power is None else call("power", number(link.power))
