"""Crops in which the eyes are level."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_eyes.picture import Picture


def level_crop(
    picture: Picture, centre: NDArray[np.float64], step: NDArray[np.float64], size: tuple[int, int]
) -> Picture:
    """A crop of `size` (width, height) about `centre`; `step` is the way from one of its pixels to the next across."""
    samples = int(np.clip(round(np.hypot(*step)), 1, 16))  # per pixel and axis, or a large face would alias
    fine = np.multiply(size, samples)
    x, y = step / samples
    turn = np.array([[x, -y], [y, x]])
    matrix = np.column_stack([turn, centre - turn @ ((fine - 1) / 2)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(picture, matrix, tuple(fine), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(crop, size, interpolation=cv2.INTER_AREA), np.uint8)
