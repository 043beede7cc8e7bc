"""Writes rendered heads as a labelled folder, which `train` and `eval` take like any other."""

import csv
import itertools
import json
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from tqdm import trange

from edge_eyes.errors import InputError
from edge_eyes.picture import Picture
from edge_eyes_lab.faces.portraits import Photo, Portrait
from edge_eyes_lab.faces.scenes import backdrop_from
from edge_eyes_lab.render.clips import Script, play
from edge_eyes_lab.render.person import Casting, Outfit, random_outfit
from edge_eyes_lab.render.pose import random_pose
from edge_eyes_lab.render.renderer import render

POSES_EACH, PEOPLE_IN_PART = 3, 200


def render_folder(
    casting: Casting, photos: Sequence[Photo], scenery: Sequence[Picture], count: int, seed: int, folder: Path
) -> None:
    """Repeated after an interruption, it goes on from the last whole part."""
    record, wanted = folder / "render.json", json.dumps({"count": count, "seed": seed, "photos": len(photos)})
    if folder.exists() and any(folder.iterdir()) and not (record.exists() and record.read_text("utf-8") == wanted):
        raise InputError(f"{folder} is not empty, and was not rendered with these settings: name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    record.write_text(wanted, "utf-8")
    size, rows = POSES_EACH * PEOPLE_IN_PART, []
    for first in trange(0, count, size, desc="rendering", unit_scale=size, disable=None):
        part = folder / f"{first // size:03}"
        if not (part / "rows.json").exists():
            random = np.random.default_rng([seed, first])
            _render_part(casting, photos, scenery, min(size, count - first), random, part)
        rows += json.loads((part / "rows.json").read_text("utf-8"))
    _write_labels(folder, rows)


def render_clip(
    casting: Casting,
    photos: Sequence[Photo],
    scenery: Sequence[Picture],
    script: Script,
    fps: float,
    seed: int,
    folder: Path,
) -> None:
    """One person's frames, numbered in order."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty: name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    person = casting.person(photos[int(random.integers(len(photos)))], Outfit(), backdrop_from(scenery, random), random)
    frames = enumerate(play(casting, person, script, backdrop_from(scenery, random), fps))
    _write_labels(folder, [_saved(folder, f"{number:06}.jpg", portrait) for number, (_, portrait) in frames])


def _saved(folder: Path, name: str, portrait: Portrait) -> dict[str, str]:
    """Write the picture, and return its row."""
    (folder / name).write_bytes(cv2.imencode(".jpg", portrait.picture, [cv2.IMWRITE_JPEG_QUALITY, 94])[1].tobytes())
    cells = {column: "" if np.isnan(value) else f"{value:.3f}" for column, value in portrait.cells().items()}
    return {"image": name, **cells}


def _write_labels(folder: Path, rows: list[dict[str, str]]) -> None:
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def _render_part(
    casting: Casting,
    photos: Sequence[Photo],
    scenery: Sequence[Picture],
    count: int,
    random: np.random.Generator,
    part: Path,
) -> None:
    part.mkdir(exist_ok=True)
    people = (
        casting.person(
            photos[int(random.integers(len(photos)))], random_outfit(random), backdrop_from(scenery, random), random
        )
        for _ in itertools.count()
    )
    rows = []
    for number, person in zip(range(count), (p for p in people for _ in range(POSES_EACH)), strict=False):
        portrait = render(casting, person, random_pose(random), backdrop_from(scenery, random))
        rows.append(_saved(part.parent, f"{part.name}/{number}.jpg", portrait))
    (part / "rows.part").write_text(json.dumps(rows), "utf-8")
    (part / "rows.part").replace(part / "rows.json")
