"""Time code in a Python or R process of its own, within limits of time and memory."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic

import pandas as pd
import psutil

ROOT = Path(__file__).parent.parent
COMMANDS = {
    "python": [sys.executable, "-m", "benchmarks.worker"],
    "R": ["Rscript", "--vanilla", "benchmarks/worker.R"],
}
MEMORY_LIMIT = psutil.virtual_memory().total / 3
UNTIMED_LIMIT = 120
# A call that takes this many times the budget for repeats is run only once.
SLOW = 3


class CallError(Exception):
    """The code raised, or its process died."""


class LimitError(CallError):
    """The code was stopped for taking too much time or memory."""


@dataclass
class Timing:
    seconds: float | None = None
    error: CallError | None = None
    peak_bytes: int | None = None
    extra_bytes: int | None = None


class Session:
    """A worker process, which starts when first needed and again after it was stopped."""

    def __init__(self, language: str, folder: Path):
        self.language, self.folder, self.process = language, folder, None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()

    def run(self, code: str) -> None:
        self._ask("run", UNTIMED_LIMIT, code=code)

    def table(self, code: str) -> pd.DataFrame:
        return pd.DataFrame(**self._ask("table", UNTIMED_LIMIT, code=code), dtype=float)

    def time(self, call: str, *, setup: str = "", budget: float, limit: float) -> Timing:
        """The memory of one run, and the best time of as many as fit in `budget` seconds."""
        self.run(f"{setup}\ncollect_garbage()")
        self._reset_peak()
        before, start = self._peak(), monotonic()
        best = self._ask("time", limit, setup="", call=call, seconds=0)
        peak = self._peak()
        if monotonic() - start < SLOW * budget:
            again = self._ask("time", UNTIMED_LIMIT, setup=setup, call=call, seconds=budget)
            best = min(best, again)
        return Timing(best, peak_bytes=peak, extra_bytes=peak and peak - before)

    def _ask(self, action, limit, **arguments):
        if self.process is None:
            self._start()
        print(json.dumps({"action": action, "arguments": arguments}), file=self.process.stdin)
        try:
            reply = self._wait(limit)
        except CallError:
            self._stop()
            raise
        if "error" in reply:
            raise CallError(" ".join(reply["error"].split())[:160])
        return reply["value"]

    def _wait(self, limit):
        deadline = monotonic() + limit
        while monotonic() < deadline:
            with suppress(Empty):
                return self.replies.get(timeout=0.25)
            if self.process.poll() is not None:
                raise CallError(f"the process ended with status {self.process.returncode}")
            if self.process.memory_info().rss > MEMORY_LIMIT:
                raise LimitError(f"> {MEMORY_LIMIT / 1e9:.0f} GB")
        raise LimitError(f"> {limit:g} s")

    def _start(self):
        self.process = psutil.Popen(
            COMMANDS[self.language],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
            cwd=ROOT,
            # A killed process cannot remove its own temporary files.
            env=os.environ | {"TMPDIR": str(self.folder)},
        )
        self.replies = SimpleQueue()
        Thread(target=_relay, args=(self.process.stdout, self.replies), daemon=True).start()

    def _stop(self):
        if self.process is not None:
            for process in self._family():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()
            self.process = None

    def _family(self):
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def _reset_peak(self):
        if psutil.LINUX:
            for process in self._family():
                Path(f"/proc/{process.pid}/clear_refs").write_text("5")

    def _peak(self):
        """Peak resident bytes, from the kernel: sampling would miss spikes and take a core."""
        if not psutil.LINUX:
            return None
        statuses = (Path(f"/proc/{each.pid}/status").read_text() for each in self._family())
        return sum(1024 * int(text.split("VmHWM:")[1].split()[0]) for text in statuses)


def _relay(lines, replies):
    for line in lines:
        if line.startswith("REPLY "):
            replies.put(json.loads(line.removeprefix("REPLY ")))
