"""Turns, crops, scales and mirrors what any source gives."""

from typing import cast

import numpy as np

from edge_eyes.errors import InputError
from edge_eyes.lens import Lens
from edge_eyes.picture import MAX_PIXELS, Picture
from edge_eyes.results import Eye, Face, Point
from edge_eyes.sources.base import QVGA, Size

ROTATIONS = (0, 90, 180, 270)


class View:
    """The picture is turned clockwise, then its middle is cut to the shape of `size` and scaled to it."""

    def __init__(self, rotate: int = 0, size: Size | None = None, mirror: bool = False, camera: bool = False) -> None:
        if rotate not in ROTATIONS:
            raise InputError(f"rotate is 0, 90, 180 or 270, not {rotate!r}")
        if size is not None:
            size = check_view_size(size)
        self.mirror = mirror
        self._turns = int(rotate) // 90
        self._size = size or (self._turned(QVGA) if camera else None)
        self.camera_size = self._turned(self._size) if self._size else QVGA  # what to ask of a camera
        self.reshapes = bool(rotate or self._size)

    def shape(self, picture: Picture) -> Picture:
        """Everything but the mirror: faces are tracked unmirrored, so that each eye keeps its name."""
        height, width = picture.shape[:2]
        if self._size and (width, height) != self.camera_size:
            import cv2

            kept_width, kept_height = self._kept((width, height))
            left, top = (width - kept_width) // 2, (height - kept_height) // 2
            kept = picture[top : top + kept_height, left : left + kept_width]
            blend = cv2.INTER_AREA if kept_width > self.camera_size[0] else cv2.INTER_LINEAR
            picture = cast(Picture, cv2.resize(kept, self.camera_size, interpolation=blend))
        return np.rot90(picture, -self._turns) if self._turns else picture

    def lens(self, lens: Lens, source_size: Size) -> Lens:
        """The lens as it is after `shape`, from that of the source's own pictures."""
        return lens.cropped(self._turned(self._kept(source_size))[0] / source_size[0])

    def _kept(self, source_size: Size) -> Size:
        if self._size is None:
            return source_size
        width, height = self.camera_size
        scale = min(source_size[0] / width, source_size[1] / height)
        return max(1, round(width * scale)), max(1, round(height * scale))

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self._turns % 2 else size


def check_view_size(size: Size) -> Size:
    match size:
        case (int(width), int(height)) if width > 0 and height > 0 and width * height <= MAX_PIXELS:
            return width, height
    raise InputError(f"a size is a width and a height above 0, of at most {MAX_PIXELS // 10**6} megapixels: {size!r}")


def mirrored(face: Face, width: int) -> Face:
    """The same face in the picture flipped left to right."""
    edge = width - 1
    x, y, box_width, box_height = face.box
    position = face.position_mm
    return face._replace(
        box=(_flip(x + box_width, edge), y, box_width, box_height),
        right_eye=_mirrored_eye(face.right_eye, edge),
        left_eye=_mirrored_eye(face.left_eye, edge),
        yaw=face.yaw and -face.yaw,
        roll=face.roll and -face.roll,
        gaze_yaw=face.gaze_yaw and -face.gaze_yaw,
        position_mm=position and (0 - position[0], position[1], position[2]),
    )


def _mirrored_eye(eye: Eye, edge: int) -> Eye:
    return eye._replace(
        x=_flip(eye.x, edge),
        inner=_reflect(eye.inner, edge),
        outer=_reflect(eye.outer, edge),
        gaze=_reflect(eye.gaze, 0),
    )


def _reflect(point: Point | None, edge: int) -> Point | None:
    return point and (_flip(point[0], edge), point[1])


def _flip(x: float, edge: int) -> float:
    return round((edge - x) * 1e6) / 1e6  # or 59.149 is written as 59.14900000000001
