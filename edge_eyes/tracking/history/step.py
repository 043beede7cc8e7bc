"""The one kernel between a frame's landmarks and its Face."""

import math
from typing import Any

import numpy as np
from numba import float64
from numpy.typing import NDArray

from edge_eyes.methods.landmarks import LANDMARKS, Landmarks
from edge_eyes.methods.light import light_on_face
from edge_eyes.methods.signals import AT_CAMERA, UNKNOWN, face_of, is_at_camera, mm_per_pixel, shows_gaze
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import PIXELS, Record, array_of, entry, inner, record
from edge_eyes.tracking.history.attention import ATTENTION, follow_attention, is_looking_away
from edge_eyes.tracking.history.lids import LIDS, follow_lids, judge_lids
from edge_eyes.tracking.history.lips import LIPS, watch_lips
from edge_eyes.tracking.history.liveliness import LIVELINESS, follow_life, follow_yawns
from edge_eyes.tracking.history.motion import MOTION, follow_doubt, follow_motion, has_leapt, needs_proof
from edge_eyes.tracking.history.news import NEWS, events_of
from edge_eyes.tracking.history.settings import SETTINGS
from edge_eyes.tracking.history.smoothing import ANGLE_FILTER, POINT_FILTER, smooth_angles, smooth_points
from edge_eyes.tracking.history.state import DROWSINESS, follow_drowsiness, state_of

STILL_AT_CAMERA = 1.4 * AT_CAMERA
FALLING_LIDS = 3.0  # open gaps a second
RISING_FOR = 0.1  # seconds after a closure

HISTORY = record(
    id=int,
    time=float,  # of the last frame
    carries_on=bool,  # from that frame; if not, the face was lost or time has jumped
    light=int,
    steady=LANDMARKS,
    points=POINT_FILTER,
    head=ANGLE_FILTER,
    gaze=ANGLE_FILTER,
    distance=ANGLE_FILTER,  # of its logarithm, in which a per cent is much like a degree
    head_then=complex,  # when the gaze was last measured
    gap=float,  # between the lids, in the last frame
    at_camera=bool,
    motion=MOTION,
    life=LIVELINESS,
    news=NEWS,
    lids=LIDS,
    attention=ATTENTION,
    drowsiness=DROWSINESS,
    lips=LIPS,
)


@inner
def _follow_gaze(history: Record, face: Record, time: float, step: float, strength: float) -> complex:
    """Returns the gaze for attention, or NaN. Lids on the move drag the network's gaze down, so through a blink it is
    the last one measured, turned with the head."""
    lids, gaze, gap = history.lids, history.gaze, max(face.right.gap, face.left.gap)
    is_moving = history.gap - gap > FALLING_LIDS * lids.open_gap * step or time - lids.closure.last_at < RISING_FOR
    is_shown, history.gap = shows_gaze(lids.eyes), gap
    if strength == 0 or not gaze.is_set or math.isnan(face.gaze_yaw) or (is_shown and not is_moving):
        smooth_angles(gaze, complex(face.gaze_yaw, face.gaze_pitch), step, strength)
        history.head_then = history.head.value
    history.steady.gaze_yaw, history.steady.gaze_pitch = gaze.value.real, gaze.value.imag
    if is_shown:
        history.at_camera = is_at_camera(history.steady, STILL_AT_CAMERA if history.at_camera else AT_CAMERA)
    elif not lids.closed or time - lids.closure.since > 0.5 or lids.lowered:
        history.at_camera = False
    is_in_sight = (lids.eyes.right.in_sight or lids.eyes.left.in_sight) and not lids.is_too_small
    return complex(gaze.value + history.head.value - history.head_then) if is_in_sight else complex(math.nan, math.nan)


@inner
def _follow_behaviour(
    history: Record, face: Record, settings: Record, time: float, elapsed: float, step: float, strength: float
) -> int:
    """Returns an index into STATES."""
    lids, attention, news = history.lids, history.attention, history.news
    follow_life(history.life, history.lips, face, math.sqrt(history.points.noise) / face.size, time, elapsed)
    follow_lids(lids, face, settings, history.life.lively_at, time, elapsed, news)
    follow_yawns(history.life, face, settings, time, elapsed, news)
    gaze = _follow_gaze(history, face, time, step, strength)
    lids.eyes.right.lowered = lids.eyes.left.lowered = lids.lowered
    if lids.lowered:
        follow_attention(attention, True, settings, time, elapsed, news)
    elif not lids.closure.is_announced:  # a sleeper looks neither away nor back
        learns_for = 0.0 if lids.closed else elapsed
        is_away = is_looking_away(attention, gaze, history.head.value, settings.away_angle, learns_for)
        follow_attention(attention, is_away, settings, time, elapsed, news)
    follow_drowsiness(history.drowsiness, lids, settings, time, news)
    return state_of(lids, attention.away.is_on, history.drowsiness.is_drowsy, time)


@entry(PIXELS, array_of(LANDMARKS), array_of(HISTORY), array_of(SETTINGS), float64, float64, float64)
def take_frame(
    pixels: Picture,
    landmarks: Landmarks,
    histories: NDArray[np.void],
    all_settings: NDArray[np.void],
    timestamp: float,
    time: float,
    step: float,
) -> tuple[Any, ...] | None:
    """Add one frame to a face's history. Each array holds one record; `step` is the seconds that smoothing takes.

    Returns None, and changes nothing, if the face has become too small or is not the one that was followed.
    Otherwise: the Face, its events, an index into LIGHTS, and whether the next frame must prove that this is a face.
    """
    face: Record = landmarks[0]
    history: Record = histories[0]
    settings: Record = all_settings[0]
    steady, lids, optics = history.steady, history.lids, settings.optics
    elapsed, strength = (time - history.time, settings.smoothing) if history.carries_on else (0.0, 0.0)
    if face.size < settings.least_size or has_leapt(history.motion, face, time, elapsed):
        return None
    history.time, history.carries_on, history.news.length = time, True, 0
    history.light = light_on_face(pixels, face.x, face.y, face.size, history.light)
    follow_motion(history.motion, face, time, elapsed)
    smooth_points(history.points, face, steady, step, strength)
    head = smooth_angles(history.head, complex(face.yaw, face.pitch), step, strength)
    steady.yaw, steady.pitch = head.real, head.imag
    judge_lids(lids, steady, optics, history.motion.speed, math.sqrt(history.points.noise) / face.size, time, elapsed)
    if math.isnan(face.right.shut):  # the method knows only the pupils
        state, lids.blink_rate, lids.perclos, steady.gaze_yaw = UNKNOWN, math.nan, math.nan, math.nan
    else:
        if lids.closed and not lids.closure.is_announced:
            watch_lips(history.lips, pixels, steady, time)
        state = _follow_behaviour(history, face, settings, time, elapsed, step, strength)
    log_scale = smooth_angles(history.distance, 100 * math.log(mm_per_pixel(steady, optics)) + 0j, step, strength)
    follow_doubt(history.motion, not face.score < settings.sure_score, step)
    scale, past = math.exp(log_scale.real / 100), (lids.blink_rate, lids.perclos, history.at_camera, state)
    made = face_of(history.id, steady, lids.eyes, lids.open_gap, scale, optics, past)
    return made, events_of(history.news, history.id, timestamp), history.light, needs_proof(history.motion)
