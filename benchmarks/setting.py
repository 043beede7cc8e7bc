"""What every section works with: the data, the peers, and the model under test."""

import csv
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.data import Missing, missing
from benchmarks.peers import Peers
from edge_eyes.measure.labels import PUPIL_COLUMNS, Labels, read_labels
from edge_eyes.measure.scenes import Shot, clip_shots
from edge_eyes.methods.pupil_error import eye_errors, pupils_of
from edge_eyes.methods.registry import choose_bundle
from edge_eyes.picture import Picture
from edge_eyes.results import Face
from edge_eyes.single_image import locate
from edge_eyes.sources.base import QVGA, USUAL_FPS
from edge_eyes.sources.images import read_picture
from edge_eyes.tracking.tracker import Tracker

SINGLE_FACE_CLIPS = (
    *("backlit", "blinks", "changing-light", "colour-cast-turning"),
    *("glasses-turning", "hands-on-face", "hard-cut", "pans-away"),
)
SHOWINGS = 5  # of a still picture to a tracker

Faces = list[Face | None]
Parameters = ParamSpec("Parameters")
Answer = TypeVar("Answer")


class Setting:
    """Whatever asks for data that is absent raises Missing."""

    def __init__(self, shared: Path, cache: Path, peers: Peers, model: Path | None, quick: bool) -> None:
        self.shared, self.data, self.cache, self.peers, self.quick = shared, shared / "data", cache, peers, quick
        self.bundle = choose_bundle("cascade", model)
        self.model_words = ["--model", str(model)] if model else []
        self.tracker = partial(Tracker, model=self.bundle)
        self.lacking: list[str] = []  # why figures were left out
        self._sets: dict[str, tuple[Labels, list[Picture]]] = {}

    @contextmanager
    def if_possible(self) -> Iterator[None]:
        """Leave the block where something is missing, and note what."""
        try:
            yield
        except Missing as error:
            self.lacking.append(str(error))

    def optional(
        self, call: Callable[Parameters, Answer], *arguments: Parameters.args, **keywords: Parameters.kwargs
    ) -> Answer | None:
        with self.if_possible():
            return call(*arguments, **keywords)
        return None

    def largest_faces(self, pictures: Sequence[Picture], model: str | None = None) -> Faces:
        return [next(iter(locate(picture, max_faces=1, model=model or self.bundle)), None) for picture in pictures]

    def tracked_faces(self, pictures: Sequence[Picture], showings: int = SHOWINGS) -> Faces:
        """What a new tracker says when it has been shown the picture that often."""
        found = []
        for picture in pictures:
            tracker = self.tracker()
            answers = [tracker.update(picture, frame / USUAL_FPS) for frame in range(showings)]
            found.append(next(iter(answers[-1]), None))
        return found

    def peer_faces(self, pictures: Sequence[Picture], peer: str = "mediapipe-image") -> Faces | None:
        return self.optional(self.peers.faces, peer, pictures)

    def folder(self, name: str) -> Path:
        """A set's folder in data/, or its zip file there, unpacked once."""
        if (self.data / name).is_dir():
            return self.data / name
        if not (archive := self.data / f"{name}.zip").is_file():
            raise missing(f"{self.data / name} or {archive.name}", name)
        facts = archive.stat()
        unpacked = self.cache / f"{name}-{facts.st_size}-{facts.st_mtime:.0f}"
        if not unpacked.exists():
            with tempfile.TemporaryDirectory(dir=self.cache) as folder, zipfile.ZipFile(archive) as file:
                file.extractall(folder)
                shutil.move(Path(folder, name), unpacked)
        return unpacked

    def dataset(self, name: str) -> tuple[Labels, list[Picture]]:
        if name not in self._sets:
            labels = read_labels(self.folder(name))
            self._sets[name] = labels, [read_picture(image) for image in labels.images]
        return self._sets[name]

    def empty_pictures(self, size: tuple[int, int] = QVGA) -> list[Picture]:
        return [resized(picture, size) for picture in self.dataset("no-face-test")[1]]

    def clip_path(self, name: str) -> Path:
        if not (path := self.data / "video" / f"{name}.mp4").is_file():
            raise missing(path, "video")
        return path

    def clip(self, name: str) -> list[Shot]:
        return list(clip_shots(self.clip_path(name)))

    def reference(self, name: str) -> list[tuple[int, NDArray[np.float64]]]:
        """MediaPipe's faces in a clip: the frame, and the pupils (2, 2)."""
        if not (path := self.clip_path(name).with_suffix(".csv")).is_file():
            raise Missing(f"no {path}: it holds MediaPipe's pupils for each frame and face")
        with path.open(newline="") as file:
            rows = list(csv.DictReader(file))
        return [(int(row["frame"]), np.array([float(row[c]) for c in PUPIL_COLUMNS]).reshape(2, 2)) for row in rows]


def errors(faces: Faces | None, truth: NDArray[np.float64]) -> NDArray[np.float64] | None:
    return None if faces is None else eye_errors([pupils_of(face) for face in faces], truth)


def resized(picture: Picture, size: tuple[int, int]) -> Picture:
    shrinks = size[0] < picture.shape[1]
    return cast(Picture, cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC))


def grey(picture: Picture) -> Picture:
    return picture if picture.ndim == 2 else cast(Picture, cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))


def warped(picture: Picture, matrix: NDArray[np.float64], size: tuple[int, int]) -> Picture:
    return cast(Picture, cv2.warpAffine(picture, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE))
