"""Cuts network inputs out of an album, with the device's own kernels."""

import cv2
import numpy as np
from numpy.random import Generator

from edge_eyes.methods.cascade.finder import log_brightness
from edge_eyes.methods.cascade.layout import FinderLayout, Input
from edge_eyes.runtime.sampling import Floats, sample_patch, standardise
from edge_eyes_lab.arrays import Array, ramp
from edge_eyes_lab.cascade.album import Album
from edge_eyes_lab.jit import kernel

# A batch of cuts is an array (n, 6) of these columns.
PICTURE, X, Y, SIZE, ROLL, MIRRORED = range(6)


def cut_patches(album: Album, cuts: Array, spec: Input, random: Generator) -> Floats:
    """cuts (n, batch, 6) -> (n, batch, rows, columns, 1)"""
    patches = _cut(album, cuts.reshape(-1, 6), spec.width / spec.columns, (spec.rows, spec.columns), random)
    if spec.on == "eyes":
        _light_by_infrared(patches.reshape(len(cuts), -1, spec.rows, spec.columns)[-len(cuts) // 3 :], random)
    _standardise_all(patches, spec.floor)
    return patches.reshape(*cuts.shape[:2], spec.rows, spec.columns, 1)


def cut_levels(album: Album, cuts: Array, spec: FinderLayout, side: int, random: Generator) -> Floats:
    """Squares of the finder's pyramid. They are sampled at twice their size, for its levels are averaged down too."""
    fine = _cut(album, cuts, spec.width / spec.window / 2, (2 * side, 2 * side), random)
    levels = cv2.resize(fine.reshape(-1, 2 * side), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return log_brightness(levels, spec.dark).reshape(-1, 1, side, side, 1)


def seen_from(cuts: Array, points: Array) -> Array:
    """Picture points (n, k, 2) along each cut's own axes, in face sizes."""
    offsets = (points @ (1, 1j) - (cuts[:, X] + 1j * cuts[:, Y])[:, None]) / _axis(cuts)[:, None]
    return np.stack([offsets.real * (1 - 2 * cuts[:, MIRRORED, None]), offsets.imag], axis=-1)


def in_picture(cuts: Array, points: Array) -> Array:
    """The inverse of `seen_from`."""
    offsets = (points[..., 0] * (1 - 2 * cuts[:, MIRRORED, None]) + 1j * points[..., 1]) * _axis(cuts)[:, None]
    return np.asarray(np.stack([offsets.real, offsets.imag], axis=-1) + cuts[:, None, [X, Y]])


def shake(cuts: Array, shift: Array | float, scale: Array | float, turn: Array | float, random: Generator) -> Array:
    """The three amounts are deviations, each a number or a column."""
    noise = random.normal(size=(len(cuts), 4)).clip(-2.6, 2.6)
    shaken = cuts.copy()
    shaken[:, X:SIZE] += noise[:, :2] * shift * cuts[:, SIZE:ROLL]
    shaken[:, SIZE:ROLL] *= np.exp(noise[:, 2:3] * scale)
    shaken[:, ROLL:MIRRORED] += noise[:, 3:] * turn
    return shaken


def _light_by_infrared(pairs: Floats, random: Generator) -> None:
    """Fade the irises and lashes of pairs (n, 2, rows, columns), and mirror the lamp in some, as spectacles do."""
    count, _, rows, columns = pairs.shape
    mean, deviation = (each(axis=(1, 2, 3), keepdims=True) for each in (pairs.mean, pairs.std))
    fading, has_spots = random.uniform(0, 0.75, (count, 1, 1, 1)), np.arange(count) < 0.3 * count
    pairs += (np.maximum(mean - 0.3 * deviation - pairs, 0) * fading).astype(np.float32)
    for _ in range(2):
        shape = (int(has_spots.sum()), 2, 1, 1)
        shared = (shape[0], 1, 1, 1)
        x = np.arange(columns) / columns - random.normal(0.5, 0.13, shared) - random.normal(0, 0.03, shape)
        y = (np.arange(rows)[:, None] - rows / 2) / columns - random.normal(0, 0.09, shared)
        inside = 1 - np.hypot(x / random.uniform(0.03, 0.1, shared), y / random.uniform(0.03, 0.1, shared))
        brightness = (deviation[has_spots] + 1) * np.exp(random.uniform(1, 3.6, shared))
        pairs[has_spots] += (ramp(inside, 0.9) * brightness).astype(np.float32)
        has_spots = np.arange(count) < 0.12 * count


def _axis(cuts: Array) -> Array:
    return np.asarray(cuts[:, SIZE] * np.exp(1j * cuts[:, ROLL]))


def _cut(album: Album, cuts: Array, pitch: float, shape: tuple[int, int], random: Generator) -> Floats:
    patches = np.empty((len(cuts), *shape), np.float32)
    light = random.normal(0, 0.22, (len(cuts), 3)).clip(-0.7, 0.7).astype(np.float32)
    _sample_all(album.pixels, album.extents, np.ascontiguousarray(cuts), pitch, light, patches)
    return patches


@kernel
def _sample_all(pixels: Array, extents: Array, cuts: Array, pitch: float, light: Floats, patches: Floats) -> None:
    """`light` (n, 3) is each patch's change of gain, and its gradient across and down."""
    count, rows, columns = patches.shape
    for index in range(count):
        cut, patch = cuts[index], patches[index]
        start, height, width = extents[int(cut[PICTURE])]
        picture = pixels[start : start + height * width].reshape(height, width, 1)
        step_x, step_y = pitch * cut[SIZE] * np.cos(cut[ROLL]), pitch * cut[SIZE] * np.sin(cut[ROLL])
        sample_patch(picture, cut[X], cut[Y], step_x, step_y, cut[MIRRORED] > 0, patch)
        gain, across, down = light[index]
        for row in range(rows):
            first = np.float32(1 + gain / 3 - across / 2 + down * (row / rows - 0.5))
            slope = np.float32(across / columns)
            for column in range(columns):
                patch[row, column] *= first + slope * np.float32(column)


@kernel
def _standardise_all(patches: Floats, floor: float) -> None:
    for index in range(len(patches)):  # iterating would lose the patches' layout, and the vector instructions
        standardise(patches[index], floor)
