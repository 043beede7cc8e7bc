"""Turns a portrait into a scene: edited, set before a backdrop, at any size, through a cheap camera."""

from collections.abc import Sequence
from copy import deepcopy

import cv2
import numpy as np
from numpy.random import Generator

from edge_eyes.picture import Picture
from edge_eyes_lab.faces import eye_edits
from edge_eyes_lab.faces.camera import photograph
from edge_eyes_lab.faces.covers import add_cover, add_mask
from edge_eyes_lab.faces.portraits import MOUTH, PUPIL, REACH, Portrait, shrink

SMALLEST_SIZE = 12  # px


def scene_of(original: Portrait, backdrop: Picture, random: Generator) -> Portrait:
    portrait = deepcopy(original)
    if not portrait.rendered:
        _edit_photograph(portrait, backdrop, random)
    if random.random() < 0.08:
        add_cover(portrait, backdrop, random)
    if random.random() < 0.14:
        _cut_by_frame(portrait, random)
    elif not portrait.rendered:
        _set_before(portrait, backdrop, random)
    size = portrait.place.size
    wanted = (
        np.exp(random.uniform(np.log(SMALLEST_SIZE), np.log(60))) if random.random() < 0.58 else random.uniform(45, 90)
    )
    portrait.picture, portrait.points = shrink(portrait.picture, min(1.0, wanted / size), portrait.points)
    portrait.picture = photograph(portrait.picture, min(size, wanted), random, sharpens=not portrait.rendered)
    if random.random() < (0.08 if portrait.picture.std() < 20 else 0.015):
        eye_edits.add_lamp_spots(portrait, random)
    return portrait


def scene_without_face(portrait: Portrait, scenery: Sequence[Picture], random: Generator) -> Picture:
    picture = backdrop_from(scenery, random)
    picture = 255 - picture if random.random() < 0.25 else picture
    if not portrait.rendered and random.random() < 0.3:
        picture = _decoy(portrait, picture, backdrop_from(scenery, random), random)
    return photograph(picture, 30.0, random)


def backdrop_from(scenery: Sequence[Picture], random: Generator) -> Picture:
    return scenery[int(random.integers(len(scenery)))] if scenery and random.random() < 0.95 else clutter(random)


def _edit_photograph(portrait: Portrait, texture: Picture, random: Generator) -> None:
    eye_edits.correct_lowered_pupils(portrait)
    is_bare = not portrait.hidden.any()
    if is_bare and portrait.gaps.min() > 0.2 and portrait.trust.min() > 0.55:
        edit = random.random()
        if edit < 0.17:
            eye_edits.repaint_irises(portrait, random)
        elif edit < 0.62 and np.isfinite(portrait.gaze).all():
            eye_edits.redirect_gaze(portrait, random)
        if random.random() < 0.11:
            share = 1.0 if random.random() < 0.7 else random.uniform(0.15, 0.5)
            for side in (0, 1) if random.random() < 0.7 else (int(random.integers(2)),):
                eye_edits.lower_lid(portrait, side, share, random)
    eye_edits.rest_shut_pupils(portrait)
    if random.random() < 0.11:
        add_mask(portrait, texture, random)
    spectacled = is_bare and random.random() < 0.25
    if spectacled:
        eye_edits.add_glasses(portrait, random.random() < 0.13, random)
    if random.random() < (0.6 if spectacled else 0.06):  # some of the rest wear real ones
        eye_edits.add_glare(portrait, random)


def _cut_by_frame(portrait: Portrait, random: Generator) -> None:
    """The sampler repeats a frame's edge. A mirror or a visor may show no more than a band across the eyes."""
    size, (height, width) = portrait.place.size, portrait.picture.shape
    x, y = portrait.points[:, PUPIL].mean(axis=0)
    is_band = random.random() < 0.4
    reaches = random.uniform((0.75, 0.35, 0.75, 0.45), (1.3, 0.7, 1.3, 0.85) if is_band else (1.3, 0.9, 1.3, 1.6))
    reaches[random.random(4) > (0.85 if is_band else 0.35)] = 9
    left, top, right, bottom = np.clip(
        (x, y, x, y) + reaches * (-size, -size, size, size), 0, (width, height) * 2
    ).astype(int)
    inside = portrait.picture[top:bottom, left:right]
    mouth_beyond = (portrait.points[:, MOUTH, 1].mean() - bottom) / size
    if mouth_beyond > -0.25:
        portrait.masked = 1.0 if mouth_beyond > 0.05 or portrait.masked == 1 else np.nan
    if random.random() < 0.5:
        portrait.picture, portrait.points = inside.copy(), portrait.points - (left, top)
    else:  # a border that is out of focus
        padded = cv2.copyMakeBorder(inside, top, height - bottom, left, width - right, cv2.BORDER_REPLICATE)
        portrait.picture = np.asarray(cv2.blur(padded, (int(random.uniform(0.1, 0.5) * size) | 1,) * 2), np.uint8)
        portrait.picture[top:bottom, left:right] = inside


