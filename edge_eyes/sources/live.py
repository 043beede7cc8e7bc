"""The newest frame of a camera or stream, which is reopened when it stalls or goes away.

Drivers can block for ever, so only a reader thread calls them. The frame loop waits on that thread with a time limit.
"""

import contextlib
import logging
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from edge_eyes.errors import EdgeEyesError, InputError
from edge_eyes.picture import Picture
from edge_eyes.sources.base import Capture, Device, Frame, Source, Thinner

log = logging.getLogger(__name__)

TICK = 1.0  # seconds between reports that the camera is still lost
BACK_OFF = (0.25, 0.5, 1.0, 2.0, 4.0)  # seconds before each reopening; the last repeats
DRIVER_PATIENCE = 20.0  # seconds to open and give a first frame, or to close
MAX_STUCK_READERS = 3


class SettingError(InputError):
    """The camera refuses a setting, so opening it again cannot help."""


class _Taken(NamedTuple):
    picture: Picture
    release: Callable[[], object]
    stamp: float
    arrival: float  # on the monotonic clock


class LiveSource(Source):
    live = True

    def __init__(self, connect: Callable[[], Device], capture: Capture) -> None:
        super().__init__(capture.fps)
        self._connect = connect
        self._may_wait = capture.wait
        self._readers: list[_CaptureThread] = []
        self._clock = _Clock()

    def frames(self) -> Iterator[Frame]:
        failures = 0
        while True:
            reader = self._new_reader()
            while not reader.failure:
                if reader.wait_for_frame(TICK):
                    self._may_wait = True
                    failures = 0
                    self._report("")
                    yield reader.next_frame(self._clock)
                elif self.problem:
                    yield None, self._clock.now()
            if not self._may_wait or isinstance(reader.failure, SettingError):
                raise reader.failure
            self._report(str(reader.failure))
            yield None, self._clock.now()
            reader.stop()  # only now, when nobody holds its last picture
            self._clock.restart()
            yield from self._rest(reader, BACK_OFF[min(failures, len(BACK_OFF) - 1)])
            failures += 1

    def _new_reader(self) -> "_CaptureThread":
        self._readers = [reader for reader in self._readers if reader.is_alive()]
        if len(self._readers) >= MAX_STUCK_READERS:
            raise InputError("the camera's driver is stuck: start again, and if that does not help, reboot")
        self._readers.append(_CaptureThread(self._connect, self))
        self._readers[-1].start()
        return self._readers[-1]

    def _rest(self, closing: "_CaptureThread", seconds: float) -> Iterator[Frame]:
        """Back off, and give the last reader time to free the camera."""
        start = time.monotonic()
        while True:
            time.sleep(min(seconds, TICK))
            waited = time.monotonic() - start
            if waited >= (DRIVER_PATIENCE if closing.is_alive() else seconds):
                return
            yield None, self._clock.now()

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            self.problem = problem
            log.warning(f"waiting for the camera: {problem}" if problem else "the camera is back")

    def __exit__(self, *exception: Any) -> None:
        traceback.clear_frames(exception[2])  # a camera's buffers cannot be unmapped while a picture is in reach
        for reader in self._readers:
            reader.stop()
        for reader in self._readers[-1:]:
            reader.join(1.0)
        self.stuck = any(reader.is_alive() for reader in self._readers)


class _Clock:
    """Seconds since the first frame: by the sensor's stamps while it runs, and by the system's clock in between."""

    def __init__(self) -> None:
        self._origin: float | None = None  # the monotonic time that stands for 0
        self._stamp: float | None = None
        self._offset = self._latest = 0.0

    def place(self, stamp: float, arrival: float) -> float:
        if self._stamp is None or not -1e-6 < stamp - self._stamp < self._elapsed(arrival) - self._latest + 60:
            self._offset = max(self._latest, self._elapsed(arrival)) - stamp
        self._stamp = stamp
        self._latest = max(self._latest, stamp + self._offset)
        self._origin = arrival - self._latest
        return self._latest

    def now(self) -> float:
        self._latest = max(self._latest, self._elapsed(time.monotonic()))
        return self._latest

    def restart(self) -> None:
        self._stamp = None

    def _elapsed(self, moment: float) -> float:
        return 0.0 if self._origin is None else moment - self._origin


class _CaptureThread(threading.Thread):
    """Opens the device once and drains it, keeping only the newest frame that is due."""

    def __init__(self, connect: Callable[[], Device], source: Source) -> None:
        super().__init__(name="camera", daemon=True)
        self.failure: EdgeEyesError | None = None
        self._connect = connect
        self._source = source
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._error: EdgeEyesError | None = None
        self._newest: _Taken | None = None
        self._release_lent: Callable[[], object] | None = None
        self._patience = DRIVER_PATIENCE
        self._silence = 0.0

    def wait_for_frame(self, seconds: float) -> bool:
        """Sets `failure` if the device has failed or stalled."""
        self._hand_back()
        with self._changed:
            if not self._changed.wait_for(lambda: self._newest or self._error, seconds):
                self._silence += seconds  # time spent waiting, so that a paused process sees no stall
                if self._silence >= self._patience:
                    self._error = InputError("no frames are arriving: check the cable, the power or the network")
            if self._newest is None:
                self.failure = self._error
            return self._newest is not None

    def next_frame(self, clock: _Clock) -> Frame:
        with self._changed:
            taken, self._newest = self._newest, None
        assert taken is not None
        self._release_lent = taken.release
        return taken.picture, clock.place(taken.stamp, taken.arrival)

    def stop(self) -> None:
        self._hand_back()
        self._stopping.set()

    def _hand_back(self) -> None:
        release, self._release_lent = self._release_lent, None
        if release:
            with contextlib.suppress(Exception):  # a camera that has gone; the reader reports it
                release()

    def run(self) -> None:
        device = None
        try:
            device = self._connect()
            self._drain(device)
        except Exception as error:  # drivers and their bindings raise every kind
            traceback.clear_frames(error.__traceback__)
            with self._changed:
                self._error = error if isinstance(error, EdgeEyesError) else InputError(f"the camera failed: {error!r}")
                self._changed.notify()
        self._stopping.wait()
        with contextlib.suppress(Exception):
            self._offer(None)
        with contextlib.suppress(Exception):
            if device:
                device.close()

    def _drain(self, device: Device) -> None:
        thinner, fps = Thinner(jitter=0.015), self._source.fps
        device.set_fps(fps)
        while not self._stopping.is_set():
            stamp = device.grab()
            arrival = time.monotonic()
            self._silence, self._patience = 0.0, device.patience
            if fps != self._source.fps:
                fps = self._source.fps
                device.set_fps(fps)
            if fps is None or thinner.passes(stamp, fps):
                self._offer(_Taken(*device.take(), stamp, arrival))

    def _offer(self, taken: _Taken | None) -> None:
        with self._changed:
            stale, self._newest = self._newest, taken
            self._changed.notify()
        if stale:
            stale.release()
