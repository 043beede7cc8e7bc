"""The choice of a webcam's format, against a stand-in for V4L2. tests/rigs/systemd.sh has the kernel's own driver."""

import cv2
import numpy as np
import pytest

from edge_eyes import InputError
from edge_eyes.sources.base import Capture
from edge_eyes.sources.webcam import Webcam

YUYV, MJPG = (cv2.VideoWriter.fourcc(*name) for name in ("YUYV", "MJPG"))
USB_2 = {YUYV: {(320, 240): 30, (640, 480): 30, (1280, 720): 10}, MJPG: {(320, 240): 30, (1280, 720): 30}}


class Driver:
    """Grants the nearest size that a format has, and at most that size's rate."""

    def __init__(self, formats, damaged=()):
        self.formats, self.damaged, self.frames = formats, damaged, 0
        self.asked = {cv2.CAP_PROP_FOURCC: YUYV, cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FPS: 30}

    def isOpened(self):
        return True

    def set(self, name, value):
        if name == cv2.CAP_PROP_FOURCC and value not in self.formats:
            return False
        self.asked[name] = value
        return True

    def get(self, name):
        rates = self.formats[self.asked[cv2.CAP_PROP_FOURCC]]
        size = min(rates, key=lambda size: abs(size[0] - self.asked[cv2.CAP_PROP_FRAME_WIDTH]))
        fps = min(rates[size], self.asked[cv2.CAP_PROP_FPS])
        granted = {cv2.CAP_PROP_FRAME_WIDTH: size[0], cv2.CAP_PROP_FRAME_HEIGHT: size[1], cv2.CAP_PROP_FPS: fps}
        return (self.asked | granted | {cv2.CAP_PROP_POS_MSEC: 1000 * self.frames / fps})[name]

    def grab(self):
        self.frames += 1
        return True

    def retrieve(self):
        return (False, None) if self.frames in self.damaged else (True, np.full((2, 2), self.frames, np.uint8))


@pytest.fixture
def plug(monkeypatch):
    def plug(driver, **capture):
        monkeypatch.setattr(cv2, "VideoCapture", lambda *_: driver)
        return Webcam("/dev/video0", Capture(**capture))

    return plug


@pytest.mark.parametrize(
    ("formats", "capture", "chosen", "complaint"),
    [
        (USB_2, {}, YUYV, None),
        (USB_2, {"size": (1280, 720)}, MJPG, None),
        (USB_2, {"size": (1280, 720), "fps": 5}, YUYV, None),
        (USB_2 | {YUYV: {(640, 480): 30}}, {"size": (1280, 720)}, MJPG, None),
        (USB_2, {"fps": 60}, YUYV, "gives 30 frames a second, not 60"),
        ({YUYV: USB_2[YUYV]}, {"size": (1280, 720)}, YUYV, "gives 10 frames a second, not 30"),
    ],
)
def test_frames_are_compressed_only_where_that_helps_and_a_slow_camera_is_named(
    plug, caplog, formats, capture, chosen, complaint
):
    camera = plug(driver := Driver(formats), **capture)
    for _ in range(200):
        camera.grab()
    assert driver.get(cv2.CAP_PROP_FOURCC) == chosen
    assert [complaint in message for message in caplog.messages] == [True] * bool(complaint)


def test_a_damaged_frame_is_read_past_and_nothing_but_damage_is_a_fault(plug):
    camera = plug(Driver(USB_2, damaged={1, 2, *range(4, 100)}))
    camera.grab()
    assert camera.take()[0][0, 0] == 3
    camera.grab()
    with pytest.raises(InputError, match="cannot be decoded"):
        camera.take()
