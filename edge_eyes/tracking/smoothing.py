"""Steadies a face. Like the One Euro filter it is an exponential average whose rate rises with movement.

Movement is told from noise by the lag itself: noise leaves a lag that averages out, and movement leaves one that
stays. Both pupils are evidence for it, and the filter measures how noisy they are.
"""

import math

import numpy as np
from numba import float64
from numpy.typing import NDArray

from edge_eyes.methods.signals import GAP, LEFT, LENGTH, RIGHT, SCORE, Landmarks
from edge_eyes.runtime.jit import entry, part

RESTING_RATE, HEAD_RATE = 0.5, 6.0  # per second: the least for the eyes, and for the box and pose
NOTICED_LAG, WAKING_RATE = 0.1, 8.0  # a lasting lag of so many px adds this rate, and twice the lag 16 times as much
NOISE_ALLOWANCE = 0.3  # the share of the noise's variance that a lag may owe to it
LAG_MEMORY, NOISE_MEMORY = 0.4, 0.7  # seconds

# The filter's memory. The first three have a value for each of the pupils' four coordinates.
LAGS, LAST, STEPS, NOISE, FRAMES, MEMORY_LENGTH = 0, 4, 8, 12, 13, 14
PUPILS = (RIGHT, RIGHT + 1, LEFT, LEFT + 1)


@part
def _movement(landmarks: Landmarks, steady: Landmarks, elapsed: float, memory: NDArray[np.float64]) -> float:
    """The lasting lag squared, in units of what can be told from noise."""
    fading, jitter = 1 - math.exp(-elapsed / LAG_MEMORY), 0.0
    for index, field in enumerate(PUPILS):
        memory[LAGS + index] += fading * (landmarks[field] - steady[field] - memory[LAGS + index])
        step = landmarks[field] - memory[LAST + index]
        jitter += (step - memory[STEPS + index]) ** 2 / 12  # a steady drift cancels, and noise's variance remains
        memory[STEPS + index] = step
    # A jump is not noise, so one frame can raise the estimate only so far.
    jitter = min(jitter, 4 * memory[NOISE] + 4 * NOTICED_LAG**2)
    memory[NOISE] += (1 - math.exp(-elapsed / NOISE_MEMORY)) * (jitter - memory[NOISE])
    right_x, right_y, left_x, left_y = memory[LAGS], memory[LAGS + 1], memory[LAGS + 2], memory[LAGS + 3]
    together = ((right_x + left_x) ** 2 + (right_y + left_y) ** 2) / 4
    apart = ((right_x - left_x) ** 2 + (right_y - left_y) ** 2) / 4
    return float((together + apart / 4) / (NOTICED_LAG**2 + NOISE_ALLOWANCE * min(memory[NOISE], 0.5)))


@entry(float64[::1], float64, float64, float64[::1], float64[::1])
def smooth(
    landmarks: Landmarks, elapsed: float, strength: float, memory: NDArray[np.float64], steady: Landmarks
) -> None:
    """Move `steady` towards the landmarks. A strength of 0 starts afresh."""
    eye_share = head_share = 1.0
    if strength > 0:
        rate = RESTING_RATE + WAKING_RATE * _movement(landmarks, steady, elapsed, memory) ** 2
        # At first it is a plain mean, so that the first frame's error does not linger.
        eye_share = max(1 - math.exp(-rate * elapsed / strength), 1 / (1 + memory[FRAMES] * strength))
        head_share = max(1 - math.exp(-HEAD_RATE * elapsed / strength), eye_share)
    else:
        memory[:] = 0
    memory[FRAMES] += 1
    for index, field in enumerate(PUPILS):
        memory[LAST + index] = landmarks[field]
    for field in range(LENGTH):
        share = head_share if field < RIGHT else eye_share
        # Scores and lids are never delayed.
        is_instant = field == SCORE or RIGHT + GAP <= field < LEFT or field >= LEFT + GAP
        if is_instant or share == 1 or math.isnan(steady[field]):
            steady[field] = landmarks[field]
        else:
            steady[field] += share * (landmarks[field] - steady[field])
