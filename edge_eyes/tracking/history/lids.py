"""One person's eyelids over time: whether they can be judged, blinks, long closures, blink rate and PERCLOS."""

import math

from edge_eyes.methods.signals import USUAL_GAP, VERDICTS, clamp, judge_eye
from edge_eyes.runtime.jit import Record, inner, record
from edge_eyes.tracking.history.flutter import FLUTTER, follow_flutter
from edge_eyes.tracking.history.news import (
    BLINK,
    EYES_HIDDEN,
    EYES_OPENED,
    EYES_SHUT,
    EYES_VISIBLE,
    LONG_BLINK,
    announce,
)
from edge_eyes.tracking.history.timers import MARGIN, SWITCH, TALLY, add, flip, has_lasted

# Logits of being shut. An open eye shuts at 0, or at STAYS_SHUT while its lid is falling fast.
STAYS_SHUT, CLEARLY_OPEN, STAYS_ASLEEP = -1.0, -2.0, -3.0
SURELY_OPEN, SURELY_SHUT = -4.0, 3.0
PLAINLY_SEEN = 0.85  # the probability at which hidden eyes come back into sight

SMALL_FACE, TINY_FACE = 30.0, 16.0  # px: the gap between open lids is about 4 and 2
MOST_DOUBT, DOUBT_MEMORY = 0.4, 2.0  # the share of a small face's recent frames that may be in doubt, and seconds
BLURRING_SPEED = 2.0  # face sizes a second, which smears an eye over half of that gap in a 1/30 s exposure
UNSTEADY = 0.01  # face sizes of noise in the pupils, as in and after a shake or a quick turn

# Seconds
LID_TRAVEL = 0.4  # what going down and coming up may add to a closure
FLICKER, CLEAR_FLICKER = 0.2, 0.1  # an opening this short does not end a long closure
LONGEST_UNWATCHED = 0.5  # for a closure to carry on
INTO_CLOSURE = 0.25  # a sign of life sooner than this may be only the last one before sleep
DOZING_AFTER = 0.6
SPEAKING_PAUSE = 1.0
VISIBLE_AFTER = 0.2
SPARSEST_FOR_BLINKS = 0.11  # between frames; slower frames miss too many blinks to count them
LEAST_FOR_RATE, LEAST_FOR_PERCLOS = 3.0, 0.5  # of eyes in sight
GETTING_TO_KNOW = 5.0  # of open eyes

NARROWEST_GAP, WIDEST_GAP = 0.18, 0.40  # the limits of what may be learned as this person's open eye

CLOSURE = record(
    is_on=bool,
    is_announced=bool,
    was_lowered=bool,  # signs of life have shown the lids to be only lowered; `since` is then the last such sign
    saw_it_begin=bool,
    began_steadily=bool,
    is_sure=bool,  # the eyes were surely shut, as a blink in an unsteady picture needs
    firm_for=float,  # seconds of it that were more than lids on their way, or a squint
    since=float,
    last_at=float,  # the last frame with shut eyes
    until=float,  # the first one after it
    counted=float,  # seconds that it has added to PERCLOS
)
LIDS = record(
    eyes=VERDICTS,
    judged=bool,  # this frame: an eye's lids can be told,
    closed=bool,  # every such eye is shut,
    lowered=bool,  # or looks it, on someone who is awake,
    shut=float,  # and the logit of the more open one
    judged_at=float,
    open_at=float,
    flutter=FLUTTER,
    has_fluttered=bool,
    open_gap=float,
    open_logit=float,  # lately
    known_for=float,
    doubt=float,
    is_too_small=bool,
    is_unsteady=bool,
    closure=CLOSURE,
    hidden=SWITCH,
    frame_gap=float,
    perclos=float,
    blink_rate=float,
    seconds_shut=float,
    seen_tally=TALLY,
    shut_tally=TALLY,
    blink_tally=TALLY,
)


@inner
def _is_doubtful(eye: Record) -> bool:
    return bool(SURELY_OPEN < eye.shut < SURELY_SHUT)


