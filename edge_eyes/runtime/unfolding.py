"""Unfolds a picture into the windows of a network's first convolution, which is then a plain matrix product.

XNNPACK pads each tap of a convolution to 8 channels, so on one channel it would do eight times the work.
"""

import numpy as np
from numpy.typing import NDArray

from edge_eyes.runtime.jit import part
from edge_eyes.runtime.memory import copy_bytes

WINDOW, STRIDE = 4, 2


def tensor_shape(rows: int, columns: int, unfolded: bool) -> tuple[int, int, int]:
    """Of a picture as a network takes it. Raises ValueError if the windows would not tile it."""
    if not unfolded:
        return rows, columns, 1
    if rows % STRIDE or columns % STRIDE or min(rows, columns) < WINDOW:
        raise ValueError(f"{rows} by {columns} pixels cannot be unfolded")
    return (rows - WINDOW) // STRIDE + 1, (columns - WINDOW) // STRIDE + 1, WINDOW * WINDOW


@part
def unfold(picture: NDArray[np.int8], tensor: int) -> None:
    """Write each window of a contiguous picture (rows, columns), row by row, to the tensor at an address."""
    rows, columns = picture.shape
    for top in range(0, rows - WINDOW + 1, STRIDE):
        for left in range(0, columns - WINDOW + 1, STRIDE):
            corner = np.int64(picture.ctypes.data) + top * columns + left
            for row in range(WINDOW):
                copy_bytes(tensor + row * WINDOW, corner + row * columns, WINDOW)
            tensor += WINDOW * WINDOW
