"""Bare YUV 4:2:0 frames, as `rpicam-vid --codec yuv420` and ffmpeg write them.

A piped frame costs one wait and one read, into a buffer whose Y plane is the picture.
"""

import contextlib
import fcntl
import io
import logging
import os
import select
from collections.abc import Generator, Iterator
from typing import cast

import numpy as np

from edge_eyes.errors import InputError
from edge_eyes.picture import Picture
from edge_eyes.sources.base import TICK, Capture, Size
from edge_eyes.sources.view import check_view_size

log = logging.getLogger(__name__)

# rpicam-vid writes the camera's buffer as it is, with rows padded to 64 bytes up to a Pi 4, and to 128 on a Pi 5.
ROW_ALIGNMENTS = (1, 64, 128)
_LARGEST_PIPE = 2**20  # bytes that Linux lets any user ask for
_Waiting = Generator[tuple[None, None], None, int]


class RawFrames:
    """A `Feed`. Frames have times only with `capture.source_fps`. Raises InputError for a size that cannot be used."""

    seconds: float | None = None
    read_ahead = 1

    def __init__(self, descriptor: int, name: str, size: Size, capture: Capture) -> None:
        self.name, self.fps = name, capture.source_fps
        self._width, self._height = check_view_size(size)
        self._colour = capture.colour
        self._file = io.FileIO(os.dup(descriptor))
        self._strides = sorted({self._width + -self._width % alignment for alignment in ROW_ALIGNMENTS})
        self._buffer = np.empty(self._frame_bytes(self._strides[-1]), np.uint8)
        self._count = self._spare_bytes = 0
        self._readable = select.poll()
        self._readable.register(self._file, select.POLLIN)
        with contextlib.suppress(OSError):  # it is no pipe, or the user's share of pipe memory is used up
            # The usual 64 KB hold less than a frame, so writer and reader would wake each other several times for one.
            fcntl.fcntl(self._file, fcntl.F_SETPIPE_SZ, min(2 * self._buffer.size, _LARGEST_PIPE))

    def frames(self) -> Iterator[tuple[Picture | None, float | None]]:
        """The Y plane of each frame, valid until the next is asked for; None after each tick of silence."""
        whole, least = self._buffer.data, self._frame_bytes(self._width)
        have = self._spare_bytes = yield from self._fill(whole[:least], 0, least)
        if bytes(whole[: min(have, 9)]) == b"YUV4MPEG2":
            raise InputError(f"{self.name} is Y4M, which says its own size: leave out --raw")
        if have < least:
            return
        stride = self._stride = self._find_stride(self._buffer[:least])
        frame, picture = whole[: self._frame_bytes(stride)], self._rows(0, self._height, stride)[:, : self._width]
        size = len(frame)
        # rpicam-vid holds the last bytes of a frame back until the next, and a grey picture need not wait for them.
        enough = size if self._colour else stride * self._height
        wait, read, fps, tick_ms = self._readable.poll, self._file.readinto, self.fps, round(TICK * 1000)
        while True:
            if have < enough and (have := (yield from self._fill(frame, have, enough))) < enough:
                break
            yield picture, self._count / fps if fps else None
            self._count += 1
            if have < size and (have := (yield from self._fill(frame, have, size))) < size:
                break
            while not wait(tick_ms):
                yield None, None
            have = read(frame) or 0
        self._spare_bytes = have

    def picture(self, frame: Picture) -> Picture:
        return self._in_colour(frame) if self._colour else frame

    def check_whole(self) -> None:
        if self._spare_bytes:
            size = f"{self._width}x{self._height}"
            raise InputError(f"{self.name} ends inside a frame: it is cut short, or is not YUV 4:2:0 of {size}")
        if not self._count:
            raise InputError(f"{self.name} is empty")

    def close(self) -> None:
        self._file.close()

    def _fill(self, frame: memoryview, have: int, wanted: int) -> _Waiting:
        """Read on until `frame` has `wanted` bytes or the input ends. Returns how many it has."""
        while have < wanted:
            if not self._readable.poll(TICK * 1000):
                yield None, None
            elif count := self._file.readinto(frame[have:]):
                have += count
            else:
                break
        return have

    def _frame_bytes(self, stride: int) -> int:
        return stride * self._height + 2 * ((stride + 1) // 2) * ((self._height + 1) // 2)

    def _rows(self, start: int, count: int, stride: int) -> Picture:
        return self._buffer[start : start + count * stride].reshape(count, stride)

    def _find_stride(self, first: Picture) -> int:
        """Nothing says whether rows are padded, but only with the right stride does each look like the one above."""
        width, height = self._width, self._height
        strides = [stride for stride in self._strides if stride * height < first.size or stride == width]
        if height < 2 or len(self._strides) == 1:
            return width
        flat_until = int(np.argmax(first != first[0]))
        for stride in strides:  # a blank picture shows only where its colour planes begin
            if flat_until == stride * height:
                return stride

        def roughness(stride: int) -> float:
            rows = self._rows(0, min(height, first.size // stride, 256), stride)[:, :width]
            return float(np.abs(np.diff(rows.astype(np.int16), axis=0)).mean()) if len(rows) > 1 else np.inf

        best = min(self._strides, key=roughness)
        if roughness(best) >= 0.8 * roughness(width):
            return width
        log.info("%s: rows are padded to %d bytes", self.name, best)
        return best

    def _in_colour(self, luma: Picture) -> Picture:
        import cv2

        rows, stride = (self._height + 1) // 2, (self._stride + 1) // 2
        blue, red = (
            cv2.resize(self._rows(start, rows, stride)[:, : (self._width + 1) // 2], (self._width, self._height))
            for start in (self._stride * self._height + plane * rows * stride for plane in (0, 1))
        )
        return cast(Picture, cv2.cvtColor(cv2.merge([luma, red, blue]), cv2.COLOR_YCrCb2BGR))
