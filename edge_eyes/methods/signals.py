"""Turns landmarks into the Face that users get."""

import math

import numpy as np
from numba import float64
from numpy.typing import NDArray

from edge_eyes.errors import InputError
from edge_eyes.methods.geometry import box_around
from edge_eyes.results import Eye, Face
from edge_eyes.runtime.jit import entry, part

X, Y, SIZE, ROLL, YAW, PITCH, SCORE = range(7)
PUPIL, OUTER, INNER, GAP, SEEN, SHUT = 0, 2, 4, 6, 7, 8
RIGHT, LEFT, LENGTH = 7, 16, 25
Landmarks = NDArray[np.float64]
FIELD_OF_VIEW = 62.2  # degrees across the picture; a Camera Module 2's
EYE_DISTANCE_MM = 63.0
USUAL_GAP = 0.30  # between an open eye's lids, over its width
SHUT_GAP = 0.06
# `work_out` fills one array, which is the quickest way out of a kernel: the right eye, the left eye, then the face.
LEFT_FIGURES, FACE_FIGURES, FIGURES = 12, 24, 36
SHUT_FIGURE, GAP_FIGURE = 3, 35  # an eye's logit of being shut, and the wider eye's gap
_new = tuple.__new__  # twice as quick as a NamedTuple's own constructor


def optics_for(height: int, width: int, field_of_view: float, eye_distance_mm: float) -> NDArray[np.float64]:
    """What turns pixels into millimetres: the picture's centre, the focal length in pixels, and the eye distance."""
    check_range("field_of_view", field_of_view, below=180)
    check_range("eye_distance_mm", eye_distance_mm)
    focal_length = width / 2 / math.tan(math.radians(field_of_view) / 2)
    return np.array([(width - 1) / 2, (height - 1) / 2, focal_length, eye_distance_mm])


def check_range(name: str, value: float | None, below: float = math.inf) -> None:
    if value is not None and not (isinstance(value, (int, float, np.number)) and 0 < value < below):
        limit = "" if below == math.inf else f" and below {below:g}"
        raise InputError(f"{name} must be a number above 0{limit}, not {value!r}")


def check_count(name: str, value: int) -> int:
    if not (isinstance(value, (int, np.integer)) and value > 0):
        raise InputError(f"{name} must be a whole number above 0, not {value!r}")
    return value


