"""Angles in degrees, and unit vectors with x to the picture's right, y up and z towards the camera."""

import numpy as np

from edge_eyes_lab.arrays import Array


def direction(yaw: Array | float, pitch: Array | float) -> Array:
    """(..., 3)"""
    yaw, pitch = np.radians(yaw), np.radians(pitch)
    return np.stack([np.cos(pitch) * np.sin(yaw), np.sin(pitch), np.cos(pitch) * np.cos(yaw)], axis=-1)


def angles_of(vectors: Array) -> Array:
    """(..., 3) -> (..., yaw and pitch)"""
    x, y, z = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    return np.asarray(np.degrees(np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], axis=-1)))


def unrolled(angles: Array, roll: Array | float) -> Array:
    """Yaws and pitches (..., 2) along axes that are rolled clockwise by so many radians."""
    vectors = direction(angles[..., 0], angles[..., 1])
    turned = (vectors[..., 0] + 1j * vectors[..., 1]) * np.exp(1j * roll)
    return angles_of(np.stack([turned.real, turned.imag, vectors[..., 2]], axis=-1))
