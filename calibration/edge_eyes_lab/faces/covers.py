"""Paints things in front of a photographed face: masks, and hands or whatever else is held up."""

import cv2
import numpy as np
from numpy.random import Generator

from edge_eyes.picture import Picture
from edge_eyes_lab.arrays import Array, mix, smooth_noise
from edge_eyes_lab.faces.portraits import MOUTH, PUPIL, Portrait


def cloth_pattern(shape: tuple[int, ...], skin: float, scenery: Picture, random: Generator) -> Array:
    """Plain, pleated or printed cloth, from black to far brighter than the skin."""
    kind = random.random()
    tone = skin * (
        random.uniform(1.15, 2)
        if kind < 0.5
        else random.uniform(0.04, 0.4)
        if kind < 0.78
        else random.uniform(0.4, 1.3)
    )
    folds = smooth_noise(shape, (int(random.integers(8, 50)), 3), random) * random.uniform(0, 0.09)
    cloth = tone * (1 + folds + random.uniform(0, 0.1) * smooth_noise(shape, (4, 5), random))
    if random.random() < 0.15:
        pattern = (
            cv2.resize(scenery, shape[::-1]) / 64 - 2
            if random.random() < 0.5
            else smooth_noise(shape, (40, 40), random)
        )
        cloth += pattern * skin * random.uniform(0.1, 0.5)
    return np.asarray(cloth.clip(0, 255), np.float32)


def add_mask(portrait: Portrait, scenery: Picture, random: Generator) -> None:
    """From the nose's bridge to under the chin, with straps to the ears."""
    _, _, size, roll = portrait.place
    eyes, turn = portrait.points[:, PUPIL].mean(axis=0), np.sin(np.radians(np.nan_to_num(portrait.pose[0])))
    drop = float(np.linalg.norm(portrait.points[:, MOUTH].mean(axis=0) - eyes)) / size
    top, half_width, chin = random.uniform(0.12, 0.5), random.uniform(0.85, 1.12), drop + random.uniform(0.6, 0.95)
    cheek = top + random.uniform(0.05, 0.3)
    # Across, down, and how far behind the eyes, which makes a point swing as the head turns.
    side = [(0.15, top + 0.02, -0.2), (0.45, (top + cheek) / 2 + 0.05, 0), (half_width, cheek, 0.6)]
    side += [(half_width, drop - 0.1, 0.6), (0.75 * half_width, (drop + chin) / 2, 0.3), (0.3, chin, 0)]
    outline = np.array([*side, *[(-x, y, z) for x, y, z in reversed(side)]]) + random.normal(0, 0.025, (12, 3))

    def placed(points: Array) -> Array:
        offsets = (
            (points[:, 0] * np.sqrt(1 - turn**2) - points[:, 2] * turn + 1j * points[:, 1]) * size * np.exp(1j * roll)
        )
        return np.asarray((np.column_stack([offsets.real, offsets.imag]) + eyes) * 16, np.int32)

    cover = np.zeros_like(portrait.picture)
    nose = [(random.uniform(0.5, 0.75) * np.sign(turn), 0.7, -0.7), (0.5 * np.sign(turn), drop + 0.2, -0.5)]
    cv2.fillPoly(cover, [placed(outline)], (255,), cv2.LINE_AA, 4)
    cv2.fillConvexPoly(cover, cv2.convexHull(placed(np.vstack([nose, outline[[0, 5, 6, 11]]]))), (255,), cv2.LINE_AA, 4)
    for sign in (-1, 1):
        for corner, ear in ((cheek, cheek - 0.4), (drop, drop - 0.3)):
            strap = placed(np.array([(sign * half_width, corner, 0.6), (sign * 1.2, ear, 1.0)]))
            cv2.polylines(cover, [strap], False, (255,), int(random.integers(1, 4)), cv2.LINE_AA, 4)
    skin = float(
        np.median(cv2.getRectSubPix(portrait.picture, (int(size), int(size)), tuple(np.add(eyes, (0, 0.4 * size)))))
    )
    lighting = (cv2.blur(portrait.picture, (int(size) | 1,) * 2).astype(np.float32) + 10) / (skin + 10)
    cloth = cloth_pattern(cover.shape, skin, scenery, random) * mix(1.0, lighting, random.random())
    portrait.picture[...] = mix(portrait.picture, cloth, cv2.blur(cover, (2, 2)) / np.float32(255)).clip(0, 255)
    portrait.masked, portrait.mouth_open = 1.0, np.nan


def add_cover(portrait: Portrait, texture: Picture, random: Generator) -> None:
    """Hold something in front of one eye, or of the lower face."""
    x, y, size, _ = portrait.place
    if random.random() < 0.6:
        centre = portrait.points[random.integers(2), PUPIL] + random.normal(0, 0.14 * size, 2)
    else:
        centre = random.normal((x, y + 0.8 * size), (0.45 * size, 0.2 * size))
    cover = np.zeros_like(portrait.picture)
    extent = random.uniform((0.5, 0.45), (1.5, 0.9)) * size
    cv2.ellipse(cover, (tuple(centre), tuple(extent), random.uniform(30, 150)), (255,), -1)
    share = cv2.blur(cover, (3, 3)).astype(np.float32) / 255
    thing = cv2.resize(texture, portrait.picture.shape[::-1]).astype(np.float32)
    if random.random() < 0.6:  # a hand is plain, and as bright as the face
        thing = (thing - thing.mean()) * random.uniform(0, 0.5) + portrait.picture.mean() * random.uniform(0.7, 1.4)
    portrait.picture[...] = mix(portrait.picture, thing, share).clip(0, 255)

    def hiding(point: Array, before: float) -> float:
        covered = cv2.getRectSubPix(share, (int(0.3 * size), int(0.15 * size) + 1), tuple(point)).mean()
        return 1.0 if covered > 0.8 or before == 1 else np.nan if covered > 0.15 else before

    portrait.hidden = np.array([*map(hiding, portrait.points[:, PUPIL], portrait.hidden)])
    portrait.masked = hiding(portrait.points[:, MOUTH].mean(axis=0), portrait.masked)
