"""A person before a screen, worked out with vectors and none of the calibration's own geometry."""

import numpy as np
from output_samples import sample_face

SCREEN_MM = (480, 270)  # hanging 20 mm under the camera
NINE_TARGETS = [(x, y) for y in (0.08, 0.5, 0.92) for x in (0.08, 0.5, 0.92)]
SEAT = (20.0, 60.0, 600.0)


def on_screen(x, y):
    """In the camera's millimetres. The person faces it, so their right is the picture's left."""
    return (0.5 - x) * SCREEN_MM[0], 20 + y * SCREEN_MM[1], 0.0


def gaze_at(point, position):
    """Yaw and pitch in degrees, in axes that look from the eyes into the lens."""
    to_lens = -np.array(position) / np.linalg.norm(position)
    right = np.cross([0, -1, 0], to_lens)
    right /= np.linalg.norm(right)
    ray = np.subtract(point, position, dtype=float)
    ray /= np.linalg.norm(ray)
    return np.degrees([np.arctan2(ray @ right, ray @ to_lens), np.arcsin(ray @ np.cross(to_lens, right))])


def face_looking_at(point, position=SEAT, noise=(0.0, 0.0)):
    """As a model would read it: too little, and a little to one side."""
    yaw, pitch = (gaze_at(point, position) * (0.85, 0.7) + (2.0, -3.0) + noise).tolist()
    return sample_face()._replace(gaze_yaw=yaw, gaze_pitch=pitch, position_mm=tuple(position))
