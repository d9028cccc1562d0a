"""What the statistics hand to the layers that label and print them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Columns:
    """A table's contents under R's labels, and single facts that go with it."""

    rows: Sequence[Any]
    columns: dict[str, Any]
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Statistic:
    statistic: float
    pvalue: float
    df: int | None = None
