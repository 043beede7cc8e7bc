"""Spectacles and sunglasses: two lenses and two arms, each a flat piece with a picture on it."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge_eyes.picture import Picture
from edge_eyes_lab.arrays import Array, mix, ramp, smooth_noise

_SCALE, _WIDE, _HIGH = 10, 7.6, 7.0  # a piece's picture: px a centimetre, and centimetres
HIDES_BELOW, SHOWS_ABOVE = 0.1, 0.3  # the share of the eye's contrast that a lens lets through
_QUAD = np.array([[0, 1, 2], [0, 2, 3]], np.int32)
TRIANGLES = np.vstack([_QUAD + 4 * piece for piece in range(4)])


class Spectacles(NamedTuple):
    corners: Array  # (3, 16), from between the eyes
    in_sheet: Array  # (2, 16)
    sheet: Array  # (rows, columns, 2): the share of light let through, and the light added
    hidden: float  # 1 if the lenses hide the eyes, NaN if they nearly do


def random_spectacles(dark: bool, skin: float, scenery: Picture, random: Generator) -> Spectacles:
    y, x = np.mgrid[_HIGH / 2 : -_HIGH / 2 : -1 / _SCALE, 0 : _WIDE : 1 / _SCALE].astype(np.float32)
    half_width, power = random.uniform(2.25, 2.9), random.uniform(2, 4.5)
    half_height = random.uniform(1.5, 2.6) if dark else random.uniform(1.1, 2.4)
    centre, rim = half_width + random.uniform(0.6, 1.0), 0.06 + 0.45 * random.random() ** 2
    inside = 1 - (np.abs((x - centre) / half_width) ** power + np.abs(y / half_height) ** power) ** (1 / power)
    inside *= half_height
    lens, hinge = ramp(inside, 0.12), half_height * random.uniform(0.2, 0.7)
    frame = (ramp(inside + rim, 0.12) - lens) * np.where(y < 0, random.choice([1, 0.25], p=[0.7, 0.3]), 1)
    frame = np.maximum(frame, ramp(0.05 + rim / 2 - np.abs(y - hinge), 0.1) * (1 - lens))
    arm = ramp(rim * random.uniform(0.5, 1.3) + 0.03 - np.abs(y - hinge + 0.06 * x), 0.1)
    frame_tone = skin * 2 * random.random() ** 3 * (1 + random.uniform(0, 0.6) * smooth_noise(x.shape, (6, 6), random))
    if dark:
        through = random.uniform(0, 0.08) if random.random() < 0.75 else random.uniform(0.08, 0.6)
        mirror = random.uniform(0.3, 1.3) if random.random() < 0.25 else random.uniform(0.01, 0.22)
    else:
        through, mirror = random.uniform(0.75, 1), max(0, random.normal(0, 0.2))
    reflected = cv2.resize(scenery, (int(random.integers(3, 50)),) * 2, interpolation=cv2.INTER_AREA)
    reflected = cv2.resize(reflected, x.shape[::-1]).astype(np.float32) * (skin * mirror / (reflected.mean() + 10))
    for _ in range(random.choice([0, 1, 2, 4], p=[0.45, 0.25, 0.15, 0.15])):  # lamps and windows
        (across, up), size = random.normal((centre, 0.4), 1.1), np.exp(random.uniform(-2.3, -0.3, 2))
        glare = ramp(1 - np.hypot((x - across) / size[0], (y - up) / size[1]), random.uniform(0.3, 1.5))
        reflected += glare * skin * random.uniform(0.3, 2)
    lenses = [
        np.dstack([mix(1.0, through, lens) * (1 - frame), mix(seen * lens, frame_tone, frame)])
        for seen in (reflected, np.roll(reflected[:, ::-1], int((2 * centre - _WIDE) * _SCALE), axis=1))
    ]
    sheet = np.vstack([*lenses, np.dstack([1 - arm, frame_tone * arm])]).astype(np.float32)
    slipped = random.uniform(0.8, 1.8) * (not dark and random.random() < 0.12)
    corners, in_sheet = _pieces(
        random.normal(-0.35, 0.25) - slipped, random.uniform(1.9, 2.6), random.uniform(0.3, 1.6)
    )
    contrast = through / (1 + 2 * mirror)
    return Spectacles(
        corners, in_sheet, sheet, 1.0 if contrast < HIDES_BELOW else np.nan if contrast < SHOWS_ABOVE else 0
    )


def _pieces(height: float, ahead: float, wrap: float) -> tuple[Array, Array]:
    corners, in_sheet, rows, columns = [], [], round(_HIGH * _SCALE), round(_WIDE * _SCALE)
    for side in (-1, 1):
        bridge, hinge, ear = (0, ahead), (side * 7.2, ahead - wrap), (side * 8.4, -9)
        for start, end, picture in ((bridge, hinge, (side + 1) // 2), (hinge, ear, 2)):
            for (x, z), across, down in ((start, 0, 0), (end, 1, 0), (end, 1, 1), (start, 0, 1)):
                corners.append((x, height + _HIGH * (0.5 - down), z - 0.6 * down))
                in_sheet.append((across * (columns - 1), picture * rows + down * (rows - 1)))
    return np.array(corners, np.float32).T, np.ascontiguousarray(np.array(in_sheet, np.float32).T)
