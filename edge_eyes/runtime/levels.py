"""Video's usual range of brightness, 16 to 235, stretched to that of a camera's frames."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from edge_eyes.runtime.jit import entry

BLACK, WHITE = 16, 235
SPAN = WHITE - BLACK


@entry(types.Array(types.uint8, 1, "C", readonly=True), types.uint8[::1])
def stretch_to_full_range(limited: NDArray[np.uint8], full: NDArray[np.uint8]) -> None:
    """limited (n,) -> full (n,)."""
    for index in range(len(full)):
        level = np.uint8(min(max(limited[index], np.uint8(BLACK)), np.uint8(WHITE)) - BLACK)
        # The narrow types let it use 16-bit lanes.
        full[index] = np.uint16(np.uint16(level * 255 + SPAN // 2) // np.uint16(SPAN))
