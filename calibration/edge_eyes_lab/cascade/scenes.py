"""Turns portraits into what a cheap camera would see, and keeps the results where a kernel can sample them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import trange

from edge_eyes.picture import Picture
from edge_eyes_lab.cascade import eye_edits
from edge_eyes_lab.cascade.portraits import REACH, Array, Portrait, shrink


class Album(NamedTuple):
    """Grey pictures of any size, end to end in one array."""

    pixels: Picture
    extents: Array  # (pictures, 3): start, height, width


class Scenes(NamedTuple):
    """The first `len(places)` pictures of the album hold one face each, and the rest hold none."""

    album: Album
    places: Array  # (faces, 4)
    points: Array  # (faces, 2, points, 2)
    poses: Array  # (faces, yaw and pitch); this and the next two are NaN where unknown
    gaps: Array  # (faces, 2)
    hidden: Array  # (faces, 2)
    trust: Array  # (faces, 2)


def render_scenes(portraits: Sequence[Portrait], scenery: Sequence[Picture], count: int, seed: int) -> Scenes:
    random = np.random.default_rng(seed)
    rarity = np.array([_rarity(portrait) for portrait in portraits])
    # Evenly spaced draws give every portrait its fair number of scenes.
    chosen = np.searchsorted(np.cumsum(rarity), (np.arange(count) + 0.5) / count * rarity.sum())
    pixels, extents, labels = bytearray(), [], []  # a bytearray grows in place, so memory holds each picture once

    def keep(picture: Picture) -> Picture:
        extents.append((len(pixels), *picture.shape))
        pixels.extend(picture.tobytes())
        return picture

    for index in trange(count, desc="rendering scenes", leave=False, disable=None):
        backdrop = scenery[int(random.integers(len(scenery)))] if scenery else _clutter(random)
        scene = render_scene(portraits[chosen[index]], backdrop, random)
        last = keep(scene.picture)
        labels.append((scene.place, scene.points, (scene.yaw, scene.pitch), scene.gaps, scene.hidden, scene.trust))
    for index in range(max(count // 5, len(scenery), 1)):
        plain = scenery[index % len(scenery)] if scenery and random.random() < 0.95 else _clutter(random)
        inverted = index >= len(scenery) and random.random() < 0.3
        picture = 255 - plain if inverted else plain
        if index >= len(scenery) and random.random() < 0.2:
            picture = _decoy(portraits[int(random.integers(len(portraits)))], picture, last if index else plain, random)
        last = keep(_photograph(picture, 30.0, random))
    album = Album(np.frombuffer(pixels, np.uint8), np.array(extents))
    return Scenes(album, *(np.array(column) for column in zip(*labels, strict=True)))


def render_scene(original: Portrait, backdrop: Picture, random: Generator) -> Portrait:
    portrait = replace(
        original, picture=original.picture.copy(), points=original.points.copy(), hidden=original.hidden.copy()
    )
    _edit_eyes(portrait, backdrop, random)
    _set_before(portrait, backdrop, random)
    size = portrait.place.size
    down = 1.0 if random.random() < 0.4 else min(1.0, np.exp(random.uniform(np.log(13), np.log(60))) / size)
    across = down
    if abs(portrait.yaw) > 16 and random.random() < 0.45:
        _turn_further(portrait, random)
    elif abs(portrait.pitch) > 12 and random.random() < 0.2:  # a shorter face passes for one tilted further
        down, portrait.pitch = down * random.uniform(0.75, 0.95), np.nan
    portrait.picture, portrait.points = shrink(portrait.picture, across, down, portrait.points)
    portrait.picture = _photograph(portrait.picture, size * down, random)
    return portrait


def _rarity(portrait: Portrait) -> float:
    """Turned and tilted heads and shut eyes are few in photographs, and common before a camera."""
    turned, tilted = abs(portrait.yaw), abs(portrait.pitch + 4)
    return float(1 + (turned > 22) + 3 * (turned > 32) + (tilted > 20) + (portrait.gaps.max() < 0.09))


def _edit_eyes(portrait: Portrait, texture: Picture, random: Generator) -> None:
    eye_edits.correct_lowered_pupils(portrait)
    if portrait.gaps.min() > 0.2 and portrait.trust.min() > 0.55:
        if random.random() < 0.35:
            eye_edits.repaint_irises(portrait, random)
        if random.random() < 0.16:
            share = 1.0 if random.random() < 0.65 else random.uniform(0.15, 0.5)
            for side in (0, 1) if random.random() < 0.85 else (int(random.integers(2)),):
                eye_edits.lower_lid(portrait, side, share, random)
    eye_edits.rest_shut_pupils(portrait)
    spectacled = random.random() < 0.25
    if spectacled:
        eye_edits.add_glasses(portrait, random.random() < 0.08, random)
    if random.random() < (0.7 if spectacled else 0.08):  # some of the rest wear real ones
        eye_edits.add_glare(portrait, random)
    if random.random() < 0.1:
        eye_edits.add_cover(portrait, texture, random)


def _set_before(portrait: Portrait, backdrop: Picture, random: Generator) -> None:
    """Fill in what a tight crop left out, with scenery behind the head or with the crop's own edges."""
    x, y, size, _ = portrait.place
    height, width = portrait.picture.shape
    reach = REACH * size
    top, bottom, left, right = (
        max(0, int(gap)) for gap in (reach - y, y + reach - height, reach - x, x + reach - width)
    )
    if random.random() < 0.12:  # the frame's edge cuts the face, and the sampler repeats the edge
        cut = random.uniform(0.55, 1.2) * size
        top_cut, left_cut = (
            max(0, int(at - cut)) if random.random() < 0.3 else 0 for at in (y - 0.1 * size, x - 0.1 * size)
        )
        bottom_cut, right_cut = (int(at + cut + 0.1 * size) if random.random() < 0.3 else None for at in (y, x))
        portrait.picture = portrait.picture[top_cut:bottom_cut, left_cut:right_cut]
        portrait.points -= (left_cut, top_cut)
        return
    picture = cv2.copyMakeBorder(portrait.picture, top, bottom, left, right, cv2.BORDER_REPLICATE)
    portrait.points += (left, top)
    if random.random() < 0.75:
        # Worked out at a quarter of the size, which also softens the outline.
        head = np.zeros((picture.shape[0] // 4 + 1, picture.shape[1] // 4 + 1), np.float32)
        centre = x + left - np.nan_to_num(portrait.yaw) / 70 * size, y + top - 0.1 * size
        extent = random.uniform((2.2, 3.1), (3.1, 4.4)) * size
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
    inside = cv2.resize(
        cv2.resize(filling, (int(random.integers(4, 80)),) * 2, interpolation=cv2.INTER_AREA),
        portrait.picture.shape[::-1],
    )
    decoy = replace(portrait, picture=np.asarray(inside, np.uint8), points=portrait.points.copy())
    _set_before(decoy, backdrop, random)
    return shrink(decoy.picture, *[random.uniform(0.25, 0.6)] * 2)[0]


def _turn_further(portrait: Portrait, random: Generator) -> None:
    """Squeeze a turned face, its far side most, towards the near-profiles that the photographs lack."""
    x, _, size, _ = portrait.place
    height, width = portrait.picture.shape
    amount, columns = random.uniform(0.1, 0.5), np.arange(width, dtype=np.float64)
    far_side = 0.5 + 0.5 * np.tanh((columns - x) * np.sign(portrait.yaw) / (0.5 * size))
    moved = np.cumsum(1 - amount * (0.1 + 0.9 * far_side)) - 1
    sources = np.interp(np.arange(int(moved[-1]) + 1), moved, columns)
    maps = np.meshgrid(sources.astype(np.float32), np.arange(height, dtype=np.float32))
    portrait.picture = np.asarray(cv2.remap(portrait.picture, maps[0], maps[1], cv2.INTER_LINEAR), np.uint8)
    portrait.points[..., 0] = np.interp(portrait.points[..., 0], columns, moved)
    portrait.yaw = np.nan


def _photograph(picture: Array, face_size: float, random: Generator) -> Picture:
    """Optics, motion, exposure, sensor noise and compression."""
    optics = random.random()
    if optics < 0.15:
        picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.4, 0.7 + face_size / 50))
    elif optics < 0.25:
        streak = np.zeros((11, 11), np.float32)
        x, y = np.rint(np.clip(random.normal(0, face_size * 0.045, 2), -5, 5)).astype(int).tolist()
        cv2.line(streak, (5 - x, 5 - y), (5 + x, 5 + y), (1.0,))
        picture = cv2.filter2D(picture, -1, (streak + streak[::-1, ::-1]) / (2 * streak.sum()))
    elif optics < 0.55:  # many cameras are sharper than enlarged web photographs
        amount = random.uniform(0.3, 1.8)
        picture = cv2.addWeighted(picture, 1 + amount, cv2.GaussianBlur(picture, (5, 5), 1.1), -amount, 0)
    gain = np.exp(random.normal(0.05, 0.2) if random.random() < 0.75 else random.uniform(-1.4, 0.8))
    gain = min(gain, 215 / (cv2.mean(picture[len(picture) // 3 : -len(picture) // 3])[0] + 1))
    haze = random.uniform(0, 130) if random.random() < 0.15 else 0.0
    tones = haze + (255 - haze) * gain * np.linspace(0, 1, 256) ** np.exp(random.normal(0, 0.25))
    picture = cv2.LUT(picture, tones.clip(0, 255).astype(np.uint8))
    if random.random() < 0.55:
        sigma = min(random.uniform(0.5, 3) ** 2, 0.3 * float(cv2.meanStdDev(picture)[1][0, 0]))
        noise = random.standard_normal(picture.shape, np.float32) * np.float32(sigma)
        picture = cv2.add(picture, noise, dtype=cv2.CV_8U)
    if random.random() < 0.25:
        encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(30, 90))])[1]
        picture = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
    return np.asarray(picture, np.uint8)


def _clutter(random: Generator) -> Picture:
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
