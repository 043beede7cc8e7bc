"""Histogram equalisation, which both papers use."""

import numpy as np
from numpy.typing import NDArray

from edge_eyes.runtime.jit import part


@part
def equalising_table(levels: NDArray[np.uint8], table: NDArray[np.int32]) -> None:
    """Fill table (256,) so that table[levels] is levels (n,) equalised, as OpenCV does it. Flat input gives zeros."""
    table[:] = 0
    for index in range(len(levels)):
        table[levels[index]] += 1
    darkest = running = 0
    for level in range(256):
        running += table[level]
        darkest = darkest or running
        table[level] = running - darkest
    gain = 255 / max(1, len(levels) - darkest)
    for level in range(256):
        table[level] = int(table[level] * gain + 0.5)
