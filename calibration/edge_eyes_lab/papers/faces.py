"""Labelled faces with their boxes, which is what both papers start from."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from edge_eyes.measure.labels import Labels
from edge_eyes.methods.pupil_error import eye_distance, eye_errors
from edge_eyes.methods.viola_jones import find_boxes
from edge_eyes.picture import Picture
from edge_eyes.results import Box
from edge_eyes.sources.images import read_picture

# Where the pupils lie in a Viola-Jones box: the median over the london set, made symmetric.
USUAL_PUPILS = np.array([(0.311, 0.391), (0.689, 0.391)])
MARGIN = 0.4  # of the box's side: the most that a transformed sample can reach beyond it


class BoxedFace(NamedTuple):
    picture: Picture
    box: Box
    pupils: NDArray[np.float64]  # (right and left, x and y)
    subject: str = ""


def guess_pupils(box: Box) -> NDArray[np.float64]:
    """The baseline that looks at no pixel."""
    return np.asarray(USUAL_PUPILS * box[2] + box[:2])


def usual_box(pupils: NDArray[np.float64]) -> Box:
    """The box that Viola-Jones tends to give a face with these pupils."""
    side = float(eye_distance(pupils) / eye_distance(USUAL_PUPILS))
    x, y = (pupils - USUAL_PUPILS * side).mean(axis=0).tolist()
    return x, y, side, side


def labelled_faces(labels: Labels, description: str) -> Iterable[BoxedFace]:
    """Every row that has pupils, in its usual box."""
    rows = zip(labels.images, labels.pupils(), labels.texts.get("subject", [""] * len(labels)), strict=True)
    for image, pupils, subject in tqdm(rows, description, total=len(labels), unit="picture", disable=None):
        if not np.isnan(pupils).any():
            yield BoxedFace(read_picture(image), usual_box(pupils), pupils, subject)


def with_detected_box(face: BoxedFace, alone: bool) -> BoxedFace | None:
    """The face in the Viola-Jones box that fits it best. `alone` is the paper's rule: one box, or none is taken."""
    boxes = find_boxes(face.picture)
    if not boxes or (alone and len(boxes) > 1):
        return None
    return face._replace(box=min(boxes, key=lambda box: float(eye_errors(guess_pupils(box), face.pupils))))


def cropped(face: BoxedFace, grey: bool) -> BoxedFace:
    """Keep only the box's surroundings, so that a set of large photos fits in memory."""
    x, y, side, _ = face.box
    size = np.array(face.picture.shape[1::-1])
    left, top = np.clip(np.floor(np.subtract((x, y), MARGIN * side)), 0, size - 1).astype(int).tolist()
    reach = int((1 + 2 * MARGIN) * side) + 2
    picture = face.picture[top : top + reach, left : left + reach]
    if grey and picture.ndim == 3:
        picture = np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)
    return BoxedFace(picture.copy(), (x - left, y - top, side, side), face.pupils - (left, top), face.subject)
