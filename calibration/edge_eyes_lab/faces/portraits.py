"""Labelled faces, cut out of their pictures at the size that training works at."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge_eyes.errors import InputError
from edge_eyes.measure.labels import Labels, read_labels
from edge_eyes.methods.cascade.layout import SIDES
from edge_eyes.methods.geometry import Place, place_of
from edge_eyes.picture import Picture
from edge_eyes.sources.images import picture_paths, read_picture
from edge_eyes_lab.arrays import Array

PUPIL, OUTER, INNER, UPPER, LOWER, MOUTH = range(6)
POINT_NAMES = ("", "_outer", "_inner", "_upper", "_lower", "_mouth")
# A typical face's right side, from its pupil, in eye distances. It stands in for points that a folder lacks.
TYPICAL = np.array([[0, 0], [-0.2, 0.01], [0.22, 0.04], [-0.02, -0.06], [0, 0.07], [0.08, 1.05]])
LARGEST_SIZE = 76.0  # px; the networks sample no finer than this gives
REACH = 1.9  # face sizes from the centre that any network looks
SCENERY_SIDE = 320
WIDEST_LIP_GAP = 0.4  # in face sizes, about 25 mm: `mouth_open` is 1 from here
MEDIAPIPE_POSE_GAIN = 1.2, 1.1  # it reads rendered heads' yaw and pitch too small by these factors
# Intel's model takes narrow eyes for lowered ones. Most portraits look into the lens, and at these gaps their
# commonest gaze reads so many degrees too low.
NARROW_EYES_READ_LOW = (0.2, 0.24, 0.32, 0.4), (9, 6, 3.4, 1.3)
NEAR_THE_LENS = 7.0  # degrees; within this, a gaze is more likely that model's error than a glance
SHUT_GAP, OPEN_GAP = 0.09, 0.17  # between the lids, over the eye's width; unlike a blink score, fair to narrow eyes


def _unknown_pair() -> Array:
    return np.full(2, np.nan)


@dataclass
class Portrait:
    """A face and its labels, NaN where unknown. Pairs are the right eye and the left, or a yaw and a pitch."""

    picture: Picture  # grey
    points: Array  # (right and left, POINT_NAMES, x and y)
    pose: Array = field(default_factory=_unknown_pair)
    gaze: Array = field(default_factory=_unknown_pair)
    gaps: Array = field(default_factory=_unknown_pair)  # unknown where the points are TYPICAL
    shut: Array = field(default_factory=_unknown_pair)
    hidden: Array = field(default_factory=lambda: np.zeros(2))
    trust: Array = field(default_factory=lambda: np.ones(2))  # each pupil's weight in the loss
    gaze_trust: float = 1.0
    mouth_open: float = np.nan
    masked: float = 0.0  # the mouth is out of sight
    rendered: bool = False

    @property
    def place(self) -> Place:
        return Place(*place_of(*self.points[:, PUPIL].ravel(), *self.points[:, MOUTH].mean(axis=0)))

    def measure_lids(self) -> None:
        """Take `gaps` and `shut` from the points."""
        spans = self.points[:, [UPPER, OUTER]] - self.points[:, [LOWER, INNER]]
        gap, width = np.hypot(spans[..., 0], spans[..., 1]).T
        self.gaps = gap / np.maximum(width, 1e-3)
        self.shut = np.clip((OPEN_GAP - self.gaps) / (OPEN_GAP - SHUT_GAP), 0, 1)

    def cells(self) -> dict[str, float]:
        """The columns of a labels.csv from which `Photo.portrait` gives this back."""
        cells = dict(zip(_POINT_COLUMNS, self.points.ravel(), strict=True))
        for name, pair in (("gap", self.gaps), ("shut", self.shut), ("hidden", self.hidden)):
            cells |= {f"{side}_{name}": value for side, value in zip(SIDES, pair, strict=True)}
        cells |= zip(("yaw", "pitch", "gaze_yaw", "gaze_pitch"), (*self.pose, *self.gaze), strict=True)
        return cells | {"mouth_open": self.mouth_open, "masked": self.masked, "rendered": self.rendered}


_POINT_COLUMNS = [f"{side}{point}_{axis}" for side in SIDES for point in POINT_NAMES for axis in "xy"]


class Photo(NamedTuple):
    """One row of a labelled folder. Its picture is read only when needed."""

    labels: Labels
    row: int

    def values(self, *columns: str, absent: float = np.nan) -> Array:
        numbers = self.labels.numbers
        return np.array([numbers[name][self.row] if name in numbers else absent for name in columns])

    def points(self, names: Sequence[str]) -> Array:
        return self.values(*(f"{name}_{axis}" for name in names for axis in "xy")).reshape(-1, 2)

    def picture(self) -> Picture:
        return _read_grey(self.labels.images[self.row])

    def labelled(self) -> Portrait:
        """The labels alone, with an empty picture."""
        points = self.values(*_POINT_COLUMNS).reshape(2, -1, 2)
        doubt, gaze_doubt, rendered, masked = np.nan_to_num(self.values("doubt", "gaze_doubt", "rendered", "masked"))
        portrait = Portrait(
            np.zeros((0, 0), np.uint8),
            np.where(np.isnan(points), _typical_points(points[:, PUPIL]), points),
            pose=self.values("yaw", "pitch") * (MEDIAPIPE_POSE_GAIN if "doubt" in self.labels.numbers else 1),
            gaze=self.values("gaze_yaw", "gaze_pitch"),
            hidden=self.values("hidden", "hidden", absent=0),
            trust=np.full(2, 1 / (1 + (doubt / 0.04) ** 2)),
            gaze_trust=1 / (1 + (gaze_doubt / 6) ** 2),
            mouth_open=self.values("mouth_open")[0],
            masked=masked,
            rendered=bool(rendered),
        )
        if rendered:
            portrait.gaps, portrait.shut, portrait.hidden = (
                self.values(f"right_{name}", f"left_{name}") for name in ("gap", "shut", "hidden")
            )
        elif np.isfinite(points[:, :MOUTH]).all():
            portrait.measure_lids()
            if "gaze_doubt" in self.labels.numbers:
                portrait.gaze[1] += np.interp(portrait.gaps.mean(), *NARROW_EYES_READ_LOW, left=np.nan)
                portrait.gaze *= 1 - 0.6 * np.exp(-np.sum(portrait.gaze**2) / (2 * NEAR_THE_LENS**2))
        return portrait

    def portrait(self) -> Portrait:
        """Raises InputError if the labels do not fit the picture."""
        portrait, picture = self.labelled(), self.picture()
        x, y, size, _ = portrait.place
        height, width = picture.shape
        if not (0 <= x < width and 0 <= y < height and 4 <= size <= 2 * max(width, height)):
            raise InputError(
                f"{self.labels.images[self.row]}: the labelled face does not fit this {width}x{height} picture"
            )
        left, top = max(0, int(x - REACH * size)), max(0, int(y - REACH * size))
        cut = picture[top : int(y + REACH * size), left : int(x + REACH * size)]
        portrait.picture, portrait.points = shrink(cut, min(1.0, LARGEST_SIZE / size), portrait.points - (left, top))
        return portrait


def list_photos(folder: Path) -> list[Photo]:
    """The rows that have both pupils. Raises InputError if there is none."""
    labels = read_labels(folder)
    photos = [Photo(labels, int(row)) for row in np.flatnonzero(np.isfinite(labels.pupils()).all(axis=(1, 2)))]
    if not photos:
        raise InputError(f"no labelled face in {folder}")
    return photos


def load_scenery(folders: Sequence[Path]) -> list[Picture]:
    """Every picture of folders that hold no face."""
    pictures = map(_read_grey, picture_paths(folders))
    return [shrink(picture, min(1.0, SCENERY_SIDE / max(picture.shape)))[0] for picture in pictures]


def shrink(picture: Picture, scale: float, points: Array | float = 0.0) -> tuple[Picture, Array]:
    height, width = picture.shape
    size = np.maximum(np.rint([width * scale, height * scale]), 1).astype(int)
    small = cv2.resize(picture, tuple(size), interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8), (points + np.full(2, 0.5)) * size / (width, height) - 0.5


def _typical_points(pupils: Array) -> Array:
    x, y = pupils[1] - pupils[0]
    return np.asarray(pupils[:, None] + np.stack([TYPICAL, TYPICAL * (-1, 1)]) @ [[x, y], [-y, x]])


def _read_grey(path: Path) -> Picture:
    picture = read_picture(path)
    return picture if picture.ndim == 2 else np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)
