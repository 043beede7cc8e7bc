"""Labels further the faces that a folder has labels for already."""

import logging

import numpy as np
from tqdm import tqdm

from edge_eyes.errors import InputError
from edge_eyes.measure.labels import Labels
from edge_eyes.sources.images import read_picture
from edge_eyes_lab.labelling.further import FurtherLabeller
from edge_eyes_lab.labelling.landmarker import POINT_COLUMNS, POINT_NAMES, FaceLabel, Landmarker, label_face_at

log = logging.getLogger(__name__)

NOT_FOUND = FaceLabel(np.full((len(POINT_NAMES), 2), np.nan), np.full(2, np.nan), np.nan, np.nan, np.nan, np.nan)


def further_rows(labels: Labels, detect: Landmarker, further: FurtherLabeller) -> tuple[list[dict[str, str]], int]:
    """Each row's further cells, without the empty ones, and how many pictures could not be read.

    The folder's own points and pose come first; MediaPipe's stand in for those that it lacks.

    Raises:
        InputError: The labels have no pupils.
    """
    pupils, unknown = labels.pupils(), np.full(len(labels), np.nan)
    known = np.stack([labels.numbers.get(name, unknown) for name in (*POINT_COLUMNS, "yaw", "pitch")], axis=1)
    rows: list[dict[str, str]] = [{} for _ in labels.images]
    unreadable = 0
    for row in tqdm(np.flatnonzero(np.isfinite(pupils).all(axis=(1, 2))), unit="face", disable=None):
        try:
            picture = read_picture(labels.images[row])
        except InputError as error:
            log.error("%s", error)
            unreadable += 1
            continue
        if not ((pupils[row] > -1) & (pupils[row] < picture.shape[1::-1])).all(axis=1).any():
            log.warning("%s: the labelled pupils lie outside the picture", labels.images[row])
            continue
        found = label_face_at(picture, pupils[row], detect) or NOT_FOUND
        merged = np.where(np.isnan(known[row]), [*found.points.ravel(), found.yaw, found.pitch], known[row])
        face = found._replace(points=merged[:-2].reshape(-1, 2), yaw=merged[-2], pitch=merged[-1])
        rows[row] = {name: cell for name, cell in further.cells(picture, face).items() if cell}
    return rows, unreadable
