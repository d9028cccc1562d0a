"""Time every method at several sizes beside R, and write build/benchmark-methods.md."""

import argparse
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import datasets, report
from benchmarks.cases import CASES
from benchmarks.session import CallError, LimitError, Session, Timing

SIZES = [100, 100_000, 1_000_000]
LARGE = 100_000  # from here up, nothing may be slower than R
GROWTH = 1.3  # how much faster than the rows the time may grow
BUDGET = 0.2  # seconds for repeating a call
PREPARE = {
    "python": "import hatmatrix as hm; path = {!r}; df = read_pandas(path)",
    "R": "library(splines); df = read_frame({!r})",
}


def measure(session: Session, call: str, setup: str, sizes: list[int], limit: float):
    def load(rows):
        data = datasets.Data(rows, 5, (10, 3), shape="assorted")
        session.run(PREPARE[session.language].format(datasets.write(data, session.folder)))

    # A first call may import packages. If it fails, so will the timed one, which reports it.
    with suppress(CallError):
        load(SIZES[0])
        session.run(f"{setup}\n{call}")
    timings, stopped = {}, None
    for rows in sizes:
        if stopped:  # more rows would only pass the limit again
            timings[rows] = stopped
            continue
        try:
            load(rows)
            timings[rows] = session.time(call, setup=setup, budget=BUDGET, limit=limit)
        except CallError as error:
            timings[rows] = Timing(error=error)
            stopped = timings[rows] if isinstance(error, LimitError) else None
    return timings


def flags(ours: dict[int, Timing], r: dict[int, Timing]) -> list[str]:
    found = [f"failed: {timing.error}" for timing in ours.values() if timing.error]
    for timing in r.values():
        if timing.error and not isinstance(timing.error, LimitError):
            found.append(f"R failed: {timing.error}")
    seconds = {rows: timing.seconds for rows, timing in ours.items() if not timing.error}
    for rows in seconds:
        if rows >= LARGE and rows in r and not r[rows].error and seconds[rows] > r[rows].seconds:
            found.append(f"slower than R at {rows:,}")
    for few, many in pairwise(seconds):
        if (growth := seconds[many] / seconds[few]) > GROWTH * many / few:
            found.append(f"{growth:.1f}× the time for {many / few:g}× the rows")
    return list(dict.fromkeys(found))


def line(name: str, ours: dict[int, Timing], r: dict[int, Timing]) -> dict[str, str]:
    cells = {"Case": name}
    for rows in ours or r:
        for label, timings in ("hatmatrix", ours), ("R", r):
            if timings:
                cells[f"{label}, {rows:,}"] = report.milliseconds(timings[rows])
    return cells | {"Flags": "; ".join(flags(ours, r))}


def main() -> None:
    tools = ["hatmatrix", "R"]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Cases: {'; '.join(CASES)}.")
    parser.add_argument("--cases", nargs="+", default=[""], help="parts of the names to run")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, help="numbers of rows")
    parser.add_argument("--tools", nargs="+", choices=tools, default=tools)
    parser.add_argument("--limit", type=float, default=20, help="seconds for a call")
    arguments = parser.parse_args()
    names = [name for name in CASES if any(part in name for part in arguments.cases)]
    if not names:
        parser.error("no case matches; --help lists them")
    options, lines = (sorted(arguments.sizes), arguments.limit), []
    with (
        TemporaryDirectory() as folder,
        Session("python", Path(folder)) as python,
        Session("R", Path(folder)) as r,
    ):
        for name in names:
            case, ours, theirs = CASES[name], {}, {}
            if "hatmatrix" in arguments.tools:
                ours = measure(python, case.python, case.python_setup, *options)
            if "R" in arguments.tools:
                theirs = measure(r, case.r, case.r_setup, *options)
            lines.append(line(name, ours, theirs))
            print(*lines[-1].values(), sep=" | ", file=sys.stderr)
    flagged = sum(bool(each["Flags"]) for each in lines)
    sections = [
        "## Every method beside R",
        "Milliseconds by number of rows. A method's time leaves out the fit that it starts from.",
        report.table(lines),
        f"{flagged} of {len(lines)} cases are flagged.",
    ]
    report.publish("benchmark-methods.md", sections)


if __name__ == "__main__":
    main()
