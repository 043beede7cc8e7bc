"""Turns landmarks into the Face that users get. A tracker's kernel is built from the same parts."""

import math
from typing import Any, get_args

import numpy as np
from numba import int64
from numpy.typing import NDArray

from edge_eyes.errors import InputError
from edge_eyes.lens import Lens
from edge_eyes.methods.geometry import angle_of, box_around, length_of, wrapped
from edge_eyes.methods.landmarks import LANDMARKS, Landmarks
from edge_eyes.results import Eye, Face, Point, State
from edge_eyes.runtime.jit import Record, array_of, entry, inner, record
from edge_eyes.runtime.objects import id_in_kernels, item_of, named_tuple

FIELD_OF_VIEW = Lens().field_of_view
EYE_DISTANCE_MM = 63.0
USUAL_GAP = 0.30  # between an open eye's lids, over its width
SHUT_GAP = 0.06
AT_CAMERA = 10.0  # degrees of gaze from the lens
TURNED, PROFILE = 35.0, 65.0  # degrees of yaw, over which the pupils cease to tell distance and roll
WIDEST_RAY = math.radians(85)

OPTICS = record(
    centre_x=float,
    centre_y=float,
    focal_length=float,  # pixels
    distortion=float,  # as in Lens
    eye_distance_mm=float,
    distance_scale=float,
)
VERDICT = record(  # on one eye
    seen=float,  # a probability
    shut=float,  # a logit
    in_sight=bool,
    judged=bool,  # in sight, and clear enough to tell its lids
    closed=bool,  # by its looks
    lowered=bool,  # it looks closed, but on someone who is seen to be awake
)
VERDICTS = record(right=VERDICT, left=VERDICT)

STATES: tuple[State | None, ...] = (None, *get_args(State))
UNKNOWN, ATTENTIVE, LOOKING_AWAY, DROWSY, ASLEEP, HIDDEN = range(len(STATES))
_eye_class, _face_class, _states = (
    id_in_kernels("Eye", Eye),
    id_in_kernels("Face", Face),
    id_in_kernels("states", STATES),
)


def optics_for(
    height: int,
    width: int,
    field_of_view: float,
    eye_distance_mm: float,
    distortion: float = 0.0,
    distance_scale: float = 1.0,
) -> NDArray[np.void]:
    """What turns pixels into millimetres, as one OPTICS record. Raises InputError for a setting out of range."""
    lens = Lens(check_number("field_of_view", field_of_view, below=180), distortion)
    optics = np.zeros(1, OPTICS)
    optics["centre_x"], optics["centre_y"] = (width - 1) / 2, (height - 1) / 2
    optics["distortion"] = check_number("lens_distortion", distortion, below=1, or_zero=True)
    optics["focal_length"] = lens.focal_length(width)
    optics["eye_distance_mm"] = check_number("eye_distance_mm", eye_distance_mm)
    optics["distance_scale"] = check_number("distance_scale", distance_scale)
    return optics


def check_number(name: str, value: object, below: float = math.inf, or_zero: bool = False) -> float:
    is_number = isinstance(value, int | float | np.integer | np.floating)
    if is_number and (0 < value < min(below, 1e30) or (or_zero and value == 0)):  # type: ignore[operator]
        return float(value)  # type: ignore[arg-type]
    limits = ("of 0 or more" if or_zero else "above 0") + ("" if below == math.inf else f" and below {below:g}")
    raise InputError(f"{name} must be a number {limits}, not {value!r}")


def check_range(name: str, value: float | None, below: float = math.inf) -> None:
    """For a setting that may be left out."""
    if value is not None:
        check_number(name, value, below)


def check_count(name: str, value: int) -> int:
    if not (isinstance(value, (int, np.integer)) and value > 0):
        raise InputError(f"{name} must be a whole number above 0, not {value!r}")
    return value


