"""What a head does in one picture, and the spread of that which training needs."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge_eyes_lab.arrays import Array
from edge_eyes_lab.faces.directions import angles_of, direction


class Pose(NamedTuple):
    """Degrees as the camera sees them, right and up positive. The roll is clockwise, and turns the whole picture."""

    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0
    gaze_yaw: float = 0.0  # head and eyes together; 0, 0 is into the lens
    gaze_pitch: float = 0.0
    right_shut: float = 0.0  # this and the rest are from 0 to 1
    left_shut: float = 0.0
    mouth_open: float = 0.0  # as `Face.mouth_open`, but a wide yawn goes on to 1.7
    smile: float = 0.0
    funnel: float = 0.0  # rounded lips
    squint: float = 0.0
    brows: float = 0.0  # -1 is a frown


def rotation(yaw: float, pitch: float) -> Array:
    """The matrix that turns z to `direction(yaw, pitch)`, with no roll."""
    forward, up = direction(yaw, pitch), direction(yaw, pitch + 90)
    return np.column_stack([np.cross(up, forward), up, forward]).astype(np.float32)


def random_pose(random: Generator) -> Pose:
    """Upright: training rolls its patches itself."""
    kind = random.random()
    yaw = random.normal(0, 17) if kind < 0.55 else random.uniform(-60, 60) if kind < 0.75 else random.uniform(-95, 95)
    pitch = np.clip(random.normal(0, 10 if random.random() < 0.55 else 26), -58, 58)
    eye_yaw, eye_pitch = np.clip(random.normal((-0.2 * yaw, -2 - 0.2 * pitch), (17, 12)), (-42, -38), (42, 28))
    if max(abs(yaw), abs(pitch)) < 35 and random.random() < 0.45:  # at a screen by the camera, however the head is held
        eye_yaw, eye_pitch = angles_of(rotation(yaw, pitch).T @ direction(*random.uniform((-22, -22), (22, 18))))
        eye_yaw, eye_pitch = np.clip((eye_yaw, eye_pitch), (-45, -38), (45, 30))
    gaze_yaw, gaze_pitch = angles_of(rotation(yaw, pitch) @ direction(eye_yaw, eye_pitch))
    mouth, shut = random.random(), np.zeros(2)
    is_yawn = mouth < 0.22
    opening = random.uniform(0.5, 1.7) if is_yawn else random.uniform(0.05, 0.5) if mouth < 0.45 else 0.0
    smile = random.uniform(0.2, 1) * (random.random() < 0.25) * (1 - opening / 2.5)
    squint = max(0, random.normal(0.5 * smile + 0.3 * is_yawn, 0.3))
    lids = random.random()
    if lids < 0.14 + 0.2 * is_yawn:
        shut += 1
    elif lids > 0.91:
        shut[random.integers(2)], squint = 1, random.uniform(0, 1)
    elif lids > 0.81:
        shut += np.clip(random.uniform(0.15, 0.9) + random.normal(0, 0.04, 2), 0, 1)
    funnel = random.uniform(0, 0.8) * (opening > 0 and smile == 0 and random.random() < 0.5)
    brows = np.clip(random.normal(0, 0.35), -1, 1)
    return Pose(*map(float, (yaw, pitch, 0, gaze_yaw, gaze_pitch, *shut, opening, smile, funnel, squint, brows)))
