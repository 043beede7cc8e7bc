import contextlib
import json
import os
import subprocess
import sys
import threading
import time

import cv2
import numpy as np
import pytest

from edge_eyes.errors import InputError
from edge_eyes.sources import base
from edge_eyes.sources.base import Capture
from edge_eyes.sources.demo import demo_frame, demo_pupils
from edge_eyes.sources.video import open_video

QVGA = (320, 240)


def yuv(seconds, stride=320, padding=0):
    """A frame as rpicam-vid writes it: full range, and each row padded."""
    luma, red, blue = cv2.split(cv2.cvtColor(demo_frame(seconds), cv2.COLOR_BGR2YCrCb))
    planes = [(luma, stride), (blue[::2, ::2], stride // 2), (red[::2, ::2], stride // 2)]
    rows = [np.pad(plane, [(0, 0), (0, width - plane.shape[1])], constant_values=padding) for plane, width in planes]
    return b"".join(map(np.ndarray.tobytes, rows))


@contextlib.contextmanager
def piped(*steps, **settings):
    """The source at the end of a pipe. A step is bytes to write, seconds to sleep, or an event to wait for."""
    reading, writing = os.pipe()

    def write():
        with contextlib.suppress(BrokenPipeError), os.fdopen(writing, "wb") as pipe:
            for step in steps:
                if isinstance(step, bytes):
                    pipe.write(step)
                    pipe.flush()
                else:
                    time.sleep(step) if isinstance(step, float) else step.wait(30)

    threading.Thread(target=write, daemon=True).start()
    with os.fdopen(reading, "rb"), open_video(f"/dev/fd/{reading}", Capture(**settings)) as source:
        yield source


def read(*steps, **settings):
    with piped(*steps, **settings) as source:
        return [(picture.copy(), seconds) for picture, seconds in source.frames()]


def difference(picture, seconds):
    return cv2.absdiff(picture, demo_frame(seconds, colour=picture.ndim == 3)).mean()


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(("stride", "padding"), [(320, 0), (384, 0), (384, 120)], ids=["plain", "pi5", "pi5-grey"])
def test_raw_frames_come_whole_however_they_are_padded_and_split(stride, padding, colour):
    content = b"".join(yuv(index / 10, stride, padding) for index in range(8))
    pieces = [step for start in range(0, len(content), 50_001) for step in (content[start : start + 50_001], 0.001)]
    frames = read(*pieces, raw=QVGA, source_fps=10, colour=colour)
    assert [seconds for _, seconds in frames] == [index / 10 for index in range(8)]
    assert max(difference(*frame) for frame in frames) < (2.5 if colour else 1)


@pytest.mark.parametrize("stride", [320, 384])
def test_padding_is_told_from_a_black_first_frame(stride):
    black = bytes(stride * 240) + b"\x80" * (stride * 120)
    frames = read(black, yuv(1, stride), raw=QVGA, source_fps=1)
    assert len(frames) == 2 and difference(*frames[1]) < 1


@pytest.mark.parametrize("size", [(321, 241), (200, 150), (640, 480)])
def test_ffmpegs_raw_frames_of_any_size(ffmpeg, clip, size):
    video = ffmpeg("a.yuv", "-i", clip, "-frames", 3, "-s", "{}x{}".format(*size), "-pix_fmt", "yuvj420p")
    for colour in (False, True):
        frames = read(video.read_bytes(), raw=size, source_fps=30, colour=colour)
        assert len(frames) == 3 and difference(cv2.resize(frames[2][0], QVGA), 2 / 30) < 6


def test_a_frame_comes_before_the_bytes_that_rpicam_vid_holds_back():
    seen = threading.Event()
    with piped(yuv(0), yuv(1)[:-512], seen, raw=QVGA, source_fps=1) as source:
        frames = source.frames()
        assert difference(*next(frames)) < 1 and difference(*next(frames)) < 1
        seen.set()


@pytest.mark.parametrize("kind", ["raw", "mjpeg"])
def test_a_pipe_with_no_rate_is_timed_by_arrival(kind):
    frame = yuv(0) if kind == "raw" else cv2.imencode(".jpg", demo_frame(0))[1].tobytes()
    begun, times = threading.Event(), []
    with piped(frame * 4, begun, *[0.1, frame] * 6, raw=QVGA if kind == "raw" else None) as source:
        for _, seconds in source.frames():
            times.append((seconds, time.monotonic()))
            begun.set()
    assert source.live and len(times) == 10 and times[0][0] == 0 and times[-1][0] >= 0.6
    assert times[-1][0] == pytest.approx(times[-1][1] - times[0][1], abs=0.2)


def test_a_recording_that_is_timed_by_arrival_is_pointed_out(caplog):
    read(bytes(24 * 200), raw=(4, 4))
    assert "give --source-fps" in caplog.text


@pytest.mark.parametrize("name", ["a.y4m", "a.mkv", "a.ts", "a.h264", "a.nut"])
def test_a_container_gives_every_frame_with_its_own_time(ffmpeg, mp4, name):
    frames = read(ffmpeg(name, "-i", mp4, *(() if name == "a.y4m" else ("-c", "copy"))).read_bytes())
    assert [seconds for _, seconds in frames] == pytest.approx([index / 30 for index in range(90)], abs=0.002)
    assert difference(*frames[-1]) < 4


@pytest.mark.parametrize("kind", ["raw", "y4m"])
def test_a_silent_pipe_is_lost_and_comes_back(quick_retries, kind):
    header, mark = (b"", b"") if kind == "raw" else (b"YUV4MPEG2 W320 H240 F30:1 C420jpeg\n", b"FRAME\n")
    resume = threading.Event()
    with piped(header + (mark + yuv(0)) * 3, resume, mark + yuv(1), raw=QVGA if kind == "raw" else None) as source:
        frames = source.frames()
        assert [next(frames)[0] is None for _ in range(5)] == [False] * 3 + [True] * 2
        assert "no frames are arriving" in source.problem
        resume.set()
        assert sum(picture is not None for picture, _ in frames) == 1 and not source.problem


def test_a_frozen_pipe_is_lost_but_a_recording_of_a_still_picture_is_not(monkeypatch):
    monkeypatch.setattr(base, "FROZEN_WITHOUT_FACE", 0.5)
    with piped(*[yuv(0), 0.05] * 20, yuv(1), raw=QVGA) as source:
        problems = [source.problem for _ in source.frames()]
    assert not problems[0] and "frozen" in problems[-2] and not problems[-1]
    assert len(read(*[yuv(0), 0.05] * 20, raw=QVGA, source_fps=1)) == 20


@pytest.mark.parametrize(
    ("content", "raw", "cause"),
    [
        (b"", QVGA, "is empty"),
        (b"", None, "not a video"),
        (yuv(0) * 2, None, "need --raw"),
        (yuv(0) * 2 + b"abc", QVGA, "ends inside a frame"),
        (yuv(0)[:-1], QVGA, "ends inside a frame"),
        (b"YUV4MPEG2 W320 H240 F30:1\n", QVGA, "leave out --raw"),
        (b"", (20_000, 20_000), "100 megapixels"),
    ],
    ids=range(7),
)
def test_bad_input_is_named(content, raw, cause):
    with pytest.raises(InputError, match=cause):
        read(content, raw=raw)


def test_an_mp4_with_its_index_at_the_end_cannot_be_piped(mp4):
    with pytest.raises(InputError, match="give it as a file"):
        read(mp4.read_bytes())


def test_a_raw_file_needs_a_rate(tmp_path):
    (tmp_path / "a.yuv").write_bytes(yuv(0) + yuv(1))
    with pytest.raises(InputError, match="--source-fps"):
        open_video(tmp_path / "a.yuv", Capture(raw=QVGA))
    with open_video(tmp_path / "a.yuv", Capture(raw=QVGA, source_fps=1)) as source:
        assert [difference(*frame) < 1 for frame in source.frames()] == [True, True]


def test_run_reads_raw_frames_from_standard_input_without_a_decoder():
    words = ["-X", "importtime", "-m", "edge_eyes", "run", "--video", "-", "--raw", "320x240", "--source-fps", "10"]
    frames = b"".join(yuv(index / 10, stride=384) for index in range(5))
    done = subprocess.run([sys.executable, *words], input=frames, capture_output=True, check=True)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [result["time"] for result in results] == [0, 0.1, 0.2, 0.3, 0.4]
    eye = results[-1]["faces"][0]["right_eye"]
    assert (eye["x"], eye["y"]) == pytest.approx(demo_pupils(0.4)[0], abs=2)
    assert not {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()} & {"av", "cv2"}


def test_closed_standard_input_is_named():
    command = ["sh", "-c", '"$0" -m edge_eyes run --video - <&-', sys.executable]
    done = subprocess.run(command, capture_output=True, timeout=120, check=False)
    assert done.returncode == 1 and b"pipe a video in" in done.stderr
