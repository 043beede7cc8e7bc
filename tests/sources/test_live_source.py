import itertools
import threading
import time
import weakref

import numpy as np
import pytest

from edge_eyes import InputError, Tracker, watch
from edge_eyes.loop import track_frames
from edge_eyes.sources import live
from edge_eyes.sources.base import Capture
from edge_eyes.sources.demo import demo_frame
from edge_eyes.sources.view import View

pytestmark = pytest.mark.usefixtures("quick_retries")


class Device:
    """Its clock starts anew at each opening. After `good` frames it blocks until `freed` is set."""

    patience, is_prompt = 0.3, False

    def __init__(self, freed, good=10**9):
        self.freed, self.good, self.count, self.out, self.closed = freed, good, 0, 0, False

    def grab(self):
        self.count += 1
        self.freed.wait(None if self.count > self.good else 0.002)
        return 1000 + self.count / 500

    def take(self):
        self.out += 1
        return demo_frame(0), lambda: setattr(self, "out", self.out - 1)

    def set_fps(self, fps):
        pass

    def close(self):
        self.closed = True


@pytest.fixture
def freed():
    event = threading.Event()
    yield event
    event.set()


def until(results, kind):
    taken = [next(results)]
    while kind not in [event.kind for event in taken[-1].events]:
        taken.append(next(results))
    return taken


def test_a_slow_reader_gets_the_newest_frame_and_every_buffer_goes_back(freed):
    device = Device(freed, good=50)
    with live.LiveSource(lambda: device, Capture()) as source:
        frames = source.frames()
        next(frames)
        first = source._clock._stamp
        while device.count <= 50:
            time.sleep(0.01)
        assert next(frames)[1] == pytest.approx(1000.1 - first) and device.out == 1
        freed.set()
    source._readers[0].join(30)
    assert device.closed and device.out == 0


def test_a_hung_driver_is_left_behind_and_nobody_stays_present(freed, monkeypatch):
    monkeypatch.setattr(live, "DRIVER_PATIENCE", 0.5)
    devices = itertools.chain([Device(freed, good=3)], iter(lambda: Device(freed), None))
    with live.LiveSource(lambda: next(devices), Capture()) as source:
        results = track_frames(source, Tracker(), View())
        before, during = until(results, "camera_lost"), until(results, "camera_found")
    assert [event.kind for event in before[-1].events] == ["face_lost", "camera_lost"]
    assert all(result.camera == "lost" and not result.faces and not result.events for result in during[:-1])
    assert len(during) > 2 and during[-1].camera == "ok" and during[-1].faces[0].id == 2
    times = [result.time for result in before + during]
    assert times == sorted(times) and times[-1] > 0.5 and source.stuck


def test_a_driver_that_always_hangs_ends_the_loop_so_that_a_restart_can_help(freed, monkeypatch):
    monkeypatch.setattr(live, "DRIVER_PATIENCE", 0.05)
    with pytest.raises(InputError, match="stuck"):
        list(live.LiveSource(freed.wait, Capture(wait=True)).frames())


def test_an_absent_camera_is_an_error_unless_waited_for(tmp_path, caplog):
    with pytest.raises(InputError, match=r"no camera at .*: plug it in"):
        next(watch(camera=tmp_path / "video0"))
    results = list(itertools.islice(watch(camera=tmp_path / "video0", wait_for_camera=True), 5))
    assert [[event.kind for event in result.events] for result in results] == [["camera_lost"], [], [], [], []]
    assert {(result.camera, result.time) for result in results} == {("lost", 0)}
    assert caplog.text.count("waiting for the camera") == 1


class PromptDevice(Device):
    """Gives 10 frames a second by its own clock, without waiting. `scene` maps its count to a picture, or None."""

    is_prompt = True

    def __init__(self, scene):
        super().__init__(None)
        self.scene, self.threads = scene, []

    def grab(self):
        self.count += 1
        self.threads.append(threading.current_thread())
        if self.scene(self.count) is None:
            raise InputError("unplugged")
        return self.count / 10

    def take(self):
        return self.scene(self.count), super().take()[1]


def test_a_prompt_device_is_read_in_the_frames_own_thread_and_reopened():
    devices = [PromptDevice(lambda count: demo_frame(count / 10) if count <= 5 else None) for _ in range(2)]
    with live.LiveSource(iter(devices).__next__, Capture()) as source:
        results = track_frames(source, Tracker(), View())
        before = until(results, "camera_lost")
        assert source.problem == "unplugged"
        until(results, "camera_found")
    assert [result.time for result in before[:-1]] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])
    assert [thread is threading.current_thread() for thread in devices[0].threads] == [False] + [True] * 5
    assert all(device.closed and device.out == 0 for device in devices) and not source.problem


@pytest.mark.parametrize(("has_face", "limit"), [(True, 5), (False, 60)])
def test_a_frozen_picture_is_lost_until_it_changes(has_face, limit):
    still, moved = demo_frame(0, colour=False), demo_frame(1, colour=False)
    devices = [PromptDevice(lambda count: still), PromptDevice(lambda count: still if count < 100 else moved)]
    with live.LiveSource(iter(devices).__next__, Capture()) as source:
        source.has_face, frames = has_face, source.frames()
        lost_at = next(seconds for picture, seconds in frames if picture is None)
        assert limit <= lost_at < limit + 0.6 and "frozen" in source.problem
        picture, found_at = next(frame for frame in frames if frame[0] is not None)
        assert picture is moved and found_at > lost_at + 9.5 and not source.problem
    assert devices[0].closed


def test_no_traceback_keeps_a_picture_from_being_handed_back():
    pictures = []

    def fail(source):
        picture, _ = next(source.frames())
        pictures.append(weakref.ref(picture))
        raise BrokenPipeError

    with (
        pytest.raises(KeyboardInterrupt) as stop,
        live.LiveSource(lambda: PromptDevice(demo_frame), Capture()) as source,
    ):
        try:
            fail(source)
        except BrokenPipeError:
            raise KeyboardInterrupt from None
    source._readers[0].join(30)
    assert stop.value.__context__ and pictures[0]() is None


def test_a_picture_in_which_one_pixel_lives_is_not_frozen():
    def scene(count):
        picture = np.zeros((240, 320), np.uint8)
        picture[7, 7] = count // 10 % 2
        return picture

    with live.LiveSource(lambda: PromptDevice(scene), Capture()) as source:
        source.has_face = True
        assert all(picture is not None for picture, _ in itertools.islice(source.frames(), 200))
