"""The newest frame of a camera or stream, which is reopened when it stalls or goes away.

Drivers can block for ever, so a capture thread calls them, and the frame loop waits on it with a time limit. Waking a
thread is dear, so a device that keeps its own time limit is only opened and closed there, and read by the frame loop.
"""

import contextlib
import math
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from edge_eyes.errors import EdgeEyesError, InputError
from edge_eyes.picture import Picture
from edge_eyes.sources.base import TICK, Capture, Device, Frame, FreezeWatch, Source, Thinner

BACK_OFF = (0.25, 0.5, 1.0, 2.0, 4.0)  # seconds before each reopening; the last repeats
DRIVER_PATIENCE = 20.0  # seconds to open and give a first frame, or to close
FROZEN_REOPEN = 60.0  # seconds between reopenings of a device that stays frozen
MAX_STUCK_READERS = 3


class SettingError(InputError):
    """The camera refuses a setting, so opening it again cannot help."""


# A picture, the call that hands its buffer back, the device's stamp, and its arrival on the monotonic clock.
_Taken = tuple[Picture, Callable[[], object], float, float]


class LiveSource(Source):
    """`connect` opens the device, each time that it is needed."""

    live = True
    stalled = "no frames are arriving: check the camera's cable and power"

    def __init__(self, connect: Callable[[], Device], capture: Capture) -> None:
        super().__init__(capture.fps)
        self._connect = connect
        self._may_wait = capture.wait
        self._readers: list[_CaptureThread] = []
        self._clock = _Clock()
        self._freeze = FreezeWatch()
        self._reopened_at = self._reported_at = -math.inf
        self._failures = 0

    def frames(self) -> Iterator[Frame]:
        freeze, place = self._freeze, self._clock.place
        while True:
            reader = self._new_reader()
            while not reader.failure:
                taken = reader.next_frame()
                if taken is None:
                    if self.problem and not reader.failure:
                        yield None, self._clock.now()
                    continue
                seconds = place(taken[2], taken[3])
                if seconds >= freeze.due and freeze.is_frozen(taken[0], seconds, self.has_face):
                    yield from self._while_frozen(reader, seconds)
                    continue
                if self.problem:
                    self.report("")
                self._may_wait, self._failures = True, 0
                yield taken[0], seconds
            taken = None  # a camera's buffers cannot be unmapped while a picture is in reach
            if not self._may_wait or isinstance(reader.failure, SettingError):
                raise reader.failure
            self.report(str(reader.failure))
            yield None, self._clock.now()
            reader.stop()  # only now, when nobody holds its last picture
            self._clock.restart()
            yield from self._rest(reader, BACK_OFF[min(self._failures, len(BACK_OFF) - 1)])
            self._failures += 1

    def _while_frozen(self, reader: "_CaptureThread", seconds: float) -> Iterator[Frame]:
        if seconds - self._reopened_at >= FROZEN_REOPEN:
            self._reopened_at, reader.failure = seconds, InputError(self._freeze.problem)
        elif seconds - self._reported_at >= TICK:
            self._reported_at = seconds
            self.report(self._freeze.problem)
            yield None, seconds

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

    def __exit__(self, *exception: Any) -> None:
        error = exception[1]
        while error is not None:  # a camera's buffers cannot be unmapped while a traceback has a picture in reach
            traceback.clear_frames(error.__traceback__)
            error = error.__context__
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
    """Opens the device once and closes it. In between it drains one that is not prompt, keeping the newest frame."""

    def __init__(self, connect: Callable[[], Device], source: LiveSource) -> None:
        super().__init__(name="camera", daemon=True)
        self.failure: EdgeEyesError | None = None
        self._connect = connect
        self._source = source
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._error: EdgeEyesError | None = None
        self._newest: _Taken | None = None
        self._handed_over: Device | None = None
        self._release_lent: Callable[[], object] | None = None
        self._thinner, self._fps = Thinner(jitter=0.015), source.fps
        self._patience = DRIVER_PATIENCE
        self._silence = 0.0

    def next_frame(self) -> _Taken | None:
        """For the frame loop. None if no frame is due within about a tick; `failure` is set if none will come."""
        self._hand_back()
        if self._handed_over and self._newest is None:
            try:
                taken = self._read(self._handed_over)
            except Exception as error:  # drivers and their bindings raise every kind
                taken, self.failure = None, self._explained(error)
        else:
            taken = self._wait()
        if taken:
            self._release_lent = taken[1]
        return taken

    def stop(self) -> None:
        self._hand_back()
        self._stopping.set()

    def run(self) -> None:
        device = None
        try:
            device = self._connect()
            self._drain(device)
        except Exception as error:
            with self._changed:
                self._error = self._explained(error)
                self._changed.notify()
        self._stopping.wait()
        with contextlib.suppress(Exception):
            self._offer(None)
        with contextlib.suppress(Exception):
            if device:
                device.close()

    def _drain(self, device: Device) -> None:
        device.set_fps(self._fps)
        while not self._stopping.is_set():
            taken = self._read(device)
            self._silence, self._patience = 0.0, device.patience
            if taken:
                self._offer(taken)
                if device.is_prompt:
                    with self._changed:
                        self._handed_over = device
                        self._changed.notify()
                    return

    def _read(self, device: Device) -> _Taken | None:
        stamp = device.grab()
        arrival, fps = time.monotonic(), self._source.fps
        if fps != self._fps:
            self._fps = fps
            device.set_fps(fps)
        if fps is not None and not self._thinner.passes(stamp, fps):
            return None
        picture, release = device.take()
        return picture, release, stamp, arrival

    def _offer(self, taken: _Taken | None) -> None:
        with self._changed:
            stale, self._newest = self._newest, taken
            self._changed.notify()
        if stale:
            stale[1]()

    def _wait(self) -> _Taken | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._newest or self._error or self._handed_over, TICK):
                self._silence += TICK  # time spent waiting, so that a paused process sees no stall
                if self._silence >= self._patience:
                    self._error = InputError(self._source.stalled)
            taken, self._newest = self._newest, None
            if taken is None:
                self.failure = self._error
            return taken

    def _hand_back(self) -> None:
        release, self._release_lent = self._release_lent, None
        if release:
            try:  # noqa: SIM105 (on every frame, where suppress costs three calls)
                release()
            except Exception:  # a camera that has gone, which the next grab reports
                pass

    def _explained(self, error: Exception) -> EdgeEyesError:
        traceback.clear_frames(error.__traceback__)
        if isinstance(error, EdgeEyesError):
            return error
        # What a library says of a stream may repeat its address.
        cause = type(error).__name__ if self._source.kind == "stream" else repr(error)
        return InputError(f"{self._source.name} failed: {cause}")
