"""Share the blocks of one pass among the cores."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

S = TypeVar("S")
T = TypeVar("T")

_MOST_THREADS = 4  # beyond this they mostly wait for the interpreter's lock
_in_use = threading.Lock()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _threads() -> int:
    """As many as BLAS may use, so that OMP_NUM_THREADS and the like are respected."""
    allowed = [library["num_threads"] for library in _blas().info()] or [os.cpu_count() or 1]
    return int(min(_MOST_THREADS, *allowed))


def fold(tasks: Sequence[S], measure: Callable[[S], T], merge: Callable[[T, T], T]) -> T:
    """Merge the measures of the tasks, in order. Each thread takes one run of them."""

    def run(share: Sequence[S]) -> T:
        with np.errstate(all="ignore"):
            return reduce(merge, map(measure, share))

    count = min(_threads(), len(tasks))
    if count < 2 or not _in_use.acquire(blocking=False):
        return run(tasks)
    try:
        ends = [len(tasks) * k // count for k in range(count + 1)]
        with _blas().limit(limits=1), ThreadPoolExecutor(count - 1) as pool:
            others = pool.map(run, [tasks[a:b] for a, b in pairwise(ends[1:])])
            return reduce(merge, others, run(tasks[: ends[1]]))
    finally:
        _in_use.release()


def add(left: Any, right: Any) -> Any:
    """The merge for sums, and for tuples and lists of them."""
    if isinstance(left, tuple | list):
        return [add(a, b) for a, b in zip(left, right)]
    return left + right
