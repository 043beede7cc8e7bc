"""A tracker's own time, which runs on whatever the caller's timestamps do."""

import logging
import math
import time
from typing import Any

import numpy as np
from numba import boolean, float64
from numpy.typing import NDArray

from edge_eyes.errors import InputError
from edge_eyes.runtime.jit import Record, array_of, entry, inner, record, unchecked
from edge_eyes.tracking.history.settings import FIRST_TIME, LONGEST_GAP

USUAL_STEP = 1 / 30
GAPS_IN_A_ROW = 4  # too long for video, before the timestamps' unit is doubted
LONGEST_COUNTED = 3600.0  # seconds of one gap, so that timestamps in the wrong unit cost the clock no precision

log = logging.getLogger(__name__)


CLOCK = record(
    timestamp=float,  # the caller's, of this frame
    time=float,  # for durations
    step=float,  # since the last frame, for smoothing and searching
    steps=float,  # their sum
)
Reading = tuple[float, float, float, float]


@inner
def reading_at(clock: Record, now: float, is_given: bool) -> Reading:
    """The clock's fields at the next frame. `is_given` is False for a timestamp that is only the present."""
    elapsed = 0.0 if math.isnan(clock.timestamp) else now - clock.timestamp
    step = elapsed if 0 <= elapsed <= LONGEST_GAP else LONGEST_GAP
    if elapsed == 0 or (not is_given and elapsed < USUAL_STEP):
        step = USUAL_STEP
    return now, clock.time + (LONGEST_GAP if elapsed < 0 else min(elapsed, LONGEST_COUNTED)), step, clock.steps + step


@entry(array_of(CLOCK), float64, boolean)
def move_on(clocks: NDArray[np.void], now: float, is_given: bool) -> tuple[float, Reading]:
    """Returns the timestamp before, and the new fields."""
    clock: Record = clocks[0]
    before, reading = clock.timestamp, reading_at(clock, now, is_given)
    clock.timestamp, clock.time, clock.step, clock.steps = reading
    return before, reading


_move_on = unchecked(move_on)


class Clock:
    """Kernels may move its `record` on too, so the attributes of the same names hold only after `advance`."""

    def __init__(self) -> None:
        self.timestamp, self.time, self.step, self.steps = reading = math.nan, FIRST_TIME, USUAL_STEP, 0.0
        self.record = np.array([reading], CLOCK)
        self._gaps, self._gap_ended, self._gap_noted_at, self._has_warned = 0, math.nan, 0.0, False

    def advance(self, timestamp: Any) -> float:
        """Move on to a frame, and return the seconds since the last one, infinite if time went back.

        Raises InputError if the timestamp is neither a number nor None, which stands for the present.
        """
        now = time.monotonic() if timestamp is None else _checked(timestamp)
        before, (self.timestamp, self.time, self.step, self.steps) = _move_on(self.record, now, timestamp is not None)
        elapsed = 0.0 if math.isnan(before) else now - before
        if elapsed > LONGEST_GAP:
            self._note_gap(before, now)
        return math.inf if elapsed < 0 else elapsed

    def _note_gap(self, before: float, now: float) -> None:
        """Warn once of frames that keep coming too far apart. If they really took that long, the unit is right."""
        gap, self._gaps = now - before, self._gaps + 1 if self._gap_ended == before else 1
        waited, self._gap_ended, self._gap_noted_at = time.monotonic() - self._gap_noted_at, now, time.monotonic()
        if self._gaps >= GAPS_IN_A_ROW and not self._has_warned:
            self._has_warned = True
            unit = "milliseconds" if gap < 2e3 else "microseconds" if gap < 2e6 else "nanoseconds"
            hint = "" if waited > gap / 2 else f": timestamps must be in seconds, and these may be {unit}"
            log.warning("frames come %g seconds apart, too far for blinks or any alarm%s", gap, hint)


def _checked(timestamp: Any) -> float:
    try:
        if math.isfinite(timestamp):
            return float(timestamp)
    except (TypeError, OverflowError):
        pass
    raise InputError(f"a timestamp is a number of seconds, not {timestamp!r}")
