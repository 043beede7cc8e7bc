"""The usual frame, in which one face is held and nothing else is due, as a single call.

Between a camera's frames the caches go cold, and the Python that joins these steps would cost half as much as they do.
"""

from typing import Any

import numpy as np
from numba import boolean
from numpy.typing import NDArray

from edge_eyes.methods.cascade.method import Cascade
from edge_eyes.methods.cascade.pyramid import shrink
from edge_eyes.methods.cascade.steps import CASCADE, follow
from edge_eyes.methods.landmarks import LANDMARKS
from edge_eyes.runtime.jit import Record, array_of, entry, linked, record
from edge_eyes.runtime.memory import greys_at, pixels_at, records_at
from edge_eyes.runtime.objects import OBJECT, float_in, id_of, layout_of
from edge_eyes.tracking.changes import pass_over_head
from edge_eyes.tracking.clock import CLOCK, Clock, reading_at
from edge_eyes.tracking.history.motion import needs_proof
from edge_eyes.tracking.history.settings import LONGEST_GAP, SETTINGS
from edge_eyes.tracking.history.step import HISTORY, take_frame
from edge_eyes.tracking.schedule import SearchSchedule
from edge_eyes.tracking.takeover import TAKEOVER, puts_off_search
from edge_eyes.tracking.track import Track

NOT_LOOKED, THERE, GONE = range(3)

# Mostly addresses, since each array that a kernel is given costs it several cache misses.
_RECORDS = {
    "clock": CLOCK,
    "settings": SETTINGS,
    "cascade": CASCADE,
    "landmarks": LANDMARKS,
    "history": HISTORY,
    "takeover": TAKEOVER,
}
USUAL_FRAME = record(**dict.fromkeys(_RECORDS, int), searched=int, thumbnail=int, rows=int, columns=int, found=int)

_clocks_at, _settings_at, _cascades_at, _landmarks_at, _histories_at, _takeovers_at = map(records_at, _RECORDS.values())
_follow, _take_frame = linked(follow), linked(take_frame)
_shrink, _pass_over_head = linked(shrink), linked(pass_over_head)


class UsualFrame:
    """Its `record` is what `take_usual_frame` is given. It keeps alive all that the record has the address of."""

    def __init__(
        self, clock: Clock, settings: NDArray[np.void], cascade: Cascade, track: Track, schedule: SearchSchedule
    ) -> None:
        self.track, self._landmarks, self._cascade = track, track.landmarks, cascade
        self._arrays = clock.record, settings, cascade.record, track.landmarks, track.history, *schedule.scene
        addresses = [array.ctypes.data for array in self._arrays]
        self.record = np.array([(*addresses, *self._arrays[-1].shape, NOT_LOOKED)], USUAL_FRAME)
        self._found = self.record["found"]

    def serves(self, track: Track) -> bool:
        return track is self.track and track.landmarks is self._landmarks

    def take_verdict(self) -> bool | None:
        """Whether the face is still there, if the kernel has followed it in a frame that it then gave up."""
        found, self._found[0] = self._found.item(), NOT_LOOKED
        return None if found == NOT_LOOKED else found == THERE


@entry(OBJECT, OBJECT, boolean, array_of(USUAL_FRAME))
def take_usual_frame(
    frame: object, timestamp: object, is_given: bool, usuals: NDArray[np.void]
) -> tuple[Any, ...] | None:
    """What `take_frame` returns. After None the frame is to be taken step by step, and `found` says from where."""
    usual: Record = usuals[0]
    all_settings, histories = _settings_at(usual.settings, (1,)), _histories_at(usual.history, (1,))
    clock, takeover = _clocks_at(usual.clock, (1,))[0], _takeovers_at(usual.takeover, (1,))[0]
    cascade, landmarks = _cascades_at(usual.cascade, (1,)), _landmarks_at(usual.landmarks, (1,))
    pixels, now = pixels_at(*layout_of(id_of(frame))), float_in(id_of(timestamp))
    has_usual_size = pixels.shape[:2] == (all_settings[0].height, all_settings[0].width)
    if not (has_usual_size and 0 <= now - clock.timestamp <= LONGEST_GAP) or needs_proof(histories[0].motion):
        return None
    _, time, step, steps = reading_at(clock, now, is_given)
    is_settled = is_there = _follow(cascade, pixels, landmarks)
    if is_settled and steps >= takeover.look_at:
        shape = usual.rows, usual.columns
        searched, thumbnail = greys_at(usual.searched, shape), greys_at(usual.thumbnail, shape)
        _shrink(pixels, takeover.cell, thumbnail)
        _pass_over_head(searched, thumbnail, takeover.cell, landmarks)
        is_settled = puts_off_search(takeover, searched, thumbnail, landmarks[0], steps)
    answer = _take_frame(pixels, landmarks, histories, all_settings, now, time, step) if is_settled else None
    if answer is None:
        usual.found = THERE if is_there else GONE
    else:
        clock.timestamp, clock.time, clock.step, clock.steps = now, time, step, steps
    return answer
