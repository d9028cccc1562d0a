"""Time hatmatrix beside its peers, check that they agree, and write build/benchmark.md."""

import argparse
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import datasets, report
from benchmarks.session import CallError, Session, Timing
from benchmarks.workloads import WORKLOADS, Tool, Workload

BUDGET, TIME_LIMIT = 1, 120  # seconds for repeating a call, and for its first run
WARM_UP_ROWS = 2000
IMPORT_LIMIT = 0.2
# The peers keep their own stopping rules and small-sample corrections.
OUR_TOLERANCE, PEER_TOLERANCE = 1e-7, 1e-3


@dataclass
class Entry:
    timing: Timing
    answer: pd.DataFrame | None = None
    difference: float | None = None
    disagrees: bool = False


@cache  # the Parquet and Dask workloads share biglm's run
def measure(tool: Tool, data: datasets.Data, formula: str, folder: Path):
    if tool.absorbs:
        formula = formula.replace("h:x0", "i(h, x0, ref='h0000')").replace("+ g + h", "| g + h")
    path = datasets.write(data, folder)
    with Session(tool.language, folder) as session:
        try:
            session.run(f"f = {formula!r}; family = {data.family!r}; path = {path!r}")
            if data.storage == "frame":
                # Imports and compilation should count as neither time nor memory.
                sample = datasets.write(replace(data, rows=min(data.rows, WARM_UP_ROWS)), folder)
                session.run(f"df = {tool.reader}({sample!r})\n{tool.prepare}\n{tool.call}")
                session.run(f"df = {tool.reader}(path)")
            session.run(tool.prepare)
            timing = session.time(tool.call, budget=BUDGET, limit=TIME_LIMIT)
            return timing, session.table(tool.answer)
        except CallError as error:
            return Timing(error=error), None


def difference(answer: pd.DataFrame, reference: pd.DataFrame, whole: bool) -> float:
    """The largest relative difference. Peers name some rows their own way, or leave them out."""
    shared = reference.index.intersection(answer.index)
    if shared.empty or (whole and not answer.index.equals(reference.index)):
        return np.inf
    if answer.shape[1] != reference.shape[1]:
        return np.inf
    found, expected = answer.loc[shared].to_numpy(), reference.loc[shared].to_numpy()
    # The median keeps a value that happens to be near zero from deciding the matter.
    scale = abs(expected) + np.median(abs(expected), axis=0)
    return np.nan_to_num(abs(found - expected) / scale, nan=np.inf).max()


def run(name: str, tools: list[str], folder: Path) -> dict[str, Entry]:
    workload, entries = WORKLOADS[name], {}
    for label, tool in workload.tools.items():
        if label in tools:
            entries[label] = Entry(*measure(tool, workload.data, workload.formula, folder))
            timing = entries[label].timing
            print(name, label, timing.error or f"{report.milliseconds(timing)} ms", file=sys.stderr)
    reference = entries.get("R") or entries.get("biglm")
    if reference and reference.answer is not None:
        for label, entry in entries.items():
            if entry.answer is not None and entry is not reference:
                ours, whole = label == "hatmatrix", workload.tools[label].r_names
                entry.difference = difference(entry.answer, reference.answer, whole)
                entry.disagrees = entry.difference > (OUR_TOLERANCE if ours else PEER_TOLERANCE)
    return entries


def verdict(workload: Workload, ours: Entry, ratio: float | None) -> str:
    if ours.timing.error:
        return "failed"
    if ours.disagrees:
        return "answers differ"
    if workload.peak_limit_mb and (ours.timing.peak_bytes or 0) > 1e6 * workload.peak_limit_mb:
        return f"no: over {workload.peak_limit_mb} MB"
    if ratio is None or workload.target is None:
        return ""
    met = "yes" if ratio >= workload.target else "no"
    return met if ours.difference is not None else f"{met} (unchecked)"


