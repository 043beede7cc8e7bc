"""One lamp, the light all around, and the shadows that the nose and brows cast."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge_eyes_lab.arrays import Array
from edge_eyes_lab.faces.directions import direction
from edge_eyes_lab.render.pose import rotation
from edge_eyes_lab.render.raster import FAR, rasterise, share_in_sight

_SHADOW_SIDE, _SHADOW_SCALE = 96, 4.0  # px, and px a centimetre


class Light(NamedTuple):
    yaw: float  # of the lamp
    pitch: float
    strength: float  # the lamp's share of all the light
    gloss: float
    casts_shadows: bool
    backdrop_gain: float  # far above 1 against a window, and below it under an infrared lamp


def random_light(infrared: bool, random: Generator) -> Light:
    gloss = max(0, random.normal(0.05, 0.15))
    if infrared:
        yaw, pitch = random.normal(0, 10, 2)
        return Light(yaw, pitch, random.uniform(0.4, 0.9), gloss, False, random.uniform(0.05, 0.8))
    if random.random() < 0.12:
        yaw = random.choice([-1, 1]) * random.uniform(75, 130)
        return Light(yaw, random.uniform(0, 30), random.uniform(0.4, 0.8), gloss, True, random.uniform(1.5, 6))
    yaw, pitch = random.normal((0, 25), (35, 25))
    return Light(yaw, pitch, random.uniform(0.1, 0.75), gloss, random.random() < 0.5, random.uniform(0.3, 1.4))


def share_lit(mesh: Array, triangles: Array, yaw: float, pitch: float) -> Array:
    """How much of each vertex a lamp in that direction reaches."""
    points = rotation(yaw, pitch).T @ mesh
    points[:2] = points[:2] * np.array([[_SHADOW_SCALE], [-_SHADOW_SCALE]]) + _SHADOW_SIDE / 2
    depth = np.full((_SHADOW_SIDE, _SHADOW_SIDE), FAR, np.float32)
    rasterise(points, triangles, points[:0], False, depth, depth[None][:0])
    return share_in_sight(points, depth, 0.7)


def shade(light: Light, mesh: Array, normals: Array, triangles: Array) -> Array:
    """How brightly each vertex is lit; about 1 on a face's front."""
    lamp = direction(light.yaw, light.pitch).astype(np.float32)
    halfway = lamp + np.array([0, 0, 1], np.float32)
    shine = np.maximum(halfway / np.linalg.norm(halfway) @ normals, 0.5) ** 24
    direct = np.maximum(lamp @ normals + 0.15, 0) / 1.15 + float(light.gloss) * shine
    if light.casts_shadows:
        direct *= share_lit(mesh, triangles, light.yaw, light.pitch)
    strength = float(light.strength)
    lit = (1 - strength) * (0.9 + 0.1 * normals[1]) + strength * direct
    return np.asarray(lit / (0.9 * (1 - strength) + strength * max(float(lamp[2]), 0.3)))
