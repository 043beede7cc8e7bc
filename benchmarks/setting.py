"""What every section works with: the data, the peers, and the model under test."""

import csv
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.peers import Peers
from edge_eyes import Face, Tracker, locate
from edge_eyes.measure.labels import PUPIL_COLUMNS, Labels, read_labels
from edge_eyes.measure.scenes import Shot, clip_shots
from edge_eyes.measure.scoring import eye_errors, pupils_of
from edge_eyes.methods.registry import choose_bundle
from edge_eyes.picture import Picture
from edge_eyes.sources.base import QVGA
from edge_eyes.sources.images import read_picture

SINGLE_FACE_CLIPS = (
    *("backlit", "blinks", "changing-light", "colour-cast-turning"),
    *("glasses-turning", "hands-on-face", "hard-cut", "pans-away"),
)


class Setting:
    def __init__(self, shared: Path, cache: Path, environment: Path | None, model: Path | None) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        self.data, self.cache = shared / "data", cache
        self.peers = Peers(environment, shared / "peers", cache)
        self.bundle = choose_bundle("cascade", model)
        self.model_words = ["--model", str(model)] if model else []
        self.tracker = partial(Tracker, model=self.bundle)
        self._sets: dict[str, tuple[Labels, list[Picture]]] = {}

    def largest_faces(self, pictures: Sequence[Picture], model: str | None = None) -> list[Face | None]:
        return [next(iter(locate(picture, max_faces=1, model=model or self.bundle)), None) for picture in pictures]

    def errors(
        self, pictures: Sequence[Picture], truth: NDArray[np.float64], model: str | None = None
    ) -> NDArray[np.float64]:
        return eye_errors([pupils_of(face) for face in self.largest_faces(pictures, model)], truth)

    def dataset(self, name: str) -> tuple[Labels, list[Picture]]:
        if name not in self._sets:
            labels = read_labels(self._unpacked(name))
            self._sets[name] = labels, [read_picture(image) for image in labels.images]
        return self._sets[name]

    def empty_pictures(self, size: tuple[int, int] = QVGA) -> list[Picture]:
        return [resized(picture, size) for picture in self.dataset("no-face-test")[1]]

    def clip_path(self, name: str) -> Path:
        return self.data / "video" / f"{name}.mp4"

    def clip(self, name: str) -> list[Shot]:
        return list(clip_shots(self.clip_path(name)))

    def reference(self, name: str) -> list[tuple[int, NDArray[np.float64]]]:
        """MediaPipe's faces in a clip: the frame, and the pupils (2, 2)."""
        with self.clip_path(name).with_suffix(".csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        return [(int(row["frame"]), np.array([float(row[c]) for c in PUPIL_COLUMNS]).reshape(2, 2)) for row in rows]

    def _unpacked(self, name: str) -> Path:
        if not (self.cache / name).exists():
            with (
                tempfile.TemporaryDirectory(dir=self.cache) as folder,
                zipfile.ZipFile(self.data / f"{name}.zip") as file,
            ):
                file.extractall(folder)
                shutil.move(Path(folder, name), self.cache)
        return self.cache / name


def resized(picture: Picture, size: tuple[int, int]) -> Picture:
    shrinks = size[0] < picture.shape[1]
    return cast(Picture, cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC))


def grey(picture: Picture) -> Picture:
    return picture if picture.ndim == 2 else cast(Picture, cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))


def warped(picture: Picture, matrix: NDArray[np.float64], size: tuple[int, int]) -> Picture:
    return cast(Picture, cv2.warpAffine(picture, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE))
