"""What every output looks like to the frame loop."""

import time
from typing import Protocol

import numpy as np

from edge_eyes.picture import Picture
from edge_eyes.results import Result


class Sink(Protocol):
    def write(self, result: Result, picture: Picture | None) -> None:
        """`picture` is None while the camera is lost, and is only valid during the call."""

    def close(self) -> None: ...


def bgr_copy(picture: Picture) -> Picture:
    """One that outlasts its frame, and that OpenCV can draw on."""
    return np.dstack([picture] * 3) if picture.ndim == 2 else np.array(picture[:, :, :3], order="C")


class FrameRate:
    """Frames per second of wall time, from frame numbers read now and then, so that it costs nothing per frame."""

    def __init__(self, window: float = 1.0) -> None:
        self._window = window
        self._mark: tuple[int, float] | None = None
        self._rate: float | None = None

    def read(self, result: Result) -> float | None:
        now = time.monotonic()
        if result.camera == "lost":
            self._mark = self._rate = None
            return 0.0
        if self._mark is None:
            self._mark = result.frame, now
        elif now - self._mark[1] >= self._window and result.frame > self._mark[0]:
            self._rate = round((result.frame - self._mark[0]) / (now - self._mark[1]), 1)
            self._mark = result.frame, now
        return self._rate
