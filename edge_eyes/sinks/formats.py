"""Results as lines of JSON or CSV. Both carry the floats exactly as the Python objects hold them."""

import csv
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson

from edge_eyes.results import Event, Eye, Face, Result

_OPTIONS = orjson.OPT_SERIALIZE_NUMPY
_LINE_OPTIONS = _OPTIONS | orjson.OPT_APPEND_NEWLINE

_FRAME_COLUMNS = ("frame", "time", "unix_time", "width", "height", "model", "camera")
_EYE_COLUMNS = ("x", "y", "openness", "closed", "confidence")
_EYE_POINT_COLUMNS = ("inner_x", "inner_y", "outer_x", "outer_y", "gaze_x", "gaze_y")
_FACE_COLUMNS = (
    *("id", "confidence", "box_x", "box_y", "box_width", "box_height"),
    *(f"{eye}_{name}" for eye in ("right_eye", "left_eye") for name in _EYE_COLUMNS + _EYE_POINT_COLUMNS),
    *("yaw", "pitch", "roll", "position_mm_x", "position_mm_y", "position_mm_z", "blink_rate", "perclos"),
)
CSV_COLUMNS = (*_FRAME_COLUMNS, *_FACE_COLUMNS, "events", "event_details")
_NO_FACE = b"," * (len(_FACE_COLUMNS) - 1)
_NO_POINT = (None, None)


def _named(record: Any) -> dict[str, Any]:
    named = dict(zip(record._fields, record))  # noqa: B905 (a keyword doubles the cost of this call)
    named.pop("picture", None)
    return named


def to_json(value: object) -> bytes:
    """Any mix of plain values and result types."""
    return orjson.dumps(value, _named, _OPTIONS)


def json_line(result: Result, image: Path | None = None) -> bytes:
    record = result if image is None else {"image": _path_text(image), **_named(result)}
    return orjson.dumps(record, _named, _LINE_OPTIONS)


def csv_header(*, image: bool = False) -> bytes:
    return ",".join(("image", *CSV_COLUMNS) if image else CSV_COLUMNS).encode() + b"\n"


def csv_rows(result: Result, image: Path | None = None) -> bytes:
    """A row per face, or one with empty face columns. An event is on its face's row, else on the first."""
    numbers = _numbers((result.frame, result.time, result.unix_time, result.width, result.height))
    start = b"%b,%b,%b" % (numbers, result.model.encode(), result.camera.encode())  # neither can need quotes
    if image is not None:
        name = _path_text(image)
        # A spreadsheet would run such a name as a formula; "./" leaves it the same file.
        start = _text(f"./{name}" if name[0] in "=+-@\t\r" else name) + b"," + start
    rows = []
    for index, face in enumerate(result.faces):
        events = _event_cells(_events_of_row(result, index)) if result.events else b","
        rows.append(b"%b,%b,%b\n" % (start, _face_cells(face), events))
    return b"".join(rows) or b"%b,%b,%b\n" % (start, _NO_FACE, _event_cells(result.events))


def _face_cells(face: Face) -> bytes:
    return _numbers(
        (
            *(face.id, face.confidence, *face.box),
            *_eye_values(face.right_eye),
            *_eye_values(face.left_eye),
            *(face.yaw, face.pitch, face.roll, *(face.position_mm or (None, None, None))),
            *(face.blink_rate, face.perclos),
        )
    )


def _eye_values(eye: Eye) -> tuple[object, ...]:
    return eye[:5] + (eye.inner or _NO_POINT) + (eye.outer or _NO_POINT) + (eye.gaze or _NO_POINT)


def _events_of_row(result: Result, index: int) -> list[Event]:
    row_of_face: dict[int | None, int] = {face.id: row for row, face in enumerate(result.faces)}
    return [event for event in result.events if row_of_face.get(event.face_id, 0) == index]


def _event_cells(events: Sequence[Event]) -> bytes:
    return _text(" ".join(event.kind for event in events), to_json(events).decode()) if events else b","


def _numbers(values: tuple[object, ...]) -> bytes:
    # The inside of a JSON array of numbers is a CSV row, written many times faster than by the csv module.
    return orjson.dumps(values, None, _OPTIONS)[1:-1].replace(b"null", b"")


def _text(*cells: str) -> bytes:
    row = io.StringIO()
    csv.writer(row).writerow(cells)
    return row.getvalue().removesuffix("\r\n").encode()


def _path_text(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")  # a file's name need not be UTF-8
