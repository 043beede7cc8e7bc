"""Tries a bundle in a process of its own, where a crash harms nothing, and tells a bad bundle from a busy board."""

import signal
import subprocess
import sys
from pathlib import Path

from edge_eyes.errors import ModelError
from edge_eyes.updates.state import UpdateError

TIME_LIMIT_SECONDS = 1200  # a first compile on a busy Zero 2 W must fit
CONTROL_PASSED = "control passed"
BAD = "bad: "
FAULTS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGBUS, signal.SIGILL, signal.SIGTRAP)


def self_test(folder: Path) -> None:
    """Raises ModelError if the bundle is at fault, and UpdateError if the test could not tell."""
    try:
        child = subprocess.run(
            [sys.executable, "-m", "edge_eyes.updates.selftest_process", folder.absolute()],
            cwd=Path(__file__).parents[2],  # never code from the caller's folder
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIME_LIMIT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise UpdateError(f"the self-test did not finish in {TIME_LIMIT_SECONDS} s; is the board busy?") from None
    if child.returncode == 0:
        return
    lines, killed_by = child.stdout.splitlines(), -child.returncode
    ending = signal.strsignal(killed_by) if killed_by > 0 else child.stderr.strip().rpartition("\n")[2]
    if CONTROL_PASSED in lines:
        if lines[-1].startswith(BAD):
            raise ModelError(f"it failed the self-test: {lines[-1].removeprefix(BAD)}")
        if killed_by == signal.SIGPROF:
            raise ModelError("it failed the self-test: it is far slower than the built-in model")
        if killed_by in FAULTS:
            raise ModelError(f"it failed the self-test: it crashed ({ending})")
    raise UpdateError(f"the self-test could not finish: {ending}")
