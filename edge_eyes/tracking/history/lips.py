"""Whether the mouth moves, from the pixels themselves. It runs only while the eyes look shut.

In a dim or shaking picture the network's `mouth_open` wavers as much as in speech, which would silence a sleep alarm.
Noise and shaking change the whole face alike, and speech changes the mouth more.
"""

import math

import numpy as np

from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import Record, inner, record
from edge_eyes.runtime.sampling import Floats, sample_patch

ROWS, COLUMNS = 24, 16  # eyes and nose in the upper half, mouth and chin in the lower
PITCH, BELOW_CENTRE = 0.075, 0.25  # face sizes
INTERVAL = 0.095  # seconds between the patches compared: half a syllable
MOVING = 1.5  # times the upper half's change. Still faces under noise and shaking seldom pass 1.4.
LEAST_CHANGE = 0.005  # of the brightness

LIPS = record(
    sampled_at=float,
    last_at=float,  # the last three times that the mouth moved
    before_at=float,
    third_at=float,
    newest=int,
    patches=(np.float32, (2, ROWS, COLUMNS)),
)


@inner
def _change(old: Floats, new: Floats, top: int) -> tuple[float, float, float, float]:
    """Of half the patch: its change, what of that no small shift explains, its mean slope and its brightness."""
    count = (ROWS // 2 - 2) * (COLUMNS - 2)
    xx = xy = yy = xd = yd = dd = total = slope = brightness = 0.0
    for row in range(top + 1, top + ROWS // 2 - 1):
        for column in range(1, COLUMNS - 1):
            x = (old[row, column + 1] + new[row, column + 1] - old[row, column - 1] - new[row, column - 1]) / 4
            y = (old[row + 1, column] + new[row + 1, column] - old[row - 1, column] - new[row - 1, column]) / 4
            d = new[row, column] - old[row, column]
            xx, xy, yy, xd, yd, dd = xx + x * x, xy + x * y, yy + y * y, xd + x * d, yd + y * d, dd + d * d
            total, slope, brightness = total + d, slope + math.sqrt(x * x + y * y), brightness + new[row, column]
    whole = max(dd - total**2 / count, 0.0)
    shifted = (yy * xd**2 - 2 * xy * xd * yd + xx * yd**2) / (xx * yy - xy**2 + 1)  # Lucas and Kanade's fit
    return math.sqrt(whole / count), math.sqrt(max(whole - shifted, 0.0) / count), slope / count, brightness / count


@inner
def watch_lips(lips: Record, pixels: Picture, face: Record, time: float) -> None:
    waited = time - lips.sampled_at
    if waited < INTERVAL:
        return
    old, new = lips.patches[lips.newest], lips.patches[1 - lips.newest]
    lips.sampled_at, lips.newest = time, 1 - lips.newest
    cos, sin = face.size * math.cos(face.roll), face.size * math.sin(face.roll)
    sample_patch(pixels, face.x - BELOW_CENTRE * sin, face.y + BELOW_CENTRE * cos, PITCH * cos, PITCH * sin, False, new)
    if waited > 3 * INTERVAL:
        return
    upper, upper_left_over, upper_slope, brightness = _change(old, new, 0)
    _, mouth, mouth_slope, _ = _change(old, new, ROWS // 2)
    # A mouth of more contrast than the eyes changes more with the same shaking.
    expected = (upper + upper_left_over) / 2 * max(1.0, mouth_slope / (upper_slope + 0.1)) + LEAST_CHANGE * brightness
    if mouth > MOVING * expected:
        lips.third_at, lips.before_at, lips.last_at = lips.before_at, lips.last_at, time
