"""One self-contained HTML page."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

import jinja2
from matplotlib.figure import Figure

from hatmatrix._version import __version__
from hatmatrix.render.plots.canvas import PANEL

_DPI = 170


@dataclass(frozen=True)
class Picture:
    description: str
    png: str  # in base 64


@dataclass(frozen=True)
class Caption:
    caption: str


@dataclass
class Section:
    """Its parts are text, captions, pictures, and objects whose `_repr_html_` escapes its text."""

    title: str
    parts: list[Any] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _picture(figure: Figure, description: str) -> Picture:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=_DPI, metadata={"Software": None})
    return Picture(description, base64.b64encode(file.getvalue()).decode())


def side_by_side(draw: Callable[[Any], Any], count: int) -> list[Picture]:
    """A picture for each panel, so that they can wrap. pyplot never hears of these figures."""
    figures = [Figure(PANEL, layout="constrained") for _ in range(count)]
    draw([figure.add_subplot() for figure in figures])
    return [_picture(figure, figure.axes[0].get_title("left")) for figure in figures]


def stacked(draw: Callable[[Any], Any], count: int) -> Picture:
    figure = Figure((8, PANEL[1] * count), layout="constrained")
    draw(figure.subplots(count, sharex=True))
    return _picture(figure, figure.axes[0].get_title("left"))


def page(formula: str, facts: Sequence[str], sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.tests["picture"] = lambda part: isinstance(part, Picture)
    environment.tests["caption"] = lambda part: isinstance(part, Caption)
    template = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    return environment.from_string(template).render(
        formula=formula, facts=facts, sections=sections, version=__version__
    )
