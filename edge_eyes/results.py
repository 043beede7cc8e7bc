"""What users get back. Read fields by name: later releases add more.

Coordinates are pixels, with (0, 0) the centre of the top-left pixel. Left and right are the person's own.
What cannot be told is None.
"""

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from edge_eyes.picture import Picture

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # x, y, width, height
EventKind = Literal[
    "face_found",
    "face_lost",
    "blink",
    "eyes_shut",
    "eyes_opened",
    "camera_lost",
    "camera_found",
    "long_blink",
    "yawn",
    "looked_away",
    "looked_back",
    "distracted",
    "dwell",
    "eyes_hidden",
    "eyes_visible",
]
State = Literal["attentive", "looking_away", "drowsy", "asleep", "eyes_hidden"]
Light = Literal["ok", "dark", "bright"]


class Eye(NamedTuple):
    x: float  # the pupil's centre
    y: float
    openness: float | None = None  # 0 is shut, 1 is fully open
    closed: bool | None = None  # None while the eye is hidden
    confidence: float | None = None  # that x, y is a pupil in sight; low for a hidden or shut eye
    inner: Point | None = None  # the eye's corners
    outer: Point | None = None
    gaze: Point | None = None  # the pupil's offset from between the corners, in eye widths; right and down are +


class Face(NamedTuple):
    id: int
    confidence: float | None
    box: Box
    right_eye: Eye
    left_eye: Eye
    yaw: float | None = None  # degrees; + is turned towards the picture's right
    pitch: float | None = None  # + is up
    roll: float | None = None  # + is clockwise in the picture
    position_mm: tuple[float, float, float] | None = None  # between the eyes: right, down and away from the camera
    blink_rate: float | None = None  # per minute
    perclos: float | None = None  # share of recent time with the eyes shut, 0 to 1
    gaze_yaw: float | None = None  # degrees, head and eyes together; 0 is into the lens, + is the picture's right
    gaze_pitch: float | None = None  # + is up
    looking_at_camera: bool | None = None
    mouth_open: float | None = None  # 0 is shut; above 0.5 is wider than in speech
    state: State | None = None  # from a Tracker
    screen: Point | None = None  # with a calibration: where on the screen, from 0 to 1
    zone: str | None = None  # with a calibration: the name of the zone looked at

    def to_dict(self) -> dict[str, Any]:
        """This face as the JSON line holds it: dicts, lists and plain values."""
        return _fields_of(self)


class Event(NamedTuple):
    kind: EventKind
    time: float
    face_id: int | None = None
    duration: float | None = None  # seconds that the closure, look away, yawn, rest or hiding has lasted
    closed: bool | None = None  # the last eye state and pitch, for face_lost
    pitch: float | None = None
    screen: Point | None = None  # where the gaze rests, for dwell
    zone: str | None = None


class Result(NamedTuple):
    """One frame's answer, or with `camera == "lost"` the news that there are no frames."""

    frame: int
    time: float  # seconds since the first frame
    width: int
    height: int
    model: str  # the version of the model that answered
    faces: list[Face]
    events: list[Event]
    camera: Literal["ok", "lost"] = "ok"
    unix_time: float | None = None  # live sources only
    light: Light | None = None  # of the face, if there is one
    picture: "Picture | None" = None  # with watch(pictures=True): the caller's own copy, which never goes into JSON

    def to_dict(self) -> dict[str, Any]:
        """What the JSON line holds, which is all but the picture: dicts, lists and plain values."""
        return _fields_of(self)


def _fields_of(record: Eye | Face | Event | Result) -> dict[str, Any]:
    return {name: _plain(value) for name, value in zip(record._fields, record, strict=True) if name != "picture"}


def _plain(value: object) -> object:
    if isinstance(value, Eye | Face | Event):
        return _fields_of(value)
    return [_plain(item) for item in value] if isinstance(value, tuple | list) else value
