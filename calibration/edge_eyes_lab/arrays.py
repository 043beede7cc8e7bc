"""The lab's array type, and the soft edges and noise that its pictures are painted with."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]


def ramp(inside: Array, softness: float) -> Array:
    """0 outside an edge and 1 inside it, changing over `softness`."""
    return np.asarray(np.minimum(np.maximum(0.5 + inside * (1 / float(softness)), 0), 1))


def mix(below: Array | float, above: Array | float, cover: Array | float) -> Array:
    return np.asarray(below + (above - below) * cover)


def smooth_noise(shape: tuple[int, ...], cells: tuple[int, int], random: Generator) -> Array:
    """A picture of about N(0, 1) that changes so many times down and across."""
    return np.asarray(cv2.resize(random.standard_normal(cells, np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC))
