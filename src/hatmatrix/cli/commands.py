"""What each command does. Each returns its text and its exit status."""

from __future__ import annotations

import io
import os
import re
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from typing import Any

from hatmatrix.cli import export
from hatmatrix.cli.arguments import READ_OPTIONS
from hatmatrix.data.datasets import DESCRIPTIONS, dataset
from hatmatrix.data.sources import open_source, read_whole
from hatmatrix.errors import DataError, HatmatrixError, ModelError, probability
from hatmatrix.formula.parser import parse_formula
from hatmatrix.models import glm, lm
from hatmatrix.results.tables import Style, Table

_TITLES = {
    "conf_int": "Confidence intervals:\n",
    "ratios": "Exponentiated coefficients:\n",
    "lm_beta": "Standardized coefficients:\n",
    "vif": "Variance inflation factors:\n",
    "predictions": "Predictions:\n",
}


def _source(name: str, options: Namespace, ignoring: tuple[str, ...] = ()) -> Any:
    given = {key: getattr(options, key) for key in READ_OPTIONS if key not in ignoring}
    given = {key: value for key, value in given.items() if value is not None}
    try:
        if name == "-":
            return read_whole(io.BytesIO(sys.stdin.buffer.read()), **given)
        if name in DESCRIPTIONS and not os.path.isfile(name):
            return dataset(name)
        return open_source(name, **given)
    except DataError as error:
        spelt = re.sub(rf"\b({'|'.join(READ_OPTIONS)})=", _as_flag, str(error))
        raise DataError(re.sub(r" +([.,]?(?: |$))", r"\1", spelt)) from None


def _as_flag(option: re.Match[str]) -> str:
    return f"--{option[1].replace('_', '-')} "


def _fit(options: Namespace) -> Any:
    data = _source(options.data, options)
    beside = {"weights": options.weights, "subset": options.subset, "offset": options.offset}
    if getattr(options, "family", None) or getattr(options, "link", None):
        family = options.family or "gaussian"
        return glm(options.formula, data, family, link=options.link, maxit=options.maxit, **beside)
    return lm(options.formula, data, **beside)


def _select(fit: Any, options: Namespace) -> tuple[Any, str]:
    forward = options.step == "forward"
    offsets = [
        node.text for node in parse_formula(fit.formula).walk() if node.text.startswith("offset(")
    ]
    empty = " + ".join(["~ 1" if "(Intercept)" in fit.params else "~ 0", *offsets])
    with redirect_stdout(io.StringIO()) as trace:
        start = fit.update(empty) if forward else fit
        chosen = start.step(fit if forward else None, options.step, options.criterion or "aic")
    return chosen, trace.getvalue()


def _check_options(options: Namespace) -> None:
    for option, needed in ("interval", "predict"), ("criterion", "step"):
        if getattr(options, option) and not getattr(options, needed):
            raise ModelError(f"--{option} needs --{needed}.")
    if options.interval and options.ridge is not None:
        raise ModelError("Ridge predictions are biased, so they have no --interval.")
    probability("--level", options.level)
    read = [path for path in (options.data, options.predict) if path and os.path.isfile(path)]
    for path in filter(None, (options.output, options.plot, options.report)):
        if os.path.exists(path) and any(os.path.samefile(path, each) for each in read):
            raise DataError(f"{path} holds the data, and would be overwritten. Name another file.")


def _analyses(fit: Any, options: Namespace) -> dict[str, Any]:
    results = {}
    if options.anova or options.anova_type:
        results["anova"] = fit.anova_table(options.anova_type or 1)
    if options.conf_int:
        results["conf_int"] = fit.conf_int(1 - options.level)
    if options.exponentiate:
        ratios = fit.tidy(True, options.level, exponentiate=True).set_index("term")
        results["ratios"] = Table.styled(Style(), ratios[["estimate", "conf.low", "conf.high"]])
    if options.beta:
        results["lm_beta"] = fit.lm_beta()
    if options.vif:
        results["vif"] = fit.vif()
    if options.ridge_trace:
        results["ridge_trace"] = fit.ridge_trace()
    if options.ridge is not None:
        results["ridge"] = fit.ridge(options.ridge)
    if options.predict:
        results["predictions"] = _predict(results.get("ridge", fit), options)
    return results


def _predict(fit: Any, options: Namespace) -> Any:
    same_kind = os.path.splitext(options.predict)[1] == os.path.splitext(options.data)[1]
    ignored = ("skip", "sheet", "name") if same_kind else READ_OPTIONS
    new = _source(options.predict, options, () if options.predict == options.data else ignored)
    asked = {"type": "response", "interval": options.interval, "level": options.level}
    asked["weights"] = options.weights if options.interval == "prediction" else None
    try:
        return fit.predict(new, **(asked if options.ridge is None else {}))
    except HatmatrixError as error:
        raise DataError(f"{options.predict}: {error}") from None


def analyse(options: Namespace) -> tuple[str, int]:
    _check_options(options)
    fit, trace = _fit(options), ""
    if options.step:
        fit, trace = _select(fit, options)
    results = _analyses(fit, options)
    if options.output:
        export.write_csv(
            results.pop("predictions") if options.predict else fit.tidy(),
            options.output,
            bool(options.predict),
        )
    if options.plot:
        about_ridge = options.ridge_trace or options.ridge is not None
        export.write_figure((fit.ridge_trace() if about_ridge else fit).plot, options.plot)
    if options.report:
        fit.report(options.report)
    if "predictions" in results:
        results["predictions"] = export.in_memory(results["predictions"])
    if options.json:
        return export.as_json(fit, results), 0
    sections = [trace, str(fit.summary())]
    for name, result in results.items():
        shown = (
            export.printed(result)
            if name == "predictions"
            else result.summary()
            if name == "ridge"
            else result
        )
        sections.append(f"{_TITLES.get(name, '')}{shown}")
    return "\n\n".join(section.strip("\n") for section in sections if section), 0


def check(options: Namespace) -> tuple[str, int]:
    comparison = _fit(options).check_against_r()
    return str(comparison), 0 if comparison.ok else 1


def datasets(options: Namespace) -> tuple[str, int]:
    if options.name:
        return dataset(options.name).to_csv(index=False, lineterminator="\n").rstrip(), 0
    return "\n".join(f"{name:<18}{about}" for name, about in DESCRIPTIONS.items()), 0


COMMANDS = {"lm": analyse, "glm": analyse, "check": check, "datasets": datasets}
