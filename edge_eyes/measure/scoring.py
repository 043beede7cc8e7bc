"""Sums up errors: the shares within the field's thresholds, and the angle between two gazes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_eyes.methods.pupil_error import eye_errors, pupils_of
from edge_eyes.results import Face, Point

THRESHOLDS = (0.025, 0.05, 0.10, 0.25)
THRESHOLD_TITLES = ("% within 0.025", "% within 0.05", "% within 0.10", "% within 0.25")


def gaze_of(face: Face | None) -> Point:
    """Yaw and pitch; NaN where there is none."""
    if face is None or face.gaze_yaw is None or face.gaze_pitch is None:
        return np.nan, np.nan
    return face.gaze_yaw, face.gaze_pitch


def angles_between(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """Degrees between directions, each (..., yaw and pitch) in degrees -> (...)"""
    (yaw, pitch), (other_yaw, other_pitch) = (np.moveaxis(np.radians(angles), -1, 0) for angles in (first, second))
    cosine = np.sin(pitch) * np.sin(other_pitch) + np.cos(pitch) * np.cos(other_pitch) * np.cos(yaw - other_yaw)
    return np.asarray(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


def nearest_face(faces: Sequence[Face], truth: ArrayLike) -> Face | None:
    return min(faces, key=lambda face: float(eye_errors(pupils_of(face), truth)), default=None)


def percent(flags: ArrayLike) -> float | None:
    return 100 * float(np.mean(np.asarray(flags))) if np.size(flags) else None


def percent_within(errors: NDArray[np.float64], thresholds: Sequence[float] = THRESHOLDS) -> list[float]:
    return [100 * float(np.mean(errors <= threshold)) for threshold in thresholds]


def summarise_errors(errors: NDArray[np.float64]) -> dict[str, Any]:
    """The shares count missed faces as failures; the mean and median cannot, and leave them out."""
    found = errors[np.isfinite(errors)]
    return {
        "percent_within": dict(zip(map(str, THRESHOLDS), percent_within(errors), strict=True)),
        "mean_error": float(found.mean()) if len(found) else None,
        "median_error": float(np.median(found)) if len(found) else None,
    }
