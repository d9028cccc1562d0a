"""Results as JSON, as CSV and as picture files."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable
from typing import Any

import pandas as pd

from hatmatrix.data.output import replacing
from hatmatrix.errors import DataError, listing
from hatmatrix.render import cells
from hatmatrix.render.layout import trimmed

_FORMULA_STARTS = ("=", "+", "-", "@")


def in_memory(rows: Any) -> pd.DataFrame:
    return pd.DataFrame(rows.compute() if hasattr(rows, "compute") else rows)


def printed(frame: pd.DataFrame) -> str:
    return trimmed(cells.plain(frame).text())


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if isinstance(value, dict | pd.Series):
        return {str(key): _plain(each) for key, each in dict(value.items()).items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(fit: Any, results: dict[str, Any]) -> str:
    document = {"formula": fit.formula, "coefficients": fit.tidy(), "fit": _plain(fit.glance())[0]}
    for name in ("family", "link", "converged", "iterations", "path"):
        if hasattr(fit, name):
            document[name] = getattr(fit, name)
    for name, result in results.items():
        if name == "ridge":
            parts = {"params": result.params, "lm_beta": result.lm_beta(), "vif": result.vif()}
            result = {"c": result.c, "rule": result.rule, "rsquared": result.rsquared, **parts}
        elif name == "ridge_trace":
            parts = {"coef": result.coef, "vif": result.vif, "criteria": result.criteria}
            result = {"c": result.c.tolist(), **parts, "suggest": result.suggest()}
        elif isinstance(result, pd.DataFrame):
            result = result.reset_index(names="row" if name == "predictions" else "term")
        document[name] = result
    return json.dumps(_plain(document), indent=2, allow_nan=False, default=str)


def _as_text(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running the cell."""
    risky = isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value[:1] in "\t\r"
    )
    return f"'{value}" if risky and value else value


def write_csv(table: Any, path: str, with_labels: bool) -> None:
    """`table` is a pandas object, or a stream of them."""
    if os.path.splitext(path)[1].lower() != ".csv":
        raise DataError(f"--output writes CSV, so the name {path} should end in .csv.")
    chunks = [table] if isinstance(table, pd.Series | pd.DataFrame) else table
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        for number, chunk in enumerate(chunks):
            frame = pd.DataFrame(chunk).reset_index(names="row") if with_labels else chunk.copy()
            for name in frame.select_dtypes(exclude="number"):
                frame[name] = frame[name].map(_as_text)
            frame.to_csv(file, index=False, header=not number, na_rep="NA", lineterminator="\r\n")


def write_figure(draw: Callable[[], Any], path: str) -> None:
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    formats = ("png", "pdf", "svg", "jpg", "jpeg", "eps", "tif", "tiff")
    if os.path.splitext(path)[1][1:].lower() not in formats:
        raise DataError(f"The name {path} should end in one of {listing(formats)}.")
    figure = draw()
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=150)
    pyplot.close(figure)