@inner
def clamp(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


@inner
def _probability(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


@inner
def _rounded(value: float) -> float:
    return np.rint(value * 1000) / 1000  # type: ignore[no-any-return]  # more digits would only lengthen the output


@inner
def _known(value: float) -> float | None:
    return None if math.isnan(value) else _rounded(value)


@inner
def _point(x: float, y: float) -> Point:
    return _rounded(x), _rounded(y)


@inner
def _is_format_1(face: Record) -> bool:
    return math.isnan(face.mouth_seen)


@inner
def judge_eye(
    face: Record, eye: Record, other: Record, optics: Record, open_gap: float, shut_above: float, verdict: Record
) -> None:
    """Fill a VERDICT. `open_gap` is this person's usual one, and `shut_above` a logit."""
    off_x, off_y = abs(eye.pupil_x - optics.centre_x), abs(eye.pupil_y - optics.centre_y)
    in_picture = off_x <= optics.centre_x + 0.5 and off_y <= optics.centre_y + 0.5
    verdict.seen = _probability(eye.seen) if in_picture or math.isnan(eye.seen) else 0.0
    # It takes more to call eyes shut that are narrow anyway, and less for wide ones.
    verdict.shut = eye.shut - max(20 * (USUAL_GAP - open_gap), -1.0)
    if _is_format_1(face):
        # Its networks see one eye alone. The other settles a doubtful one, and a lowered head calls for caution.
        verdict.shut += 0.4 * clamp(other.shut, -3.0, 3.0) * _probability(other.seen)
        verdict.shut -= 0.06 * clamp(-8 - face.pitch, 0.0, 15.0)
    verdict.in_sight = verdict.judged = verdict.seen >= 0.5
    verdict.closed = verdict.in_sight and verdict.shut > shut_above


@inner
def shows_gaze(eyes: Record) -> bool:
    """Whether an eye is in sight and open."""
    return bool((eyes.right.in_sight and not eyes.right.closed) or (eyes.left.in_sight and not eyes.left.closed))


@inner
def _eye_of(eye: Record, verdict: Record, open_gap: float, roll: float) -> Any:
    shut = _probability(verdict.shut)
    openness = clamp((eye.gap - SHUT_GAP) / (open_gap - SHUT_GAP), 0.0, 1.0) * (1 - shut)
    width = max(math.sqrt((eye.inner_x - eye.outer_x) ** 2 + (eye.inner_y - eye.outer_y) ** 2), 1e-3)
    off_x = (eye.pupil_x - (eye.inner_x + eye.outer_x) / 2) / width
    off_y = (eye.pupil_y - (eye.inner_y + eye.outer_y) / 2) / width
    cos, sin = math.cos(roll), math.sin(roll)
    gaze = _point(off_x * cos + off_y * sin, off_y * cos - off_x * sin)
    fields = (
        _rounded(eye.pupil_x),
        _rounded(eye.pupil_y),
        _rounded(openness) if verdict.judged else None,
        (verdict.closed and not verdict.lowered) if verdict.judged else None,
        _known(verdict.seen * (1 - 0.8 * shut)),
        _point(eye.inner_x, eye.inner_y) if verdict.in_sight else None,
        _point(eye.outer_x, eye.outer_y) if verdict.in_sight else None,
        gaze if verdict.in_sight and not verdict.closed else None,
    )
    return named_tuple(_eye_class(), fields)


@inner
def _through_pinhole(x: float, y: float, optics: Record) -> complex:
    """Where a lens without distortion would put a point, from the picture's centre."""
    offset = complex(x - optics.centre_x, y - optics.centre_y)
    if optics.distortion == 0 or offset == 0:
        return offset
    k, radius = 1 - optics.distortion, abs(offset) / optics.focal_length
    return complex(offset * (math.tan(min(math.atan(k * radius) / k, WIDEST_RAY)) / radius))


@inner
def _share_of_profile(face: Record) -> float:
    """From 0 to 1. A model of format 1 was never shown a profile, and its face size is no surer than its pupils."""
    return 0.0 if _is_format_1(face) else clamp((abs(face.yaw) - TURNED) / (PROFILE - TURNED), 0.0, 1.0)


@inner
def mm_per_pixel(face: Record, optics: Record) -> float:
    """At the eyes. It comes from their distance, and towards a profile from the face's height instead."""
    right = _through_pinhole(face.right.pupil_x, face.right.pupil_y, optics)
    left = _through_pinhole(face.left.pupil_x, face.left.pupil_y, optics)
    foreshortening = 1.0 if math.isnan(face.yaw) else math.cos(math.radians(face.yaw))
    scale, share = foreshortening / max(length_of(left - right), 1.0), _share_of_profile(face)
    if share > 0:
        top = _through_pinhole(face.x, face.y - face.size / 2, optics)
        bottom = _through_pinhole(face.x, face.y + face.size / 2, optics)
        scale += share * (1 / max(abs(bottom - top), 1.0) - scale)
    return float(optics.eye_distance_mm * scale)


@inner
def _roll(face: Record) -> float:
    roll = angle_of(face.left.pupil_x - face.right.pupil_x, face.left.pupil_y - face.right.pupil_y)
    roll += _share_of_profile(face) * wrapped(face.roll - roll)
    return math.degrees(wrapped(roll))


@inner
def _pose_fields(face: Record, scale: float, optics: Record) -> tuple[Any, ...]:
    """Face's yaw, pitch, roll and position_mm. `scale` is in millimetres a pixel."""
    right, left = face.right, face.left
    between = _through_pinhole((right.pupil_x + left.pupil_x) / 2, (right.pupil_y + left.pupil_y) / 2, optics)
    away = optics.focal_length * scale * optics.distance_scale
    position = _rounded(between.real * scale), _rounded(between.imag * scale), _rounded(away)
    return _known(face.yaw), _known(face.pitch), _rounded(_roll(face)), position


@inner
def mouth_opening(face: Record) -> float:
    """From 0 to 1, or NaN for a mouth that is not seen."""
    return clamp(face.mouth_open, 0.0, 1.0) if face.mouth_seen > 0 else math.nan


@inner
def is_at_camera(face: Record, within: float) -> bool:
    return bool(face.gaze_yaw**2 + face.gaze_pitch**2 <= within**2)


@inner
def _gaze_fields(face: Record, eyes: Record, at_camera: bool) -> tuple[Any, ...]:
    """Face's gaze_yaw, gaze_pitch, looking_at_camera and mouth_open."""
    shown, can_tell = shows_gaze(eyes), (eyes.right.in_sight or eyes.left.in_sight) and not math.isnan(face.gaze_yaw)
    return (
        _known(face.gaze_yaw if shown else math.nan),
        _known(face.gaze_pitch if shown else math.nan),
        at_camera if can_tell else None,
        _known(mouth_opening(face)),
    )


@inner
def face_of(
    face_id: int, face: Record, eyes: Record, open_gap: float, scale: float, optics: Record, past: tuple[Any, ...]
) -> Any:
    """The Face itself. `past` is its blink rate and PERCLOS or NaN, whether it looks at the camera, and its state."""
    blink_rate, perclos, at_camera, state = past
    x, y, width, height = box_around(face.x, face.y, face.size)
    box = _rounded(x), _rounded(y), _rounded(width), _rounded(height)
    right, left = (
        _eye_of(face.right, eyes.right, open_gap, face.roll),
        _eye_of(face.left, eyes.left, open_gap, face.roll),
    )
    fields = (face_id, _known(_probability(face.score)), box, right, left) + _pose_fields(face, scale, optics)  # noqa: RUF005
    signals = (_known(blink_rate), _known(perclos)) + _gaze_fields(face, eyes, at_camera)  # noqa: RUF005
    return named_tuple(_face_class(), fields + signals + (item_of(_states(), state), None, None))


@entry(int64, array_of(LANDMARKS), array_of(OPTICS), array_of(VERDICTS))
def _still_face(face_id: int, landmarks: Landmarks, cameras: NDArray[np.void], scratch: NDArray[np.void]) -> Any:
    face: Record = landmarks[0]
    eyes: Record = scratch[0]
    optics = cameras[0]
    judge_eye(face, face.right, face.left, optics, USUAL_GAP, 0.0, eyes.right)
    judge_eye(face, face.left, face.right, optics, USUAL_GAP, 0.0, eyes.left)
    past = math.nan, math.nan, shows_gaze(eyes) and is_at_camera(face, AT_CAMERA), UNKNOWN
    return face_of(face_id, face, eyes, USUAL_GAP, mm_per_pixel(face, optics), optics, past)


def still_face(face_id: int, landmarks: Landmarks, optics: NDArray[np.void]) -> Face:
    """A face with no past, and so with no blink rate, PERCLOS or state."""
    face: Face = _still_face(face_id, landmarks, optics, np.zeros(1, VERDICTS))
    return face
