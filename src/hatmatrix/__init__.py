"""Regression for people who think in R: R's formulas, numbers and printouts, in Python."""

from hatmatrix._version import __version__
from hatmatrix.data.datasets import dataset
from hatmatrix.data.files import read_table
from hatmatrix.data.sources import scan_table
from hatmatrix.errors import (
    CollinearityWarning,
    ConvergenceWarning,
    DataError,
    DataWarning,
    FormulaError,
    FormulaWarning,
    HatmatrixError,
    HatmatrixWarning,
    ModelError,
    NotApplicableError,
    RUnavailableError,
    SeparationWarning,
)
from hatmatrix.models import anova, glm, glm_nb, lm, rlm
from hatmatrix.results.kinds import (
    GlmResults,
    LinearResults,
    NegativeBinomialResults,
    RobustResults,
)
from hatmatrix.results.ridge import RidgeResults, RidgeTrace
from hatmatrix.results.standardized import StandardizedResults
from hatmatrix.results.tables import Table

__all__ = [
    "CollinearityWarning",
    "ConvergenceWarning",
    "DataError",
    "DataWarning",
    "FormulaError",
    "FormulaWarning",
    "GlmResults",
    "HatmatrixError",
    "HatmatrixWarning",
    "LinearResults",
    "ModelError",
    "NegativeBinomialResults",
    "NotApplicableError",
    "RUnavailableError",
    "RidgeResults",
    "RidgeTrace",
    "RobustResults",
    "SeparationWarning",
    "StandardizedResults",
    "Table",
    "__version__",
    "anova",
    "dataset",
    "glm",
    "glm_nb",
    "lm",
    "read_table",
    "rlm",
    "scan_table",
]
