"""OpenCV's Viola-Jones face detector, with the settings of the DCT-MLP paper."""

import threading
from pathlib import Path

import cv2

from edge_eyes.picture import Picture
from edge_eyes.results import Box

CASCADE_FILE = "haarcascade_frontalface_alt.xml"
SCALE_STEP = 1.1
NEIGHBOURS = 2
MIN_SIDE = 50

_per_thread = threading.local()  # a classifier keeps scratch space between calls


def find_boxes(picture: Picture, least_side: float = 0) -> list[Box]:
    """Square boxes, largest first. A box's x and y are its outer edge, half a pixel before its first pixel."""
    side = max(MIN_SIDE, int(least_side))
    if min(picture.shape[:2]) < side:
        return []
    if not hasattr(_per_thread, "classifier"):
        _per_thread.classifier = cv2.CascadeClassifier(str(Path(cv2.__file__).parent / "data" / CASCADE_FILE))
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    found = _per_thread.classifier.detectMultiScale(grey, SCALE_STEP, NEIGHBOURS, minSize=(side, side))
    boxes = [(float(x) - 0.5, float(y) - 0.5, float(width), float(height)) for x, y, width, height in found]
    return sorted(boxes, key=lambda box: (-box[2], box))
