"""The events of one frame, on their way out of the kernel."""

from typing import Any

import numpy as np

from edge_eyes.results import Event, EventKind
from edge_eyes.runtime.jit import Record, inner, record
from edge_eyes.runtime.objects import id_in_kernels, item_of, named_tuple, new_list, put

KINDS: tuple[EventKind, ...] = (
    *("blink", "long_blink", "eyes_shut", "eyes_opened", "eyes_hidden", "eyes_visible"),
    *("yawn", "looked_away", "looked_back", "distracted"),
)
BLINK, LONG_BLINK, EYES_SHUT, EYES_OPENED, EYES_HIDDEN, EYES_VISIBLE, YAWN, LOOKED_AWAY, LOOKED_BACK, DISTRACTED = (
    range(len(KINDS))
)

NEWS = record(length=int, kinds=(int, len(KINDS)), durations=(float, len(KINDS)))  # no kind comes twice in a frame

_event_class, _kinds = id_in_kernels("Event", Event), id_in_kernels("kinds", KINDS)


@inner
def announce(news: Record, kind: int, duration: float) -> None:
    news.kinds[news.length], news.durations[news.length] = kind, duration
    news.length += 1


@inner
def events_of(news: Record, face_id: int, timestamp: float) -> Any:
    """A list of Event."""
    events = new_list(news.length)
    for index in range(news.length):
        kind, duration = item_of(_kinds(), news.kinds[index]), np.rint(news.durations[index] * 1e6) / 1e6
        put(events, index, named_tuple(_event_class(), (kind, timestamp, face_id, duration, None, None, None, None)))
    return events
