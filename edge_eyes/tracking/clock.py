"""A tracker's own time, which runs on whatever the caller's timestamps do."""

import logging
import math
import time
from typing import Any

from edge_eyes.errors import InputError
from edge_eyes.tracking.history.settings import FIRST_TIME, LONGEST_GAP

USUAL_STEP = 1 / 30
GAPS_IN_A_ROW = 4  # too long for video, before the timestamps' unit is doubted
LONGEST_COUNTED = 3600.0  # seconds of one gap, so that timestamps in the wrong unit cost the clock no precision

log = logging.getLogger(__name__)


class Clock:
    def __init__(self) -> None:
        self.timestamp = math.nan  # the caller's, of this frame
        self.time = FIRST_TIME  # for durations
        self.step = USUAL_STEP  # since the last frame, for smoothing and searching
        self.steps = 0.0  # their sum
        self._gaps, self._gap_ended, self._gap_noted_at, self._has_warned = 0, math.nan, 0.0, False

    def advance(self, timestamp: Any) -> float:
        """Move on to a frame, and return the seconds since the last one, infinite if time went back.

        Raises InputError if the timestamp is neither a number nor None, which stands for the present.
        """
        now = time.monotonic() if timestamp is None else _checked(timestamp)
        elapsed = 0.0 if math.isnan(self.timestamp) else now - self.timestamp
        if elapsed > LONGEST_GAP:
            self._note_gap(now, elapsed)
        self.timestamp = now
        self.time += LONGEST_GAP if elapsed < 0 else min(elapsed, LONGEST_COUNTED)
        self.step = elapsed if 0 <= elapsed <= LONGEST_GAP else LONGEST_GAP
        if elapsed == 0 or (timestamp is None and elapsed < USUAL_STEP):
            self.step = USUAL_STEP
        self.steps += self.step
        return math.inf if elapsed < 0 else elapsed

    def _note_gap(self, now: float, gap: float) -> None:
        """Warn once of frames that keep coming too far apart. If they really took that long, the unit is right."""
        self._gaps = self._gaps + 1 if self._gap_ended == self.timestamp else 1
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