@part
def _probability(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


@part
def _work_out_eye(
    landmarks: Landmarks, eye: int, other: int, open_gap: float, optics: NDArray[np.float64], out: Landmarks
) -> None:
    x, y = landmarks[eye + PUPIL], landmarks[eye + PUPIL + 1]
    seen = _probability(landmarks[eye + SEEN])
    if not (0 <= x + 0.5 <= 2 * optics[0] + 1 and 0 <= y + 0.5 <= 2 * optics[1] + 1):
        seen = 0.0  # beyond the frame's edge
    # Lids mostly move together, so the other eye settles a doubtful one. A wink is beyond doubt.
    support = min(max(landmarks[other + SHUT], -3.0), 3.0) * _probability(landmarks[other + SEEN])
    # It takes more to call eyes shut that are narrow anyway, or that look down, and less for wide ones.
    caution = max(20 * (USUAL_GAP - open_gap), -1.0) + 0.06 * min(max(0.0, -8 - landmarks[PITCH]), 15.0)
    shut = landmarks[eye + SHUT] + 0.4 * support - caution
    out[0], out[1] = x, y
    out[2] = min(max((landmarks[eye + GAP] - SHUT_GAP) / (open_gap - SHUT_GAP), 0.0), 1.0) * _probability(-shut)
    out[3], out[4], out[5] = shut, seen * (1 - 0.8 * _probability(shut)), seen
    inner_x, inner_y = landmarks[eye + INNER], landmarks[eye + INNER + 1]
    outer_x, outer_y = landmarks[eye + OUTER], landmarks[eye + OUTER + 1]
    out[6], out[7], out[8], out[9] = inner_x, inner_y, outer_x, outer_y
    width = max(math.hypot(inner_x - outer_x, inner_y - outer_y), 1e-3)
    off_x, off_y = (x - (inner_x + outer_x) / 2) / width, (y - (inner_y + outer_y) / 2) / width
    cos, sin = math.cos(landmarks[ROLL]), math.sin(landmarks[ROLL])
    out[10], out[11] = off_x * cos + off_y * sin, off_y * cos - off_x * sin


@entry(float64[::1], float64, float64[::1], float64[::1])
def work_out(landmarks: Landmarks, open_gap: float, optics: NDArray[np.float64], figures: NDArray[np.float64]) -> None:
    """Fill figures (FIGURES,) in the order that `to_eye` and `to_face` unpack them."""
    _work_out_eye(landmarks, RIGHT, LEFT, open_gap, optics, figures)
    _work_out_eye(landmarks, LEFT, RIGHT, open_gap, optics, figures[LEFT_FIGURES:])
    face = figures[FACE_FIGURES:]
    face[0] = _probability(landmarks[SCORE])
    face[1], face[2], face[3], face[4] = box_around(landmarks[X], landmarks[Y], landmarks[SIZE])
    right_x, right_y, left_x, left_y = landmarks[RIGHT], landmarks[RIGHT + 1], landmarks[LEFT], landmarks[LEFT + 1]
    face[5], face[6] = landmarks[YAW], landmarks[PITCH]
    face[7] = math.degrees(math.atan2(left_y - right_y, left_x - right_x))
    foreshortening = 1.0 if math.isnan(landmarks[YAW]) else math.cos(math.radians(landmarks[YAW]))
    mm_per_pixel = optics[3] * foreshortening / max(math.hypot(left_x - right_x, left_y - right_y), 1.0)
    face[8] = ((right_x + left_x) / 2 - optics[0]) * mm_per_pixel
    face[9] = ((right_y + left_y) / 2 - optics[1]) * mm_per_pixel
    face[10] = optics[2] * mm_per_pixel
    figures[GAP_FIGURE] = max(landmarks[RIGHT + GAP], landmarks[LEFT + GAP])
    for index in range(len(figures)):
        figures[index] = np.rint(figures[index] * 1000) / 1000  # more digits would only lengthen the output


def to_eye(figures: list[float], first: int, shut_above: float) -> Eye:
    own = figures[first : first + LEFT_FIGURES]
    x, y, openness, shut, confidence, seen, inner_x, inner_y, outer_x, outer_y, gaze_x, gaze_y = own
    if shut != shut:  # NaN: the method knows only the pupil
        return Eye(x, y)
    if seen < 0.5:
        return Eye(x, y, confidence=confidence)
    closed = shut > shut_above
    gaze = None if closed else (gaze_x, gaze_y)
    return _new(Eye, (x, y, openness, closed, confidence, (inner_x, inner_y), (outer_x, outer_y), gaze))


def to_face(
    face_id: int, right: Eye, left: Eye, figures: list[float], blink_rate: float | None, perclos: float | None
) -> Face:
    confidence, x, y, width, height, yaw, pitch, roll, across, down, away, _ = figures[FACE_FIGURES:]
    return _new(
        Face,
        (
            face_id,
            confidence if confidence == confidence else None,
            (x, y, width, height),
            right,
            left,
            yaw if yaw == yaw else None,
            pitch if pitch == pitch else None,
            roll,
            (across, down, away),
            blink_rate,
            perclos,
            *(None,) * 7,
        ),
    )


def still_face(face_id: int, landmarks: Landmarks, optics: NDArray[np.float64]) -> Face:
    """A face with no past."""
    scratch = np.empty(FIGURES)
    work_out(landmarks.view(np.float64), USUAL_GAP, optics, scratch)
    figures = scratch.tolist()
    return to_face(face_id, to_eye(figures, 0, 0.0), to_eye(figures, LEFT_FIGURES, 0.0), figures, None, None)
