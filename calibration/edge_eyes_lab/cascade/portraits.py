"""Labelled faces, cut out of their pictures at the size that training works at."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from edge_eyes.errors import InputError
from edge_eyes.measure.labels import Labels, read_labels
from edge_eyes.methods.geometry import Place, place_of
from edge_eyes.picture import Picture
from edge_eyes.sources.images import picture_paths, read_picture

Array = NDArray[Any]
PUPIL, OUTER, INNER, UPPER, LOWER, MOUTH = range(6)
POINT_NAMES = ("", "_outer", "_inner", "_upper", "_lower", "_mouth")
# A typical face's right side, from its pupil, in eye distances. It stands in for points that a folder lacks.
TYPICAL = np.array([[0, 0], [-0.2, 0.01], [0.22, 0.04], [-0.02, -0.06], [0, 0.07], [0.08, 1.05]])
LARGEST_SIZE = 76.0  # px; the networks sample no finer than this gives
REACH = 1.9  # face sizes from the centre that any network looks
SCENERY_SIDE = 320


@dataclass
class Portrait:
    picture: Picture  # grey
    points: Array  # (right and left, POINT_NAMES, x and y)
    yaw: float = np.nan
    pitch: float = np.nan
    outlined: bool = True  # the corners and lids are labels, not TYPICAL
    trust: Array = field(default_factory=lambda: np.ones(2))  # each pupil's weight in the loss
    hidden: Array = field(default_factory=lambda: np.zeros(2))  # 1 if covered; NaN if partly

    @property
    def place(self) -> Place:
        return Place(*place_of(*self.points[:, PUPIL].ravel(), *self.points[:, MOUTH].mean(axis=0)))

    @property
    def gaps(self) -> Array:
        """The gap between each eye's lids, over its width."""
        spans = self.points[:, [UPPER, OUTER]] - self.points[:, [LOWER, INNER]]
        gap, width = np.hypot(spans[..., 0], spans[..., 1]).T
        return np.asarray(gap / np.maximum(width, 1e-3)) if self.outlined else np.full(2, np.nan)


def load_portraits(folders: Sequence[Path]) -> list[Portrait]:
    portraits = [portrait for folder in folders for portrait in _portraits_in(read_labels(folder))]
    if not portraits:
        raise InputError(f"no labelled face in {', '.join(map(str, folders))}")
    return portraits


def load_scenery(folders: Sequence[Path]) -> list[Picture]:
    """Every picture of folders that hold no face."""
    pictures = []
    for path in picture_paths(folders):
        picture = _read_grey(path)
        pictures.append(shrink(picture, *[min(1.0, SCENERY_SIDE / max(picture.shape))] * 2)[0])
    return pictures


def shrink(picture: Picture, across: float, down: float, points: Array | float = 0.0) -> tuple[Picture, Array]:
    height, width = picture.shape
    size = np.maximum(np.rint([width * across, height * down]), 1).astype(int)
    small = cv2.resize(picture, tuple(size), interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8), (points + np.full(2, 0.5)) * size / (width, height) - 0.5


def _portraits_in(labels: Labels) -> Iterator[Portrait]:
    def column(name: str) -> Array:
        return labels.numbers.get(name, np.full(len(labels), np.nan))

    pupils = labels.pupils()
    names = [f"{side}{point}_{axis}" for side in ("right", "left") for point in POINT_NAMES for axis in "xy"]
    all_points = np.stack([column(name) for name in names], axis=1).reshape(-1, 2, len(POINT_NAMES), 2)
    yaw, pitch, trust = column("yaw"), column("pitch"), 1 / (1 + (np.nan_to_num(column("doubt")) / 0.04) ** 2)
    labelled = np.flatnonzero(np.isfinite(pupils).all(axis=(1, 2)))
    for row in tqdm(labelled, desc=f"reading {labels.images[0].parent.name}", leave=False, disable=None):
        points = all_points[row]
        outlined = bool(np.isfinite(points[:, :MOUTH]).all())
        points = np.where(np.isnan(points), _typical_points(pupils[row]), points)
        whole = Portrait(_read_grey(labels.images[row]), points, yaw[row], pitch[row], outlined, np.full(2, trust[row]))
        yield _cut_out(whole, labels.images[row])


def _typical_points(pupils: Array) -> Array:
    x, y = pupils[1] - pupils[0]
    return np.asarray(pupils[:, None] + np.stack([TYPICAL, TYPICAL * (-1, 1)]) @ [[x, y], [-y, x]])


def _cut_out(portrait: Portrait, path: Path) -> Portrait:
    x, y, size, _ = portrait.place
    height, width = portrait.picture.shape
    if not (0 <= x < width and 0 <= y < height and 4 <= size <= 2 * max(width, height)):
        raise InputError(f"{path}: the labelled face does not fit this {width}x{height} picture")
    left, top = max(0, int(x - REACH * size)), max(0, int(y - REACH * size))
    cut = portrait.picture[top : int(y + REACH * size), left : int(x + REACH * size)]
    scale = min(1.0, LARGEST_SIZE / size)
    portrait.picture, portrait.points = shrink(cut, scale, scale, portrait.points - (left, top))
    return portrait


def _read_grey(path: Path) -> Picture:
    picture = read_picture(path)
    return picture if picture.ndim == 2 else np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)
