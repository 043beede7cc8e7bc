"""Directions as degrees and as vectors. Yaw and x are towards the picture's right, pitch and y up, z to the camera."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def direction_of(yaw: float, pitch: float) -> NDArray[np.float64]:
    yaw, pitch = math.radians(yaw), math.radians(pitch)
    return np.array([math.sin(yaw) * math.cos(pitch), math.sin(pitch), math.cos(yaw) * math.cos(pitch)])


def angles_of(direction: Iterable[float]) -> tuple[float, float]:
    right, up, near = direction
    return math.degrees(math.atan2(right, near)), math.degrees(math.atan2(up, math.hypot(right, near)))
