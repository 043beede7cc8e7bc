"""Whole processes on files: CPU time with decoding and output, start-up, and memory."""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

import edge_eyes
from benchmarks.report import Table, beside
from benchmarks.setting import Setting
from edge_eyes.errors import EdgeEyesError
from edge_eyes.measure.tables import figure
from edge_eyes.measure.timing import watch_start
from edge_eyes.sources.demo import demo_frame
from edge_eyes_lab.mediapipe_env import offline_variables

LOOPS = 10
STARTS = 5

Command = Sequence[str | Path]


def measure_processes(setting: Setting) -> Iterator[Table]:
    def commands(clip: Path, *words: str) -> list[Command]:
        theirs = setting.optional(setting.peers.command, "mediapipe-video", "video", clip)
        return [_ours(setting, "run", "--video", clip, *words), *([theirs] if theirs else [])]

    def cells(values: Sequence[float], pattern: str) -> list[str]:
        return beside(values[0], values[1] if len(values) > 1 else None, pattern)

    clip, variables = setting.clip_path("blinks"), offline_variables()
    with tempfile.TemporaryDirectory() as folder:
        looped = Path(folder, "looped.h264")
        frames = _write_looped(clip, looped, 1 if setting.quick else LOOPS)
        # In turns, so that both meet the same noise; the first turn warms the caches.
        turns = range(2 if setting.quick else 1 + STARTS)
        starts = [[watch_start(side, 1, variables).seconds for side in commands(clip)] for _ in turns][1:]
        long_runs = commands(looped, "--source-fps", "30")
        peaks = [watch_start(side, frames // LOOPS, variables).peak_memory_mb or 0 for side in long_runs]
        seconds = [_cpu_seconds(side, frames) for side in long_runs]
        first = None if setting.quick else _first_start(commands(clip)[0], Path(folder))
        rows = [
            [f"CPU time to decode {frames:,} frames and write JSON, s", *cells(seconds, ".2f")],
            ["start to first answer, s", *cells(np.median(starts, axis=0).tolist(), ".2f")],
            ["first-ever start, which compiles, s", figure(first), "-", "-"],
            ["peak memory, MB", *cells(peaks, ".0f")],
        ]
        for kind in ("jpg", "png"):
            seconds_for_photo = _locate_seconds(setting, Path(folder, f"photo.{kind}"))
            rows.append([f"`edge-eyes locate` on a 24-megapixel .{kind}, s", f"{seconds_for_photo:.2f}", "-", "-"])
    yield Table("processes", ["whole process", "edge-eyes", "MediaPipe", "cheaper by"], rows)


def _ours(setting: Setting, *words: str | Path) -> Command:
    return [sys.executable, "-m", "edge_eyes", *words, "--model", setting.bundle.path]


def _write_looped(clip: Path, looped: Path, loops: int) -> int:
    """Repeat the clip's H.264 packets as they are, so that decoding costs the same. Returns the number of frames."""
    reader, packets = cv2.VideoCapture(str(clip), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1]), []
    while reader.grab():
        packets.append(reader.retrieve()[1].tobytes())
    looped.write_bytes(b"".join(packets) * loops)
    return len(packets) * loops


def _first_start(command: Command, folder: Path) -> float:
    """Of a copy of the package that has no compiled kernels."""
    shutil.copytree(edge_eyes.__path__[0], folder / "edge_eyes", ignore=shutil.ignore_patterns("__pycache__"))
    variables = offline_variables() | {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": str(folder / "kernels")}
    return watch_start([command[0], "-P", *command[1:]], 1, variables).seconds


def _cpu_seconds(command: Command, frames: int) -> float:
    with tempfile.TemporaryFile() as output:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, stdout=output, stderr=subprocess.DEVNULL, env=offline_variables(), check=False)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        output.seek(0)
        if (lines := output.read().count(b"\n")) != frames:
            raise EdgeEyesError(f"{' '.join(map(str, command))} answered {lines} of {frames} frames")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _locate_seconds(setting: Setting, photo: Path) -> float:
    """On the wall clock, from the start of the process."""
    picture = cv2.resize(demo_frame(0)[:214], (6000, 4000), interpolation=cv2.INTER_CUBIC)
    cv2.imwrite(str(photo), cv2.add(picture, np.random.default_rng(0).integers(0, 8, picture.shape, np.uint8)))
    command = _ours(setting, "locate", photo)
    return statistics.median(watch_start(command).seconds for _ in range(1 if setting.quick else 3))
