"""Run by picamera2.sh, inside its root file system."""

import itertools
import math
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def doctor_lists_the_camera_and_calls_its_distance_a_guess():
    line = next(line for line in run("edge-eyes", "doctor").stdout.splitlines() if "0: replay (ribbon)" in line)
    assert "is a guess" in line, line
    return line


def stays_under_190_mb_with_picamera2_loaded():
    with subprocess.Popen(RUN, stdout=subprocess.PIPE) as process:
        assert all(process.stdout.readline() for _ in range(90))
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6
        has_pyav = "libavcodec" in "".join(re.findall(".*/av.libs/.*", Path(f"/proc/{process.pid}/maps").read_text()))
        process.terminate()
    summary = f"{peak:.0f} MB, {'with' if has_pyav else 'without'} PyAV"
    assert peak < 190, summary
    return summary


def shares_pyav_with_picamera2():
    """In one process: edge-eyes records and reads video, and picamera2's own encoder works with the same PyAV."""
    import av
    from picamera2 import Picamera2
    from picamera2.encoders import LibavH264Encoder
    from picamera2.outputs import PyavOutput

    with tempfile.TemporaryDirectory() as folder:
        run(*RUN, "--frames", "30", "--annotate", f"{folder}/ours.mp4")
        with Picamera2() as camera:
            camera.configure(camera.create_video_configuration({"size": (320, 240), "format": "YUV420"}))
            camera.start_recording(LibavH264Encoder(), PyavOutput(f"{folder}/theirs.mp4"))
            time.sleep(2)
            camera.stop_recording()
        found = [sum(bool(r.faces) for r in edge_eyes.watch(video=f"{folder}/{n}.mp4")) for n in ("ours", "theirs")]
    assert min(found) >= 10, found
    return f"PyAV {av.__version__}; a face in {found} frames"


def names_a_wrong_number_or_control():
    messages = [run(*RUN[:-1], *words, check=False).stderr for words in (["3"], ["0", "--control", "Sharpnes=2"])]
    assert "choose 0 (replay)" in messages[0] and "no control Sharpnes" in messages[1], messages
    return [message.strip()[:90] for message in messages]


def ends_cleanly_on_a_signal_and_a_closed_pipe():
    seconds = []
    signalled, closed = (lambda process: process.send_signal(signal.SIGTERM)), (lambda process: process.stdout.close())
    for ends in ([signalled], [closed], *[[signalled, closed]] * 4):
        with subprocess.Popen(RUN, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.readline()
            start = time.monotonic()
            for end in ends:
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


def runs_the_example_of_a_loop_of_ones_own():
    with tempfile.TemporaryDirectory() as folder:
        example = Path("examples/own_picamera2_loop.py").absolute()
        said = run("env", "-C", folder, sys.executable, example, "60").stdout
        assert "face_found" in said and any(Path(folder).glob("face_found-*.jpg")), said
    return said.splitlines()[0]


sys.exit(
    report(
        reports_the_replayed_eyes,
        keeps_to_five_frames_a_second,
        doctor_lists_the_camera_and_calls_its_distance_a_guess,
        stays_under_190_mb_with_picamera2_loaded,
        names_a_wrong_number_or_control,
        ends_cleanly_on_a_signal_and_a_closed_pipe,
        reopens_without_leaks,
        names_a_busy_camera,
        shares_pyav_with_picamera2,
        runs_the_example_of_a_loop_of_ones_own,
    )
)
