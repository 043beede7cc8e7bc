"""A run's scenes, kept in one file that every process of the run maps and a kernel can sample."""

import fcntl
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import trange

from edge_eyes.picture import Picture
from edge_eyes_lab.arrays import Array
from edge_eyes_lab.cascade.locks import claimed
from edge_eyes_lab.faces.portraits import Photo, Portrait
from edge_eyes_lab.faces.scenes import backdrop_from, scene_of, scene_without_face

PART = 4000  # scenes
WITHOUT_FACE_EVERY = 6
PAIRS = ("pose", "gaze", "gaps", "shut", "hidden", "trust")
SINGLES = ("gaze_trust", "mouth_open", "masked", "rendered")
SCENE = np.dtype(
    [
        ("extent", np.int64, 3),  # start, height, width
        ("place", np.float32, 4),  # NaN without a face
        ("points", np.float32, (2, 6, 2)),
        *((name, np.float32, 2) for name in PAIRS),
        *((name, np.float32) for name in SINGLES),
    ]
)


class Album(NamedTuple):
    """Grey pictures of any size, end to end. The first `len(faces)` hold one face each, and the rest hold none."""

    pixels: Picture
    extents: Array
    faces: Array  # of SCENE


def make_album(photos: Sequence[Photo], scenery: Sequence[Picture], count: int, seed: int, folder: Path) -> Album:
    """Makes whichever parts the folder lacks, sharing them with any other process that does so."""
    folder.mkdir(exist_ok=True)
    parts = [folder / f"{number:03}.npy" for number in range(-(-count // PART))]
    if not all(part.exists() for part in parts):
        shares = np.cumsum([_share_of(photo.labelled()) for photo in photos])
        # Evenly spaced draws give every face its fair number of scenes.
        chosen = np.searchsorted(shares, (np.arange(count) + 0.5) / count * shares[-1])
        for waits in (False, True):
            for number in trange(len(parts), desc="making scenes", leave=False, disable=None):
                with claimed(parts[number], waits) as is_mine:
                    if is_mine:
                        own, random = chosen[number * PART :][:PART], np.random.default_rng([seed, number])
                        _make_part([photos[index] for index in own], scenery, random, parts[number])
    scenes = np.concatenate([np.load(part) for part in parts])
    has_face = np.isfinite(scenes["place"][:, 0])
    extents = np.vstack([scenes["extent"][has_face], scenes["extent"][~has_face]])
    return Album(np.asarray(np.memmap(folder / "pixels", mode="r")), extents, scenes[has_face])


def _share_of(portrait: Portrait) -> float:
    """Turned heads, shut eyes, yawns and sunglasses are few in photographs, and common before a camera."""
    if portrait.rendered:
        return 0.45
    turned, tilted = np.abs(portrait.pose + np.array([0, 4]))
    rare = [turned > 27, turned > 38, tilted > 22, portrait.hidden[0] == 1]
    return float(1 + sum(rare) + 3 * (portrait.gaps.max() < 0.09) + 2 * (portrait.mouth_open > 0.55))


def _make_part(photos: Sequence[Photo], scenery: Sequence[Picture], random: np.random.Generator, path: Path) -> None:
    pixels, rows = bytearray(), []

    def keep(picture: Picture, scene: Portrait | None) -> None:
        labels = [getattr(scene, name, np.nan) for name in SCENE.names[1:]]  # type: ignore[index]
        rows.append(((len(pixels), *picture.shape), *labels))
        pixels.extend(picture.tobytes())

    for index, photo in enumerate(photos):
        if index == 0 or photo is not photos[index - 1]:
            portrait = photo.portrait()
        scene = scene_of(portrait, backdrop_from(scenery, random), random)
        keep(scene.picture, scene)
        if index % WITHOUT_FACE_EVERY == 0:
            keep(scene_without_face(portrait, scenery, random), None)
    scenes = np.array(rows, SCENE)
    with (path.parent / "pixels").open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        scenes["extent"][:, 0] += file.seek(0, 2)
        file.write(pixels)
    np.save(path.with_suffix(".part.npy"), scenes)
    path.with_suffix(".part.npy").replace(path)
