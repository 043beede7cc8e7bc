"""The arithmetic before and after each of the cascade's networks."""

import math

import numpy as np
from numba import boolean, float32, float64, int8
from numpy.typing import NDArray

from edge_eyes.methods.cascade import layout
from edge_eyes.methods.geometry import place_of
from edge_eyes.methods.signals import (
    GAP,
    INNER,
    LEFT,
    OUTER,
    PITCH,
    PUPIL,
    RIGHT,
    ROLL,
    SCORE,
    SEEN,
    SHUT,
    SIZE,
    YAW,
    Landmarks,
    X,
    Y,
)
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import PIXELS, entry, part
from edge_eyes.runtime.sampling import Floats, quantise, sample_patch, standardise

Bytes = NDArray[np.int8]
Doubles = NDArray[np.float64]


@part
def sample_view(pixels: Picture, landmarks: Landmarks, pitch: float, index: int, batch: int, patch: Floats) -> None:
    """A batch of one is the face, and a batch of two is the right eye and then the left one, mirrored."""
    step, centre = pitch * landmarks[SIZE], X if batch == 1 else (RIGHT, LEFT)[index] + PUPIL
    step_x, step_y = step * math.cos(landmarks[ROLL]), step * math.sin(landmarks[ROLL])
    sample_patch(pixels, landmarks[centre], landmarks[centre + 1], step_x, step_y, index == 1, patch)
    standardise(patch)


@entry(int8[:, ::1], float64, float64, float64, float32[:, ::1], float32[::1], PIXELS, float64[::1])
def look(
    inputs: Bytes,
    scale: float,
    zero_point: float,
    pitch: float,
    patch: Floats,
    flat: Floats,
    pixels: Picture,
    landmarks: Landmarks,
) -> None:
    """Fill a network's inputs (batch, n). `patch` (rows, columns) and `flat` (n,) are the same working space."""
    for index in range(len(inputs)):
        sample_view(pixels, landmarks, pitch, index, len(inputs), patch)
        quantise(flat, scale, zero_point, inputs[index])


@part
def _point(said: Bytes, units: Doubles, output: int, side: int, axis: complex) -> complex:
    """An answer along the patch's axes, as an offset in the picture."""
    return complex(side * said[output] * units[output], said[output + 1] * units[output + 1]) * axis


@part
def _put(landmarks: Landmarks, index: int, point: complex) -> None:
    landmarks[index], landmarks[index + 1] = point.real, point.imag


@entry(int8[:, ::1], float64[::1], float64[::1])
def take_face(outputs: Bytes, units: Doubles, landmarks: Landmarks) -> tuple[float, float]:
    """Move the landmarks to the face network's answer. Returns its score, and how far it moved in face sizes."""
    said, centre, size, roll = outputs[0], complex(landmarks[X], landmarks[Y]), landmarks[SIZE], landmarks[ROLL]
    axis = complex(size * math.cos(roll), size * math.sin(roll))
    right = centre + _point(said, units, layout.FACE_RIGHT_EYE, 1, axis)
    left = centre + _point(said, units, layout.FACE_LEFT_EYE, 1, axis)
    mouth = centre + _point(said, units, layout.FACE_MOUTH, 1, axis)
    _put(landmarks, RIGHT + PUPIL, right)
    _put(landmarks, LEFT + PUPIL, left)
    x, y, new_size, new_roll = place_of(right.real, right.imag, left.real, left.imag, mouth.real, mouth.imag)
    landmarks[X], landmarks[Y], landmarks[SIZE], landmarks[ROLL] = x, y, max(new_size, 1.0), new_roll
    landmarks[YAW] = said[layout.FACE_YAW] * units[layout.FACE_YAW]
    landmarks[PITCH] = said[layout.FACE_PITCH] * units[layout.FACE_PITCH]
    landmarks[SCORE] = said[layout.FACE_SCORE] * units[layout.FACE_SCORE]
    moved = math.sqrt((x - centre.real) ** 2 + (y - centre.imag) ** 2 + (new_size - size) ** 2) / size
    return landmarks[SCORE], max(moved, 0.7 * abs(new_roll - roll))


@entry(int8[:, ::1], float64[::1], float64, boolean, float64[::1])
def take_eyes(outputs: Bytes, units: Doubles, shut_above: float, blend: bool, landmarks: Landmarks) -> None:
    """Move both eyes to an eye network's answer.

    With `blend`, lids and scores are averaged with the stage before, which saw more of the eye's surroundings.
    """
    size = landmarks[SIZE]
    axis = complex(size * math.cos(landmarks[ROLL]), size * math.sin(landmarks[ROLL]))
    for index in range(2):
        said, eye, side = outputs[index], (RIGHT, LEFT)[index], 1 - 2 * index
        centre = complex(landmarks[eye + PUPIL], landmarks[eye + PUPIL + 1])
        _put(landmarks, eye + PUPIL, centre + _point(said, units, layout.EYE_PUPIL, side, axis))
        _put(landmarks, eye + OUTER, centre + _point(said, units, layout.EYE_OUTER, side, axis))
        _put(landmarks, eye + INNER, centre + _point(said, units, layout.EYE_INNER, side, axis))
        for field, output in ((GAP, layout.EYE_GAP), (SEEN, layout.EYE_SCORE), (SHUT, layout.EYE_SHUT)):
            value = said[output] * units[output] - (shut_above if field == SHUT else 0)
            landmarks[eye + field] = 0.6 * value + 0.4 * landmarks[eye + field] if blend else value
