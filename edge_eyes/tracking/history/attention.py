"""Where someone looks: what is ahead for them, looks away from it, and distraction."""

import math

from edge_eyes.runtime.jit import Record, inner, record
from edge_eyes.tracking.history.news import DISTRACTED, LOOKED_AWAY, LOOKED_BACK, announce
from edge_eyes.tracking.history.timers import SWITCH, TALLY, add, clear, flip, has_lasted

CANDIDATES = 4
SAME_DIRECTION = 15.0  # degrees
# Seconds of looking one way: until it serves as ahead, until no other can take its place, and until it is fixed.
USABLE, SETTLED, FIXED = 1.0, 5.0, 30.0
UPRIGHT_SHARE = 0.8  # of away_angle, up and down, where eyes range less
BACK_SHARE = 0.8  # of away_angle, within which a look away ends
TURNED_SHARE = 0.5  # of it, with the head turned away too: towards a profile the gaze reads too small

# Directions are yaw + pitch * 1j, in degrees.
AHEAD = record(direction=complex, seconds=float, candidates=(complex, CANDIDATES), looked_for=(float, CANDIDATES))
ATTENTION = record(
    has_zone=bool,  # a calibration's zone takes the place of the gaze's own ahead
    zone=complex,
    away=SWITCH,
    is_distracted=bool,
    gaze=AHEAD,
    head=AHEAD,
    away_tally=TALLY,
)


@inner
def _off(direction: complex, ahead: complex) -> float:
    """Degrees from ahead, with those up and down counting for more."""
    offset = direction - ahead
    return math.sqrt(offset.real**2 + (offset.imag / UPRIGHT_SHARE) ** 2)


@inner
def _learn(ahead: Record, direction: complex, elapsed: float) -> None:
    """Ahead is the first direction to be looked in for SETTLED seconds in all, and until then the leading one."""
    if ahead.seconds >= SETTLED:
        if ahead.seconds < FIXED and _off(direction, ahead.direction) < SAME_DIRECTION:
            ahead.seconds += elapsed
            ahead.direction += (direction - ahead.direction) * (elapsed / ahead.seconds)
        return
    chosen, nearest = -1, SAME_DIRECTION
    weakest = 0
    for index in range(CANDIDATES):
        off = _off(direction, ahead.candidates[index])
        if ahead.looked_for[index] > 0 and off < nearest:
            chosen, nearest = index, off
        if ahead.looked_for[index] < ahead.looked_for[weakest]:
            weakest = index
    if chosen < 0:
        chosen, ahead.looked_for[weakest] = weakest, 0.0
    ahead.looked_for[chosen] += elapsed
    ahead.candidates[chosen] += (direction - ahead.candidates[chosen]) * (elapsed / ahead.looked_for[chosen])
    if ahead.looked_for[chosen] >= ahead.seconds:
        ahead.direction, ahead.seconds = ahead.candidates[chosen], ahead.looked_for[chosen]


@inner
def is_looking_away(attention: Record, gaze: complex, head: complex, away_angle: float, elapsed: float) -> bool:
    """Also learns what is ahead. The head's direction stands in for a gaze that is NaN, or whose ahead is unknown."""
    limit = away_angle * (BACK_SHARE if attention.away.is_on else 1.0)
    has_gaze = not math.isnan(gaze.real)
    gaze_known = math.inf if attention.has_zone else attention.gaze.seconds
    gaze_off = _off(gaze, attention.zone if attention.has_zone else attention.gaze.direction)
    gaze_is_off, head_is_off = gaze_off > limit, _off(head, attention.head.direction) > limit
    if elapsed > 0:
        # Whichever knows ahead first keeps the other from learning a phone's place for it.
        if has_gaze and not (head_is_off and attention.head.seconds >= SETTLED):
            _learn(attention.gaze, gaze, elapsed)
        if not (gaze_is_off and gaze_known >= SETTLED):
            _learn(attention.head, head, elapsed)
    is_turned = bool(head_is_off and attention.head.seconds >= USABLE)
    if has_gaze and gaze_known >= USABLE:
        return gaze_is_off or (is_turned and gaze_off > TURNED_SHARE * limit)
    return is_turned


@inner
def follow_attention(
    attention: Record, is_away: bool, settings: Record, time: float, elapsed: float, news: Record
) -> None:
    """A look away gives `distracted` at most once, and time that has led to one counts towards no other."""
    away, seconds = attention.away, elapsed
    if flip(away, is_away, time, elapsed, settings.away_after, settings.away_after):
        attention.is_distracted, seconds = False, time - away.since
        announce(news, LOOKED_AWAY if away.is_on else LOOKED_BACK, seconds if away.is_on else away.lasted)
    if away.is_on and is_away and not attention.is_distracted:
        in_window = add(attention.away_tally, seconds, time, settings.distracted_window)
        is_long = has_lasted(time - away.since, settings.distracted_after)
        if is_long or has_lasted(in_window, settings.distracted_total):
            attention.is_distracted = True
            announce(news, DISTRACTED, time - away.since if is_long else in_window)
            clear(attention.away_tally)
