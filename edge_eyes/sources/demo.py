"""A virtual camera that moves, rolls and zooms a portrait.

astronaut.jpg is cut from NASA's photograph of Eileen Collins as scikit-image ships it. It is in the public domain.
"""

import math
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_eyes.picture import Picture
from edge_eyes.results import Point
from edge_eyes.sources.base import QVGA, USUAL_FPS, Capture, Frame, Source

_PUPILS = np.array([[203.4, 100.6], [246.5, 102.7]])  # right and left, in the portrait (model-labelled)
_MIDDLE_X, _MIDDLE_Y = _PUPILS.mean(axis=0).tolist()


class DemoCamera(Source):
    """Gives frames in real time. It waits for a slow reader, so every run sees the same frames."""

    kind, name, live = "demo", "the demo", True

    def __init__(self, capture: Capture) -> None:
        super().__init__(capture.fps)
        self._colour = capture.colour
        self.own_fps = capture.fps or USUAL_FPS

    def frames(self) -> Iterator[Frame]:
        seconds, due = 0.0, time.monotonic()
        while True:
            yield demo_frame(seconds, colour=self._colour), round(seconds, 9)
            period, now = 1 / (self.fps or USUAL_FPS), time.monotonic()
            seconds, due = seconds + period, max(due + period, now)
            time.sleep(due - now)


def demo_frame(seconds: float, *, colour: bool = True) -> Picture:
    """The QVGA view at a moment: BGR, or the cheaper grey."""
    return cast(Picture, cv2.warpAffine(_portrait(colour), _motion(seconds), QVGA, borderMode=cv2.BORDER_REPLICATE))


def demo_pupils(seconds: float) -> tuple[Point, Point]:
    """Where the right and the left pupil are in `demo_frame(seconds)`: 43 to 58 px apart."""
    motion = _motion(seconds)
    (right_x, right_y), (left_x, left_y) = (_PUPILS @ motion[:, :2].T + motion[:, 2]).tolist()
    return (right_x, right_y), (left_x, left_y)


def _motion(seconds: float) -> NDArray[np.float64]:
    """The affine map from the portrait to the frame."""
    zoom = 1.175 + 0.165 * math.sin(0.55 * seconds)
    roll = math.radians(12) * math.sin(0.8 * seconds)
    x, y = 160 + 40 * math.sin(0.65 * seconds), 92 + 10 * math.sin(1.1 * seconds)
    cos, sin = zoom * math.cos(roll), zoom * math.sin(roll)
    return np.array(
        [[cos, -sin, x - cos * _MIDDLE_X + sin * _MIDDLE_Y], [sin, cos, y - sin * _MIDDLE_X - cos * _MIDDLE_Y]]
    )


@cache
def _portrait(colour: bool) -> Picture:
    content = np.fromfile(Path(__file__).with_name("astronaut.jpg"), np.uint8)
    return cast(Picture, cv2.imdecode(content, cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE))
