"""One frame as the page shows it: the picture, one face's eyes cut out at full resolution, and the result."""

import base64
import math
from typing import Any

import cv2
import numpy as np

from edge_eyes.picture import Picture
from edge_eyes.results import Eye, Face, Result

PICTURE_SIDE = 960  # larger frames are thinned out
EYE_VIEW = (240, 160)
EYE_VIEW_WIDTH = 0.75  # in eye distances


def view(result: Result, picture: Picture | None, face: Face | None) -> dict[str, Any]:
    eyes = {}
    if picture is not None and face is not None:
        zoom = EYE_VIEW[0] / max(4.0, EYE_VIEW_WIDTH * math.dist(face.right_eye[:2], face.left_eye[:2]))
        eyes = {name: _eye_view(picture, getattr(face, name), zoom) for name in ("right_eye", "left_eye")}
    whole = None if picture is None else _jpeg(_reduced(picture))
    return {"result": result, "face": face, "picture": whole, "eyes": eyes}


def _eye_view(picture: Picture, eye: Eye, zoom: float) -> dict[str, Any]:
    """Centred between the corners, so that the pupil is seen to move. `left` and `top` are in the frame's pixels."""
    centre = np.mean([eye.inner, eye.outer], axis=0) if eye.inner and eye.outer else np.array(eye[:2])
    left, top = (centre - (np.array(EYE_VIEW) - 1) / 2 / zoom).tolist()
    to_view = np.array([[zoom, 0, -zoom * left], [0, zoom, -zoom * top]])
    magnified = cv2.warpAffine(picture, to_view, EYE_VIEW, flags=cv2.INTER_CUBIC)
    return {"picture": _jpeg(magnified), "left": left, "top": top, "zoom": zoom}


def _reduced(picture: Picture) -> cv2.typing.MatLike:
    step = math.ceil(max(picture.shape[:2]) / PICTURE_SIDE)
    if step == 1 or min(picture.shape[:2]) < step:
        return picture
    return cv2.resize(picture, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)


def _jpeg(picture: cv2.typing.MatLike) -> str:
    content = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 82])[1]
    return "data:image/jpeg;base64," + base64.b64encode(content.data).decode()
