"""Markdown for both benchmarks."""

import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import psutil
from tabulate import tabulate

from benchmarks.session import ROOT, LimitError, Timing

PYTHON_PACKAGES = "hatmatrix numpy scipy pandas statsmodels glum pyfixest polars polars-ds hea dask"
R_PACKAGES = (
    "base fixest speedglm glmnet leaps biglm arrow data.table MASS car lmtest sandwich broom"
)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"


def milliseconds(timing: Timing | None) -> str:
    if timing is None:
        return ""
    if timing.error:
        return str(timing.error) if isinstance(timing.error, LimitError) else "failed"
    return number(1000 * timing.seconds)


def megabytes(count: int | None) -> str:
    return "" if count is None else f"{count / 1e6:,.0f}"


def table(rows: list[dict[str, str]]) -> str:
    cells = [{name: text.replace("|", r"\|") for name, text in row.items()} for row in rows]
    return tabulate(cells, "keys", "github", disable_numparse=True)


def publish(name: str, sections: list[str]) -> None:
    text = "\n\n".join([*sections, "## Machine and versions", _machine(), _versions()]) + "\n"
    path = ROOT / "build" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    print(f"\n{text}\nWritten to {path.relative_to(ROOT)}")


def _machine():
    lines = Path("/proc/cpuinfo").read_text().splitlines() if psutil.LINUX else []
    names = (line.split(": ")[1] for line in lines if line.startswith("model name"))
    return (
        f"{next(names, platform.processor())}, {psutil.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()} {platform.machine()}."
    )


def _versions():
    script = "for (name in commandArgs(TRUE)) writeLines(paste(name, packageVersion(name)))"
    r = subprocess.check_output(["Rscript", "-e", script, *R_PACKAGES.split()], text=True)
    python = ", ".join(f"{name} {version(name)}" for name in PYTHON_PACKAGES.split())
    return f"Python {platform.python_version()}: {python}.\n\nR: {', '.join(r.splitlines())}."
