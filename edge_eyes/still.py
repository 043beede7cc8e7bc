"""Finds the pupils in one picture."""

import math
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from edge_eyes.methods.reader import Reader, checked_boxes, least_eye_distance
from edge_eyes.methods.registry import Model, choose_bundle
from edge_eyes.methods.sampling import with_channels
from edge_eyes.models.bundle import MANIFEST
from edge_eyes.picture import Picture, as_picture
from edge_eyes.results import Face
from edge_eyes.tracking.report import EYE_DISTANCE_MM, FIELD_OF_VIEW, check_count, check_range, optics_for, still_face

KEPT_READERS = 4
_of_this_thread = threading.local()


def locate(
    image: Any,
    *,
    max_faces: int | None = None,
    boxes: Iterable[Iterable[float]] | None = None,
    method: str | None = None,
    detector: str = "builtin",
    model: Model | None = None,
    min_eye_distance: float | None = None,
    field_of_view: float = FIELD_OF_VIEW,
    eye_distance_mm: float = EYE_DISTANCE_MM,
) -> list[Face]:
    """The faces in a picture file, an OpenCV array or a PIL image, largest first. It is thread-safe."""
    room = math.inf if max_faces is None else check_count("max_faces", max_faces)
    check_range("min_eye_distance", min_eye_distance)
    reader = _reader_for(method, detector, model)
    if isinstance(image, str | os.PathLike):
        from edge_eyes.sources.images import read_picture

        image = read_picture(Path(image))
    return faces_in(reader, as_picture(image), room, boxes, min_eye_distance, field_of_view, eye_distance_mm)


def faces_in(
    reader: Reader,
    picture: Picture,
    room: float,
    boxes: Iterable[Iterable[float]] | None = None,
    min_eye_distance: float | None = None,
    field_of_view: float = FIELD_OF_VIEW,
    eye_distance_mm: float = EYE_DISTANCE_MM,
) -> list[Face]:
    pixels = with_channels(picture)
    height, width = pixels.shape[:2]
    optics = optics_for(height, width, field_of_view, eye_distance_mm)
    if boxes is None:
        readings = reader.search(pixels, least_eye_distance(height, width, min_eye_distance), room)
    else:
        readings = reader.read_boxes(pixels, checked_boxes(boxes), room)
    return [still_face(number, reading, optics) for number, reading in enumerate(readings, 1)]


def _reader_for(method: str | None, detector: str, model: Model | None) -> Reader:
    readers: dict[object, Reader] = _of_this_thread.__dict__.setdefault("readers", {})
    # A folder is known by its manifest, which hashes all the rest. A cached reader keeps its bundle's id in use.
    key = method, detector, _manifest_of(model) if isinstance(model, str | os.PathLike) else id(model)
    if key not in readers:
        if len(readers) == KEPT_READERS:
            del readers[next(iter(readers))]
        readers[key] = Reader(choose_bundle(method, model), detector)
    return readers[key]


def _manifest_of(folder: str | os.PathLike[str]) -> tuple[str, bytes | None]:
    manifest = Path(folder, MANIFEST)
    return os.fspath(folder), manifest.read_bytes() if manifest.is_file() else None
