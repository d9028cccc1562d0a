"""Seeded data: correlated predictors with unequal means and spreads, and noisy responses."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, feather, parquet
from scipy.special import expit

ROWS_PER_FILE = 500_000
RESPONSES = {
    "gaussian": lambda rng, signal: 20 + 3 * signal + rng.normal(0, 3, len(signal)),
    "binomial": lambda rng, signal: rng.binomial(1, expit(signal - 0.5)),
    "poisson": lambda rng, signal: rng.poisson(np.exp(0.5 + 0.4 * signal)),
}


@dataclass(frozen=True)
class Data:
    rows: int
    numeric: int
    levels: tuple[int, ...] = ()  # of the factors g and h
    family: str = "gaussian"
    idle: int = 0  # predictors without an effect, for selection to find
    shape: str = "plain"
    storage: str = "frame"

    def table(self, rows: int, part: int = 0) -> pa.Table:
        # The parts of a data set share their parameters and differ in their draws.
        truth, rng = np.random.default_rng(0), np.random.default_rng(1 + part)
        p = self.numeric
        z = 0.8 * rng.standard_normal((p, rows)) + 0.6 * rng.standard_normal(rows)
        slopes = truth.uniform(0.5, 1.5, p) * (-1) ** np.arange(p) / np.sqrt(p)
        slopes[p - self.idle :] = 0
        signal = slopes @ z
        spreads, means = 10 ** truth.uniform(-1, 2, p), truth.uniform(-5, 10, p)
        frame = pd.DataFrame((z.T + means) * spreads, columns=[f"x{j}" for j in range(p)])
        for name, count in zip("gh", self.levels):
            frame[name] = factor = _factor(rng, name, count, rows)
            signal += truth.normal(0, 0.3, count)[factor.codes]
        frame["y"] = RESPONSES[self.family](rng, signal)
        frame = SHAPES[self.shape](frame, rng, signal)
        return pa.Table.from_pandas(frame).replace_schema_metadata()


def _factor(rng, name, count, rows):
    shares = np.linspace(1, 3, count)
    codes = rng.choice(count, rows, p=shares / shares.sum())
    return pd.Categorical.from_codes(codes, [f"{name}{level:04}" for level in range(count)])


def _gaps(rng, column):
    return column.mask(rng.random(len(column)) < 0.02)


def _as_from_csv(frame, rng, signal):
    rows = len(frame)
    return frame.assign(
        y=np.exp(frame.y / 10).round(2),
        x0=_gaps(rng, frame.x0),
        income=np.exp(10 + 0.3 * signal + rng.normal(0, 0.5, rows)).round().astype(int),
        age=_gaps(rng, pd.Series(rng.integers(18, 90, rows), dtype="Int64")),
        visits=RESPONSES["poisson"](rng, signal),
        g=_gaps(rng, frame.g.astype(str)),
        h=frame.h.astype(str),
    )


def _assorted(frame, rng, signal):
    rows = len(frame)
    return frame.assign(
        event=RESPONSES["binomial"](rng, signal),
        count=RESPONSES["poisson"](rng, signal + 2.5 * np.log(rng.gamma(2, 1, rows))),
        positive=np.exp(frame.y / 10),
        w=rng.uniform(0.5, 2, rows),
        dose=rng.integers(1, 9, rows),
        age=rng.integers(18, 90, rows),
        site=_factor(rng, "s", min(2000, rows // 5), rows),
        g_text=frame.g.astype(str),
        h_text=frame.h.astype(str),
        x0_gaps=_gaps(rng, frame.x0),
        g_gaps=_gaps(rng, frame.g),
        near=frame.x0 + 1e-5 * frame.x0.std() * rng.standard_normal(rows),
        total=frame.x0 + frame.x1,
    )


SHAPES = {"plain": lambda frame, *_: frame, "csv": _as_from_csv, "assorted": _assorted}
WRITERS = {"parquet": parquet.write_table, "csv": csv.write_csv}


@cache
def write(data: Data, folder: Path) -> str:
    """Write the data under `folder`, and return its path, or a glob if it is in parts."""
    folder = Path(mkdtemp(dir=folder))
    if data.storage == "frame":
        path = folder / "frame.feather"
        feather.write_feather(data.table(data.rows), path, "uncompressed", chunksize=data.rows)
        return str(path)
    for part in range(data.rows // ROWS_PER_FILE):
        path = folder / f"{part:03}.{data.storage}"
        WRITERS[data.storage](data.table(ROWS_PER_FILE, part), path)
    return str(folder / f"*.{data.storage}")
