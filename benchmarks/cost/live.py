"""What a frame costs when it comes as a camera gives it: alone, and in a whole process with its outputs."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory, TemporaryFile
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.data import Missing
from benchmarks.peers import Runs
from benchmarks.report import Table, beside
from benchmarks.setting import SINGLE_FACE_CLIPS, Setting
from edge_eyes.errors import EdgeEyesError
from edge_eyes.measure.bench import paced, time_updates
from edge_eyes.measure.scenes import Shot, at_usual_rate, thinned
from edge_eyes.picture import Picture
from edge_eyes.sources.base import USUAL_FPS
from edge_eyes_lab.mediapipe_env import offline_variables

SECONDS_OF_A_CLIP = {30: 7, 5: 4}  # by frame rate
PIPED_CLIPS = ("blinks", "glasses-turning")  # a still head, then a moving one
SIZE = "320x240"
WARM_FRAMES = 30


def measure_live(setting: Setting) -> Iterator[Table]:
    clips = [list(at_usual_rate(shot.picture for shot in setting.clip(name))) for name in SINGLE_FACE_CLIPS]
    rows = []
    for fps, seconds in SECONDS_OF_A_CLIP.items():
        runs = [thinned(clip[: 30 * (1 if setting.quick else seconds)], fps) for clip in clips]
        ours = _our_mean(setting, runs)
        theirs = setting.optional(setting.peers.times, "mediapipe-video", runs, paced=True)
        mean = theirs and theirs.microseconds[theirs.tracked & _after_a_face(theirs.tracked, runs)].mean()
        rows.append([f"tracked frame at {fps} fps, mean", *beside(ours, mean)])
    shots = _piped_shots(setting, 200)
    script = setting.optional(setting.peers.command, "mediapipe-video", "raw", SIZE)
    costs = _piped_cost(_run_command(setting), shots), _piped_cost(script, shots) if script else None
    rows.append(["whole process, raw frames piped at 30 fps, JSON out", *beside(*costs)])
    yield Table("live", ["CPU time of a live frame, us", "edge-eyes", "MediaPipe", "cheaper by"], rows)


def measure_outputs(setting: Setting) -> Iterator[Table]:
    shots, rows = _piped_shots(setting, 75), []

    def add(title: str, *words: str) -> None:
        rows.append([title, f"{_piped_cost([*_run_command(setting), *words], shots):.0f}"])

    add("no output", "--format=none")
    add("CSV", "--format=csv")
    add("JSON lines")
    with setting.if_possible(), _consumers() as words:
        add("JSON lines, MQTT, opentrack, and a preview that nobody watches", *words)
    yield Table("outputs", ["whole process at 30 fps", "CPU time of a frame, us"], rows)


def _our_mean(setting: Setting, runs: Runs) -> float:
    time_updates(setting.tracker(), runs[0])  # loads the kernels
    updates = [update for run in runs for update in time_updates(setting.tracker(), paced(run))]
    tracked = np.array([bool(update.faces) for update in updates])
    return float(np.mean([update.microseconds for update in updates], where=tracked & _after_a_face(tracked, runs)))


def _after_a_face(found: NDArray[np.bool_], runs: Runs) -> NDArray[np.bool_]:
    """A frame is tracked if it has a face, and so had the one before it in its run."""
    return np.asarray(np.roll(found, 1) & np.concatenate([np.arange(len(run)) > 0 for run in runs]))


def _run_command(setting: Setting) -> list[str | Path]:
    return [sys.executable, "-m", "edge_eyes", "run", "--video", "-", "--raw", SIZE, "--model", setting.bundle.path]


def _piped_shots(setting: Setting, each: int) -> list[Shot]:
    pictures = (shot.picture for name in PIPED_CLIPS for shot in setting.clip(name)[: 30 if setting.quick else each])
    return list(at_usual_rate(cast(Picture, cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)) for picture in pictures))


def _piped_cost(command: Sequence[str | Path], shots: list[Shot]) -> float:
    """Microseconds a frame in all of the process's threads, once it has started."""
    with ExitStack() as stack:
        state, messages = stack.enter_context(TemporaryDirectory()), stack.enter_context(TemporaryFile("w+"))
        variables = offline_variables() | {"EDGE_EYES_STATE_DIR": state}
        process = stack.enter_context(
            subprocess.Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=messages, env=variables)
        )
        stack.callback(process.kill)
        stack.enter_context(_on_the_other_cores())
        clock = ~process.pid << 3 | 2  # what clock_getcpuclockid gives on Linux
        try:
            _feed(process, shots[:2])  # more than the pipe holds, so this waits for the start
            _feed(process, paced(shots[2:WARM_FRAMES]))
            time.sleep(1 / USUAL_FPS)
            before = time.clock_gettime(clock)
            _feed(process, paced(shots[WARM_FRAMES:]))
        except BrokenPipeError:
            messages.seek(0)
            raise EdgeEyesError(f"the process that was to be timed ended: {messages.read()[-200:].strip()}") from None
        time.sleep(1 / USUAL_FPS)
        return 1e6 * (time.clock_gettime(clock) - before) / len(shots[WARM_FRAMES:])


def _feed(process: "subprocess.Popen[bytes]", shots: Iterable[Shot]) -> None:
    assert process.stdin and process.stdout
    os.set_blocking(process.stdout.fileno(), False)
    for shot in shots:
        process.stdin.write(shot.picture.tobytes())
        process.stdout.read()


@contextmanager
def _consumers() -> Iterator[list[str]]:
    """A broker and a socket on the loopback address, and the options that send to them."""
    if not (mosquitto := shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")):
        raise Missing("no mosquitto: install it with apt")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with ExitStack() as stack:
        with _on_the_other_cores():
            broker = stack.enter_context(subprocess.Popen([mosquitto, "-p", str(port)], stderr=subprocess.DEVNULL))
        stack.callback(broker.kill)
        poses = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        poses.bind(("127.0.0.1", 0))
        yield [f"--mqtt=mqtt://127.0.0.1:{port}", f"--opentrack={poses.getsockname()[1]}", "--preview=0"]


@contextmanager
def _on_the_other_cores() -> Iterator[None]:
    """Leave our core, and its caches, to the process that is timed."""
    ours = os.sched_getaffinity(0)
    os.sched_setaffinity(0, os.sched_getaffinity(os.getppid()) - ours or ours)
    try:
        yield
    finally:
        os.sched_setaffinity(0, ours)
