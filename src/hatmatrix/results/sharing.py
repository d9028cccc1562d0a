"""The methods that take a fit to R and to statsmodels."""

from hatmatrix.results.base import FitResults


class SharingMethods(FitResults):
    pass
