"""Costs that a busy machine does not change: multiply-adds, instructions, and memory over a long run."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE

import numpy as np
from numpy.typing import NDArray

from benchmarks.data import Missing
from benchmarks.peers import save_runs
from benchmarks.report import Table, beside
from benchmarks.setting import SINGLE_FACE_CLIPS, Setting, grey
from edge_eyes.errors import EdgeEyesError
from edge_eyes.measure.scenes import Shot, replayed
from edge_eyes.measure.timing import memory_mb
from edge_eyes.runtime.cost import counting_multiply_adds
from edge_eyes.sources.base import USUAL_FPS
from edge_eyes_lab.mediapipe_env import offline_variables

PEER_FRAMES = 11  # MediaPipe does the same work for every tracked frame
LONG_RUN = 1_000_000
# Valgrind's CPU, so that the kernels can be compiled for it at full speed beforehand.
AVX2_ONLY = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}


def measure_multiply_adds(setting: Setting) -> Iterator[Table]:
    counts, with_face, tracked = np.hstack([_multiply_adds(setting, setting.clip(name)) for name in SINGLE_FACE_CLIPS])
    rows = [
        ("single-face clips, median frame", np.median(counts)),
        ("single-face clips, mean of the tracked frames", counts[tracked > 0].mean()),
        ("single-face clips, mean of the frames with a face", counts[with_face > 0].mean()),
        ("single-face clips with their searches, mean", counts.mean()),
        ("`no-face.mp4`, mean", _multiply_adds(setting, setting.clip("no-face"))[0].mean()),
    ]
    yield Table("multiply-adds", ["multiply-adds a frame", "millions"], [[c, f"{n / 1e6:.2f}"] for c, n in rows])


def _multiply_adds(setting: Setting, shots: list[Shot]) -> NDArray[np.int64]:
    """(3, frames): each frame's count, its number of faces, and whether it and the one before it have one."""
    with counting_multiply_adds() as count:
        tracker = setting.tracker()
        faces, totals = zip(*((len(tracker.update(*shot)), count.total) for shot in shots), strict=True)
    return np.array([np.diff(totals, prepend=0), faces, np.minimum(faces, (0, *faces[:-1]))])


def measure_instructions(setting: Setting) -> Iterator[Table]:
    if not shutil.which("valgrind"):
        raise Missing("no valgrind: install a release newer than 3.19")
    clips = [setting.clip(name)[: 10 if setting.quick else None] for name in SINGLE_FACE_CLIPS]
    with tempfile.TemporaryDirectory() as folder:
        save_runs(file := Path(folder, "frames.npz"), clips)
        command = [sys.executable, "-m", "benchmarks.cost.counted", str(setting.bundle.path), str(file)]
        variables = offline_variables() | AVX2_ONLY | {"NUMBA_CACHE_DIR": str(setting.cache / "kernels-avx2")}
        subprocess.run(command, input=b"\n\n", stdout=DEVNULL, env=variables, check=True)
        ours = _instructions(command, variables) / sum(map(len, clips))
    theirs = setting.optional(_mediapipe_instructions, setting)
    row = ["single-face clips with their searches, mean", *beside(ours / 1e6, theirs and theirs / 1e6, ".2f")]
    yield Table(
        "instructions", ["instructions a frame with AVX2, millions", "edge-eyes", "MediaPipe", "fewer by"], [row]
    )


def _mediapipe_instructions(setting: Setting) -> float:
    shots = setting.clip("blinks")[:PEER_FRAMES]

    def work() -> list[float]:
        with tempfile.TemporaryDirectory() as folder:
            save_runs(file := Path(folder, "frames.npz"), [shots])
            command = setting.peers.command("mediapipe-video", "counted", file)
            return [_instructions(command, offline_variables()) / (len(shots) - 1)]

    key = [setting.peers.versions.encode()]
    return float(setting.peers.remembered("instructions", key, (shot.picture for shot in shots), work)[0])


def _instructions(command: Sequence[str | Path], variables: dict[str, str]) -> int:
    """Of all threads, between the command's two lines of output. It waits for a line after each."""
    with tempfile.TemporaryDirectory() as folder:
        counts = Path(folder, "counts")
        callgrind = ["valgrind", "--tool=callgrind", "--instr-atstart=no", f"--callgrind-out-file={counts}"]
        with subprocess.Popen(
            [*callgrind, *command], stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=variables
        ) as process:
            assert process.stdin and process.stdout
            for switch in ("on", "off"):
                if not process.stdout.readline():
                    raise EdgeEyesError(f"{' '.join(map(str, command))} failed under callgrind")
                control = ["callgrind_control", f"--instr={switch}", str(process.pid)]
                subprocess.run(control, capture_output=True, check=True)
                process.stdin.write(b"\n")
                process.stdin.flush()
        return int(re.findall(r"^totals: (\d+)", counts.read_text(errors="replace"), re.MULTILINE)[0])


def measure_memory(setting: Setting) -> Iterator[Table]:
    """One tracker sees a face that blinks, leaves and comes back under a new id, again and again."""
    clip, frames = [grey(shot.picture) for shot in replayed(setting.clip("blinks")[:60], 820)], LONG_RUN
    pictures, tracker, readings = clip + [np.zeros_like(clip[0])] * 180, setting.tracker(), []
    frames //= 50 if setting.quick else 1
    for frame in range(1, frames + 1):
        tracker.update(pictures[frame % len(pictures)], frame / USUAL_FPS)
        if frame in (frames // 10, frames):
            readings.append(memory_mb("VmRSS") or 0)
    row = [f"growth from frame {frames // 10:,} to {frames:,}", f"{readings[1] - readings[0]:.1f}"]
    yield Table("memory", ["resident memory", "MB"], [row])
