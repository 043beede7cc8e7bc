"""Labels faces with MediaPipe Face Landmarker, in the training set's conventions."""

import contextlib
import json
import math
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_eyes.errors import EdgeEyesError
from edge_eyes.methods.geometry import place_of
from edge_eyes.methods.pupil_error import eye_distance, eye_errors
from edge_eyes.picture import Picture
from edge_eyes_lab.labelling.directions import angles_of
from edge_eyes_lab.mediapipe_env import offline_variables

# MediaPipe's point numbers. Pairs are the person's right, then left, and swap in a mirror.
PAIRED = {
    "": (468, 473),
    "_outer": (33, 263),
    "_inner": (133, 362),
    "_upper": (159, 386),
    "_lower": (145, 374),
    "_mouth": (61, 291),
    "_cheek": (234, 454),
}
SINGLE = {"nose": 1, "chin": 152, "forehead": 10}
INNER_LIPS = [13, 14]
POINT_NAMES = [side + part for part in PAIRED for side in ("right", "left")] + list(SINGLE)
POINT_NUMBERS = [number for pair in PAIRED.values() for number in pair] + list(SINGLE.values())
MIRROR_ORDER = [index ^ 1 if index < 2 * len(PAIRED) else index for index in range(len(POINT_NAMES))]
POINT_COLUMNS = [f"{name}_{axis}" for name in POINT_NAMES for axis in "xy"]
COLUMNS = ["image", *POINT_COLUMNS, "right_blink", "left_blink", "yaw", "pitch", "doubt", "group"]
SAME_FACE = 0.25  # eye distances, between labelled pupils and MediaPipe's
CLOSE_UP = 5  # eye distances: the side of the square in which a missed face is sought again

Landmarker = Callable[[Picture], list[dict[str, Any]]]  # RGB in; the worker's faces out


class FaceLabel(NamedTuple):
    points: NDArray[np.float64]  # (len(POINT_NAMES), 2)
    blinks: NDArray[np.float64]  # right, left
    yaw: float
    pitch: float
    jaw: float
    lip_gap: float  # in face sizes
    doubt: float = 0.0

    def pair(self, part: str) -> NDArray[np.float64]:
        """(right and left, x and y) of a key of PAIRED."""
        return self.points[[POINT_NAMES.index(side + part) for side in ("right", "left")]]

    def cells(self) -> list[str]:
        """COLUMNS, without the image and the group."""
        numbers = [f"{value:.2f}" for value in (*self.points.ravel(), *self.blinks)]
        return [*numbers, str(round(self.yaw)), str(round(self.pitch)), f"{self.doubt:.3f}"]


@contextlib.contextmanager
def open_landmarker(python: Path, landmarker_file: Path) -> Iterator[Landmarker]:
    """Runs MediaPipe under `python`. The landmarker raises EdgeEyesError if that process fails."""
    command: list[str | Path] = [python, "-I", Path(__file__).with_name("mediapipe_worker.py"), landmarker_file]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as messages,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=messages, env=offline_variables()
        ) as worker,
    ):
        assert worker.stdin and worker.stdout
        requests, replies = worker.stdin, worker.stdout

        def detect(rgb: Picture) -> list[dict[str, Any]]:
            with contextlib.suppress(BrokenPipeError):
                requests.write(b"%d %d\n" % rgb.shape[:2] + rgb.tobytes())
                requests.flush()
                if reply := replies.readline():
                    return list(json.loads(reply))
            worker.communicate()  # also closes the pipe that could not be flushed
            messages.seek(0)
            errors = [line.strip() for line in messages if "Error" in line] or [f"exit status {worker.returncode}"]
            raise EdgeEyesError(f"MediaPipe failed: {errors[-1]}")

        yield detect


def label_picture(picture: Picture, detect: Landmarker) -> FaceLabel | None:
    """The mean of a pass over the picture and one over its mirror image; `doubt` is how far they disagree."""
    direct = _largest(_faces_in(picture, detect))
    mirrored = _largest(_faces_in(picture[:, ::-1], detect)) if direct else None
    if direct is None or mirrored is None:
        return None
    points = (mirrored.points * (-1, 1) + (picture.shape[1] - 1, 0))[MIRROR_ORDER]
    return FaceLabel(
        points=(direct.points + points) / 2,
        blinks=(direct.blinks + mirrored.blinks[::-1]) / 2,
        yaw=(direct.yaw - mirrored.yaw) / 2,
        pitch=(direct.pitch + mirrored.pitch) / 2,
        jaw=(direct.jaw + mirrored.jaw) / 2,
        lip_gap=(direct.lip_gap + mirrored.lip_gap) / 2,
        doubt=float(eye_errors(points[:2], direct.points[:2])),
    )


def label_face_at(picture: Picture, pupils: NDArray[np.float64], detect: Landmarker) -> FaceLabel | None:
    """One pass over the face that has these (2, 2) pupils, or None if MediaPipe does not find that face."""
    for view, corner in _views(picture, pupils):
        for face in _faces_in(view, detect):
            if eye_errors(face.points[:2] + corner, pupils) <= SAME_FACE:
                return face._replace(points=face.points + corner)
    return None


def _views(picture: Picture, pupils: NDArray[np.float64]) -> Iterator[tuple[Picture, NDArray[np.float64]]]:
    """The picture, then a square about the face, each with its top left corner in the picture.

    MediaPipe misses faces that fill the picture, or are small in it.
    """
    yield picture, np.zeros(2)
    side = int(np.clip(CLOSE_UP * eye_distance(pupils), 1, 2 * max(picture.shape[:2])))
    corner = np.rint(pupils.mean(axis=0) - side / 2)
    rows, columns = (np.clip(np.arange(side) + corner[1 - axis], 0, picture.shape[axis] - 1) for axis in (0, 1))
    yield picture[np.ix_(rows.astype(int), columns.astype(int))], corner


def _largest(faces: list[FaceLabel]) -> FaceLabel | None:
    return max(faces, key=lambda face: float(eye_distance(face.points[:2])), default=None)


def _faces_in(picture: Picture, detect: Landmarker) -> list[FaceLabel]:
    rgb = np.asarray(cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB if picture.ndim == 2 else cv2.COLOR_BGR2RGB), np.uint8)
    faces = []
    for face in detect(rgb):
        mesh = np.array(face["points"]) * rgb.shape[1::-1] - 0.5
        _, _, size, _ = place_of(*mesh[list(PAIRED[""])].ravel(), *mesh[list(PAIRED["_mouth"])].mean(axis=0))
        yaw, pitch = angles_of(face["forward"])
        faces.append(
            FaceLabel(
                points=mesh[POINT_NUMBERS],
                blinks=np.array([face["scores"]["eyeBlinkRight"], face["scores"]["eyeBlinkLeft"]]),
                yaw=yaw,
                pitch=pitch,
                jaw=face["scores"]["jawOpen"],
                lip_gap=math.dist(*mesh[INNER_LIPS]) / size,
            )
        )
    return faces
