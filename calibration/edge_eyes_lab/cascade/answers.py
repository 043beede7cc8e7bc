"""The right answer for each named output, along the axes of the patches that a network is shown, and its weight."""

import numpy as np

from edge_eyes.methods.cascade.layout import SIDES
from edge_eyes_lab.arrays import Array
from edge_eyes_lab.cascade.patches import MIRRORED, ROLL, seen_from
from edge_eyes_lab.faces.directions import unrolled
from edge_eyes_lab.faces.portraits import INNER, MOUTH, OUTER, PUPIL

Answers = dict[str, tuple[Array | float, Array | float]]  # NaN in either is unknown
LOGITS = ("score", "seen", "shut")  # the last word of their names
PAIRS = {"x": "y", "roll_cos": "roll_sin", "gaze_yaw": "gaze_pitch"}  # by their names' ends; judged by distance
MODEL_LABELLED_GAZE = 0.5  # its weight beside a rendered one


def face_answers(faces: Array, cuts: Array) -> Answers:
    points, mirrored = faces["points"], cuts[:, MIRRORED] > 0
    pupils = np.where(mirrored[:, None, None], points[:, ::-1, PUPIL], points[:, :, PUPIL])
    marks = seen_from(cuts, np.concatenate([pupils, points[:, :, MOUTH].mean(axis=1, keepdims=True)], axis=1))
    yaw, pitch = _along(cuts, faces["pose"])
    in_sight = faces["masked"] == 0
    return {
        "score": (1, 1),
        **_points(("right_eye", "left_eye", "mouth"), marks, (3.5, 3.5, 2.5)),
        "yaw": (yaw, 0.05),
        "pitch": (pitch, 0.04),
        "mouth_open": (faces["mouth_open"], 5 * in_sight),
        "mouth_seen": (1 - faces["masked"], 0.4),
    }


def eye_answers(eyes: Array, sides: Array, eye_cuts: Array, cuts: Array) -> Answers:
    """eyes (n, 2) are the scenes of the two patches, and sides (n, 2) which of its eyes each shows."""
    known: Answers = {}
    rows, usable = np.arange(len(eyes)), np.zeros(len(eyes))
    for slot, side in enumerate(SIDES):
        points, gap, shut, hidden, trust = (
            eyes[name][rows, slot, sides[:, slot]] for name in ("points", "gaps", "shut", "hidden", "trust")
        )
        marks = seen_from(eye_cuts[:, slot], points[:, [PUPIL, OUTER, INNER]])
        # An eye that is half out of its patch will be looked at again.
        near = np.clip((0.2 - np.hypot(*marks[:, 0].T)) / 0.08, 0, 1)
        in_sight = near * np.where(np.isnan(hidden), 0.3, 1 - hidden)
        corner = 3 * in_sight * np.isfinite(gap)
        pupil = 44 * trust * (0.1 * near + 0.9 * in_sight) * (1 - 0.6 * np.nan_to_num(shut))
        known |= _points([f"{side}_{name}" for name in ("pupil", "outer", "inner")], marks, (pupil, corner, corner))
        known[f"{side}_seen"] = 1 - hidden, 0.1 + 0.5 * near
        known[f"{side}_gap"], known[f"{side}_shut"] = (gap, 4 * in_sight), (shut, 2.2 * in_sight)
        usable = np.maximum(usable, in_sight * (1 - np.nan_to_num(shut, nan=0.5)))
    faces = eyes[:, 0]
    yaw, pitch = _along(cuts, faces["gaze"])
    weight = 0.2 * usable * np.where(faces["rendered"], 1, MODEL_LABELLED_GAZE * faces["gaze_trust"])
    weight *= np.clip((100 - np.abs(yaw)) / 60, 0.1, 1)
    return known | {"gaze_yaw": (yaw.clip(-110, 110), weight), "gaze_pitch": (pitch, weight)}


def _along(cuts: Array, angles: Array) -> tuple[Array, Array]:
    yaw, pitch = unrolled(angles, cuts[:, ROLL]).T
    return yaw * (1 - 2 * cuts[:, MIRRORED]), pitch


def _points(names: tuple[str, ...] | list[str], marks: Array, weights: tuple[Array | float, ...]) -> Answers:
    return {
        f"{name}_{axis}": (marks[:, index, column], weight)
        for index, (name, weight) in enumerate(zip(names, weights, strict=True))
        for column, axis in enumerate("xy")
    }