def _set_before(portrait: Portrait, backdrop: Picture, random: Generator) -> None:
    """Fill in what a tight crop left out, with scenery behind the head or with the crop's own edges."""
    x, y, size, _ = portrait.place
    height, width = portrait.picture.shape
    reach = REACH * size
    top, bottom, left, right = (
        max(0, int(gap)) for gap in (reach - y, y + reach - height, reach - x, x + reach - width)
    )
    picture = cv2.copyMakeBorder(portrait.picture, top, bottom, left, right, cv2.BORDER_REPLICATE)
    portrait.points += (left, top)
    if random.random() < 0.8:
        # Worked out at a quarter of the size, which also softens the outline.
        head = np.zeros((picture.shape[0] // 4 + 1, picture.shape[1] // 4 + 1), np.float32)
        centre = x + left - np.nan_to_num(portrait.pose[0]) / 70 * size, y + top - 0.1 * size
        extent = random.uniform((2.2, 3.2), (3.1, 4.4)) * size
        cv2.ellipse(head, (tuple(np.divide(centre, 4)), tuple(extent / 4), random.normal(0, 6)), (1.0,), -1)
        if random.random() < 0.5:  # hair or a hat, where the crop has only its forehead's top edge
            head[: max(0, int((y + top - random.uniform(0.65, 1.2) * size) / 4))] = 0
        share = cv2.resize(cv2.blur(head, (2, 2)), picture.shape[::-1])
        behind = cv2.resize(backdrop[: len(backdrop) // random.integers(1, 4) + 1], picture.shape[::-1])
        behind = cv2.convertScaleAbs(behind, alpha=random.uniform(0.1, 1.2), beta=max(0, random.uniform(-100, 180)))
        picture = cv2.blendLinear(picture, behind, share, 1 - share)
    portrait.picture = np.asarray(picture, np.uint8)


def _decoy(portrait: Portrait, filling: Picture, backdrop: Picture, random: Generator) -> Picture:
    """A head's outline with no face in it, so that the outline which every scene has is not learned as a face."""
    coarse = cv2.resize(filling, (int(random.integers(4, 80)),) * 2, interpolation=cv2.INTER_AREA)
    decoy = Portrait(np.asarray(cv2.resize(coarse, portrait.picture.shape[::-1]), np.uint8), portrait.points.copy())
    if random.random() < 0.2:
        add_mask(decoy, backdrop, random)
    if random.random() < 0.2:
        _cut_by_frame(decoy, random)
    else:
        _set_before(decoy, backdrop, random)
    return shrink(decoy.picture, random.uniform(0.25, 0.6))[0]


def clutter(random: Generator) -> Picture:
    """Blobs, bars and lettering, which scenery of buildings and rooms has too little of."""
    coarse = random.normal(random.uniform(40, 210), random.uniform(0, 60), random.integers(2, 24, 2)).clip(0, 255)
    picture = cv2.resize(coarse.astype(np.uint8), (160, 160), interpolation=cv2.INTER_CUBIC)
    for _ in range(random.integers(30)):
        x, y, a, b = random.integers(160, size=4).tolist()
        colour, kind = (float(random.integers(256)),), random.random()
        if kind < 0.5:
            cv2.ellipse(picture, (x, y), (a // 8, b // 8), random.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA)
        elif kind < 0.75:
            cv2.line(picture, (x, y), (a, b), colour, int(random.integers(1, 6)), cv2.LINE_AA)
        else:
            text = "".join(map(chr, random.integers(48, 123, 8)))
            cv2.putText(picture, text, (x - 40, y), a % 8, b / 120 + 0.3, colour, 1 + a % 3, cv2.LINE_AA)
    return np.asarray(picture, np.uint8)
