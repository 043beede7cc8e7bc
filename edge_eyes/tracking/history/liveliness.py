"""Signs that someone is awake although their lids are down, and yawns."""

import math

from edge_eyes.methods.signals import mouth_opening
from edge_eyes.runtime.jit import Record, inner, record
from edge_eyes.tracking.history.news import YAWN, announce
from edge_eyes.tracking.history.timers import SWINGS, SWITCH, flip, follow_swings, swinging_at

# The least swings that count. Noise must never pass for life, so the last two grow with the pupils' own.
SYLLABLE, LID_MOVEMENT, HEAD_MOVEMENT = 0.06, 0.05, 3.0  # of mouth_open, of the lids' gap, and degrees of pitch
SAME_SPEECH = 0.6  # seconds within which the network and the pixels must both show it
NOISE_THAT_DOUBLES = 0.01  # face sizes
WIDE, STAYS_WIDE, WIDER_THAN_A_GRIN, WIDER_THAN_A_LAUGH = 0.5, 0.4, 0.65, 0.7  # of mouth_open
LAUGH = 0.8  # seconds: a wide mouth that swings three times in these is laughing or shouting
YAWN_ENDS_AFTER = 0.3  # seconds

LIVELINESS = record(
    mouth_in_sight=bool, speech=SWINGS, lids=SWINGS, head=SWINGS, yawning=SWITCH, widest=float, lively_at=float
)


@inner
def follow_life(life: Record, lips: Record, face: Record, noise: float, time: float, elapsed: float) -> None:
    """Set `lively_at` to when they last spoke, or last kept moving both lids and head.

    A head alone proves nothing: a sleeper's nods, and rocks with the vehicle. `noise` is the pupils', in face sizes.
    """
    caution, mouth = 1 + noise / NOISE_THAT_DOUBLES, mouth_opening(face)
    if not math.isnan(mouth):
        follow_swings(life.speech, mouth, SYLLABLE, time, elapsed if life.mouth_in_sight else 0.0)
    life.mouth_in_sight = not math.isnan(mouth)
    follow_swings(life.lids, (face.right.gap + face.left.gap) / 2, caution * LID_MOVEMENT, time, elapsed)
    follow_swings(life.head, face.pitch, caution * HEAD_MOVEMENT, time, elapsed)
    # The network cannot prove speech, but it can tell a jaw that only drops.
    spoke_at = swinging_at(lips) if not life.mouth_in_sight or time - swinging_at(life.speech) <= SAME_SPEECH else 0.0
    life.lively_at = max(life.lively_at, spoke_at, min(swinging_at(life.lids), swinging_at(life.head)))


@inner
def follow_yawns(life: Record, face: Record, settings: Record, time: float, elapsed: float, news: Record) -> None:
    """A yawn is a mouth held wide. Speech is not so wide for long, nor a grin at all, and laughter pulses."""
    yawning = life.yawning
    is_wide = mouth_opening(face) > (STAYS_WIDE if yawning.is_on or yawning.is_wavering else WIDE)
    is_pulsing = life.speech.last_at == time and time - life.speech.third_at < LAUGH
    if is_pulsing and not yawning.is_on and life.speech.level < WIDER_THAN_A_LAUGH:
        yawning.is_wavering = False
    if is_wide:
        life.widest = max(life.widest, face.mouth_open) if yawning.is_wavering else face.mouth_open
    due_after = settings.yawn_after if life.widest >= WIDER_THAN_A_GRIN else math.inf
    if flip(yawning, is_wide, time, elapsed, due_after, YAWN_ENDS_AFTER) and yawning.is_on:
        announce(news, YAWN, time - yawning.since)
