"""The words above R's tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from hatmatrix.arrays import Array
from hatmatrix.fitting.fit import Fit
from hatmatrix.fitting.generalized import GlmFit
from hatmatrix.formula.syntax import Call, Formula, Name, Node, String
from hatmatrix.inference.records import Statistic
from hatmatrix.numerals import format_number, format_pvalues, round_as_r
from hatmatrix.render.layout import visible


def call(fit: Fit, function: str | None = None) -> str:
    """The R call that would make this fit."""
    spec = fit.model.spec
    arguments: dict[str, Node] = {"formula": spec.formula}
    if isinstance(fit, GlmFit):
        family = fit.family
        link = [] if family.link.name == family.default_link else [String(family.link.name)]
        if fit.method.name == "glm.nb":
            arguments |= {"link": link[0]} if link else {}
        elif family.quasi == "quasi":
            options = [String(family.link.name), String(family.variance_name)]
            arguments["family"] = Call("quasi", options, ["link", "variance"])
        else:
            arguments["family"] = Call(family.name, link, ["link"]) if link else Name(family.name)
    if spec.data_name:
        arguments["data"] = (
            Name(spec.data_name) if spec.data_name.isidentifier() else String(spec.data_name)
        )
    for name, node in spec.beside.items():
        option = name.strip("()")
        arguments[option] = Name(option) if node.text == f"`{name}`" else node
    if (psi := getattr(fit.method, "psi", "huber")) != "huber":
        arguments["psi"] = Name(f"psi.{psi}")
    return "\n".join(Call(function or fit.method.name, [*arguments.values()], [*arguments]).lines())


def formula(node: Formula) -> str:
    return "\n".join(node.lines())


def response(fit: Fit) -> str:
    node = fit.model.terms.response
    return f"Response: {visible(node.name) if isinstance(node, Name) else node}"


def anova(fit: Fit, kind: Any, test: Any) -> str:
    is_glm = isinstance(fit, GlmFit)
    if kind in (2, 3):
        which = "Type II tests" if kind == 2 else "Type III tests, sum-to-zero contrasts"
        title = (
            f"{'Analysis of Deviance' if is_glm else 'Anova'} Table ({which})\n\n{response(fit)}"
        )
        return title + "\nError estimate based on Pearson residuals\n" * (is_glm and test == "F")
    if kind == 1 and isinstance(fit, GlmFit):
        return (
            f"Analysis of Deviance Table\n\nModel: {fit.family.name}, link: {fit.family.link.name}"
            f"\n\n{response(fit)}\n\nTerms added sequentially (first to last)\n\n"
        )
    return f"Analysis of Variance Table\n\n{response(fit)}"


def comparison(fits: Sequence[Fit]) -> str:
    subject = "Deviance" if isinstance(fits[0], GlmFit) else "Variance"
    size = len(str(len(fits)))
    models = [f"Model {k:>{size}}: {formula(f.model.written())}" for k, f in enumerate(fits, 1)]
    return "\n".join([f"Analysis of {subject} Table\n", *models])


def single_terms(fit: Fit, action: str) -> str:
    return f"Single term {action}\n\nModel:\n{formula(fit.model.written())}"


def step(first: bool, value: float, model: Formula) -> str:
    shown = format_number(float(round_as_r(value, 2)))
    return f"{'Start' if first else chr(10) + 'Step'}:  AIC={shown}\n{formula(model)}\n"


def hypothesis(fit: Fit, matrix: Array, values: Array, own_covariance: bool) -> str:
    names = [fit.design.names[k] for k in fit.solution.kept]

    def part(weight: float, name: str) -> str:
        size = "" if abs(weight) == 1 else f"{format_number(abs(weight), 15)} "
        return f"{' +' if weight > 0 else '-'} {size}{name}"

    equations = [
        " ".join(part(w, name) for w, name in zip(row, names) if w).removeprefix(" + ")
        + f" = {format_number(value, 15)}"
        for row, value in zip(matrix, values)
    ]
    note = "" if own_covariance else "\nNote: Coefficient covariance matrix supplied.\n"
    models = f"Model 1: restricted model\nModel 2: {formula(fit.model.written())}"
    return "\n".join(["\nLinear hypothesis test:", *equations, "", models, note])


def tukey(fit: Fit, term: str, level: float) -> str:
    return (
        f"  Tukey multiple comparisons of means\n    {format_number(100 * level, 2)}% family-wise "
        f"confidence level\n\nFit: {call(fit, 'aov')}\n\n${Name(term.strip('`')).text}"
    )


def hypothesis_test(title: str, symbol: str, data: str, test: Statistic, alternative: str) -> str:
    pvalue = format_pvalues([test.pvalue], 4)[0]
    parts = [f"{symbol} = {format_number(test.statistic, 5)}"]
    parts += [] if test.df is None else [f"df = {test.df}"]
    parts.append(f"p-value {pvalue}" if pvalue.startswith("<") else f"p-value = {pvalue}")
    closing = f"alternative hypothesis: {alternative}\n" if alternative else ""
    return f"\n\t{title}\n\ndata:  {data}\n{', '.join(parts)}\n{closing}"
