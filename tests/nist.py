"""NIST's Statistical Reference Datasets, read from the folder that NIST_STRD_DIR names."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import hatmatrix as hm

# The correct digits in the exact solution of each problem, once its data is rounded to float64.
LIMITS = {
    **{
        "Norris": 14.1,
        "Pontius": 13.5,
        "NoInt1": 14.7,
        "NoInt2": 14.7,
        "Filip": 7.6,
        "Longley": 14.6,
    },
    **{f"Wampler{k}": 13.2 if k == 2 else 15 for k in range(1, 6)},
    **{"SiRstv": 13.1, "AtmWtAg": 10.2},
    **{f"SmLs0{k + 1}": (15, 10.2, 4.2)[k // 3] for k in range(9)},
}


@dataclass
class Problem:
    formula: str
    frame: pd.DataFrame
    certified: np.ndarray  # the coefficients, or F
    errors: np.ndarray | None  # their standard errors, for a regression

    def digits(self, frame=None):
        """Ours, for the worst estimate and the worst standard error."""
        fit = hm.lm(self.formula, self.frame if frame is None else frame, tol=1e-12)
        if self.errors is None:
            return digits(fit.fvalue, self.certified), np.nan
        return digits(fit.params, self.certified), digits(fit.bse, self.errors)


def digits(values, certified):
    errors = np.abs(np.asarray(values) - certified) / np.where(certified, np.abs(certified), 1)
    return -np.log10(max(errors.max(), 1e-15))


def problem(name):
    text = (Path(os.environ["NIST_STRD_DIR"]) / f"{name}.dat").read_text()
    rows = np.array([line.split() for line in text.splitlines()[60:] if line.strip()], float)
    if between := re.search(r"^Between .* (\S+)\s*$", text, re.M):
        return Problem(
            "y ~ factor(g)",
            pd.DataFrame(rows, columns=["g", "y"]),
            np.array([float(between[1])]),
            None,
        )
    certified, errors = np.array(re.findall(r"^\s*B\d+\s+(\S+)\s+(\S+)\s*$", text, re.M), float).T
    frame = pd.DataFrame(rows, columns=["y", *(f"x{k}" for k in range(1, rows.shape[1]))])
    right = "." if rows.shape[1] > 2 else f"poly(x1, {len(certified) - 1}, raw = TRUE)"
    return Problem(
        "y ~ 0 + x1" if name.startswith("NoInt") else f"y ~ {right}", frame, certified, errors
    )
