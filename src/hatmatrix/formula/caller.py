"""The caller's own constants and functions."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix.data.columns import Factor, Logical, Times, to_pandas
from hatmatrix.formula.values import Matrix, from_python, plain

_SAFE_NUMPY = {
    *("where", "clip", "round", "mean", "std", "var", "median", "min", "max", "quantile"),
    *("nanmean", "nanstd", "pi", "e", "inf", "nan"),
}
_ROW_BY_ROW = (np.where, np.clip, np.round)


class Caller:
    """The names visible where hatmatrix was called. A plain `Caller()` sees only `np`."""

    def __init__(self, frame: FrameType | None = None) -> None:
        self.frame = frame

    @classmethod
    def here(cls) -> "Caller":
        frame: FrameType | None = sys._getframe()
        while frame and (module := frame.f_globals.get("__name__", "")).startswith("hatmatrix."):
            frame = None if module.startswith("hatmatrix.cli") else frame.f_back
        return cls(frame)

    def find(self, name: str) -> Any:
        """What a name such as `k` or `np.log` stands for, or None."""
        root, *path = name.split(".")
        value = None
        if self.frame:
            value = self.frame.f_locals.get(root, self.frame.f_globals.get(root))
        if value is None and root in ("np", "numpy") and len(path) == 1:
            value = getattr(np, path[0], None)
            return value if isinstance(value, np.ufunc) or path[0] in _SAFE_NUMPY else None
        for attribute in path:
            hidden = attribute.startswith("_") or isinstance(value, pd.DataFrame)
            value = None if hidden else getattr(value, attribute, None)
        return value

    def defined(self, name: str) -> bool:
        """Whether the caller wrote, and did not just import, a function of this name."""
        if not self.frame:
            return False
        return getattr(self.find(name), "__globals__", None) is self.frame.f_globals


def works_row_by_row(function: Any) -> bool:
    return isinstance(function, np.ufunc | np.vectorize) or function in _ROW_BY_ROW


def call_with_pandas(
    function: Callable[..., Any], arguments: list[tuple[str | None, Any, bool]]
) -> Any:
    """Call with a Series for each column and plain Python for each constant, as patsy does."""
    converted = [
        (key, _series(v) if is_column else _constant(v)) for key, v, is_column in arguments
    ]
    named = {key: value for key, value in converted if key}
    return function(*(value for key, value in converted if not key), **named)


def _series(value: Any) -> Any:
    if isinstance(value, Matrix):
        return value.at(slice(None)).T
    if isinstance(value, Factor | Logical | Times):
        return pd.Series(to_pandas(value))
    return pd.Series(value, dtype=float, copy=True)


def _constant(value: Any) -> Any:
    value = plain(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def constant(value: Any, name: str) -> Any:
    """A snapshot of the caller's value. Patsy's codings pass as they are."""
    return value if hasattr(value, "code_without_intercept") else from_python(value, name)
