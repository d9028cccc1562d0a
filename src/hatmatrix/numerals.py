"""R's rules for rounding numbers and writing them down."""

import math
from collections.abc import Iterable

import numpy as np

from hatmatrix.arrays import Array

EPSILON = float(np.finfo(float).eps)

# R prints "does not exist" as NA and 0/0 as NaN. Its NA is a NaN with 1954 in the low word.
NA = float(np.uint64(0x7FF8000000000000 + 1954).view(np.float64))


def is_na(value: float) -> bool:
    """Whether this NaN stands for a value that does not exist."""
    return value != value and int(np.float64(value).view(np.uint64)) & 0xFFFFFFFF == 1954


def round_as_r(values: Array, digits: float = 0) -> Array:
    """The nearer of the two candidates as floats; the even one if they are equally near."""
    if digits > 308:
        return values
    power = 10.0 ** abs(int(digits))
    with np.errstate(all="ignore"):
        scaled = values * power if digits >= 0 else values / power
        floor, ceiling = np.floor(scaled), np.ceil(scaled)
        down, up = (k / power if digits >= 0 else k * power for k in (floor, ceiling))
        below, above = values - down, up - values
        rounded = np.where((below < above) | ((below == above) & (floor % 2 == 0)), down, up)
        return np.where(np.abs(scaled) < 1e15, rounded, values)


def signif(values: Array, digits: float = 6) -> Array:
    """Round to significant digits."""
    with np.errstate(all="ignore"):
        places = max(int(digits), 1) - 1 - np.floor(np.log10(np.abs(values)))
        power = 10.0 ** np.abs(places)
        rounded = np.where(
            places >= 0, np.rint(values * power) / power, np.rint(values / power) * power
        )
    return np.where(np.isfinite(rounded), rounded, values)


def zap_small(values: Array, digits: int) -> Array:
    """Round away what is negligible beside the largest value."""
    largest = np.abs(values[~np.isnan(values)]).max(initial=0)
    places = max(0.0, digits - math.log10(largest)) if largest > 0 else digits
    return round_as_r(values, math.floor(places + 0.5))


def _special(value: float) -> str:
    if value != value:
        return "NA" if is_na(value) else "NaN"
    return "Inf" if value > 0 else "-Inf"


def format_numbers(values: Iterable[float], digits: int = 7) -> list[str]:
    """One notation and number of decimals for all, enough to show `digits` of each; unpadded."""
    numbers = [float(value) + 0.0 for value in values]
    finite = [number for number in numbers if math.isfinite(number)]
    decimals = mantissa_decimals = 0
    for number in finite:
        mantissa, exponent = f"{abs(number):.{digits - 1}e}".split("e")
        needed = len(mantissa[2:].rstrip("0"))
        mantissa_decimals = max(mantissa_decimals, needed)
        decimals = max(decimals, needed - int(exponent))

    def width(style: str) -> int:
        return max((len(format(number, style)) for number in finite), default=0)

    style = min(f".{decimals}f", f".{mantissa_decimals}e", key=width)
    return [format(x, style) if math.isfinite(x) else _special(x) for x in numbers]


def format_number(value: float, digits: int = 7) -> str:
    return format_numbers([value], digits)[0]


def format_general(value: float, digits: int) -> str:
    """C's %g, which is R's `formatC`."""
    return f"{value + 0.0:.{digits}g}" if math.isfinite(value) else _special(value)


def format_pvalues(values: Iterable[float], digits: int) -> list[str]:
    """Ordinary p-values in one format, tiny ones in another, and the rest as a bound."""
    numbers = np.fromiter(values, float)
    texts = np.full(len(numbers), "NA", dtype=object)
    fixed = numbers >= (1e-4 if digits > 1 else 1e-3)
    bounded = numbers < EPSILON
    for group in fixed, (numbers >= EPSILON) & ~fixed:
        texts[group] = format_numbers(numbers[group], digits)
    if bounded.any():
        bound_digits = max(1, digits - 2)
        room = max(map(len, texts[numbers >= EPSILON]), default=0)
        if room and bound_digits + 6 > room:
            bound_digits = max(1, min(bound_digits, room - 7))
        gap = "" if bound_digits == 1 and room <= 6 else " "
        texts[bounded] = f"<{gap}{format_number(EPSILON, bound_digits)}"
    return list(texts)
