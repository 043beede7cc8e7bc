"""Video files and network streams, through OpenCV's FFmpeg."""

import math
import os
import re
import time
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

import cv2

from edge_eyes.errors import InputError
from edge_eyes.picture import Picture
from edge_eyes.sources.base import USUAL_FPS, Capture, Device, Frame, Source, Thinner

_OPEN_TIMEOUT_MS = 15_000
_READ_TIMEOUT_MS = 5_000
_READ_AHEAD_FRAMES = 16
_READ_AHEAD_BYTES = 4_000_000
_DAMAGED_FRAMES = 100  # in a row, that are read past


def open_video(video: str | os.PathLike[str], capture: Capture) -> Source:
    name = os.fspath(video)
    if re.match(r"[A-Za-z][\w+.-]*://", name):
        return _open_url(name, capture)
    path = Path(name)
    if not path.exists():
        raise InputError(f"{name}: no such file")
    if path.is_char_device():
        raise InputError(f"{name} is a device: use --camera {name}")
    if path.is_dir() or not os.access(path, os.R_OK):
        raise InputError(f"{name}: {'a folder, not a video' if path.is_dir() else 'permission denied'}")
    # By its descriptor, or FFmpeg would take "12:30.mp4" for a protocol and "%d.jpg" for a pattern, and draw
    # "notes.txt" as a video. OpenCV also crashes on a name that is not UTF-8.
    with path.open("rb") as file:
        decoder = _decoder(f"/dev/fd/{file.fileno()}", f"{name}: not a video that can be decoded")
    return Recording(decoder, name, capture.fps)


def _open_url(url: str, capture: Capture) -> Source:
    from edge_eyes.sources.live import LiveSource

    name = re.sub(r"//.*@", "//", url).partition("?")[0]  # passwords and tokens stay out of messages
    failure = f"{name}: no video there; check the address, the password and the network"
    opened: list[cv2.VideoCapture] = []
    if not capture.wait:
        opened.append(_decoder(url, failure))
        if opened[0].get(cv2.CAP_PROP_FRAME_COUNT) > 0:  # it has an end, so it is a file on a server
            return Recording(opened[0], name, capture.fps)

    def connect() -> Device:
        return Stream(opened.pop() if opened else _decoder(url, failure), name)

    return LiveSource(connect, capture)


def _decoder(address: str, failure: str) -> cv2.VideoCapture:
    settings = {
        cv2.CAP_PROP_N_THREADS: 1,  # more threads cost more CPU time, and each delays a stream by a frame
        cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: _OPEN_TIMEOUT_MS,
        cv2.CAP_PROP_READ_TIMEOUT_MSEC: _READ_TIMEOUT_MS,
    }
    decoder = cv2.VideoCapture(address, cv2.CAP_FFMPEG, [number for pair in settings.items() for number in pair])
    if not decoder.isOpened():
        raise InputError(failure)
    decoder.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # for phones' videos; its default differs between releases
    return decoder


class Recording(Source):
    """Every frame of a video that ends, as fast as they are asked for."""

    def __init__(self, decoder: cv2.VideoCapture, name: str, fps: float | None) -> None:
        super().__init__(fps)
        self._decoder = decoder
        self._name = name
        stated = decoder.get(cv2.CAP_PROP_FPS)
        self._period = 1 / (stated if 0 < stated < math.inf else USUAL_FPS)
        self.own_fps = 1 / self._period
        self._stated_frames = decoder.get(cv2.CAP_PROP_FRAME_COUNT)
        self._count, self._seconds = 0, -self._period
        self._is_local = os.path.isfile(name)  # noqa: PTH113  (from a pipe, reading ahead would hold results back)

    def frames(self) -> Iterator[Frame]:
        thinner, times = Thinner(jitter=0.001), self._grabs()  # some containers round to milliseconds
        buffers: list[Any] = [None] * _READ_AHEAD_FRAMES
        ahead = 1

        def is_due(seconds: float) -> bool:
            return self.fps is None or thinner.passes(seconds, self.fps)

        for first in filter(is_due, times):
            # Decoding some frames and then tracking them keeps each in the CPU's caches, which saves a seventh.
            batch = []
            for slot, seconds in enumerate(chain([first], islice(times, ahead - 1 if self.fps is None else 0))):
                decoded, buffers[slot] = self._decoder.retrieve(buffers[slot])
                if decoded:
                    batch.append((buffers[slot], seconds))
            yield from batch[:1]
            yield from (frame for frame in batch[1:] if is_due(frame[1]))
            if self._is_local and batch:
                ahead = max(1, min(_READ_AHEAD_FRAMES, _READ_AHEAD_BYTES // batch[0][0].nbytes))
        self._check_whole()

    def _grabs(self) -> Iterator[float]:
        """Move to each frame in turn, and give its time."""
        decoder, previous, offset, stamped = self._decoder, math.inf, 0.0, False
        while decoder.grab() or (self._count < self._stated_frames and self._read_past_damage()):
            self._count += 1
            stamp = decoder.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if abs(stamp) > 1e10:  # FFmpeg's mark for no stamp, which some OpenCV releases pass on
                stamp = 0.0
            if stamp > previous:
                stamped = True
            elif stamp < previous or not stamped:  # the first frame, a splice, or a file without stamps
                offset = self._seconds + self._period - stamp
            previous, self._seconds = stamp, stamp + offset
            yield round(self._seconds * 1e9) / 1e9

    def _read_past_damage(self) -> bool:
        deadline = time.monotonic() + 1  # on a stalled server, each try waits
        return any(time.monotonic() < deadline and self._decoder.grab() for _ in range(_DAMAGED_FRAMES))

    def _check_whole(self) -> None:
        count, seconds = self._count, self._seconds
        if count == 0:
            raise InputError(f"{self._name}: no frame of it can be decoded")
        # Some containers only estimate their length, so a little may be missing.
        stated = self._stated_frames * self._period
        if max(seconds, count * self._period) < min(0.9 * stated, stated - 1):
            raise InputError(f"{self._name} is cut short or damaged: it ends at {seconds:.1f} s of {stated:.1f} s")

    def __exit__(self, *exception: Any) -> None:
        self._decoder.release()


class Stream:
    """A live OpenCV capture."""

    patience = 3.0

    def __init__(self, decoder: cv2.VideoCapture, name: str) -> None:
        self._decoder = decoder
        self._name = name
        self._stamp = math.nan
        # Motion JPEG carries no times, and FFmpeg would make them up at 25 a second.
        self._stamped = decoder.get(cv2.CAP_PROP_FOURCC) != cv2.VideoWriter.fourcc(*"MJPG")

    def grab(self) -> float:
        if not self._decoder.grab():
            raise InputError(f"{self._name} stopped sending frames")
        previous, self._stamp = self._stamp, self._decoder.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if self._stamp == previous:  # OpenCV gives a constant where there is none
            self._stamped = False
        return self._stamp if self._stamped else time.monotonic()

    def take(self) -> tuple[Picture, Callable[[], object]]:
        decoded, picture = self._decoder.retrieve()
        if not decoded:
            raise InputError(f"{self._name} sent a frame that cannot be decoded")
        return cast(Picture, picture), lambda: None

    def set_fps(self, fps: float | None) -> None:
        """Unwanted frames are dropped before `take`; changing the rate would restart the stream."""

    def close(self) -> None:
        self._decoder.release()
