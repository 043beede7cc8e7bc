"""USB webcams, through OpenCV's V4L2."""

import logging
import os
import time
from collections.abc import Callable
from typing import cast

import cv2

from edge_eyes.errors import InputError
from edge_eyes.lens import Lens
from edge_eyes.picture import Picture
from edge_eyes.sources.base import USUAL_FPS, Capture
from edge_eyes.sources.v4l2 import why_not

log = logging.getLogger(__name__)

_MOTION_JPEG = cv2.VideoWriter.fourcc(*"MJPG")
_RATE_FRAMES = (15, 45)  # the rate is measured between these, once exposure has settled
_DAMAGED_FRAMES = 10  # in a row, that are read past


class Webcam:
    """One webcam, opened by its device's path. Opening it raises InputError."""

    patience = 2.0
    is_prompt = False
    lens = Lens()  # V4L2 does not tell

    def __init__(self, path: str, capture: Capture) -> None:
        self._path = path
        self._video = cv2.VideoCapture(os.path.realpath(path), cv2.CAP_V4L2)
        if not self._video.isOpened():
            raise InputError(why_not(path))
        self._wanted_fps = capture.fps or USUAL_FPS
        self._frames, self._counted_from = 0, 0.0
        self._choose_format(capture)
        if capture.controls or capture.tuning_file:
            log.warning("camera %s is no ribbon camera, so libcamera's controls and tuning do not apply", path)

    def _choose_format(self, capture: Capture) -> None:
        """OpenCV prefers uncompressed frames. They cost the least, but USB 2 carries large ones only slowly."""
        first_choice = self._video.get(cv2.CAP_PROP_FOURCC)
        granted = self._ask_for(capture)
        if (
            granted < (1, 1)
            and self._video.set(cv2.CAP_PROP_FOURCC, _MOTION_JPEG)
            and self._ask_for(capture) <= granted
        ):
            self._video.set(cv2.CAP_PROP_FOURCC, first_choice)
            self._ask_for(capture)

    def _ask_for(self, capture: Capture) -> tuple[float, float]:
        """The driver takes the nearest that it has. Gives the shares of the pixels and of the rate that it granted."""
        video, (width, height), fps = self._video, capture.size, max(1, round(self._wanted_fps))
        video.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        video.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        video.set(cv2.CAP_PROP_FPS, fps)
        pixels = video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT)
        return min(pixels / (width * height), 1), min(round(video.get(cv2.CAP_PROP_FPS)) / fps, 1)

    def grab(self) -> float:
        if not self._video.grab():
            self.close()
            raise InputError(why_not(self._path))
        stamp = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000 or time.monotonic()  # 0: the driver gives none
        self._frames += 1
        if self._frames in _RATE_FRAMES:
            self._check_rate(stamp)
        return stamp

    def _check_rate(self, stamp: float) -> None:
        first, last = _RATE_FRAMES
        seconds, self._counted_from = stamp - self._counted_from, stamp
        if self._frames == last and last - first < 0.8 * self._wanted_fps * seconds:
            log.warning(
                "camera %s gives %.0f frames a second, not %g: try a smaller --size, or more light",
                *(self._path, (last - first) / seconds, self._wanted_fps),
            )

    def take(self) -> tuple[Picture, Callable[[], object]]:
        for _ in range(_DAMAGED_FRAMES):  # USB loses a piece of a JPEG now and then
            decoded, picture = self._video.retrieve()
            if decoded:
                return cast(Picture, picture), lambda: None
            self.grab()
        raise InputError(f"camera {self._path} sends frames that cannot be decoded: check its cable and power")

    def set_fps(self, fps: float | None) -> None:
        """Unwanted frames are dropped before `take`; changing the rate would restart the stream."""

    def close(self) -> None:
        self._video.release()
