"""What a method finds of one face in one frame: a flat array, so that kernels can pass it on for nothing."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from edge_eyes.methods.geometry import Place

Landmarks = NDArray[np.float64]

# The face. Its first four values are a Place. SCORE is a logit.
X, Y, SIZE, ROLL, YAW, PITCH, SCORE = range(7)
# Each eye begins at RIGHT or LEFT. Points are x, y in the picture; SEEN and SHUT are logits.
PUPIL, OUTER, INNER, GAP, SEEN, SHUT = 0, 2, 4, 6, 7, 8
RIGHT, LEFT, LENGTH = 7, 16, 25


def landmarks_at(place: Place) -> Landmarks:
    """Landmarks that hold nothing yet but where to look."""
    landmarks = np.full(LENGTH, np.nan)
    landmarks[:YAW] = place
    return landmarks


def is_among(faces: Iterable[Landmarks], x: float, y: float, size: float) -> bool:
    """Whether a face at this place would be one of these faces, or a part of one."""
    for landmarks in faces:
        own_x, own_y, own_size = landmarks[:ROLL].tolist()
        if (x - own_x) ** 2 + (y - own_y) ** 2 < (0.9 * max(size, own_size)) ** 2:
            return True
    return False
