"""The methods that draw a fit."""

from hatmatrix.results.base import FitResults


class PictureMethods(FitResults):
    pass
