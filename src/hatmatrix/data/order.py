"""Exact quantiles of values that may be too many to hold."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from hatmatrix.arrays import Array

_BITS = 16
_MOST_HELD = 1_000_000
_SIGN = np.uint64(1 << 63)


class Scan(Protocol):
    """One pass over the values: measure each batch, and merge the measures."""

    def __call__(
        self, measure: Callable[[Array], Any], merge: Callable[[Any, Any], Any]
    ) -> Any: ...


def quantiles(values: Array | Scan, probabilities: Sequence[float] | Array) -> Array:
    """R's default quantiles (type 7) of values without NaN."""
    if isinstance(values, np.ndarray):
        count = len(values)
    else:
        top_counts = _histograms(values, [0], 0)[0]
        count = int(top_counts.sum())
    if not count:
        return np.full(len(probabilities), np.nan)
    position = 1 + (count - 1) * np.asarray(probabilities, float)
    ranks = np.concatenate([np.floor(position), np.ceil(position)]).astype(int) - 1
    if isinstance(values, np.ndarray):
        chosen = np.sort(values)[ranks]
    else:
        chosen = _select(values, ranks, top_counts)
    low, high = np.split(chosen.astype(float), 2)
    share = position - np.floor(position)
    with np.errstate(invalid="ignore"):
        return np.where(low == high, low, (1 - share) * low + share * high)


def _keys(values: Array) -> Array:
    """Integers that sort as the floats do."""
    bits = np.ascontiguousarray(values, float).view(np.uint64)
    return np.where(bits >= _SIGN, ~bits, bits | _SIGN)


def _with_prefix(keys: Array, prefix: int, known: int) -> Array:
    return keys[keys >> np.uint64(64 - known) == np.uint64(prefix)] if known else keys


def _histograms(scan: Scan, prefixes: list[int], known: int) -> Array:
    """Among the keys that start with each prefix of `known` bits, counts by the next bits."""

    def count(values: Array) -> Array:
        keys = _keys(values)
        shift = np.uint64(64 - known - _BITS)
        digits = [(_with_prefix(keys, p, known) >> shift).astype(np.uint16) for p in prefixes]
        return np.array([np.bincount(each, minlength=2**_BITS) for each in digits])

    return np.asarray(scan(count, np.add))


def _select(scan: Scan, ranks: Array, top_counts: Array) -> Array:
    """Radix selection: narrow each rank down to a bucket that is small enough to sort."""
    targets = [(0, int(rank)) for rank in ranks]
    counts = {0: top_counts}
    for known in range(_BITS, 65, _BITS):
        sizes = {}
        for i, (prefix, rank) in enumerate(targets):
            ends = np.cumsum(counts[prefix])
            digit = int(np.searchsorted(ends, rank, side="right"))
            size = int(counts[prefix][digit])
            targets[i] = (prefix << _BITS | digit, rank - int(ends[digit]) + size)
            sizes[targets[i][0]] = size
        if known == 64 or sum(sizes.values()) <= _MOST_HELD:
            break
        counts = dict(zip(sizes, _histograms(scan, list(sizes), known)))
    if known == 64:
        keys = np.array([prefix for prefix, _ in targets], np.uint64)
    else:

        def gather(values: Array) -> list[Array]:
            keys = _keys(values)
            return [_with_prefix(keys, prefix, known) for prefix in sizes]

        held = scan(gather, lambda a, b: [np.concatenate(pair) for pair in zip(a, b)])
        buckets = dict(zip(sizes, map(np.sort, held)))
        keys = np.array([buckets[prefix][rank] for prefix, rank in targets], np.uint64)
    return np.where(keys >= _SIGN, keys ^ _SIGN, ~keys).view(float)
