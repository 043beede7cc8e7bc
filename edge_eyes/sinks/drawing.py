"""Draws results on a picture."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from edge_eyes.picture import Picture
from edge_eyes.results import Box, Eye, Face, Point

Colour = tuple[int, int, int]  # blue, green, red
Underlay = Callable[[Picture, Picture, Box], None]  # paints a method's workings: (canvas, picture, face box)

OPEN: Colour = (128, 255, 64)
SHUT: Colour = (32, 176, 255)
UNSURE: Colour = (190, 190, 190)
FRAME: Colour = (255, 200, 64)
TEXT: Colour = (255, 255, 255)
INK: Colour = (32, 24, 20)
_SHIFT = 4  # OpenCV takes fractions of a pixel as fixed point
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def annotated(picture: Picture, faces: Sequence[Face], underlay: Underlay | None = None) -> Picture:
    """A BGR copy of the same size, with the faces marked."""
    canvas = np.dstack([picture] * 3) if picture.ndim == 2 else np.array(picture[:, :, :3], order="C")
    for face in faces:
        if underlay is not None:
            underlay(canvas, picture, face.box)
        eye_distance = math.dist(face.right_eye[:2], face.left_eye[:2])
        stroke = max(1, round(eye_distance / 55))
        _draw_box(canvas, face.box, stroke)
        _draw_label(canvas, face, stroke)
        for eye in (face.right_eye, face.left_eye):
            _draw_eye(canvas, eye, max(2.5, 0.11 * eye_distance), stroke)
    return canvas


def no_camera(width: int, height: int) -> Picture:
    canvas = np.full((height, width, 3), INK, np.uint8)
    scale = width / 400
    text_width, text_height = cv2.getTextSize("no camera", _FONT, scale, 1)[0]
    origin = (width - text_width) // 2, (height + text_height) // 2
    cv2.putText(canvas, "no camera", origin, _FONT, scale, SHUT, max(1, round(scale)), cv2.LINE_AA)
    return canvas


def _draw_eye(canvas: Picture, eye: Eye, radius: float, stroke: int) -> None:
    unsure = eye.confidence is not None and eye.confidence < 0.5
    colour = SHUT if eye.closed else UNSURE if unsure else OPEN
    if eye.closed and eye.inner and eye.outer:
        _line(canvas, eye.inner, eye.outer, colour, stroke)
        return
    cv2.circle(canvas, _fixed(eye[:2]), round(radius * 2**_SHIFT), colour, stroke, cv2.LINE_AA, _SHIFT)
    for point in filter(None, (eye[:2], eye.inner, eye.outer)):
        cv2.circle(canvas, _fixed(point), round(0.8 * stroke * 2**_SHIFT), colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)


def _draw_box(canvas: Picture, box: Box, stroke: int) -> None:
    left, top, width, height = box
    arm = 0.16 * min(width, height)
    for x, across in ((left, arm), (left + width, -arm)):
        for y, down in ((top, arm), (top + height, -arm)):
            _line(canvas, (x, y), (x + across, y), FRAME, stroke)
            _line(canvas, (x, y), (x, y + down), FRAME, stroke)


def _draw_label(canvas: Picture, face: Face, stroke: int) -> None:
    text = f"#{face.id}"
    if face.position_mm is not None:
        text += f"  {face.position_mm[2] / 10:.0f} cm"
    if face.right_eye.closed and face.left_eye.closed:
        text += "  shut"
    left, top, box_width, box_height = face.box
    scale = max(0.33, box_width / 380)
    width, height = cv2.getTextSize(text, _FONT, scale, stroke)[0]
    pad = max(2, height // 3)
    x = round(max(0, min(left + (box_width - width) / 2 - pad, canvas.shape[1] - width - 2 * pad)))
    y = round(max(0, min(top + box_height + pad, canvas.shape[0] - height - 2 * pad)))
    cv2.rectangle(canvas, (x, y), (x + width + 2 * pad, y + height + 2 * pad), INK, cv2.FILLED)
    cv2.putText(canvas, text, (x + pad, y + height + pad), _FONT, scale, TEXT, stroke, cv2.LINE_AA)


def _line(canvas: Picture, start: Point, end: Point, colour: Colour, stroke: int) -> None:
    cv2.line(canvas, _fixed(start), _fixed(end), colour, stroke, cv2.LINE_AA, _SHIFT)


def _fixed(point: Point) -> tuple[int, int]:
    return round(point[0] * 2**_SHIFT), round(point[1] * 2**_SHIFT)
