"""Steadies a face. Like the One Euro filter it is an exponential average whose rate rises with movement.

Movement is told from noise by the lag itself: noise leaves a lag that averages out, and movement leaves one that
stays. Both pupils are evidence for it, which shows a small move of the head sooner than either could alone.
"""

import math

import numpy as np
from numba import float64
from numpy.typing import NDArray

from edge_eyes.methods.jit import entry
from edge_eyes.methods.reading import GAP, LEFT, LENGTH, RIGHT, SCORE, Reading

RESTING_RATE = 1.5  # per second
LAG_MEMORY = 0.1  # seconds
NOTICED_LAG = 0.1  # px; a lasting lag of this size adds WAKING_RATE
WAKING_RATE = 2.0


@entry(float64[::1], float64, float64, float64[::1], float64[::1])
def smooth(reading: Reading, elapsed: float, strength: float, lags: NDArray[np.float64], steady: Reading) -> None:
    """Move `steady` towards the reading. lags (4,) is the filter's memory; a strength of 0 starts afresh."""
    share = 1.0
    if strength > 0:
        fading = 1 - math.exp(-elapsed / LAG_MEMORY)
        for index, field in enumerate((RIGHT, RIGHT + 1, LEFT, LEFT + 1)):
            lags[index] += fading * (reading[field] - steady[field] - lags[index])
        together = ((lags[0] + lags[2]) ** 2 + (lags[1] + lags[3]) ** 2) / 4
        apart = ((lags[0] - lags[2]) ** 2 + (lags[1] - lags[3]) ** 2) / 4
        rate = RESTING_RATE + WAKING_RATE * (together + apart / 4) / NOTICED_LAG**2
        share = 1 - math.exp(-rate * elapsed / strength)
    else:
        lags[:] = 0
    for field in range(LENGTH):
        # Scores and lids are never delayed.
        is_instant = field == SCORE or RIGHT + GAP <= field < LEFT or field >= LEFT + GAP
        if is_instant or share == 1 or math.isnan(steady[field]):
            steady[field] = reading[field]
        else:
            steady[field] += share * (reading[field] - steady[field])
