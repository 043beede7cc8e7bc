"""A new model's trial. Each process that runs it keeps a log, and the logs alone decide the verdict.

A log is locked while its process lives and is named after the boot, so one that just ends tells a killed process
from a power cut. Its lines are `frames N`, `waiting`, `stopped`, `crashed CAUSE` and Python's report of a fatal signal.
Only frames with a face are counted, since no others run every network.
"""

import faulthandler
import fcntl
import os
import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge_eyes.files import TEMPORARY_SUFFIX, create, try_lock
from edge_eyes.updates.blame import models_signal

TRIAL_FRAMES = 1000
KILLS_THAT_FAIL = 2  # one SIGKILL may be a busy board's memory or the administrator
BOOT_ID_FILE = Path("/proc/sys/kernel/random/boot_id")
LOG_NAME = re.compile(r"([0-9a-f]{64})\.[\w-]+\.[0-9a-f]{8}\.(log|tmp)")  # the model's digest, the boot, the process


class Verdict(NamedTuple):
    frames: int
    kills: int
    failure: str | None

    @property
    def passed(self) -> bool:
        return self.failure is None and self.frames >= TRIAL_FRAMES


class TrialLog:
    def __init__(self, folder: Path, digest: str) -> None:
        self._path = folder / f"{digest}.{_boot_id()}.{os.urandom(4).hex()}.log"
        unlocked = self._path.with_suffix(TEMPORARY_SUFFIX)
        self._descriptor: int | None = create(unlocked)
        try_lock(self._descriptor)
        unlocked.rename(self._path)
        self._mutex = threading.Lock()
        self._last_line = ""
        self._reported_faults = faulthandler.is_enabled()
        faulthandler.enable(self._descriptor)

    def note(self, line: str) -> None:
        with self._mutex, suppress(OSError):
            if self._descriptor is not None and line != self._last_line:
                os.write(self._descriptor, f"{line}\n".encode())
                self._last_line = line

    def close(self, frames: int, crash: str | None = None) -> None:
        self.note(f"frames {frames}")
        self.note(f"crashed {' '.join(crash.split())}" if crash else "stopped")
        with self._mutex:
            if self._descriptor is None:
                return
            faulthandler.disable()
            if self._reported_faults:
                faulthandler.enable(2)
            if not crash and (frames == 0 or self._last_line != "stopped"):  # a full disk must not look like a kill
                with suppress(OSError):
                    self._path.unlink()
            os.close(self._descriptor)
            self._descriptor = None


def judge(folder: Path, digest: str) -> Verdict:
    frames = kills = 0
    for path in folder.glob(f"{digest}.*.log"):
        try:
            with path.open(errors="replace") as file:
                running = not try_lock(file.fileno(), fcntl.LOCK_SH)
                text = file.read()
        except OSError:
            continue
        last_word = ["", *re.findall(r"^(frames|waiting|stopped)\b", text, re.MULTILINE)][-1]
        if crash := re.search(r"^crashed (.+)", text, re.MULTILINE):
            return Verdict(frames, kills, crash[1])
        if signal := models_signal(text, had_frames=last_word != "waiting"):
            return Verdict(frames, kills, signal)
        just_ended = not running and last_word in ("", "frames") and "Fatal Python error" not in text
        if just_ended and f".{_boot_id()}." in path.name:
            kills += 1
        else:
            frames += max(map(int, re.findall(r"^frames (\d{1,18})$", text, re.MULTILINE)), default=0)
    return Verdict(frames, kills, f"killed {kills} times" if kills >= KILLS_THAT_FAIL else None)


def _boot_id() -> str:
    try:
        return BOOT_ID_FILE.read_text().strip()
    except OSError:
        return "unknown"
