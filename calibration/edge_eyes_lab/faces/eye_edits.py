"""Paints what the photographs lack onto their eyes: shut lids, side glances, night cameras and glasses.

Each edit changes a portrait's picture in place, and its labels with it.
"""

import cv2
import numpy as np
from numpy.random import Generator

from edge_eyes_lab.arrays import Array, mix, ramp
from edge_eyes_lab.faces.portraits import INNER, LOWER, OUTER, PUPIL, SHUT_GAP, UPPER, Portrait

EYE_LEVER = 0.17  # face sizes from where an eye turns to its pupil
RESTS_OUTWARDS = 0.044  # eye widths from between the corners: the mean over the training set's wide-open eyes


class _Eye:
    """The pixels around one eye, with coordinates along its corners' line (u) and below it (v)."""

    def __init__(self, portrait: Portrait, side: int, reach: float = 0.3) -> None:
        self.points, self.size = portrait.points[side], portrait.place.size
        first, second = self.points[[OUTER, INNER] if side == 0 else [INNER, OUTER]]
        self.centre, self.half_width = (first + second) / 2, max(float(np.hypot(*(second - first))) / 2, 1.0)
        self.along = (second - first) / (2 * self.half_width)
        self.below = np.array([-self.along[1], self.along[0]])
        limits = np.array(portrait.picture.shape[::-1])
        left, top = np.clip(self.centre - reach * self.size, 0, limits - 2).astype(int)
        right, bottom = np.clip(self.centre + reach * self.size, (left + 2, top + 2), limits).astype(int)
        self.pixels = portrait.picture[top:bottom, left:right]
        self.y, self.x = np.mgrid[top:bottom, left:right].astype(np.float32)
        x, y = self.x - self.centre[0], self.y - self.centre[1]
        self.u, self.v = x * self.along[0] + y * self.along[1], x * self.below[0] + y * self.below[1]
        self.arch = np.maximum(1 - (self.u / self.half_width) ** 2, 0)  # a lid is a parabola between the corners
        self.upper, self.lower = (self.points[[UPPER, LOWER]] - self.centre) @ self.below

    def paint(self, colour: Array | float, cover: Array) -> None:
        self.pixels[...] = (self.pixels + (np.asarray(colour, np.float32) - self.pixels) * cover).clip(0, 255)

    def warp(self, picture: Array, along: Array | float, below: Array) -> None:
        """Move what is in the picture by so many pixels."""
        x, y = (
            (at - along * self.along[i] - below * self.below[i]).astype(np.float32)
            for i, at in enumerate((self.x, self.y))
        )
        self.pixels[...] = cv2.remap(picture, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

    def disc(self, u: float, v: float, width: float, height: float, softness: float, power: float = 2) -> Array:
        distance = (np.abs((self.u - u) / width) ** power + np.abs((self.v - v) / height) ** power) ** (1 / power)
        return ramp((1 - distance) * min(width, height), softness)


def lower_lid(portrait: Portrait, side: int, share: float, random: Generator) -> None:
    """Stretch the upper lid's skin down over `share` of the opening, keeping its lashes at the edge."""
    eye = _Eye(portrait, side)
    rise = random.uniform(0, 0.3) * share * (eye.lower - eye.upper)  # the lower lid comes to meet it
    new_lower = eye.lower - rise
    new_upper = eye.upper + share * (new_lower - eye.upper)
    lashes, skin = random.uniform(0.02, 0.04) * eye.size, random.uniform(0.09, 0.14) * eye.size
    old_top, old_bottom, top, bottom = (v * eye.arch for v in (eye.upper, eye.lower, new_upper, new_lower))
    from_above = (top - old_top) * np.clip((eye.v - old_top + skin) / (top - lashes - old_top + skin), 0, 1)
    from_below = (bottom - old_bottom) * np.clip((old_bottom + skin - eye.v) / (old_bottom + skin - bottom), 0, 1)
    moved = np.where(eye.v < bottom, from_above, from_below)
    eye.warp(portrait.picture, 0, moved)
    warped = eye.pixels.copy()
    eye.paint(cv2.blur(warped, (3, 3)), eye.disc(0, new_upper, eye.half_width, lashes + 2, 2) * random.uniform(0.4, 1))
    # The stretched skin was in the socket's shadow, and a lowered lid catches the light.
    lid = ramp(top - lashes - eye.v, 2) * ramp(eye.v - old_top + lashes, 3) * eye.arch
    eye.paint(float(np.percentile(warped, 65)), lid * random.uniform(0.2, 0.9) * share)
    eye.points[UPPER] += (new_upper - eye.upper) * eye.below
    eye.points[LOWER] -= rise * eye.below
    portrait.measure_lids()
    portrait.gaze = np.full(2, np.nan)


def correct_lowered_pupils(portrait: Portrait) -> None:
    """Model-made labels slide towards the nose as a lid comes down, which pupils do not."""
    for points, gap in zip(portrait.points, portrait.gaps, strict=True):
        if gap < 0.22:
            points[PUPIL] += (points[OUTER] - points[INNER]) * 0.07 * min((0.22 - gap) / 0.18, 1)


def rest_shut_pupils(portrait: Portrait) -> None:
    """Nobody can see a shut eye's pupil. It is put where an open one rests, just above the line of the lashes."""
    for points in (portrait.points[side] for side in np.flatnonzero(portrait.gaps < 0.08)):
        points[PUPIL] = points[INNER] + (points[OUTER] - points[INNER]) * (0.5 + RESTS_OUTWARDS)
        points[PUPIL, 1] += 0.6 * (points[UPPER, 1] - points[PUPIL, 1])


def redirect_gaze(portrait: Portrait, random: Generator) -> None:
    """Slide the photograph's own irises and lids. Portraits mostly look into the lens, and would teach only that."""
    turn = random.uniform((-20, -18), (20, 14))
    before = portrait.gaze - np.nan_to_num(portrait.pose)
    after = np.clip(before + turn, np.minimum(before, (-35, -30)), np.maximum(before, (35, 25)))
    moved = (np.sin(np.radians(portrait.gaze + after - before)) - np.sin(np.radians(portrait.gaze))) * (1, -1)
    across, down = moved * EYE_LEVER * portrait.place.size
    lids = down * random.uniform((0.85, 0.1), (1.2, 0.45))
    portrait.gaze = portrait.gaze + after - before
    for side in (0, 1):
        eye = _Eye(portrait, side)
        pupil_u, radius = (eye.points[PUPIL] - eye.centre) @ eye.along + across, 0.48 * eye.half_width
        upper, lower = min(eye.upper + lids[0], eye.lower + lids[1] - 1), eye.lower + lids[1]
        top, bottom, skin = upper * eye.arch, lower * eye.arch, 0.14 * eye.size
        opening = ramp(eye.v - top, 2) * ramp(bottom - eye.v, 2)
        # The iris moves whole, and the white stretches between it and the corners.
        edges = np.clip([pupil_u - radius, pupil_u + radius], -0.9 * eye.half_width, 0.9 * eye.half_width)
        sideways = np.interp(eye.u, [-eye.half_width, *edges, eye.half_width], [0, across, across, 0]) * opening
        with_lids = (upper - eye.upper) * np.clip(1 - (top - eye.v) / skin, 0, 1)
        with_lids = np.where(eye.v > bottom, lids[1] * np.clip(1 - (eye.v - bottom) / skin, 0, 1), with_lids) * eye.arch
        within = np.clip(eye.v - down, eye.upper * eye.arch, eye.lower * eye.arch)
        eye.warp(portrait.picture, sideways, mix(with_lids, eye.v - within, opening))
        eye.points[PUPIL] += across * eye.along + down * eye.below
        eye.points[[UPPER, LOWER]] += np.outer((upper - eye.upper, lids[1]), eye.below)
    portrait.measure_lids()
    portrait.shut = np.where(portrait.gaps > SHUT_GAP + 0.04, 0.0, np.nan)
    portrait.gaze_trust *= 2


def repaint_irises(portrait: Portrait, random: Generator) -> None:
    """Draw both irises at a known place, which teaches glances and gives labels without a labeller's error."""
    glance, lift = np.clip(random.normal(0, 0.28), -0.62, 0.62), random.normal(0, 0.12)
    radius, softness = random.uniform(0.082, 0.108), random.uniform(1.0, 2.4)
    night = random.random() < 0.25  # under infrared every iris is pale, and a pupil on the lamp's axis glows
    iris_tone = random.uniform(0.4, 0.85) if night else random.uniform(0, 0.75) ** 2
    pupil_tone = random.uniform(0.9, 1.6) if night and random.random() < 0.3 else 0.0
    pupil_radius, whiteness = random.uniform(0.3, 0.65), random.uniform(0.7, 1.15)
    glint, glint_strength = random.normal(0, 0.3, 2), max(0.0, random.uniform(-0.8, 1.2)) + night * 0.5
    for side in (0, 1):
        eye = _Eye(portrait, side, reach=0.27)
        opening = ramp(eye.v - eye.upper * eye.arch, softness) * ramp(eye.lower * eye.arch - eye.v, softness)
        opening *= ramp(eye.half_width - np.abs(eye.u), softness)
        dark, skin = np.percentile(eye.pixels, [1, 70])
        contrast, r = max(skin * whiteness - dark, 8.0), radius * eye.size
        squeeze = min(1.0, eye.half_width / (0.2 * eye.size)) * (1 - 0.3 * glance**2)
        u = (glance + random.normal(2 * RESTS_OUTWARDS * (2 * side - 1), 0.05)) * eye.half_width
        v = (eye.points[PUPIL] - eye.centre) @ eye.below + lift * r
        tone = (1 - 0.35 * (eye.u / eye.half_width) ** 2) * (1 + random.normal(0, 0.12) * eye.u / eye.half_width)
        tone += (iris_tone * 0.6 - tone) * eye.disc(u, v, r * squeeze, r, softness)
        tone += (iris_tone - tone) * eye.disc(u, v, 0.8 * r * squeeze, 0.8 * r, softness)
        tone += (pupil_tone - tone) * eye.disc(u, v, pupil_radius * r * squeeze, pupil_radius * r, softness)
        tone *= 0.45 + 0.55 * np.clip((eye.v - eye.upper * eye.arch) / (0.05 * eye.size), 0, 1)  # the lid's shadow
        tone += glint_strength * eye.disc(u + glint[0] * r, v + glint[1] * r, 0.18 * r, 0.18 * r, softness)
        eye.paint(dark + contrast * tone, opening)
        eye.points[PUPIL] = eye.centre + u * eye.along + v * eye.below
    portrait.trust, portrait.gaze = np.ones(2), np.full(2, np.nan)


def add_glasses(portrait: Portrait, dark: bool, random: Generator) -> None:
    width, height, power = random.uniform(0.3, 0.45), random.uniform(0.12, 0.34), random.uniform(2, 4.5)
    height = max(height, random.uniform(0.2, 0.3)) if dark else height
    drop = (
        random.uniform(-0.05, 0.13) if dark or random.random() < 0.75 else height * random.uniform(0.6, 1.2)
    )  # slipped
    rim = 0.01 + 0.05 * random.random() ** 2
    rim_colour, rim_cover = random.uniform(0, 1) ** 3 * 255, min(1, random.uniform(0.3, 1.3))
    lens_colour, lens_cover = portrait.picture.mean() * random.uniform(0, 0.8) ** 2, random.uniform(0.93, 1)
    if not dark:  # a clear lens mirrors the room, which veils the eye
        lens_colour, lens_cover = portrait.picture.mean() * random.uniform(0.6, 1.7), max(0, random.uniform(-0.4, 0.55))
    shine, softness = random.uniform(-0.5, 1), random.uniform(1, 2)
    turn = np.sin(np.radians(np.nan_to_num(portrait.pose[0])))  # lenses stand before the eyes, and swing further
    lower_rim = random.choice([1.0, 0.3], p=[0.7, 0.3])
    hinge_drop, arm, arm_slope = (
        drop - height * random.uniform(0.3, 0.9),
        rim * random.uniform(1, 2.5),
        random.normal(0, 0.15),
    )
    for side in (0, 1):
        eye = _Eye(portrait, side, reach=0.8)
        size = eye.size
        eye.u -= 0.2 * turn * size
        across = width * min(size, eye.half_width / 0.2)
        lens = eye.disc(0, drop * size, across, height * size, softness, power)
        frame = eye.disc(0, drop * size, across + rim * size, (height + rim) * size, softness, power) - lens
        frame *= np.where(eye.v > (drop - height / 3) * size, lower_rim, 1)
        outwards = eye.u * (2 * side - 1) - across
        reach = size * max(0.08, 0.12 + 0.9 * turn * (1 - 2 * side))
        temple = (
            ramp(arm * size / 2 - np.abs(eye.v - hinge_drop * size - arm_slope * outwards), softness)
            * (outwards > 0)
            * (outwards < reach)
        )
        bridge = ramp(rim * size / 2 - np.abs(eye.v - hinge_drop * size), softness) * (
            np.abs(outwards + 2 * across + 0.08 * size) < 0.08 * size
        )
        frame = np.maximum(frame, temple + bridge)
        eye.paint(lens_colour, lens * lens_cover)
        eye.paint(rim_colour, frame * rim_cover)
        if shine > 0:  # metal catches the light along parts of the rim
            eye.paint(255.0, frame * shine * _blotches(eye, 5, random))
    if dark:
        portrait.hidden = np.ones(2)


def add_glare(portrait: Portrait, random: Generator) -> None:
    """Lamps and windows mirrored in spectacles: alike in both lenses, and easily taken for glints or bright pupils."""
    count = int(random.integers(1, 6))
    places = random.normal((0, -0.03), (0.17, 0.11), (count, 2))
    extents = np.exp(random.uniform(np.log(0.015), np.log((0.13, 0.08)), (count, 2))) * (2 if count == 1 else 1)
    covers, apart = random.uniform(0.25, 1, count), random.normal(0, 0.06, 2)
    colour = min(255.0, portrait.picture.mean() * random.uniform(1.6, 4))
    for side in (0, 1):
        eye = _Eye(portrait, side, reach=0.48)
        eye.v += eye.u * random.normal(0, 0.35)
        spots = (places + apart * side + random.normal(0, 0.02, (count, 2))) * eye.size
        shine = np.zeros_like(eye.u)
        for (u, v), (width, height), cover in zip(spots, extents * eye.size, covers, strict=True):
            if random.random() < 0.85:
                shine = np.maximum(
                    shine, cover * eye.disc(u, v, width, height, random.uniform(1, 3.5), random.choice([2, 4]))
                )
        eye.paint(colour, shine * (0.5 + 0.5 * _blotches(eye, 16, random)))


def add_lamp_spots(portrait: Portrait, random: Generator) -> None:
    """An infrared lamp mirrored in spectacles burns out, however dim the face is and whether its eyes are open."""
    places, radii = random.normal(0, 0.09, (int(random.integers(1, 4)), 2)), random.uniform(0.02, 0.07, 2)
    brightness, apart = random.uniform(140, 255), random.normal(0, 0.03)
    for side in (0, 1):
        eye = _Eye(portrait, side, reach=0.4)
        for u, v in places * (1 if side else random.choice([-1, 1]), 1) + (apart * side, 0):
            width, height = radii * eye.size
            eye.paint(brightness, eye.disc(u * eye.size, v * eye.size, width, height, random.uniform(1, 3)))
    portrait.trust, portrait.gaze_trust = portrait.trust * 0.6, portrait.gaze_trust * 0.6


def _blotches(eye: _Eye, cells: int, random: Generator) -> Array:
    return np.asarray(cv2.resize(random.normal(0.5, 1.2, (cells, cells)), eye.u.shape[::-1]).clip(0, 1))
