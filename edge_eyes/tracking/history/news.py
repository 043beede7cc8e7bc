"""The events of one frame, on their way out of the kernel."""

from edge_eyes.results import EventKind
from edge_eyes.runtime.jit import Record, inner, record

KINDS: tuple[EventKind, ...] = (
    *("blink", "long_blink", "eyes_shut", "eyes_opened", "eyes_hidden", "eyes_visible"),
    *("yawn", "looked_away", "looked_back", "distracted"),
)
BLINK, LONG_BLINK, EYES_SHUT, EYES_OPENED, EYES_HIDDEN, EYES_VISIBLE, YAWN, LOOKED_AWAY, LOOKED_BACK, DISTRACTED = (
    range(len(KINDS))
)

NEWS = record(length=int, kinds=(int, len(KINDS)), durations=(float, len(KINDS)))  # no kind comes twice in a frame


@inner
def announce(news: Record, kind: int, duration: float) -> None:
    news.kinds[news.length], news.durations[news.length] = kind, duration
    news.length += 1
