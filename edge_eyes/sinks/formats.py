"""Results as lines of JSON or CSV. Both carry the floats exactly as the Python objects hold them."""

import csv
import io
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from edge_eyes.errors import InputError
from edge_eyes.results import Event, Eye, Face, Result
from edge_eyes.sinks.destination import is_stream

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
_GAZE_COLUMNS = ("gaze_yaw", "gaze_pitch", "looking_at_camera", "mouth_open", "screen_x", "screen_y", "state", "zone")
# Columns are only ever added at the end, for programs that count them.
CSV_COLUMNS = (*_FRAME_COLUMNS, *_FACE_COLUMNS, "events", "event_details", *_GAZE_COLUMNS, "light")
_NO_FACE, _NO_GAZE = b"," * (len(_FACE_COLUMNS) - 1), b"," * (len(_GAZE_COLUMNS) - 1)
_NO_POINT = (None, None)
_FORMULA_STARTS = tuple("=+-@\t\r")  # a spreadsheet would run such a cell

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json", ".txt", ".log", ".out", ".dat")
# Not even --format puts plain lines under one of these names.
_FOREIGN_SUFFIXES = frozenset(
    {".tsv", ".gz", ".bz2", ".xz", ".zst", ".zip", ".parquet", ".feather", ".xlsx", ".xls", ".ods", ".h5", ".npy"}
)


class LineFormat(NamedTuple):
    encode: Callable[..., bytes]  # takes a result, and for `locate` its picture's path
    header: bytes
    opening: bytes  # how a file begins that more such lines can be added to


def line_format(name: str | None, path: Path | None = None, *, image: bool = False) -> LineFormat:
    """The format called "jsonl" or "csv", else the one that the path's ending means, else JSON lines.

    Raises InputError for a folder, and for an ending that promises something else.
    """
    if path and path.is_dir():
        raise InputError(f"--output {path}: this is a folder; name a .csv or a .jsonl file")
    suffix = path.suffix.lower() if path and path.suffix[1:2].isalpha() and not is_stream(path) else ""
    is_named = name in ("jsonl", "csv")
    if suffix in _FOREIGN_SUFFIXES or not (is_named or suffix in ("", ".csv", *_JSON_SUFFIXES)):
        raise InputError(f"--output {path}: results are not written as {suffix}; name a .csv or a .jsonl file")
    if name == "csv" or (not is_named and suffix == ".csv"):
        return LineFormat(csv_rows, csv_header(image=image), csv_header(image=image))
    return LineFormat(json_line, b"", b'{"image":' if image else b'{"frame":')


def holds_results(path: Path) -> bool:
    """Whether some release of `run` or `locate` wrote this file. A table with a column of the user's own is theirs."""
    with path.open("rb") as file:
        first = file.readline(2**16)
    if first.startswith((b'{"frame":', b'{"image":')):
        return b'"faces":[' in first and b'"model":"' in first
    columns = tuple(first.decode(errors="replace").removeprefix("image,").removesuffix("\n").split(","))
    return "event_details" in columns and columns == CSV_COLUMNS[: len(columns)]


def to_json(value: object) -> bytes:
    """Any mix of plain values and result types."""
    return orjson.dumps(value, _named, _OPTIONS)


def json_line(result: Result, image: Path | None = None) -> bytes:
    """`result.to_dict()` as a line. It is spelt out since, with a live frame's cold caches, that saves a third."""
    frame, time, width, height, model, faces, events, camera, unix_time, light, _ = result
    named_faces = []
    for face in faces:
        (
            number, confidence, box, right, left, yaw, pitch, roll, position_mm, blink_rate, perclos,
            gaze_yaw, gaze_pitch, looking_at_camera, mouth_open, state, screen, zone,
        ) = face  # fmt: skip
        eyes = []
        for x, y, openness, closed, sureness, inner, outer, gaze in (right, left):
            eyes.append({
                "x": x, "y": y, "openness": openness, "closed": closed, "confidence": sureness,
                "inner": inner, "outer": outer, "gaze": gaze,
            })  # fmt: skip
        named_faces.append({
            "id": number, "confidence": confidence, "box": box, "right_eye": eyes[0], "left_eye": eyes[1],
            "yaw": yaw, "pitch": pitch, "roll": roll, "position_mm": position_mm,
            "blink_rate": blink_rate, "perclos": perclos, "gaze_yaw": gaze_yaw, "gaze_pitch": gaze_pitch,
            "looking_at_camera": looking_at_camera, "mouth_open": mouth_open,
            "state": state, "screen": screen, "zone": zone,
        })  # fmt: skip
    record = {
        "frame": frame, "time": time, "width": width, "height": height, "model": model, "faces": named_faces,
        "events": events, "camera": camera, "unix_time": unix_time, "light": light,
    }  # fmt: skip
    return orjson.dumps(record if image is None else {"image": _path_text(image), **record}, _named, _LINE_OPTIONS)


def _named(record: Any) -> dict[str, Any]:
    return {name: value for name, value in zip(record._fields, record, strict=True) if name != "picture"}


def csv_header(*, image: bool = False) -> bytes:
    return ",".join(("image", *CSV_COLUMNS) if image else CSV_COLUMNS).encode() + b"\n"


def csv_rows(result: Result, image: Path | None = None) -> bytes:
    """A row per face, or one with empty face columns. An event is on its face's row, else on the first."""
    numbers = _numbers((result.frame, result.time, result.unix_time, result.width, result.height))
    start = b"%b,%b,%b" % (numbers, result.model.encode(), result.camera.encode())  # neither can need quotes
    if image is not None:
        name = _path_text(image)
        start = _text(f"./{name}" if name.startswith(_FORMULA_STARTS) else name) + b"," + start  # the same file
    light, rows = (result.light or "").encode(), []
    for index, face in enumerate(result.faces):
        events = _event_cells(_events_of_row(result, index)) if result.events else b","
        rows.append(b"%b,%b,%b,%b,%b\n" % (start, _face_cells(face), events, _gaze_cells(face), light))
    return b"".join(rows) or b"%b,%b,%b,%b,%b\n" % (start, _NO_FACE, _event_cells(result.events), _NO_GAZE, light)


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


def _gaze_cells(face: Face) -> bytes:
    gaze = face.gaze_yaw, face.gaze_pitch, face.looking_at_camera, face.mouth_open, *(face.screen or _NO_POINT)
    zone = _text(f"'{face.zone}" if face.zone.startswith(_FORMULA_STARTS) else face.zone) if face.zone else b""
    return b"%b,%b,%b" % (_numbers(gaze), (face.state or "").encode(), zone)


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
