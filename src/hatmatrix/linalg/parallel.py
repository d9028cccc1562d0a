"""Share the blocks of one pass among the cores."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, reduce
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

S = TypeVar("S")
T = TypeVar("T")

_MOST_THREADS = 4  # beyond this they mostly wait for the interpreter's lock
_in_use = threading.RLock()

# glibc returns freed memory to the system unless it has once seen a larger piece freed, and
# faulting it in again for each block costs a third of a pass. This piece is never touched.
np.empty(30_000_000, np.uint8)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _threads() -> int:
    """As many as BLAS may use, so that OMP_NUM_THREADS and the like are respected."""
    allowed = [library["num_threads"] for library in _blas().info()] or [os.cpu_count() or 1]
    return int(min(_MOST_THREADS, *allowed))


@contextmanager
def _one_blas_thread() -> Iterator[bool]:
    """The setting is global, so only one thread may hold it. Yields whether this one does."""
    if not _in_use.acquire(blocking=False):
        yield False
        return
    try:
        _threads()  # asked before the limit hides the answer
        with _blas().limit(limits=1):
            yield True
    finally:
        _in_use.release()


def small_algebra(width: int) -> AbstractContextManager[Any]:
    """BLAS threads gain nothing on a small factor, and then spin on a core that a pass needs."""
    return _one_blas_thread() if 32 < width < 800 else nullcontext()


def fold(tasks: Sequence[S], measure: Callable[[S], T], merge: Callable[[T, T], T]) -> T:
    """Merge the measures of the tasks, in order. Each thread takes one run of them."""

    def run(share: Sequence[S]) -> T:
        with np.errstate(all="ignore"):
            return reduce(merge, map(measure, share))

    with _one_blas_thread() as may_share:
        count = min(_threads(), len(tasks)) if may_share else 1
        if count < 2:
            return run(tasks)
        ends = [len(tasks) * k // count for k in range(count + 1)]
        with ThreadPoolExecutor(count - 1) as pool:
            others = pool.map(run, [tasks[a:b] for a, b in pairwise(ends[1:])])
            return reduce(merge, others, run(tasks[: ends[1]]))


def add(left: Any, right: Any) -> Any:
    """The merge for sums, and for tuples and lists of them."""
    if isinstance(left, tuple | list):
        return [add(a, b) for a, b in zip(left, right)]
    return left + right
