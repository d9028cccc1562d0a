"""Polynomial and spline bases. Each learns its shape once, and is expanded block by block."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hatmatrix.arrays import Array
from hatmatrix.errors import DataWarning, FormulaError, warn
from hatmatrix.formula.operators import power
from hatmatrix.formula.summaries import learner
from hatmatrix.formula.terms import MOST_COLUMNS
from hatmatrix.formula.values import Matrix, numbers
from hatmatrix.formula.whole import Whole

MOST_DEGREE = 100


@dataclass(frozen=True)
class Basis:
    expand: Callable[..., Array]
    suffixes: tuple[str, ...]
    trusted: tuple[float, float] | None = None  # beyond this range the basis is ill-conditioned

    def __call__(self, *values: Any) -> Matrix:
        inputs = tuple(numbers(value) for value in values)
        if self.trusted and ((inputs[0] < self.trusted[0]) | (inputs[0] > self.trusted[1])).any():
            warn("bs() is extrapolated beyond its boundary knots. ns() is safer.", DataWarning)
        return Matrix(inputs, self.expand, self.suffixes)


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, count + 1)))


def _whole_number(name: str, value: Any, most: int) -> int:
    if np.ndim(value) or not 1 <= value <= most:
        raise FormulaError(f"{name} must be a number from 1 to {most:,}.")
    return int(value)


def _powers(degree: int, x: Array) -> Array:
    return np.array([x, *(power(x, exponent) for exponent in range(2, degree + 1))])


def _recurrence(centre: float, alphas: list[float], betas: list[float], x: Array) -> Array:
    """Rows of polynomials with mean square 1, from degree 0 up: the three-term recurrence."""
    x = x - centre
    rows = np.ones((len(alphas) + 1, len(x)))
    for k, alpha in enumerate(alphas):
        np.multiply(x - alpha, rows[k], out=rows[k + 1])
        if k:
            rows[k + 1] -= betas[k - 1] * rows[k - 1]
        rows[k + 1] /= betas[k]
    return rows


def _orthogonal(shape: tuple[float, list[float], list[float]], count: int, x: Array) -> Array:
    return _recurrence(*shape, x)[1:] / math.sqrt(count)


def _polynomial(x: Whole, degree: int, raw: bool) -> Callable[[Array], Array]:
    if raw:
        return partial(_powers, degree)
    if x.has_missing():
        raise FormulaError(
            f"{x.name} has missing values, which poly() does not allow. "
            "Drop those rows first, or use raw = TRUE."
        )
    centre, alphas, betas = x.mean(), [0.0], [1.0]

    def moments(values: Array) -> list[Array]:
        square = _recurrence(centre, alphas, betas, values)[-1] ** 2
        return [square, square * (values - centre)]

    for _ in range(degree):  # Stieltjes' procedure
        (square, moment), count = x.averages(moments)
        betas[-1] = math.sqrt(square)
        if not betas[-1] > 1e-12 * max(*betas[:-1], abs(centre) * 1e-3, 0):
            raise FormulaError(f"the degree must be less than the distinct values of {x.name}.")
        alphas.append(moment / square)
        betas.append(1.0)
    return partial(_orthogonal, (centre, alphas[:-1], betas[:-1]), count)


def _products(
    parts: list[Callable[[Array], Array]], powers: list[tuple[int, ...]], *inputs: Array
) -> Array:
    bases = [[np.ones(len(x)), *part(x)] for part, x in zip(parts, inputs)]
    return np.array([math.prod(basis[k] for basis, k in zip(bases, each)) for each in powers])


@learner("polym", columns=0)
def polym(*columns: Whole, degree: float = 1, raw: bool = False) -> Basis:
    order = _whole_number("degree", degree, MOST_DEGREE)
    if math.comb(order + len(columns), order) > MOST_COLUMNS:
        raise FormulaError(f"it has more than {MOST_COLUMNS:,} columns, which is the limit.")
    choices = itertools.combinations_with_replacement(range(-1, len(columns)), order)
    powers = [tuple(choice.count(k) for k in range(len(columns))) for choice in choices]
    powers = sorted(powers, key=lambda each: each[::-1])[1:]
    parts = [_polynomial(x, order, raw) for x in columns]
    suffixes = tuple(".".join(map(str, each)) for each in powers)
    return Basis(parts[0] if len(parts) == 1 else partial(_products, parts, powers), suffixes)


@learner("poly")
def poly(x: Whole, *more: Whole, degree: float = 1, raw: bool = False) -> Callable[..., Matrix]:
    if len(more) == 1 and more[0].length() == 1:
        return partial(_of_first, polym(x, degree=numbers(more[0].value)[0], raw=raw))
    return polym(x, *more, degree=degree, raw=raw)


def _of_first(basis: Basis, x: Any, _degree: Any) -> Matrix:
    return basis(x)


def _knots(x: Whole, count: int, knots: Any, boundary: Any, degree: int) -> Array:
    """The whole knot sequence. Unless given, the inner knots are quantiles of x."""
    low, high = x.present().range() if boundary is None else sorted(map(float, boundary))
    if not -np.inf < low < high < np.inf:
        raise FormulaError(f"a spline needs {x.name} to vary, and to be finite.")
    if knots is None:
        inside = x.where(lambda values: (values >= low) & (values <= high))
        knots = inside.quantiles(np.arange(1, count + 1) / (count + 1)) if count > 0 else []
        for edge, nearest in (low, np.min), (high, np.max):
            others = [knot for knot in knots if knot != edge]
            if len(others) < len(knots):
                if not others:
                    raise FormulaError("all the inner knots fall on a boundary. Give knots = .")
                knots = np.where(knots == edge, edge + (nearest(others) - edge) / 8, knots)
                warn(f"Knots of {x.name} on its boundary were moved inside.", DataWarning)
    if np.any(np.less(knots, low) | np.greater(knots, high)):
        raise FormulaError(f"the knots must lie between the boundary knots, {low:g} and {high:g}.")
    return np.sort(np.concatenate([np.repeat([low, high], degree + 1), np.atleast_1d(knots)]))


def _piecewise(knots: Array, coefficients: Array, degree: int) -> Any:
    from scipy.interpolate import BSpline

    return BSpline(knots, coefficients, degree)


def _spline(spline: Any, x: Array) -> Array:
    return np.asarray(spline(x).T)


def _linear_beyond(spline: Any, x: Array) -> Array:
    inside = np.clip(x, spline.t[0], spline.t[-1])
    values = spline(inside)
    if (beyond := np.flatnonzero(inside != x)).size:
        values[beyond] += spline(inside[beyond], 1) * (x - inside)[beyond, None]
    return np.asarray(values.T)


@learner("bs")
def bs(
    x: Whole,
    df: float | None = None,
    knots: Any = None,
    degree: float = 3,
    intercept: bool = False,
    boundary_knots: Any = None,
) -> Basis:
    order = _whole_number("degree", degree, MOST_DEGREE)
    count = 0 if df is None else _whole_number("df", df, MOST_COLUMNS) - order - intercept
    sequence = _knots(x, count, knots, boundary_knots, order)
    columns = np.eye(len(sequence) - order - 1)[:, 0 if intercept else 1 :]
    expand = partial(_spline, _piecewise(sequence, columns, order))
    return Basis(expand, _numbered(columns.shape[1]), (sequence[0], sequence[-1]))


@learner("ns")
def ns(
    x: Whole,
    df: float | None = None,
    knots: Any = None,
    intercept: bool = False,
    boundary_knots: Any = None,
) -> Basis:
    count = 0 if df is None else _whole_number("df", df, MOST_COLUMNS) - 1 - intercept
    sequence = _knots(x, count, knots, boundary_knots, 3)
    columns = np.eye(len(sequence) - 4)[:, 0 if intercept else 1 :]
    curvature = _piecewise(sequence, columns, 3)(sequence[[0, -1]], 2)
    natural = columns @ np.linalg.qr(curvature.T, "complete")[0][:, 2:]
    expand = partial(_linear_beyond, _piecewise(sequence, natural, 3))
    return Basis(expand, _numbered(natural.shape[1]))


def _patsy_spline(name: str, options: dict[str, Any], x: Array) -> Array:
    import patsy

    return np.asarray(getattr(patsy, name)(x, **options)).T


def _cubic_regression(name: str) -> Callable[..., Basis]:
    """Patsy's `cr` and `cc`, with knots and constraints fixed here so that they pickle."""

    def learn(
        x: Whole,
        df: float | None = None,
        knots: Any = None,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        constraints: str | None = None,
    ) -> Basis:
        x = x.present()
        low, high = x.range()
        low = low if lower_bound is None else lower_bound
        high = high if upper_bound is None else upper_bound
        if knots is None:
            count = _whole_number("df", df or 0, MOST_COLUMNS) + bool(constraints) + (name == "cc")
            distinct = x.where(lambda v: (v >= low) & (v <= high)).reduce(np.unique, np.union1d)
            knots = np.quantile(distinct, np.linspace(0, 1, count)[1:-1])
        options = {"knots": np.atleast_1d(knots), "lower_bound": low, "upper_bound": high}
        if constraints == "center":
            free = partial(_patsy_spline, name, options)
            constraints = x.averages(lambda v: list(free(v)))[0][None]  # type: ignore[assignment]
        expand = partial(_patsy_spline, name, {**options, "constraints": constraints})
        return Basis(expand, _numbered(len(expand(np.array([low, high])))))

    return learn


for _name in "cr", "cc":
    learner(_name)(_cubic_regression(_name))
