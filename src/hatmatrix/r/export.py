"""A script and its data, as files."""

from __future__ import annotations

import gzip
import os
from itertools import count
from pathlib import Path

from hatmatrix._version import __version__
from hatmatrix.data.output import replacing
from hatmatrix.errors import DataError
from hatmatrix.fitting.fit import Fit
from hatmatrix.r.data import serialized_data
from hatmatrix.r.literals import string
from hatmatrix.r.script import R_DEFAULTS, program

# The name in the gzip header marks a data file as ours. R's saveRDS writes none.
_MARK = b"written by hatmatrix"
_MARK_AT = 10

_UNICODE = """\
# Names and levels are in UTF-8.
for (locale in c("C.UTF-8", "en_US.UTF-8"))
  if (!l10n_info()[["UTF-8"]]) suppressWarnings(Sys.setlocale("LC_CTYPE", locale))
"""
_SCRIPT = """\
# Written by hatmatrix {version}. Run it with Rscript or source(), from any folder.
{unicode}options({defaults})

# The data lies beside this script.
d <- local({{
  sourced <- unlist(lapply(sys.frames(), function(frame) frame$ofile))
  run <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
  folders <- dirname(c(rev(sourced), gsub("~+~", " ", run, fixed = TRUE), "."))
  paths <- file.path(folders, {data})
  readRDS(paths[which.max(file.exists(paths))])
}})

{code}
print({shown})
"""


def write_script(fit: Fit, path: str | os.PathLike[str], ridge: float | None = None) -> Path:
    script = Path(path).expanduser()
    if script.suffix not in (".R", ".r"):
        raise DataError(f"The script's name must end in .R, as in 'model.R', not {script.name!r}.")
    translated = program(fit, ridge)
    data, data_path = serialized_data(fit, translated.columns), _data_path(script)
    names = "".join([translated.code, data_path.name, *fit.design.names])
    text = _SCRIPT.format(
        version=__version__,
        unicode="" if names.isascii() else _UNICODE,
        defaults=R_DEFAULTS,
        data=string(data_path.name),
        code=translated.code,
        shown="summary(fit)" if ridge is None else "ridge",
    )
    with replacing(script) as new_script, replacing(data_path) as new_data:
        new_script.write_text(text, encoding="utf-8", newline="\n")
        with new_data.open("wb") as file, gzip.GzipFile(_MARK, "wb", 3, file, mtime=0) as packed:
            packed.write(data)
    return script


def _data_path(script: Path) -> Path:
    """The first name that is free, or that holds the data of an earlier export."""
    endings = (f"-data{'' if k == 1 else f'-{k}'}.rds" for k in count(1))
    paths = (script.with_name(script.stem + ending) for ending in endings)
    return next(path for path in paths if not os.path.lexists(path) or _is_ours(path))


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(_MARK_AT + len(_MARK) + 1)[_MARK_AT:] == _MARK + b"\0"