@inner
def _is_too_small(lids: Record, size: float, elapsed: float) -> bool:
    """A small face's lids are judged only while the network is mostly sure of them."""
    eyes = lids.eyes
    in_doubt = size < SMALL_FACE and _is_doubtful(eyes.right) and _is_doubtful(eyes.left)
    lids.doubt += (in_doubt - lids.doubt) * (elapsed / (elapsed + DOUBT_MEMORY) if lids.open_gap > 0 else 1.0)
    lids.is_too_small = size < TINY_FACE or lids.doubt > (MOST_DOUBT / 2 if lids.is_too_small else MOST_DOUBT)
    return bool(lids.is_too_small)


@inner
def judge_lids(
    lids: Record, face: Record, optics: Record, speed: float, noise: float, time: float, elapsed: float
) -> None:
    """Give each eye its verdict, and the pair theirs. Every eye in sight must be shut, so a wink is no closure."""
    right, left, open_gap = lids.eyes.right, lids.eyes.left, lids.open_gap if lids.open_gap > 0 else USUAL_GAP
    is_blurred = speed > BLURRING_SPEED
    lids.is_unsteady = is_blurred or noise > UNSTEADY
    watched = elapsed if lids.judged and not lids.is_unsteady else 0.0
    lids.has_fluttered = follow_flutter(lids.flutter, max(face.right.gap, face.left.gap), time, watched)
    is_falling = lids.flutter.is_on
    shuts = STAYS_SHUT if is_falling else 0.0
    # Eyes that have been shut for a while must get half way to their own open look: a sleeper's lids waver.
    is_long = lids.closure.is_on and time - lids.closure.since > DOZING_AFTER and not lids.closure.was_lowered
    stays = clamp(lids.open_logit / 2, STAYS_ASLEEP, STAYS_SHUT) if is_long else STAYS_SHUT
    judge_eye(face, face.right, face.left, optics, open_gap, stays if right.closed else shuts, right)
    judge_eye(face, face.left, face.right, optics, open_gap, stays if left.closed else shuts, left)
    is_too_small, lids.open_gap, lids.shut = _is_too_small(lids, face.size, elapsed), open_gap, math.inf
    # Blur and few pixels make open eyes look half shut. Neither undoes a closure, for a sleeper may be jolted.
    doubted_from = math.inf
    if not (lids.closure.is_on or is_falling):
        doubted_from = CLEARLY_OPEN if is_blurred else 0.0 if face.size < SMALL_FACE else math.inf
    lids.closed = True
    for eye in (right, left):
        is_smeared = doubted_from < eye.shut < SURELY_SHUT
        eye.judged = eye.in_sight and not is_too_small and (eye.seen >= PLAINLY_SEEN or not lids.hidden.is_on)
        if eye.judged:
            lids.shut, lids.closed = min(lids.shut, eye.shut), lids.closed and eye.closed and not is_smeared
            eye.judged = not is_smeared
    lids.judged = right.judged or left.judged
    lids.closed = lids.closed and lids.judged


@inner
def _while_shut(lids: Record, settings: Record, lively_at: float, time: float, watched: float, news: Record) -> float:
    """Returns the seconds to add to PERCLOS, which are negative when a closure proves to be lowered lids."""
    closure = lids.closure
    if not closure.is_on or (time - closure.last_at - watched > LONGEST_UNWATCHED and not closure.is_announced):
        closure.is_on, closure.was_lowered, closure.since, closure.counted = True, False, time, 0.0
        closure.saw_it_begin = time - lids.open_at <= LID_TRAVEL + watched
        closure.began_steadily, closure.is_sure, closure.firm_for = not lids.is_unsteady, False, 0.0
    closure.firm_for += watched * (lids.shut >= SURELY_SHUT / 2)
    closure.is_sure |= lids.shut >= SURELY_SHUT
    closure.last_at, before = time, closure.counted
    is_long = closure.was_lowered or time - closure.since >= settings.long_blink_after - MARGIN
    if is_long and not closure.is_announced and lively_at > closure.since + INTO_CLOSURE * (not closure.was_lowered):
        closure.was_lowered, closure.since = True, lively_at
    lids.lowered = closure.was_lowered and not closure.is_announced and time - closure.since < SPEAKING_PAUSE
    closure.counted = 0.0 if lids.lowered else closure.counted + watched
    is_due = has_lasted(time - closure.since, settings.eyes_shut_after)
    if is_due and not (closure.is_announced or lids.hidden.is_on):
        closure.is_announced = True
        announce(news, EYES_SHUT, time - closure.since)
    return float(closure.counted - before)


