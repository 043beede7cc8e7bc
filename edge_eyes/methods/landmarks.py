"""What a method finds of one face in one frame: a record, which kernels read and write in place.

Python holds it as an array of shape (1,). A kernel takes `face = landmarks[0]` and reads `face.right.pupil_x`.
Points are pixels of the picture. What is not known is NaN.
"""

import struct
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from edge_eyes.methods.geometry import Place
from edge_eyes.runtime.jit import record

Landmarks = NDArray[np.void]

EYE = record(
    pupil_x=float,
    pupil_y=float,
    outer_x=float,  # the corners
    outer_y=float,
    inner_x=float,
    inner_y=float,
    gap=float,  # between the lids, over the eye's width
    seen=float,  # a logit
    shut=float,  # a logit
)
LANDMARKS = record(
    x=float,  # the fields of a Place
    y=float,
    size=float,
    roll=float,
    yaw=float,  # degrees, about the face's own upright
    pitch=float,
    score=float,  # a logit
    right=EYE,
    left=EYE,
    gaze_yaw=float,  # degrees, along the picture's axes
    gaze_pitch=float,
    mouth_open=float,  # 0 to 1
    mouth_seen=float,  # a logit
    velocity_x=float,  # pixels a frame, by which the cascade predicts the next place
    velocity_y=float,
    last_speed=float,  # the same for the frame before, as a length
    # When the face network overrules a doubtful frame, its score stands for some more frames that are about as good.
    vouched_score=float,
    vouched_above=float,  # the tracker network's logit
    vouched_frames=float,
)
_PLACE = struct.Struct(f"{len(Place._fields)}d")  # several times quicker than `item`, which unpacks every field
_UNKNOWN = np.full(LANDMARKS.itemsize // 8, np.nan)


def landmarks_at(place: Place) -> Landmarks:
    """Landmarks that hold nothing yet but where to look."""
    values = _UNKNOWN.copy()
    values[: len(place)] = place
    return values.view(LANDMARKS)


def place_at(landmarks: Landmarks) -> Place:
    return Place._make(_PLACE.unpack_from(landmarks.tobytes()))


def score_of(landmarks: Landmarks) -> float:
    return float(landmarks["score"].item())


def rescale(landmarks: Landmarks, zoom: float) -> None:
    """Carry the landmarks over to a picture `zoom` times as large."""
    for field in ("x", "y", "size", "velocity_x", "velocity_y"):
        landmarks[field] *= zoom
    for eye in ("right", "left"):
        for field in ("pupil_x", "pupil_y", "outer_x", "outer_y", "inner_x", "inner_y"):
            landmarks[eye][field] *= zoom


def is_among(faces: Iterable[Landmarks], x: float, y: float, size: float) -> bool:
    """Whether a face at this place would be one of these faces, or a part of one."""
    for landmarks in faces:
        own_x, own_y, own_size, _ = _PLACE.unpack_from(landmarks.tobytes())
        if (x - own_x) ** 2 + (y - own_y) ** 2 < (0.9 * max(size, own_size)) ** 2:
            return True
    return False
