"""pandas objects that print as R prints. Whatever is derived from one is plain pandas."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from hatmatrix.arrays import Array
from hatmatrix.inference.records import Columns
from hatmatrix.render import cells, html
from hatmatrix.render.layout import Grid, trimmed

_MOST_PRINTED_ROWS = 1000


@dataclass(frozen=True)
class Style:
    grid: Callable[[pd.DataFrame], Grid] = cells.plain
    heading: str = ""
    footer: str = ""
    facts: dict[str, Any] = field(default_factory=dict)


class Table(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame with R's labels. One that holds a test has `statistic` and `pvalue` too."""

    _metadata: ClassVar[list[str]] = ["_style", "_styled_columns"]
    _style: Style | None = None
    _styled_columns: Any = None

    @classmethod
    def styled(cls, style: Style, data: Any, index: Any = None, columns: Any = None) -> Table:
        table = cls(data, index, columns, copy=False)
        table.__dict__.update(_style=style, _styled_columns=table.columns)
        return table

    @classmethod
    def of(
        cls,
        record: Columns,
        grid: Callable[[pd.DataFrame], Grid] = cells.anova,
        heading: str = "",
        footer: str = "",
    ) -> Table:
        return cls.styled(Style(grid, heading, footer, record.facts), record.columns, record.rows)

    @property
    def _constructor(self) -> Any:
        return pd.DataFrame

    def __getattr__(self, name: str) -> Any:
        if self._style and name in self._style.facts:
            return self._style.facts[name]
        return super().__getattr__(name)

    def _parts(self) -> tuple[str, Grid, str] | None:
        """None once the user has changed the columns."""
        style = self._style
        if not (style and self.columns.equals(self._styled_columns)):
            return None
        footer, omitted = style.footer, len(self) - _MOST_PRINTED_ROWS
        if omitted > 0:
            footer = f" [ {omitted:,} more rows ]\n{footer}".rstrip()
        return style.heading, style.grid(self.head(_MOST_PRINTED_ROWS)), footer

    def __repr__(self) -> str:
        if not (parts := self._parts()):
            return repr(pd.DataFrame(self))
        return trimmed("\n".join(filter(None, [parts[0], parts[1].text(), parts[2]])))

    def _repr_html_(self) -> str | None:
        parts = self._parts()
        return html.table(*parts) if parts else pd.DataFrame(self)._repr_html_()


class Vector(pd.Series):  # type: ignore[misc]
    """A Series that prints as R's named vector."""

    _metadata: ClassVar[list[str]] = ["_name", "_marked_from"]
    _marked_from = np.inf

    @classmethod
    def of(cls, values: Array, names: Any, name: str, marked_from: float = np.inf) -> Vector:
        series = cls(values, names, name=name)
        series._marked_from = marked_from
        return series

    @property
    def _constructor(self) -> Any:
        return pd.Series

    def __repr__(self) -> str:
        marked = self.index[self.to_numpy() >= self._marked_from]
        note = (
            f"\n{self.name} of {self._marked_from:g} or more: {', '.join(marked)}"
            if len(marked)
            else ""
        )
        return trimmed(cells.named_numbers(self.index, self.to_numpy()) + note)

    def _repr_html_(self) -> str:
        return html.preformatted(repr(self))


class Printout:
    """An object whose `repr` is R's text."""

    def _text(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return trimmed(self._text())

    def _repr_html_(self) -> str:
        return html.preformatted(repr(self))
