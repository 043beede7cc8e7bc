"""Paints an eyeball: white, iris, pupil, the lid's shadow and a glint."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge_eyes_lab.arrays import Array, mix, ramp


class Eyes(NamedTuple):
    white: float  # grey levels
    black: float
    iris_tone: float  # from black, 0, to white, 1
    pupil_tone: float
    iris_radius: float
    pupil_radius: float
    lever: float  # from where the eye turns to its pupil
    rests_at: tuple[float, float]  # that place, outwards and up from the eyeball's centre
    kappa: float  # degrees by which an eye points outwards of its line of sight
    focus: float  # how far away the eyes' lines of sight meet
    lid_follows: float  # degrees of gaze for the lids' whole travel
    lower_lid: float  # how far it is raised at rest
    shadow: float
    shadow_reach: float
    glints: Array  # (n, 4): x, y, radius and brightness
    lash_length: float
    lash_density: float
    lash_line: float  # its thickness


def random_eyes(skin: float, dark: float, infrared: bool, random: Generator) -> Eyes:
    radius, count = random.uniform(0.54, 0.69), 1 if infrared else random.choice(3, p=[0.3, 0.55, 0.15])
    places = random.normal(0, 0.05, (count, 2)) if infrared else random.normal((0, 0.12), 0.2, (count, 2))
    white = skin * random.uniform(0.7, 1.1) if infrared else skin * random.uniform(0.7, 1.3) + random.uniform(0, 25)
    return Eyes(
        white,
        dark * random.uniform(0.3, 0.8) if infrared else dark * random.uniform(0.7, 1.1),
        random.uniform(0.35, 0.85) if infrared else random.uniform(0.15, 0.85) ** 2.2,
        random.uniform(0.8, 1.7) if infrared and random.random() < 0.2 else 0.0,
        radius,
        radius * random.uniform(0.25, 0.62),
        random.uniform(1.0, 1.15),
        (random.normal(0, 0.02), random.normal(0, 0.03)),
        random.normal(3.5, 1.5),
        1 / random.uniform(1 / 400, 1 / 45),
        random.uniform(29, 44),
        random.uniform(0, 0.9),
        random.uniform(0.1, 0.5) if infrared else random.uniform(0.3, 0.9),
        random.uniform(0.08, 0.28),
        np.column_stack([places, random.uniform(0.04, 0.12, count), random.uniform(0.1, 1.5, count) + infrared]),
        random.uniform(0.2, 0.75),
        random.uniform(0.3, 1),
        random.uniform(0.03, 0.22),
    )


def eye_tones(eyes: Eyes, opening: Array, offsets: Array, axis: Array, scale: float) -> Array:
    """The tones of the pixels that `opening` marks. offsets (2, those pixels) are from the pupil, x right and y up."""
    x, y = offsets
    # The cornea bends light, so that the iris looks less slanted than it is.
    radius = np.sqrt(x**2 + y**2 + ((x * axis[0] + y * axis[1]) / max(0.88 * axis[2] + 0.12, 0.25)) ** 2)
    pixel = 1 / scale
    tone = 1 - 0.22 * np.minimum(((x + axis[0]) / 1.3) ** 2, 1.5)  # the ball curves away
    tone = mix(tone, 0.6 * eyes.iris_tone, ramp(eyes.iris_radius - radius, 1.5 * pixel))
    tone = mix(tone, eyes.iris_tone * (1 - 0.5 * y), ramp(0.8 * eyes.iris_radius - radius, 2 * pixel))
    tone = mix(tone, eyes.pupil_tone, ramp(eyes.pupil_radius - radius, pixel))
    sky = cv2.GaussianBlur(np.roll(opening, 1, axis=0).astype(np.float32), (0, 0), eyes.shadow_reach * scale)
    tone *= mix(1.0, sky[opening], eyes.shadow)
    for across, up, size, brightness in eyes.glints:
        tone += brightness * ramp(size - np.hypot(x - across + 0.4 * axis[0], y - up + 0.4 * axis[1]), 1.3 * pixel)
    return mix(eyes.black, eyes.white, tone)
