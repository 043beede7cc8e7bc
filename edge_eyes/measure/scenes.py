"""Frames to time a tracker on. They are made first, so that decoding is not part of any figure."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np

from edge_eyes.picture import Picture
from edge_eyes.sources.base import USUAL_FPS, Capture, Thinner
from edge_eyes.sources.demo import demo_frame
from edge_eyes.sources.video import open_video

MOST_BYTES = 64 * 2**20  # of one scene, which has to fit beside the rest on a 512 MB Pi
SENSOR_NOISE = 4.0


class Shot(NamedTuple):
    picture: Picture
    time: float


def at_usual_rate(pictures: Iterable[Picture]) -> Iterator[Shot]:
    return (Shot(picture, index / USUAL_FPS) for index, picture in enumerate(pictures))


def demo_shots(count: int) -> Iterator[Shot]:
    return at_usual_rate(demo_frame(index / USUAL_FPS) for index in range(count))


def clip_shots(clip: Path) -> Iterator[Shot]:
    with open_video(clip, Capture(colour=True)) as source:
        yield from (Shot(picture.copy(), time) for picture, time in source.frames() if picture is not None)


def held_in_memory(shots: Iterable[Shot], count: int) -> list[Shot]:
    """The first `count` shots, or as many as MOST_BYTES allows."""
    held = []
    for shot in shots:
        held.append(shot)
        if len(held) == count or len(held) * shot.picture.nbytes >= MOST_BYTES:
            break
    return held


def replayed(shots: list[Shot], count: int) -> list[Shot]:
    """`count` shots: forwards, then backwards, and so on, at the same mean rate."""
    period = (shots[-1].time - shots[0].time) / max(1, len(shots) - 1) or 1 / USUAL_FPS
    loop = shots + shots[-2:0:-1]
    return [Shot(loop[index % len(loop)].picture, index * period) for index in range(count)]


def thinned(shots: Iterable[Shot], fps: float) -> list[Shot]:
    thinner = Thinner(jitter=0.001)
    return [shot for shot in shots if thinner.passes(shot.time, fps)]


def empty_scene(width: int, height: int) -> Picture:
    """Coloured blotches of every size, and no face."""
    random = np.random.default_rng(0)
    layers = [random.normal(0, 22, (rows, rows * 2, 3)).astype(np.float32) for rows in (4, 12, 36, 108)]
    scene = sum(cv2.resize(layer, (width, height), interpolation=cv2.INTER_CUBIC) for layer in layers)
    return cast(Picture, np.clip(scene + 120, 0, 255).astype(np.uint8))


def panning(scene: Picture, width: int, count: int) -> Iterator[Picture]:
    """A window that crosses the scene from left to right."""
    for left in np.linspace(0, scene.shape[1] - width, count).astype(int):
        yield scene[:, left : left + width].copy()


def with_noise(picture: Picture, random: np.random.Generator, sigma: float = SENSOR_NOISE) -> Picture:
    """The channels share their noise, so that brightness gets all of it."""
    noise = sigma * random.standard_normal((*picture.shape[:2], *[1] * (picture.ndim - 2)), np.float32)
    return cast(Picture, np.rint(picture + noise).clip(0, 255).astype(np.uint8))
