"""Run a program in the user's R, leaving its workspace, options and search path as they were."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import ModelError, RUnavailableError
from hatmatrix.r.script import R_DEFAULTS

_HOW_TO_GET = (
    "Install R (https://www.r-project.org) so that `R` is on the PATH, and then rpy2 with "
    "`pip install rpy2`. An R from conda needs conda's rpy2, or its lib folder in LD_LIBRARY_PATH. "
    "Without rpy2, to_r() writes a script to run wherever R is."
)
# Names are looked up in stats and base before the workspace, which therefore masks nothing.
_RUNNER = f"""
base::evalq(function(data, code) {{
  before <- options({R_DEFAULTS}, warn = -1, scipen = 0, OutDec = ".")
  on.exit(options(before))
  private <- new.env(parent = asNamespace("stats"))
  private$d <- unserialize(data)
  flat <- function(x) {{
    if (is.character(x)) return(list(double(), enc2utf8(x), character()))
    if (is.data.frame(x)) x <- as.matrix(x, rownames.force = TRUE)
    rows <- if (is.matrix(x)) rownames(x) else names(x)
    list(as.double(x), enc2utf8(as.character(rows)), as.character(colnames(x)))
  }}
  tryCatch(
    lapply(suppressMessages(suppressWarnings(eval(str2expression(code), private))), flat),
    packageNotFoundError = function(error) c("package", error$package),
    error = function(error) c("error", enc2utf8(conditionMessage(error))))
}}, base::.BaseNamespaceEnv)
"""


@dataclass(frozen=True)
class Value:
    """A vector or matrix from R. Text comes as `rows`."""

    numbers: Array
    rows: list[str]
    columns: list[str]

    def column(self, name: str) -> Array:
        return self.numbers.reshape(len(self.columns), -1)[self.columns.index(name)]


def interface() -> Any:
    """rpy2's low level, which the user's conversion rules do not reach."""
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except Exception as error:  # what rpy2 raises without R varies with its version and the system
        cause = "rpy2 is not installed" if isinstance(error, ModuleNotFoundError) else error
        raise RUnavailableError(f"Cannot reach R: {cause}. {_HOW_TO_GET}") from error
    return rinterface


def rpy2_version() -> str:
    return metadata.version("rpy2")


def run(code: str, data: bytes) -> dict[str, Value]:
    """The named list that the code ends with, given the serialized data frame as `d`."""
    r = interface()
    raw = r.ByteSexpVector.from_memoryview(memoryview(data))
    result = r.evalr(_RUNNER, envir=r.baseenv)(raw, r.StrSexpVector([code]))
    if isinstance(result, r.StrSexpVector):
        kind, detail = result
        if kind == "package":
            raise RUnavailableError(f'R lacks {detail}. In R, run install.packages("{detail}").')
        raise ModelError(f"R cannot fit this model, so there is nothing to compare: {detail}")
    return {
        name: Value(
            np.array(numbers.memoryview() if len(numbers) else []), list(rows), list(columns)
        )
        for name, (numbers, rows, columns) in zip(result.names, result)
    }
