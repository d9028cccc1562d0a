"""What `check_against_r` returns."""

from __future__ import annotations

import math
import textwrap
from dataclasses import asdict

import pandas as pd

from hatmatrix.r.check import Agreement, Findings
from hatmatrix.render.layout import LINE_WIDTH, visible
from hatmatrix.results.tables import Printout


class RComparison(Printout):
    """A fit beside R's fit of the same model. It is true if they agree.

    Attributes:
        ok: Whether every quantity agrees, or differs only by rounding or a documented departure.
        departures: The names of the documented departures that this fit meets.
        code: The R code that fitted the model.
    """

    def __init__(self, findings: Findings) -> None:
        self._findings, self.code = findings, findings.code
        self.ok = all(each.ok for each in findings.agreements)
        self.departures = [each.name for each in findings.departures]

    def __bool__(self) -> bool:
        return self.ok

    @property
    def table(self) -> pd.DataFrame:
        """A row for each quantity: the `digits` of its worst value, `ok` and a `remark`."""
        return pd.DataFrame(map(asdict, self._findings.agreements)).set_index("quantity")

    def _text(self) -> str:
        findings = self._findings
        margin = max(len(each.quantity) for each in findings.agreements)
        wrong = "; ".join(each.quantity for each in findings.agreements if not each.ok)
        notes = [
            f"Documented departure, {each.name}: {each.detail}" for each in findings.departures
        ]
        notes.append(
            f"DIFFERS from R in: {wrong}"
            if wrong
            else f"Agrees with R, at a relative tolerance of {findings.tolerance:g}."
        )
        return "\n".join(
            [
                " against ".join(findings.versions),
                "",
                findings.code,
                "",
                f"{'':{margin}} digits",
                *(f"{each.quantity:{margin}} {_verdict(each)}" for each in findings.agreements),
                *(f"\n{textwrap.fill(visible(note), LINE_WIDTH)}" for note in notes),
            ]
        )


def _verdict(agreement: Agreement) -> str:
    digits = "" if math.isnan(agreement.digits) else f"{agreement.digits:.1f}"
    return f"{digits:>6}  {'ok' if agreement.ok else 'DIFFERS'}  {visible(agreement.remark)}"
