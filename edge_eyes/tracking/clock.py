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
        self._gaps, self._gap_ended, self._has_warned = 0, math.nan, False

    def advance(self, timestamp: Any) -> float:
        """Move on to a frame, and return the seconds since the last one, infinite if time went back.

        Raises InputError if the timestamp is neither a number nor None, which stands for the present.
        """
        now = time.monotonic() if timestamp is None else _checked(timestamp)
        elapsed = 0.0 if math.isnan(self.timestamp) else now - self.timestamp
        if elapsed > LONGEST_GAP:
            self._gaps, self._gap_ended = self._gaps + 1 if self._gap_ended == self.timestamp else 1, now
            if self._gaps >= GAPS_IN_A_ROW and not self._has_warned:
                self._has_warned = True
                log.warning(_too_far_apart(elapsed, timestamp is None))
        self.timestamp = now
        self.time += LONGEST_GAP if elapsed < 0 else min(elapsed, LONGEST_COUNTED)
        self.step = elapsed if 0 <= elapsed <= LONGEST_GAP else LONGEST_GAP
        if elapsed == 0 or (timestamp is None and elapsed < USUAL_STEP):
            self.step = USUAL_STEP
        self.steps += self.step
        return math.inf if elapsed < 0 else elapsed


def _too_far_apart(gap: float, is_untimed: bool) -> str:
    message = f"frames come {gap:g} seconds apart, too far for blinks or any alarm"
    if is_untimed:
        return message
    unit = "milliseconds" if gap < 2e3 else "microseconds" if gap < 2e6 else "nanoseconds"
    return f"{message}: timestamps must be in seconds, and these may be {unit}"


def _checked(timestamp: Any) -> float:
    try:
        if math.isfinite(timestamp):
            return float(timestamp)
    except (TypeError, OverflowError):
        pass
    raise InputError(f"a timestamp is a number of seconds, not {timestamp!r}")
