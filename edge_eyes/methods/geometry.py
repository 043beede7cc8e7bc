"""Where a face is: the frame of reference that every stage samples in and answers in."""

import math
from typing import NamedTuple

import numpy as np

from edge_eyes.results import Box
from edge_eyes.runtime.jit import inner, part

MOUTH_SHARE = 0.35  # a face's centre lies this far from between the eyes towards the mouth
BOX_SIDE, BOX_RISE = 2.6, 0.065  # a Viola-Jones box, in face sizes: its side, and its centre above the face's


class Place(NamedTuple):
    x: float
    y: float
    size: float  # the eye distance, or 0.92 x the eyes-to-mouth distance if more, so steady as the head turns
    roll: float  # radians, clockwise


@inner
def length_of(offset: complex) -> float:
    """`abs` would call the C library, which is dear with a cold cache."""
    return math.sqrt(offset.real**2 + offset.imag**2)


@inner
def wrapped(radians: float) -> float:
    """The same angle from -pi to pi."""
    return float(radians - math.tau * np.rint(radians / math.tau))


@inner
def angle_of(x: float, y: float) -> float:
    """In single precision, since atan2's tables for double precision are slow to fetch into a cold cache."""
    return float(math.atan2(np.float32(y), np.float32(x)))


@part
def place_of(
    right_x: float, right_y: float, left_x: float, left_y: float, mouth_x: float, mouth_y: float
) -> tuple[float, float, float, float]:
    """The fields of a `Place`, from both eyes and the middle of the mouth."""
    across_x, across_y = left_x - right_x, left_y - right_y
    x, y = (right_x + left_x) / 2, (right_y + left_y) / 2
    down_x, down_y = mouth_x - x, mouth_y - y
    size = math.sqrt(max(across_x**2 + across_y**2, 0.92**2 * (down_x**2 + down_y**2)))
    return x + MOUTH_SHARE * down_x, y + MOUTH_SHARE * down_y, size, angle_of(across_x + down_y, across_y - down_x)


@part
def box_around(x: float, y: float, size: float) -> Box:
    side = BOX_SIDE * size
    return x - side / 2, y - BOX_RISE * size - side / 2, side, side


def place_in(box: Box) -> Place:
    x, y, width, height = box
    size = math.sqrt(width * height) / BOX_SIDE
    return Place(x + width / 2, y + height / 2 + BOX_RISE * size, size, 0.0)
