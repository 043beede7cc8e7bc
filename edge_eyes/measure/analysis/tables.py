"""The columns of the events table and the summary."""

from edge_eyes.results import Event

EVENT_COLUMNS = ("frame", "time", "kind", "face_id", "duration", "closed", "pitch", "screen_x", "screen_y", "zone")
SUMMARY_COLUMNS = (
    *("name", "video", "duration", "face_id", "time_in_view", "time_lids_seen"),
    *("blinks", "blink_rate", "blink_duration", "long_blinks", "perclos"),
    *("time_looking_away", "time_drowsy", "time_asleep", "yawns", "model", "damage"),
)

Row = dict[str, str | float | None]


def as_text(text: str) -> str:
    """A path that a spreadsheet will not run as a formula."""
    return f"./{text}" if text.startswith(tuple("=+-@\t\r")) else text


def event_row(frame: int, event: Event) -> tuple[object, ...]:
    closed = None if event.closed is None else str(event.closed).lower()
    zone = event.zone and (event.zone if as_text(event.zone) == event.zone else f"'{event.zone}")
    screen = event.screen or (None, None)
    return frame, event.time, event.kind, event.face_id, event.duration, closed, event.pitch, *screen, zone
