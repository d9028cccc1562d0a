"""Cells of text, laid out as R lays out a matrix or a named vector."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

LINE_WIDTH = 80
_SHOWN = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def visible(text: object) -> str:
    """Text on one line, with nothing that a terminal would act on."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(
        _SHOWN.get(c, f"\\{ord(c):03o}") if c < " " or "\x7f" <= c <= "\x9f" else c for c in text
    )


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return int(max(wcswidth(text), 0))


def right(text: str, size: int) -> str:
    return " " * (size - width(text)) + text


def left(text: str, size: int) -> str:
    return text + " " * (size - width(text))


def aligned(texts: Sequence[str]) -> list[str]:
    size = max(map(width, texts), default=0)
    return [right(text, size) for text in texts]


@dataclass(frozen=True)
class Grid:
    rows: Sequence[object]
    columns: list[tuple[str, list[str]]]  # a header and its cells
    legend: str = ""

    def text(self) -> str:
        """Columns that do not fit the line go into further panels below."""
        labels = ["", *map(visible, self.rows)]
        margin = max(map(width, labels))
        panels: list[list[list[str]]] = []
        used = LINE_WIDTH
        for header, cells in self.columns:
            column = aligned([visible(header), *map(visible, cells)])
            size = width(column[0]) + 1
            if used + size >= LINE_WIDTH:
                panels.append([[left(label, margin) for label in labels]])
                used = margin
            panels[-1].append(column)
            used += size
        lines = [" ".join(row) for panel in panels for row in zip(*panel)]
        return "\n".join([*lines, *([self.legend] if self.legend else [])])


def vector(names: Sequence[object], cells: Sequence[str], gap: int = 1) -> str:
    """Values under their names, in as many pairs of lines as it takes."""
    texts = aligned([*map(visible, names), *cells])
    if not texts:
        return "named numeric(0)"
    count = max(LINE_WIDTH // (width(texts[0]) + gap), 1)
    halves = texts[: len(cells)], texts[len(cells) :]
    starts = range(0, len(cells), count)
    return "\n".join((" " * gap).join(half[k : k + count]) for k in starts for half in halves)


def trimmed(text: str) -> str:
    return "\n".join(line.rstrip(" ") for line in text.split("\n"))
