"""Whole processes: CPU time with decoding and output, start-up, and memory."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2

from benchmarks.report import Table, goal, verdict
from benchmarks.setting import Setting
from edge_eyes.errors import EdgeEyesError
from edge_eyes.measure.timing import watch_start

LOOPS = 10
STARTS = 5


def measure_processes(setting: Setting) -> Iterator[Table]:
    def ours(clip: Path) -> list[str | Path]:
        return [sys.executable, "-m", "edge_eyes", "run", "--video", clip, *setting.model_words]

    def theirs(clip: Path) -> list[str | Path]:
        return setting.peers.command("mediapipe-video", "video", clip)

    clip = setting.clip_path("blinks")
    with tempfile.TemporaryDirectory() as folder:
        looped = Path(folder, "looped.h264")
        frames = _write_looped(clip, looped)
        first = watch_start(ours(clip), environment={**os.environ, "NUMBA_CACHE_DIR": str(Path(folder, "kernels"))})
        # In turns, so that both meet the same noise; the first turn warms the caches.
        turns = [[watch_start(side(clip)).seconds for side in (ours, theirs)] for _ in range(1 + STARTS)][1:]
        our_start, their_start = map(statistics.median, zip(*turns, strict=True))
        our_peak, their_peak = (watch_start(side(looped), 300).peak_memory_mb or 0 for side in (ours, theirs))
        our_cpu = statistics.median(_cpu_seconds(ours(looped), frames) for _ in range(3))
        their_cpu = _cpu_seconds(theirs(looped), frames)
    ratio, announced = their_cpu / our_cpu, "compiling" in first.messages
    rows = [
        [
            f"CPU time for {frames} frames, decoded and written as JSON",
            f"{our_cpu:.2f} s, {ratio:.1f}x cheaper",
            f"{their_cpu:.2f} s",
            goal(ratio, "at least", 10, "x"),
        ],
        [
            "start to first answer",
            f"{our_start:.2f} s",
            f"{their_start:.2f} s",
            verdict("no slower", our_start <= their_start),
        ],
        [
            "first-ever start",
            f"{first.seconds:.1f} s",
            "-",
            verdict("under 20 s, and says why", first.seconds < 20 and announced),
        ],
        ["peak memory", f"{our_peak:.0f} MB", f"{their_peak:.0f} MB", goal(our_peak, "at most", 190, " MB")],
    ]
    yield Table("processes", ["whole process", "`edge-eyes run --video`", "MediaPipe", "goal"], rows)


def _write_looped(clip: Path, looped: Path) -> int:
    """Repeat the clip's H.264 packets as they are, so that decoding costs the same. Returns the number of frames."""
    reader, packets = cv2.VideoCapture(str(clip), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1]), []
    while reader.grab():
        packets.append(reader.retrieve()[1].tobytes())
    looped.write_bytes(b"".join(packets) * LOOPS)
    return len(packets) * LOOPS


def _cpu_seconds(command: Sequence[str | Path], frames: int) -> float:
    with tempfile.TemporaryFile() as output:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, stdout=output, stderr=subprocess.DEVNULL, check=False)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        output.seek(0)
        if (lines := output.read().count(b"\n")) != frames:
            raise EdgeEyesError(f"{' '.join(map(str, command))} answered {lines} of {frames} frames")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
