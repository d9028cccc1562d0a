"""The errors and warnings that hatmatrix raises."""

import difflib
import os
import sys
import warnings
from collections.abc import Collection, Iterable
from types import FrameType
from typing import TypeVar

T = TypeVar("T")

_PACKAGE = os.path.dirname(__file__) + os.sep


class HatmatrixError(ValueError):
    """Base of every error that hatmatrix raises on purpose."""


class FormulaError(HatmatrixError):
    """The formula cannot be parsed, evaluated or expanded."""


class DataError(HatmatrixError):
    """The data cannot be read, or cannot be fitted as it is."""


class ModelError(HatmatrixError):
    """The request makes no sense for this model, or the model cannot be fitted."""


class NotApplicableError(ModelError, AttributeError):
    """This kind of fit has no such statistic."""


class RUnavailableError(HatmatrixError):
    """R, rpy2 or an R package that the request needs is not installed."""


class HatmatrixWarning(UserWarning):
    """Base of every warning that hatmatrix gives."""


class FormulaWarning(HatmatrixWarning):
    """The formula was fitted, but probably not as it was meant."""


class DataWarning(HatmatrixWarning):
    """Something in the data makes a result doubtful."""


class CollinearityWarning(HatmatrixWarning):
    """A column was dropped as nearly collinear, or a prediction cannot be estimated."""


class ConvergenceWarning(HatmatrixWarning):
    """An iteration stopped before it converged."""


class SeparationWarning(HatmatrixWarning):
    """Some terms predict a binomial response perfectly, so their estimates are not finite."""


def warn(message: str, category: type[HatmatrixWarning]) -> None:
    """Warn, pointing at the first line outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and (
        frame.f_code.co_filename.startswith(_PACKAGE)
        or frame.f_globals.get("__name__") in ("functools", "contextlib")
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that offers the known names most like `name`, or nothing."""
    by_folded: dict[str, list[str]] = {}
    for candidate in known:
        by_folded.setdefault(candidate.casefold(), []).append(candidate)
    close = difflib.get_close_matches(name.casefold(), by_folded, n=3, cutoff=cutoff)
    offers = [repr(candidate) for folded in close for candidate in by_folded[folded]]
    return f" Did you mean {' or '.join(offers)}?" if offers else ""


def listing(items: Iterable[object], most: int = 10) -> str:
    """Items joined by commas, cut short if there are many."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def one_of(option: str, value: T, allowed: Collection[T]) -> T:
    """Return `value`, or refuse it if the option does not take it."""
    if not any(type(value) is type(each) and value == each for each in allowed):
        choices = ", ".join(map(repr, allowed))
        raise ModelError(f"{option}={value!r} is not an option. Use one of {choices}.")
    return value


def probability(option: str, value: float) -> float:
    """Return `value`, or refuse it if it is not strictly between 0 and 1."""
    if not 0 < value < 1:
        raise ModelError(f"{option}={value!r} must lie between 0 and 1, such as 0.05 or 0.95.")
    return value