def headline(name: str, entries: dict[str, Entry]) -> dict[str, str]:
    workload = WORKLOADS[name]
    peers = {
        label: entry.timing
        for label, entry in entries.items()
        if label not in ("hatmatrix", *workload.outside)
        and not (entry.timing.error or entry.disagrees)
    }
    fastest = min(peers, key=lambda label: peers[label].seconds, default="")
    ours, peer = entries.get("hatmatrix"), peers.get(fastest)
    timing = ours and ours.timing
    ratio = peer.seconds / timing.seconds if peer and timing and not timing.error else None

    def memory(timing):
        if timing is None:
            return ""
        if workload.data.storage == "frame" or timing.peak_bytes is None:
            return report.megabytes(timing.extra_bytes)
        return f"{report.megabytes(timing.peak_bytes)} in all"

    return {
        "Workload": f"{name}: {workload.title}",
        "hatmatrix, ms": report.milliseconds(timing),
        "Fastest peer": fastest,
        "Peer, ms": report.milliseconds(peer),
        "R, ms": report.milliseconds(entries["R"].timing) if "R" in entries else "",
        "Ratio": f"{report.number(ratio)}×" if ratio else "",
        "Target": f"{workload.target}×" if workload.target else "",
        "Met": verdict(workload, ours, ratio) if ours else "",
        "hatmatrix, MB": memory(timing),
        "Peer, MB": memory(peer),
    }


def detail(name: str, label: str, entry: Entry) -> dict[str, str]:
    notes = {
        str(entry.timing.error): entry.timing.error,
        "answers differ": entry.disagrees,
        "takes no formula; outside the target": label in WORKLOADS[name].outside,
    }
    return {
        "Workload": name,
        "Tool": label,
        "ms": report.milliseconds(entry.timing),
        "Extra MB": report.megabytes(entry.timing.extra_bytes),
        "Difference": "" if entry.difference is None else f"{entry.difference:.0e}",
        "Note": "; ".join(note for note, applies in notes.items() if applies),
    }


def import_cost(folder: Path) -> str:
    timings = []
    try:
        for _ in range(5):
            with Session("python", folder) as session:
                session.run("import pandas, sys")
                timings.append(session.time("__import__('hatmatrix')", budget=0, limit=TIME_LIMIT))
                loaded = session.table("pd.Series(1, list(sys.modules))").index
    except CallError as error:
        return f"`import hatmatrix` failed: {error}"
    seconds = min(timing.seconds for timing in timings)
    heavy = [name for name in ("statsmodels", "matplotlib") if name in loaded]
    return (
        f"`import hatmatrix` takes {seconds:.3f} s beyond `import pandas` "
        f"(limit {IMPORT_LIMIT} s), "
        f"and loads {' and '.join(heavy) or 'neither statsmodels nor matplotlib'}. "
        f"Met: {'yes' if seconds <= IMPORT_LIMIT and not heavy else 'no'}."
    )


def main() -> None:
    names = [*WORKLOADS, "import"]
    tools = list({label: None for workload in WORKLOADS.values() for label in workload.tools})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=names, default=names)
    parser.add_argument("--tools", nargs="+", choices=tools, default=tools)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        chosen = [name for name in WORKLOADS if name in arguments.workloads]
        results = {name: run(name, arguments.tools, Path(folder)) for name in chosen}
        imports = [import_cost(Path(folder))] if "import" in arguments.workloads else []
    details = [detail(name, *item) for name in results for item in results[name].items()]
    sections = [
        "## Speed against the fastest peer",
        report.table([headline(*item) for item in results.items()]),
        'MB is the peak resident memory that a call adds; "in all" is that of the whole process, '
        "with its Dask workers.",
        *imports,
        "## All timings",
        report.table(details),
        "Difference is the largest relative one from R's answer, or from biglm's for files.",
    ]
    report.publish("benchmark.md", sections)


if __name__ == "__main__":
    main()