@inner
def _after_shut(lids: Record, settings: Record, time: float, watched: float, news: Record) -> bool:
    """End the closure, unless this may be a flicker. Returns whether it was a blink."""
    closure, clearly_open = lids.closure, lids.shut < CLEARLY_OPEN
    if closure.until < closure.last_at:
        closure.until = time if lids.judged_at == closure.last_at and watched > 0 else closure.last_at
    duration, open_for = closure.until - closure.since, time - closure.until
    longest = settings.long_blink_after + MARGIN
    is_long = (
        closure.is_announced or closure.was_lowered or closure.firm_for > longest or duration > longest + LID_TRAVEL
    )
    wait = FLICKER if closure.is_announced or not clearly_open else CLEAR_FLICKER if is_long else 0.0
    if not has_lasted(open_for, wait):
        return False
    is_plain = duration <= longest or closure.is_sure or closure.firm_for > duration / 2
    was_announced, closure.is_on, closure.is_announced = closure.is_announced, False, False
    if was_announced:
        announce(news, EYES_OPENED, duration)
    elif (
        closure.saw_it_begin
        and (closure.is_sure or closure.began_steadily)
        and not closure.was_lowered
        and duration > 0
    ):
        if closure.firm_for > longest:
            announce(news, LONG_BLINK, duration)
        elif clearly_open and not is_long and closure.until > closure.last_at and is_plain:
            announce(news, BLINK, duration if duration <= longest else closure.firm_for)
            return True
    return False


@inner
def _learn(lids: Record, gap: float, watched: float) -> None:
    """Once the person is known, their open eye can only widen, so that a slow droop is never learned."""
    lids.known_for += watched
    lids.open_logit += (lids.shut - lids.open_logit) * watched / (watched + min(lids.known_for, 2.0) + 1e-3)
    if lids.known_for < GETTING_TO_KNOW:
        share = watched / (lids.known_for + 0.1)
    else:
        share = watched / (watched + 10) if gap > lids.open_gap else 0.0
    lids.open_gap = clamp(lids.open_gap + share * (gap - lids.open_gap), NARROWEST_GAP, WIDEST_GAP)


@inner
def _count(lids: Record, window: float, time: float, watched: float, shut: float, blinked: bool) -> None:
    seen = add(lids.seen_tally, watched, time, window)
    lids.seconds_shut = add(lids.shut_tally, shut, time, window)
    blinks = add(lids.blink_tally, 1.0 if blinked else 0.0, time, window)
    lids.frame_gap += (watched - lids.frame_gap) * (watched / (watched + 1))
    if lids.is_too_small:
        seen = 0.0  # what was counted while that became clear is no better
    lids.perclos = min(lids.seconds_shut / seen, 1.0) if seen >= LEAST_FOR_PERCLOS else math.nan
    countable = seen >= LEAST_FOR_RATE and lids.frame_gap <= SPARSEST_FOR_BLINKS
    lids.blink_rate = 60 * blinks / seen if countable else math.nan


@inner
def follow_lids(
    lids: Record, face: Record, settings: Record, lively_at: float, time: float, elapsed: float, news: Record
) -> None:
    """Take in the verdicts. Time between frames counts, as shut or open, only if the lids were judged in both."""
    hidden = lids.hidden
    if flip(hidden, not lids.judged, time, elapsed, settings.hidden_after, VISIBLE_AFTER):
        if hidden.is_on:
            announce(news, EYES_HIDDEN, time - hidden.since)
        else:
            announce(news, EYES_VISIBLE, hidden.lasted)
    watched = elapsed if lids.judged and time - lids.judged_at <= elapsed + MARGIN else 0.0
    shut, blinked, lids.lowered = 0.0, False, False
    if lids.closed:
        shut = _while_shut(lids, settings, lively_at, time, watched, news)
    elif lids.judged:
        if lids.closure.is_on:
            blinked = _after_shut(lids, settings, time, watched, news)
        elif lids.has_fluttered and lids.closure.last_at < lids.flutter.since and lids.shut < CLEARLY_OPEN:
            blinked = True
            announce(news, BLINK, time - lids.flutter.since)
        if lids.shut < CLEARLY_OPEN:
            lids.open_at = time
        if not lids.closure.is_on:
            _learn(lids, max(face.right.gap, face.left.gap), watched)
    if lids.judged:
        lids.judged_at = time
    _count(lids, settings.perclos_window, time, watched, shut, blinked)
