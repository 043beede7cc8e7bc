"""The usual frame, in which one face is held and nothing else is due, as a single call.

Between a camera's frames the caches go cold, and the Python that joins these steps would cost half as much as they do.
"""

from typing import Any

from numba import boolean, int64, types, uint8
from numpy.typing import NDArray

from edge_eyes.methods.cascade.pyramid import shrink
from edge_eyes.methods.cascade.steps import CASCADE, follow
from edge_eyes.methods.landmarks import LANDMARKS
from edge_eyes.runtime.jit import array_of, entry, linked
from edge_eyes.runtime.memory import pixels_at
from edge_eyes.runtime.objects import OBJECT, float_in, id_of, layout_of
from edge_eyes.tracking.changes import pass_over_head
from edge_eyes.tracking.clock import CLOCK, reading_at
from edge_eyes.tracking.history.motion import needs_proof
from edge_eyes.tracking.history.settings import LONGEST_GAP, SETTINGS
from edge_eyes.tracking.history.step import HISTORY, take_frame
from edge_eyes.tracking.takeover import TAKEOVER, puts_off_search

NOT_LOOKED, THERE, GONE = range(3)

# One record of each of these, the thumbnails of the scene at the last search and now, and `found` (1,).
Held = tuple[NDArray[Any], ...]
_RECORDS = (CLOCK, SETTINGS, CASCADE, LANDMARKS, HISTORY, TAKEOVER)
_HELD = types.Tuple([*map(array_of, _RECORDS), uint8[:, ::1], uint8[:, ::1], int64[::1]])

_follow, _take_frame = linked(follow), linked(take_frame)
_shrink, _pass_over_head = linked(shrink), linked(pass_over_head)


@entry(OBJECT, OBJECT, boolean, _HELD)
def take_usual_frame(frame: object, timestamp: object, is_given: bool, held: Held) -> tuple[Any, ...] | None:
    """What `take_frame` returns. After None the frame is to be taken step by step, and `found` says from where."""
    clocks, all_settings, cascade, landmarks, histories, takeovers, searched, thumbnail, found = held
    clock, settings, takeover = clocks[0], all_settings[0], takeovers[0]
    pixels, now = pixels_at(*layout_of(id_of(frame))), float_in(id_of(timestamp))
    is_usual = pixels.shape[:2] == (settings.height, settings.width) and 0 <= now - clock.timestamp <= LONGEST_GAP
    if not is_usual or needs_proof(histories[0].motion):
        return None
    _, time, step, steps = reading_at(clock, now, is_given)
    is_settled = is_there = _follow(cascade, pixels, landmarks)
    if is_settled and steps >= takeover.look_at:
        _shrink(pixels, takeover.cell, thumbnail)
        _pass_over_head(searched, thumbnail, takeover.cell, landmarks)
        is_settled = puts_off_search(takeover, searched, thumbnail, landmarks[0].size, steps)
    answer = _take_frame(pixels, landmarks, histories, all_settings, time, step) if is_settled else None
    if answer is None:
        found[0] = THERE if is_there else GONE
    else:
        clock.timestamp, clock.time, clock.step, clock.steps = now, time, step, steps
    return answer
