"""Draws results on a picture."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import cv2
import numpy as np

from edge_eyes.picture import Picture, as_picture
from edge_eyes.results import Box, Eye, Face, Point
from edge_eyes.sinks.base import bgr_copy

Colour = tuple[int, int, int]  # blue, green, red
Underlay = Callable[[Picture, Picture, Box], None]  # paints a method's workings: (canvas, picture, face box)

OPEN: Colour = (128, 255, 64)
SHUT: Colour = (32, 176, 255)
UNSURE: Colour = (190, 190, 190)
FRAME: Colour = (255, 200, 64)
GAZE: Colour = (220, 70, 255)
ALARM: Colour = (96, 96, 255)
TEXT: Colour = (255, 255, 255)
INK: Colour = (32, 24, 20)
_STATE_COLOURS = {"looking_away": FRAME, "drowsy": SHUT, "asleep": ALARM, "eyes_hidden": UNSURE}
# In distances between the eyes:
GAZE_LENGTH = 2.0  # of an arrow that points across the picture
NOSE_DROP = 0.55
POSE_SIDE = 0.22  # half the base of the pyramid that shows the head's direction
POSE_HEIGHT = 0.9
_SHIFT = 4  # OpenCV takes fractions of a pixel as fixed point
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw(picture: Any, faces: Iterable[Face], *, underlay: Underlay | None = None) -> Picture:
    """Mark faces as `--annotate` does: box, pupils, gaze, head pose and a label.

    Args:
        picture: An OpenCV array or a PIL image, which is left as it is.
        faces: Those found in that picture.
        underlay: Paints beneath each face's marks.

    Returns:
        A new BGR array of the same size.

    Raises:
        InputError: `picture` is not a picture.
    """
    picture = as_picture(picture)
    canvas = bgr_copy(picture)
    for face in faces:
        if underlay is not None:
            underlay(canvas, picture, face.box)
        # The box keeps its size as the head turns, while the eyes close up.
        size = max(math.dist(face.right_eye[:2], face.left_eye[:2]), face.box[2] / 3)
        stroke = max(1, round(size / 55))
        _draw_box(canvas, face.box, stroke)
        _draw_pose(canvas, face, size, stroke)
        for eye in (face.right_eye, face.left_eye):
            _draw_eye(canvas, eye, max(2.5, 0.11 * size), stroke)
            _draw_gaze(canvas, face, eye, size, stroke)
        _draw_label(canvas, face, stroke)
    return canvas


def no_camera(width: int, height: int) -> Picture:
    canvas = np.full((height, width, 3), INK, np.uint8)
    scale = width / 400
    text_width, text_height = cv2.getTextSize("no camera", _FONT, scale, 1)[0]
    origin = (width - text_width) // 2, (height + text_height) // 2
    cv2.putText(canvas, "no camera", origin, _FONT, scale, SHUT, max(1, round(scale)), cv2.LINE_AA)
    return canvas


def _draw_eye(canvas: Picture, eye: Eye, radius: float, stroke: int) -> None:
    colour = SHUT if eye.closed else UNSURE if _is_unsure(eye) else OPEN
    if eye.closed and eye.inner and eye.outer:
        _line(canvas, eye.inner, eye.outer, colour, stroke)
        return
    cv2.circle(canvas, _fixed(eye[:2]), round(radius * 2**_SHIFT), colour, stroke, cv2.LINE_AA, _SHIFT)
    for point in filter(None, (eye[:2], eye.inner, eye.outer)):
        cv2.circle(canvas, _fixed(point), round(0.8 * stroke * 2**_SHIFT), colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)


def _draw_gaze(canvas: Picture, face: Face, eye: Eye, size: float, stroke: int) -> None:
    """The line of sight as the camera sees it, so a look into the lens leaves no arrow."""
    if face.gaze_yaw is not None and face.gaze_pitch is not None and not (eye.closed or _is_unsure(eye)):
        across, down = _direction(face.gaze_yaw, face.gaze_pitch)
        tip = eye.x + GAZE_LENGTH * size * across, eye.y + GAZE_LENGTH * size * down
        cv2.arrowedLine(canvas, _fixed(eye[:2]), _fixed(tip), GAZE, stroke, cv2.LINE_AA, _SHIFT, 0.2)


def _draw_pose(canvas: Picture, face: Face, size: float, stroke: int) -> None:
    """A pyramid on the nose: its base rolls and turns with the head, and its tip points where the head does."""
    if face.yaw is None or face.pitch is None:
        return
    yaw, pitch, roll = map(math.radians, (face.yaw, face.pitch, face.roll or 0))
    turn = complex(math.cos(roll), math.sin(roll)) * size  # places in the picture are complex numbers here
    right, down = turn * math.cos(yaw), turn * math.cos(pitch) * 1j
    middle = (complex(*face.right_eye[:2]) + complex(*face.left_eye[:2])) / 2 + NOSE_DROP * down
    base = [middle + POSE_SIDE * (x * right + y * down) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    tip = middle + POSE_HEIGHT * size * complex(*_direction(face.yaw, face.pitch))
    for corner, following in zip(base, base[1:] + base[:1], strict=True):
        for end in (following, tip):
            _line(canvas, (corner.real, corner.imag), (end.real, end.imag), FRAME, max(1, stroke // 2))


def _is_unsure(eye: Eye) -> bool:
    return eye.confidence is not None and eye.confidence < 0.5


def _direction(yaw: float, pitch: float) -> Point:
    """How far right and down in the picture a line of length 1 reaches."""
    yaw, pitch = math.radians(yaw), math.radians(pitch)
    return math.sin(yaw) * math.cos(pitch), -math.sin(pitch)


def _draw_box(canvas: Picture, box: Box, stroke: int) -> None:
    left, top, width, height = box
    arm = 0.16 * min(width, height)
    for x, across in ((left, arm), (left + width, -arm)):
        for y, down in ((top, arm), (top + height, -arm)):
            _line(canvas, (x, y), (x + across, y), FRAME, stroke)
            _line(canvas, (x, y), (x, y + down), FRAME, stroke)


def _draw_label(canvas: Picture, face: Face, stroke: int) -> None:
    distance = face.position_mm and f"{face.position_mm[2] / 10:.0f} cm"
    doing = face.state or ("shut" if face.right_eye.closed and face.left_eye.closed else "")
    text = "  ".join(filter(None, (f"#{face.id}", distance, doing.replace("_", " "), face.zone)))
    left, top, box_width, box_height = face.box
    scale = max(0.33, box_width / 380)
    width, height = cv2.getTextSize(text, _FONT, scale, stroke)[0]
    pad = max(2, height // 3)
    x = round(max(0, min(left + (box_width - width) / 2 - pad, canvas.shape[1] - width - 2 * pad)))
    y = round(max(0, min(top + box_height + pad, canvas.shape[0] - height - 2 * pad)))
    cv2.rectangle(canvas, (x, y), (x + width + 2 * pad, y + height + 2 * pad), INK, cv2.FILLED)
    colour = _STATE_COLOURS.get(doing, TEXT)
    cv2.putText(canvas, text, (x + pad, y + height + pad), _FONT, scale, colour, stroke, cv2.LINE_AA)


def _line(canvas: Picture, start: Point, end: Point, colour: Colour, stroke: int) -> None:
    cv2.line(canvas, _fixed(start), _fixed(end), colour, stroke, cv2.LINE_AA, _SHIFT)


def _fixed(point: Point) -> tuple[int, int]:
    return round(point[0] * 2**_SHIFT), round(point[1] * 2**_SHIFT)
