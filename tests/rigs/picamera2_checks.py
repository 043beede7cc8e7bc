"""Run by picamera2.sh, inside its root file system."""

import itertools
import math
import os
import signal
import statistics
import subprocess
import sys
import time

from checks import report, results, run
from replay import MOMENTS

import edge_eyes
from edge_eyes.sources.demo import demo_pupils

RUN = ["edge-eyes", "run", "--camera", "0"]
os.environ["LIBCAMERA_LOG_LEVELS"] = "*:FATAL"


def steps(frames):
    return [after["time"] - before["time"] for before, after in itertools.pairwise(frames)]


def error(face):
    """In pixels, from the pupils of the nearest replayed picture."""
    found = [(face[eye]["x"], face[eye]["y"]) for eye in ("right_eye", "left_eye")]
    return min(max(map(math.dist, found, demo_pupils(seconds))) for seconds in MOMENTS)


def reports_the_replayed_eyes():
    frames = results("--camera", "0", "--frames", "160", "--smoothing", "0")
    assert {(frame["width"], frame["height"], len(frame["faces"])) for frame in frames} == {(320, 240, 1)}
    worst = max(error(frame["faces"][0]) for frame in frames)
    assert worst < 2 and min(steps(frames)) > 0
    places = [frame["faces"][0]["right_eye"]["x"] for frame in frames]
    assert max(places) - min(places) > 20
    return f"{len(frames)} frames, worst pupil {worst:.2f} px off, {1 / statistics.median(steps(frames)):.1f} fps"


def keeps_to_five_frames_a_second():
    rate = 1 / statistics.mean(steps(results("--camera", "0", "--frames", "16", "--fps", "5")))
    assert 4.5 < rate < 5.5, rate
    return f"{rate:.2f} fps"


def doctor_lists_the_camera():
    return next(line for line in run("edge-eyes", "doctor").stdout.splitlines() if "0: replay (ribbon)" in line)


def names_a_wrong_number_or_control():
    messages = [run(*RUN, *words, check=False).stderr for words in (["--camera", "3"], ["--control", "Sharpnes=2"])]
    assert "choose 0 (replay)" in messages[0] and "no control Sharpnes" in messages[1], messages
    return [message.strip()[:90] for message in messages]


def ends_cleanly_on_a_signal_and_a_closed_pipe():
    seconds = []
    for end in (lambda process: process.send_signal(signal.SIGTERM), lambda process: process.stdout.close()):
        with subprocess.Popen(RUN, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.readline()
            start = time.monotonic()
            end(process)
            assert (process.wait(10), process.stderr.read()) == (0, b"")
            seconds.append(round(time.monotonic() - start, 2))
    return f"{seconds} s"


def reopens_without_leaks():
    descriptors = []
    for _ in range(5):
        assert all(result.faces for result in edge_eyes.watch(camera=0, frames=3))
        descriptors.append(len(os.listdir("/proc/self/fd")))  # noqa: PTH208
    assert descriptors[-1] <= descriptors[1], descriptors
    return f"open files {descriptors}"


def names_a_busy_camera():
    holder = edge_eyes.watch(camera=0)
    next(holder)
    try:
        next(edge_eyes.watch(camera=0))
    except edge_eyes.InputError as refusal:
        assert "busy" in str(refusal), refusal
        return refusal
    finally:
        holder.close()
    raise AssertionError("the camera opened twice")


sys.exit(
    report(
        reports_the_replayed_eyes,
        keeps_to_five_frames_a_second,
        doctor_lists_the_camera,
        names_a_wrong_number_or_control,
        ends_cleanly_on_a_signal_and_a_closed_pipe,
        reopens_without_leaks,
        names_a_busy_camera,
    )
)
