"""Sums within groups whose number is not known in advance."""

from typing import TypeAlias

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array

GroupSums: TypeAlias = list[tuple[Array, Array]]  # parts: keys, and a column of sums for each


def group_sums(keys: Array, values: Array | list[Array]) -> GroupSums:
    codes, distinct = pd.factorize(keys)
    sums = [np.bincount(codes, row, len(distinct)) for row in values]
    return [(distinct, np.reshape(sums, (len(values), len(distinct))))]


def merge_groups(left: GroupSums, right: GroupSums) -> GroupSums:
    """Parts are pooled once they outweigh the first, which keeps both time and memory linear."""
    parts = left + right
    return pooled(parts) if sum(len(keys) for keys, _ in parts) > 3 * len(parts[0][0]) else parts


def pooled(parts: GroupSums) -> GroupSums:
    keys, sums = zip(*parts)
    return group_sums(np.concatenate(keys), np.concatenate(sums, axis=1))
