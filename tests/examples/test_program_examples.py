"""The examples of edge-eyes inside another program."""

import asyncio
import runpy
import sys
from contextlib import aclosing, contextmanager, nullcontext, suppress
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import edge_eyes
from edge_eyes.sources.demo import demo_frame

EXAMPLES = Path(__file__).parents[2] / "examples"


def load(name):
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / name)))


class Camera(nullcontext):
    """As much of picamera2 as the example uses. The picamera2 rig runs the example on the real one."""

    frame = 0

    def __init__(self):
        super().__init__(self)
        self.create_video_configuration = self.configure = self.start = lambda *_: None

    @contextmanager
    def captured_request(self):
        self.frame += 1
        stamp = {"SensorTimestamp": 5 * 10**12 + self.frame * 10**9 // 30}
        picture = demo_frame(self.frame / 30) * (self.frame < 10)
        yield SimpleNamespace(make_array=lambda _: picture, get_metadata=lambda: stamp)


def test_a_picamera2_loop_of_ones_own(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=Camera))
    load("own_picamera2_loop.py").main(40)
    found, *_, lost = capsys.readouterr().out.splitlines()
    assert found == "frame 0: face_found" and lost.endswith("face_lost")
    assert 20 < int(lost.split()[1][:-1]) < 28  # half a second, so the stamps were taken for what they are
    assert cv2.imread("face_found-0.jpg").shape == (240, 320, 3)


def test_asyncio_gets_the_events(clip, capsys):
    asyncio.run(load("with_asyncio.py").main(str(clip)))
    assert capsys.readouterr().out.startswith("0.00 s  face_found\n")


def test_other_tasks_go_on_meanwhile_and_cancelling_frees_the_source():
    results, frames = edge_eyes.watch(demo=True), []

    async def follow():
        async with aclosing(load("with_asyncio.py").in_background(results)) as stream:
            async for result in stream:
                frames.append(result.frame)

    async def cancel_after_five():
        task = asyncio.create_task(follow())
        while len(frames) < 5:
            await asyncio.sleep(0.01)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(cancel_after_five())
    assert frames[:5] == [0, 1, 2, 3, 4] and next(results, "closed") == "closed"


def test_two_sources_keep_their_own_faces(clip, make_clip, capsys):
    late = make_clip("late.avi", [np.full((240, 320, 3), 90, np.uint8)] * 30 + [demo_frame(0)] * 30)
    load("two_cameras.py").main([str(clip), str(late)])
    found = sorted(line.split() for line in capsys.readouterr().out.splitlines() if "face_found" in line)
    assert [words[1] for words in found] == ["0", "1"]
    assert [float(words[2]) for words in found] == pytest.approx([0, 1.1], abs=0.15)


def test_a_source_that_fails_ends_the_other_too(clip):
    with pytest.raises(edge_eyes.InputError, match="no such file"):
        load("two_cameras.py").main([str(clip), "nosuch.mp4"])
