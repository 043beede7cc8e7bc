"""Drowsiness, and the one word for a face's state."""

from edge_eyes.methods.signals import ASLEEP, ATTENTIVE, DROWSY, HIDDEN, LOOKING_AWAY
from edge_eyes.runtime.jit import Record, inner, record
from edge_eyes.tracking.history.news import EYES_SHUT, LONG_BLINK, YAWN
from edge_eyes.tracking.history.timers import TALLY, add

SIGNS_WINDOW = 120.0  # seconds
DROWSY_SIGNS = 3.0  # a long blink or a yawn is one, and a closure that reaches eyes_shut two
LEAST_WATCHED = 0.5  # of PERCLOS's window. Less counts as that much, or two blinks at the start would be drowsiness.
RECOVERED = 2 / 3  # of both limits
ASLEEP_UNSEEN = 10.0  # seconds that a sleeper whose eyes go out of sight, as the head drops, is still called asleep

DROWSINESS = record(is_drowsy=bool, signs=TALLY)


@inner
def follow_drowsiness(drowsiness: Record, lids: Record, settings: Record, time: float, news: Record) -> None:
    new_signs = 0.0
    for index in range(news.length):
        kind = news.kinds[index]
        new_signs += 2 * (kind == EYES_SHUT) + (kind == LONG_BLINK) + (kind == YAWN)
    signs = add(drowsiness.signs, new_signs, time, SIGNS_WINDOW)
    share = RECOVERED if drowsiness.is_drowsy else 1.0
    limit = share * settings.drowsy_perclos
    is_heavy = lids.perclos >= limit and lids.seconds_shut >= limit * LEAST_WATCHED * settings.perclos_window
    drowsiness.is_drowsy = is_heavy or signs >= share * DROWSY_SIGNS


@inner
def state_of(lids: Record, is_away: bool, is_drowsy: bool, time: float) -> int:
    """An index into STATES. Eyes that have never been seen are hidden from the first frame."""
    if lids.closure.is_announced and time - lids.judged_at < ASLEEP_UNSEEN:
        return ASLEEP
    if is_away:
        return LOOKING_AWAY
    if lids.hidden.is_on or lids.judged_at == 0:
        return HIDDEN
    return DROWSY if is_drowsy else ATTENTIVE
