"""Steadies a face. Like the One Euro filter these are exponential averages whose rate rises with movement.

Movement is told from noise by the lag itself: noise leaves a lag that averages out, and movement leaves one that
stays. Each filter measures how noisy its signal is.
"""

import math

from edge_eyes.runtime.jit import Record, inner, record

RESTING_RATE, HEAD_RATE = 0.5, 6.0  # per second: the least for the eyes, and for the box
NOTICED_LAG, WAKING_RATE = 0.1, 8.0  # a lasting lag of so many px adds this rate, and twice the lag 16 times as much
NOISE_ALLOWANCE = 0.3  # the share of the noise's variance that a lag may owe to it
LAG_MEMORY, NOISE_MEMORY = 0.4, 0.7  # seconds

ANGLE_MEMORY, ANGLE_LAG_MEMORY = 1.0, 0.15  # seconds: the longest that angles are averaged over, and their lag
NOTICED_ANGLE = 0.8  # degrees of lasting lag
ANGLE_JUMP = 3.0  # degrees in one frame, beyond four times the noise

TREND = record(lag=complex, last=complex, step=complex)  # of a point, or of two angles
POINT_FILTER = record(right=TREND, left=TREND, noise=float, frames=float)
ANGLE_FILTER = record(value=complex, trend=TREND, noise=float, memory=float, is_set=bool)


@inner
def _squared(value: complex) -> float:
    return value.real**2 + value.imag**2


@inner
def _follow(trend: Record, value: complex, steady: complex, fading: float) -> float:
    """Returns this frame's estimate of the noise's variance, for both axes together. A steady drift cancels."""
    trend.lag += fading * (value - steady - trend.lag)
    step = value - trend.last
    jitter = _squared(step - trend.step) / 6
    trend.last, trend.step = value, step
    return jitter


@inner
def _pupil(eye: Record) -> complex:
    return complex(eye.pupil_x, eye.pupil_y)


@inner
def _movement(points: Record, face: Record, steady: Record, step: float) -> float:
    """The pupils' lasting lag squared, in units of what can be told from noise."""
    fading = 1 - math.exp(-step / LAG_MEMORY)
    jitter = _follow(points.right, _pupil(face.right), _pupil(steady.right), fading)
    jitter = (jitter + _follow(points.left, _pupil(face.left), _pupil(steady.left), fading)) / 2
    # A jump is not noise, so one frame can raise the estimate only so far.
    jitter = min(jitter, 4 * points.noise + 4 * NOTICED_LAG**2)
    points.noise += (1 - math.exp(-step / NOISE_MEMORY)) * (jitter - points.noise)
    together, apart = _squared(points.right.lag + points.left.lag), _squared(points.right.lag - points.left.lag)
    return float((together / 4 + apart / 16) / (NOTICED_LAG**2 + NOISE_ALLOWANCE * min(points.noise, 0.5)))


@inner
def _towards(steady: float, value: float, share: float) -> float:
    return value if share == 1 or math.isnan(steady) else steady + share * (value - steady)


@inner
def _move_eye(steady: Record, eye: Record, share: float) -> None:
    steady.pupil_x = _towards(steady.pupil_x, eye.pupil_x, share)
    steady.pupil_y = _towards(steady.pupil_y, eye.pupil_y, share)
    steady.outer_x = _towards(steady.outer_x, eye.outer_x, share)
    steady.outer_y = _towards(steady.outer_y, eye.outer_y, share)
    steady.inner_x = _towards(steady.inner_x, eye.inner_x, share)
    steady.inner_y = _towards(steady.inner_y, eye.inner_y, share)
    steady.gap, steady.seen, steady.shut = eye.gap, eye.seen, eye.shut


@inner
def smooth_points(points: Record, face: Record, steady: Record, step: float, strength: float) -> None:
    """Move `steady` towards the face, but for its angles. Scores, lids and the mouth are never delayed.

    A strength of 0 starts afresh.
    """
    eye_share = head_share = 1.0
    if strength > 0:
        rate = RESTING_RATE + WAKING_RATE * _movement(points, face, steady, step) ** 2
        # At first it is a plain mean, so that the first frame's error does not linger.
        eye_share = max(1 - math.exp(-rate * step / strength), 1 / (1 + points.frames * strength))
        head_share = max(1 - math.exp(-HEAD_RATE * step / strength), eye_share)
    else:
        points.right.lag = points.left.lag = points.right.step = points.left.step = 0j
        points.right.last, points.left.last = _pupil(face.right), _pupil(face.left)
        points.noise = points.frames = 0.0
    points.frames += 1
    _move_eye(steady.right, face.right, eye_share)
    _move_eye(steady.left, face.left, eye_share)
    steady.x, steady.y = _towards(steady.x, face.x, head_share), _towards(steady.y, face.y, head_share)
    steady.size = _towards(steady.size, face.size, head_share)
    steady.roll = _towards(steady.roll, face.roll, 1.0 if abs(face.roll - steady.roll) > math.pi else head_share)
    steady.score, steady.mouth_open, steady.mouth_seen = face.score, face.mouth_open, face.mouth_seen


@inner
def smooth_angles(angles: Record, value: complex, step: float, strength: float) -> complex:
    """Steady a pair of angles in degrees. It is their mean since they last moved, over a second at the most."""
    if strength == 0 or not angles.is_set or math.isnan(value.real):
        angles.is_set = not math.isnan(value.real)
        angles.value, angles.memory, angles.noise = value, step * strength, NOTICED_ANGLE**2
        angles.trend.lag, angles.trend.last, angles.trend.step = 0j, value, 0j
        return value
    jitter = _follow(angles.trend, value, angles.value, step / (step + ANGLE_LAG_MEMORY))
    angles.noise += (min(jitter, 4 * angles.noise + 0.1) - angles.noise) * step / (step + NOISE_MEMORY)
    drift = _squared(angles.trend.lag) / (NOTICED_ANGLE**2 + angles.noise)
    jump = _squared(value - angles.value) / (ANGLE_JUMP**2 + 16 * angles.noise)
    angles.memory /= 1 + (WAKING_RATE * step * drift**3 + 30 * jump**4) / strength
    share = step / (step + angles.memory)
    angles.value += share * (value - angles.value)
    angles.trend.lag *= 1 - share  # that much of it is made up
    angles.memory = min(angles.memory + step * strength, ANGLE_MEMORY * strength)
    return complex(angles.value)
