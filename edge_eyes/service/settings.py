"""The keywords of `watch` beyond its source's, spelt out so that a type checker knows them. See docs/run.md."""

import os
from typing import TYPE_CHECKING, Literal, TypedDict

if TYPE_CHECKING:
    from edge_eyes.methods.registry import Model
    from edge_eyes.tracking.calibration import Calibration

PathLike = str | os.PathLike[str]

LOOPBACK = "127.0.0.1"
PREVIEW_PORT = 8765
OPENTRACK_PORT = 4242


class TrackerSettings(TypedDict, total=False):
    """Those of `Tracker`."""

    max_faces: int
    method: str | None
    detector: str
    model: "Model | None"
    min_eye_distance: float | None
    smoothing: float
    field_of_view: float | None
    lens_distortion: float
    eye_distance_mm: float
    calibration: "Calibration | PathLike | None"
    perclos_window: float
    eyes_shut_after: float
    long_blink_after: float
    yawn_after: float
    hidden_after: float
    drowsy_perclos: float
    away_angle: float
    away_after: float
    distracted_after: float
    distracted_total: float
    distracted_window: float
    dwell_after: float


class OutputSettings(TypedDict, total=False):
    """Where results go besides the caller. All are off unless given."""

    output: PathLike | None
    format: Literal["jsonl", "csv", "none"] | None  # without `output`, lines go to stdout
    status_line: bool
    annotate: PathLike | None
    annotate_clusters: bool
    preview: bool | int | str | None  # True, a port or HOST:PORT
    opentrack: int | str | None
    mqtt: str | None
    mqtt_password_file: PathLike | None
    mqtt_ca: PathLike | None
    mqtt_cert: PathLike | None
    mqtt_key: PathLike | None
    mqtt_interval: float
    device_id: str | None
    systemd: bool  # tell $NOTIFY_SOCKET that the loop is ready and alive


class Settings(TrackerSettings, OutputSettings, total=False):
    pass
