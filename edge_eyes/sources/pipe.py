"""Every frame that another program writes to a pipe, whether it films them now or reads them from a file."""

import logging
import math
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from edge_eyes.sources.base import TICK, Capture, Feed, Frame, FreezeWatch, Source, Thinner

log = logging.getLogger(__name__)

PATIENCE = 3.0  # seconds of silence that mean a stall, unless frames have been coming more slowly
_FASTEST_CAMERA, _FRAMES_TO_TELL = 400, 100  # frames a second, and how many must come before that is judged
_Timed = tuple[Any, float | None]


class Pipe(Source):
    """Frames without times are timed by arrival, which makes the pipe live. A silent or frozen pipe is lost."""

    kind = "pipe"

    def __init__(self, feed: Feed, capture: Capture) -> None:
        super().__init__(capture.fps)
        self.name, self.own_fps, self.live = feed.name, feed.fps, feed.fps is None
        self._feed, self._may_wait = feed, capture.wait
        # FFmpeg waits for a silent pipe without end, so only another thread can notice.
        self._decoding = None if capture.raw else _DecodingThread(feed)

    def frames(self) -> Iterator[Frame]:
        feed, freeze, thinner, clock = self._feed, FreezeWatch(), Thinner(0.015 if self.live else 0.001), time.monotonic
        start = arrival = report_due = -math.inf
        seconds = gap = silence = 0.0
        count = 0
        for frame, own_time in self._decoding.frames() if self._decoding else feed.frames():
            if frame is None:
                silence += TICK  # time spent waiting, so that a paused process sees no stall
                if silence >= max(PATIENCE, 3 * gap) and (count or self._may_wait):
                    self.report(f"no frames are arriving on {self.name}: check the program that writes them")
                    yield None, clock() - start if count and self.live else seconds
                continue
            now = clock()
            if not count:
                start = arrival = now
            gap, arrival, silence, age = now - arrival, now, 0.0, now - start
            seconds = age if own_time is None else own_time
            count += 1
            if count == _FRAMES_TO_TELL and self.live and count > _FASTEST_CAMERA * age:
                log.warning(
                    "%s is timed by arrival, but comes faster than a camera films: give --source-fps", self.name
                )
            if self.fps is not None and not thinner.passes(seconds, self.fps):
                continue
            picture = feed.picture(frame)
            # What comes much faster than it plays is a recording, and that may hold a still picture.
            if age >= freeze.due and seconds <= 2 * age + TICK and freeze.is_frozen(picture, age, self.has_face):
                if age >= report_due:
                    report_due = age + TICK
                    self.report(freeze.problem)
                    yield None, seconds
                continue
            if self.problem:
                self.report("")
            yield picture, seconds
        feed.check_whole()

    def __exit__(self, *exception: Any) -> None:
        (self._decoding or self._feed).close()


class _DecodingThread(threading.Thread):
    """Reads a feed one frame ahead, and closes it."""

    def __init__(self, feed: Feed) -> None:
        super().__init__(name="pipe", daemon=True)
        self._feed = feed
        self._passed: queue.Queue[_Timed | Exception | None] = queue.Queue(1)  # None is the end
        self._closing = threading.Event()
        self.start()

    def frames(self) -> Iterator[_Timed]:
        """As the feed's, with None after each tick of silence."""
        while True:
            try:
                passed = self._passed.get(timeout=TICK)
            except queue.Empty:
                passed = None, None
            if passed is None:
                return
            if isinstance(passed, Exception):
                raise passed
            yield passed

    def run(self) -> None:
        with closing(self._feed):
            ending = None
            try:
                for timed in self._feed.frames():
                    if self._closing.is_set():
                        return
                    if timed[0] is not None:
                        self._passed.put(timed)
            except Exception as error:  # raised again in the frame's thread
                ending = error
            if not self._closing.is_set():
                self._passed.put(ending)
            self._closing.wait()

    def close(self) -> None:
        self._closing.set()
        with suppress(queue.Empty):
            self._passed.get_nowait()
        self.join(0.1)  # one that waits on a silent pipe is left to end with the process
