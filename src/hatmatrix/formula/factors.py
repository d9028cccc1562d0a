"""Functions that make factors, and that take them apart."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.data.columns import Factor, label
from hatmatrix.data.levels import MOST_LEVELS
from hatmatrix.errors import DataWarning, FormulaError, listing, warn
from hatmatrix.formula.contrasts import CODINGS, Coding, patsy_level, to_coding
from hatmatrix.formula.registry import register
from hatmatrix.formula.summaries import learner
from hatmatrix.formula.values import Matrix, as_factor, labels_of, numbers
from hatmatrix.formula.whole import Whole
from hatmatrix.numerals import NA, format_general

_MOST_CELLS = 1_000_000


def with_levels(levels: tuple[str, ...], name: str, x: Any) -> Factor:
    """The values under levels that were learned earlier. A new one is an error."""
    factor = as_factor(x)
    known = set(levels)
    if not known.issuperset(labels := factor.labels):
        new = [each for each, used in zip(labels, factor.used()) if used and each not in known]
        if new:
            raise FormulaError(
                f"{name} has the level {listing(map(repr, new), 3)}, which the fit never saw. "
                f"Its levels are {listing(levels)}."
            )
    return factor.recoded(levels)


def _relabelled(factor: Factor, labels: tuple[str, ...]) -> Factor:
    return replace(factor, keys=np.array(labels, object)).recoded(tuple(dict.fromkeys(labels)))


def _factor(
    recode: Callable[[Factor], Factor] | None, labels: tuple[str, ...], ordered: Any, x: Any
) -> Factor:
    factor = recode(as_factor(x)) if recode else as_factor(x)
    factor = _relabelled(factor, labels) if labels else factor
    return replace(factor, text=False, ordered=factor.ordered if ordered is None else ordered)


def _used_levels(x: Whole) -> tuple[str, ...]:
    def used(value: Any) -> set[str]:
        factor = as_factor(value)
        return set(map(label, factor.keys[factor.used()].tolist()))

    levels, present = x.levels(), x.reduce(used, set.union)
    return tuple(level for level in levels if level in present)


@learner("factor")
def factor(
    x: Whole, levels: Any = None, labels: Any = None, exclude: Any = np.nan, ordered: Any = None
) -> Callable[[Any], Factor]:
    listed = np.atleast_1d([] if exclude is None else exclude)
    if levels is None and not pd.isna(listed).any() and x.has_missing():
        raise FormulaError(
            "NA would be a level. Exclude it too, or use ifelse(is.na(x), 'none', x)."
        )
    excluded = labels_of(listed[~pd.isna(listed)])
    if levels is None and labels is None and not excluded and not ordered:
        return partial(_factor, None, (), ordered)
    chosen = _used_levels(x) if levels is None else labels_of(levels)
    chosen = tuple(level for level in chosen if level not in excluded)
    if len(set(chosen)) < len(chosen):
        raise FormulaError("its levels repeat.")
    names = () if labels is None else labels_of(labels)
    if len(names) == 1 < len(chosen):
        names = tuple(f"{names[0]}{k + 1}" for k in range(len(chosen)))
    if names and len(names) != len(chosen):
        raise FormulaError(f"it has {len(names)} labels for the levels {listing(chosen)}.")
    recode = partial(Factor.recoded, levels=chosen)
    if levels is None and not excluded:
        recode = partial(with_levels, chosen, x.name)
    return partial(_factor, recode, names, ordered)


@learner("ordered", "as.ordered")
def ordered(x: Whole, levels: Any = None, labels: Any = None) -> Callable[[Any], Factor]:
    return factor(x, levels, labels, ordered=True)


register("as.factor", "droplevels")(lambda x: _factor(None, (), None, x))


@learner("relevel")
def relevel(x: Whole, ref: Any) -> Callable[[Any], Factor]:
    if x.any(lambda value: isinstance(value, Factor) and value.ordered):
        raise FormulaError(f"{x.name} is ordered. Use factor({x.name}, ordered = FALSE) first.")
    levels = x.levels()
    first = ref if isinstance(ref, str) else dict(enumerate(levels, 1)).get(ref)
    if first not in levels:
        raise FormulaError(
            f"{x.name} has no level {label(ref)}. Give ref as a position, or in quotes as one of "
            f"{listing(levels)}."
        )
    return partial(with_levels, (first, *(each for each in levels if each != first)), x.name)


def _crossed(parts: Sequence[Callable[[Any], Factor]], keys: Array, *values: Any) -> Factor:
    codes, stride, missing = np.zeros(len(values[0]), np.intp), 1, False
    for part, value in zip(parts, values):
        each = part(value)
        codes += each.codes.astype(np.intp) * stride
        stride, missing = stride * len(each.keys), missing | (each.codes < 0)  # type: ignore[assignment]
    crossed = Factor(np.where(missing, -1, codes), keys, declared=True)
    return crossed.recoded(tuple(dict.fromkeys(keys)))


@learner("interaction", columns=0)
def interaction(*columns: Whole, drop: bool = False, sep: str = ".") -> Callable[..., Factor]:
    levels = [x.levels() for x in columns]
    if math.prod(map(len, levels)) > _MOST_CELLS:
        raise FormulaError(f"it has more than {_MOST_CELLS:,} combinations, which is the limit.")
    keys = np.array([sep.join(cell[::-1]) for cell in product(*levels[::-1])], object)
    parts = [partial(with_levels, each, x.name) for each, x in zip(levels, columns)]
    return partial(_crossed, parts, keys)


def _binned(
    breaks: Array, right: bool, closed: bool, template: Factor | None, x: Any
) -> Factor | Array:
    values = numbers(x)
    codes = np.searchsorted(breaks, values, "left" if right else "right") - 1
    if closed:
        codes[values == breaks[0 if right else -1]] = 0 if right else len(breaks) - 2
    codes[codes == len(breaks) - 1] = -1
    if template is None:
        return np.where(codes < 0, np.nan, codes + 1)
    return _relabelled(replace(template, codes=codes), tuple(template.keys))


def _interval_labels(breaks: Array, right: bool, closed: bool, digits: int) -> list[str]:
    for shown in range(digits, max(digits, 12) + 1):
        ends = [format_general(each, shown) for each in breaks]
        if len(set(ends)) == len(ends):
            break
    else:
        return [f"Range_{k}" for k in range(1, len(breaks))]
    if ends[0] == "-Inf" and ends[-1] == "Inf":
        ends[-1] = " Inf"
    labels = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(ends)]
    if closed:
        outer = 0 if right else -1
        labels[outer] = f"[{labels[outer][1:-1]}]"
    return labels


@learner("cut")
def cut(
    x: Whole,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: float = 3,
    ordered_result: bool = False,
) -> Callable[[Any], Factor | Array]:
    if np.ndim(breaks) == 0:
        if not 2 <= breaks <= MOST_LEVELS:
            raise FormulaError(f"the number of intervals must be from 2 to {MOST_LEVELS:,}.")
        low, high = x.present().range()
        margin = ((high - low) or abs(low) or 1) / 1000
        breaks = np.linspace(low, high, int(breaks) + 1)
        breaks[[0, -1]] += -margin, margin
        if low == high:
            breaks = np.linspace(breaks[0], breaks[-1], len(breaks))
    breaks = np.sort(breaks)
    if not (np.diff(breaks) > 0).all():
        raise FormulaError("its breaks are not distinct. Use fewer.")
    if labels is False:
        return partial(_binned, breaks, right, include_lowest, None)
    if labels is None:
        labels = _interval_labels(breaks, right, include_lowest, int(dig_lab))
    keys = np.array(labels_of(labels), object)
    if len(keys) != len(breaks) - 1:
        raise FormulaError(f"it has {len(keys)} labels for {len(breaks) - 1} intervals.")
    template = Factor(np.empty(0, int), keys, declared=True, ordered=ordered_result)
    return partial(_binned, breaks, right, include_lowest, template)


def _as_numeric(levels: tuple[str, ...], name: str, whole: bool, x: Any) -> Array:
    if levels:
        codes = with_levels(levels, name, x).codes
        return np.where(codes < 0, np.nan, codes + 1.0)
    if isinstance(x, Factor):
        parsed = np.asarray(pd.to_numeric(x.keys, errors="coerce"), float)
        words = [key for key in x.keys[np.isnan(parsed)] if key.strip() not in ("", "NA")]
        if words:
            warn(f"as.numeric({name}) made NA of {listing(map(repr, words), 3)}.", DataWarning)
        parsed[~np.isnan(parsed)] = x.keys[~np.isnan(parsed)].astype(float)  # to the last bit
        x = x.spread(np.where(np.isnan(parsed), NA, parsed), NA)
    return np.trunc(numbers(x)) if whole else numbers(x)


@learner("as.numeric", "as.double")
def as_numeric(x: Whole) -> Callable[[Any], Array]:
    return partial(_as_numeric, _levels_if_factor(x), x.name, False)


@learner("as.integer")
def as_integer(x: Whole) -> Callable[[Any], Array]:
    return partial(_as_numeric, _levels_if_factor(x), x.name, True)


def _levels_if_factor(x: Whole) -> tuple[str, ...]:
    return x.levels() if x.any(lambda value: isinstance(value, Factor) and not value.text) else ()


@register("C")
def with_contrasts(
    object: Any,
    contr: Any = None,
    how_many: float | None = None,
    base: float | None = None,
    levels: Any = None,
    contrast: Any = None,
) -> Factor:
    """R's `C`, which is patsy's too."""
    factor = replace(as_factor(object), text=False)
    factor = factor if levels is None else factor.recoded(labels_of(levels))
    contr = contrast if contr is None else contr
    if isinstance(contr, Matrix):
        contr = pd.DataFrame(contr.at(slice(None)).T, columns=contr.suffixes)
    if contr is None and base is None and how_many is None:
        return factor
    default = "poly" if factor.ordered else "treatment"
    coding = to_coding(default if contr is None else contr, "C()")
    coding = coding if base is None else replace(coding, position=int(base) - 1)
    return replace(factor, coding=replace(coding, width=int(how_many or -1)))


register("Treatment", columns=0)(lambda reference=None: Coding("treatment", patsy_level(reference)))
register("Sum", columns=0)(lambda omit=None: Coding("sum", patsy_level(omit)))
register("contr.treatment", columns=0)(
    lambda n, base=1: Coding("treatment", position=int(base) - 1, numbered=True)
)
register("contr.SAS", columns=0)(lambda n: Coding("SAS", numbered=True))


def _constantly(coding: Coding) -> Callable[..., Coding]:
    return lambda n=None: coding


for _name in "Helmert", "Poly", "Diff", "contr.sum", "contr.helmert", "contr.poly":
    register(_name, columns=0)(_constantly(CODINGS[_name]))
