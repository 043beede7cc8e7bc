"""CPU time of calls, and the start-up time and memory of processes."""

import contextlib
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from edge_eyes.errors import EdgeEyesError

Answer = TypeVar("Answer")


class Start(NamedTuple):
    seconds: float  # on the wall clock, until the first line of output
    peak_memory_mb: float | None
    messages: str


def timed(call: Callable[..., Answer], *arguments: Any) -> tuple[Answer, float]:
    """The call's answer, and the microseconds of CPU time that all threads spent, one reading of the clock included."""
    before = time.process_time_ns()
    answer = call(*arguments)
    return answer, (time.process_time_ns() - before) / 1000


def summarise_times(microseconds: ArrayLike) -> dict[str, float]:
    times = np.asarray(microseconds)
    figures = {"median_us": np.median(times), "p99_us": np.percentile(times, 99), "mean_us": times.mean()}
    return {name: round(float(value), 2) for name, value in figures.items()} | {"count": len(times)}


def memory_mb(field: str, process: int | str = "self") -> float | None:
    """VmRSS is now and VmHWM the peak. getrusage would also count the memory of the process's parent."""
    with contextlib.suppress(OSError):
        if found := re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{process}/status").read_text(errors="replace")):
            return round(int(found[1]) * 1024 / 1e6, 1)
    return None


def watch_start(command: Sequence[str | Path], lines: int = 1, environment: Mapping[str, str] | None = None) -> Start:
    """Start a command that goes on writing lines, read that many of them, and stop it."""
    with tempfile.TemporaryFile("w+", errors="replace") as messages:
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=messages, env=environment) as process:
            try:
                assert process.stdout
                first, seconds = process.stdout.readline(), time.perf_counter() - began
                for _ in range(lines - 1):
                    process.stdout.readline()
                peak = memory_mb("VmHWM", process.pid)
            finally:
                process.kill()
        messages.seek(0)
        said = messages.read().strip()
    if not first:
        raise EdgeEyesError(f"the process that was to be timed gave no answer: {said.rpartition(chr(10))[2]}")
    return Start(seconds, peak, said)
