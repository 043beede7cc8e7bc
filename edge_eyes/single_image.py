"""Finds the pupils in one picture."""

import math
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from edge_eyes.methods.locator import Locator, checked_boxes, least_eye_distance
from edge_eyes.methods.registry import Model, choose_bundle
from edge_eyes.methods.signals import EYE_DISTANCE_MM, FIELD_OF_VIEW, check_count, check_range, optics_for, still_face
from edge_eyes.models.bundle import MANIFEST
from edge_eyes.picture import Picture, as_picture
from edge_eyes.results import Face
from edge_eyes.runtime.sampling import with_channels

KEPT_LOCATORS = 4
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
    lens_distortion: float = 0.0,
    eye_distance_mm: float = EYE_DISTANCE_MM,
) -> list[Face]:
    """Find the faces in one picture. It is thread-safe. docs/python.md explains the settings.

    Args:
        image: A picture file's path, a numpy array (grey, BGR or BGRA) or a PIL image.
        max_faces: How many of the largest faces to give; by default all.
        boxes: (x, y, width, height) of the faces, from another detector, in place of searching.

    Returns:
        The faces, largest first and numbered from 1.

    Raises:
        InputError: The picture cannot be read, or a setting is out of range.
        ModelError: The model cannot be loaded.
    """
    room = math.inf if max_faces is None else check_count("max_faces", max_faces)
    check_range("min_eye_distance", min_eye_distance)
    locator = _locator_for(method, detector, model)
    if isinstance(image, str | os.PathLike):
        from edge_eyes.sources.images import read_picture

        image = read_picture(Path(image))
    optics = field_of_view, eye_distance_mm, lens_distortion
    return faces_in(locator, as_picture(image), room, boxes, min_eye_distance, *optics)


def faces_in(
    locator: Locator,
    picture: Picture,
    room: float,
    boxes: Iterable[Iterable[float]] | None = None,
    min_eye_distance: float | None = None,
    field_of_view: float = FIELD_OF_VIEW,
    eye_distance_mm: float = EYE_DISTANCE_MM,
    lens_distortion: float = 0.0,
) -> list[Face]:
    """`locate`, with a given locator and checked settings."""
    pixels = with_channels(picture)
    height, width = pixels.shape[:2]
    optics = optics_for(height, width, field_of_view, eye_distance_mm, lens_distortion)
    if boxes is None:
        found = locator.search(pixels, least_eye_distance(height, width, min_eye_distance), room)
    else:
        found = locator.locate_in_boxes(pixels, checked_boxes(boxes), room)
    return [still_face(number, landmarks, optics) for number, landmarks in enumerate(found, 1)]


def _locator_for(method: str | None, detector: str, model: Model | None) -> Locator:
    locators: dict[object, Locator] = _of_this_thread.__dict__.setdefault("locators", {})
    # A folder is known by its manifest, which hashes all the rest. A cached locator keeps its bundle's id in use.
    key = method, detector, _manifest_of(model) if isinstance(model, str | os.PathLike) else id(model)
    if key not in locators:
        if len(locators) == KEPT_LOCATORS:
            del locators[next(iter(locators))]
        locators[key] = Locator(choose_bundle(method, model), detector)
    return locators[key]


def _manifest_of(folder: str | os.PathLike[str]) -> tuple[str, bytes | None]:
    manifest = Path(folder, MANIFEST)
    return os.fspath(folder), manifest.read_bytes() if manifest.is_file() else None
