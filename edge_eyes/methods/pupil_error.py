"""The field's error measure: the worse pupil's miss, as a share of the true eye distance."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_eyes.results import Face, Point

NO_PUPILS = ((np.nan, np.nan), (np.nan, np.nan))


def pupils_of(face: Face | None) -> tuple[Point, Point]:
    """The right pupil and the left one; NaN for a missed face."""
    if face is None:
        return NO_PUPILS
    return (face.right_eye.x, face.right_eye.y), (face.left_eye.x, face.left_eye.y)


def eye_distance(pupils: ArrayLike) -> NDArray[np.float64]:
    """pupils (..., 2, 2) -> (...)"""
    return np.asarray(np.linalg.norm(np.diff(np.asarray(pupils, np.float64), axis=-2)[..., 0, :], axis=-1))


def eye_errors(found: ArrayLike, truth: ArrayLike) -> NDArray[np.float64]:
    """Both are (..., right and left, x and y). A missed face is NaN, and its error is infinite."""
    errors = np.linalg.norm(np.subtract(found, truth), axis=-1).max(axis=-1) / eye_distance(truth)
    return np.where(np.isnan(errors), np.inf, errors)
