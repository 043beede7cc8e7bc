"""The geometry of a gaze, and the least-squares fit from it to a screen."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from edge_eyes.errors import InputError
from edge_eyes.results import Point

Position = tuple[float, float, float]  # millimetres right of, below and in front of the camera
Sight = tuple[float, float, Position]  # the gaze's yaw and pitch in degrees, and where the eyes were
Array = NDArray[np.float64]

STEEPEST_RAY = math.radians(80)  # a ray along the camera's plane would never meet it
LEAST_TARGETS = 4  # three fix the map, and one more can be left out
FOLDS = 16  # with more targets than this, they are left out in groups
LEAST_GAZE_SPREAD = 0.5  # degrees between targets, in the direction where it is least
STRAY_LOOK = 2.0  # degrees from a target's usual gaze, within which no look is stray
STRAY_TARGET = 0.12  # screen widths, likewise for a whole target
STRAY_RATIO = 3.0  # times the median miss
TARGETS_KEPT = 7  # none is dropped as stray if that would leave fewer
HEAD_MOVEMENT_MM = 15.0  # less than this teaches little about what moving the head does


def ray_angles(gaze_yaw: float, gaze_pitch: float, position: Position) -> Point:
    """Radians to the right and downwards from the camera's axis; a gaze counts from the line to the lens."""
    right, down, away = position
    sideways, downwards = math.atan2(-right, away), math.atan2(-down, math.hypot(right, away))
    return sideways + math.radians(gaze_yaw), downwards - math.radians(gaze_pitch)


def on_camera_plane(gaze_yaw: float, gaze_pitch: float, position: Position) -> Point:
    """Where the gaze crosses the plane through the lens, in millimetres right of and below it."""
    sideways, downwards = [
        min(max(angle, -STEEPEST_RAY), STEEPEST_RAY) for angle in ray_angles(gaze_yaw, gaze_pitch, position)
    ]
    right, down, away = position
    return right + away * math.tan(sideways), down + away * math.tan(downwards) / math.cos(sideways)


def without_strays(sights: Sequence[Sight]) -> list[Sight]:
    """Of looks at one thing, those near the median. At least half are kept."""
    crossings = np.array([on_camera_plane(*sight) for sight in sights])
    distance = np.median([position[2] for _, _, position in sights])
    degrees = np.degrees(np.hypot(*(crossings - np.median(crossings, axis=0)).T) / distance)
    limit = max(STRAY_LOOK, STRAY_RATIO * float(np.median(degrees)))
    return [sight for sight, apart in zip(sights, degrees, strict=True) if apart <= limit]


def fit_screen(looks: Mapping[Point, Sequence[Sight]], aspect: float) -> tuple[Array, float, int]:
    """Weights (2, 6), the mean miss on left-out targets in screen widths, and how many targets were kept.

    Raises:
        InputError: The targets or the gazes do not span a screen.
    """
    if len(looks) < LEAST_TARGETS:
        raise InputError(
            f"a calibration needs a gaze at {LEAST_TARGETS} targets or more, and has it at {len(looks)}: "
            "the eyes must be open and in the picture, and the model must be one that gives gaze"
        )
    targets = np.array(list(looks))
    rows = [np.array([(*on_camera_plane(*s), *s[2]) for s in without_strays(sights)]) for sights in looks.values()]
    means = np.array([row.mean(axis=0) for row in rows])  # (targets, 5): the crossing, then the position
    if _least_spread(targets) < 0.02:
        raise InputError("the targets lie in a line: spread them over the screen")
    if math.degrees(_least_spread(means[:, :2]) / means[:, 4].mean()) < LEAST_GAZE_SPREAD:
        raise InputError("the gaze hardly moved between the targets: look at each one, or sit closer to the screen")

    correction = _head_correction(rows)
    crossings = means @ correction
    misses = _left_out_misses(crossings, targets, aspect)
    while len(targets) > TARGETS_KEPT and len(targets) > 0.75 * len(looks):
        rest = np.arange(len(targets)) != misses.argmax()
        other_misses = _left_out_misses(crossings[rest], targets[rest], aspect)
        if misses.max() <= max(STRAY_TARGET, STRAY_RATIO * float(np.median(other_misses))):
            break
        crossings, targets, misses = crossings[rest], targets[rest], other_misses
    affine = _affine(crossings, targets)
    return np.vstack([correction @ affine[:2], affine[2]]).T, float(misses.mean()), len(targets)


def _head_correction(rows: Sequence[Array]) -> Array:
    """(5, 2): from a crossing and a position, to the crossing less what moving the head still adds to it.

    It learns only from movement during a target. Between targets the head turns with the gaze, and would be
    mistaken for its cause.
    """
    moved = np.vstack([row - row.mean(axis=0) for row in rows])
    covariance = moved.T @ moved / len(moved)
    slopes = np.linalg.solve(covariance[2:, 2:] + HEAD_MOVEMENT_MM**2 * np.eye(3), covariance[2:, :2])
    return np.vstack([np.eye(2), -slopes])


def _affine(crossings: Array, targets: Array) -> Array:
    """(3, 2), with the offset last."""
    terms = np.column_stack([crossings, np.ones(len(crossings))])
    return np.asarray(np.linalg.lstsq(terms, targets, rcond=None)[0], np.float64)


def _left_out_misses(crossings: Array, targets: Array, aspect: float) -> Array:
    misses, folds = np.empty(len(targets)), np.arange(len(targets)) % FOLDS
    for fold in np.unique(folds):
        out = folds == fold
        affine = _affine(crossings[~out], targets[~out])
        across, down = (crossings[out] @ affine[:2] + affine[2] - targets[out]).T
        misses[out] = np.hypot(across, down / aspect)
    return misses


def _least_spread(points: Array) -> float:
    return math.sqrt(max(np.linalg.eigvalsh(np.cov(points.T))[0], 0.0))
