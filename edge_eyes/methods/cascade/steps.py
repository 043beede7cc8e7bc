"""Which looks a face gets, and what their answers prove. Every kernel moves the landmarks that it is given."""

import math

from edge_eyes.methods.cascade.kernels import LOOK, Records, take_look
from edge_eyes.methods.landmarks import LANDMARKS, Landmarks
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import PIXELS, Record, array_of, entry, inner, linked, record
from edge_eyes.runtime.memory import records_at

# In face sizes. An answer further than this from where a network looked is worth another look.
HELD_SETTLED, NEW_SETTLED = 0.09, 0.04  # the face network's
PUPILS_SETTLED = 0.08  # the tracker network's
AGREEMENT = 0.2  # between the places and eyes that the two networks give for one face
MAX_LOOKS = 4
VOUCHED_FRAMES, VOUCHED_DROP = 8, 2.0  # how long the face network's word holds, and for how many logits less

LOOKS = record(address=int, length=int)  # of LOOK records
CASCADE = record(
    face=LOOKS,
    other_views=LOOKS,
    refinement=LOOKS,
    following=LOOKS,  # the tracker network's, one after another; none without that network
    further=LOOKS,  # the same, after the face network
    dismiss=float,  # these four are the layout's thresholds
    keep=float,
    accept=float,
    sure=float,
    spare=LANDMARKS,
)

_looks_at, _take_look = records_at(LOOK), linked(take_look)
_ARGUMENTS = array_of(CASCADE), PIXELS, array_of(LANDMARKS)


@inner
def _look(looks: Record, index: int, pixels: Picture, landmarks: Landmarks) -> tuple[float, float]:
    return _take_look(_looks_at(looks.address, (looks.length,))[index:], pixels, landmarks)


@inner
def _align(cascade: Record, pixels: Picture, landmarks: Landmarks, settled: float) -> float:
    """Move the landmarks onto the face near them, and return the face's score."""
    for _ in range(MAX_LOOKS):
        score, moved = _look(cascade.face, 0, pixels, landmarks)
        if moved < settled or score < cascade.dismiss:
            break
    return score


@inner
def _settle(cascade: Record, pixels: Picture, landmarks: Landmarks, settled: float) -> None:
    for index in range(cascade.further.length):
        if _look(cascade.further, index, pixels, landmarks)[1] < settled:
            break


@entry(*_ARGUMENTS)
def is_face(cascades: Records, pixels: Picture, landmarks: Landmarks) -> bool:
    """Align a proposal, and judge it. The landmarks get a place, a score and rough eyes."""
    cascade = cascades[0]
    score = _align(cascade, pixels, landmarks, NEW_SETTLED)
    if cascade.keep <= score < cascade.sure:
        # Aligning seeks out the one view in which a thing looks most like a face. A face does in others too.
        for index in range(cascade.other_views.length):
            score += _look(cascade.other_views, index, pixels, landmarks)[0]
        score /= 1 + cascade.other_views.length
    return bool(score >= cascade.accept)


@entry(*_ARGUMENTS)
def is_still_face(cascades: Records, pixels: Picture, landmarks: Landmarks) -> bool:
    """The same for a place that is known to hold a face."""
    return bool(_align(cascades[0], pixels, landmarks, HELD_SETTLED) >= cascades[0].keep)


@entry(*_ARGUMENTS)
def refine(cascades: Records, pixels: Picture, landmarks: Landmarks) -> None:
    """Measure an aligned face's eyes."""
    cascade = cascades[0]
    for index in range(cascade.refinement.length):
        _look(cascade.refinement, index, pixels, landmarks)
    _settle(cascade, pixels, landmarks, 0.0)


@inner
def _apart(one: Record, other: Record) -> float:
    """How far two faces' places or eyes lie apart at most, in face sizes."""
    places = (one.x - other.x) ** 2 + (one.y - other.y) ** 2 + (one.size - other.size) ** 2
    rights = (one.right.pupil_x - other.right.pupil_x) ** 2 + (one.right.pupil_y - other.right.pupil_y) ** 2
    lefts = (one.left.pupil_x - other.left.pupil_x) ** 2 + (one.left.pupil_y - other.left.pupil_y) ** 2
    return float(math.sqrt(max(places, rights, lefts)) / one.size)


@inner
def _resolve_doubt(cascade: Record, pixels: Picture, landmarks: Landmarks, doubt: float, is_near: bool) -> bool:
    face = landmarks[0]
    if is_near and face.vouched_frames > 0 and doubt > face.vouched_above:
        face.score = max(face.score, face.vouched_score)
        return True
    cascade.spare = face
    score = _align(cascade, pixels, landmarks, HELD_SETTLED)
    if score < cascade.keep:
        landmarks[0] = cascade.spare
        return bool(is_near and face.score >= cascade.sure)
    agrees = is_near and _apart(cascade.spare, face) < AGREEMENT
    if agrees:
        landmarks[0] = cascade.spare
    else:
        _settle(cascade, pixels, landmarks, PUPILS_SETTLED)
    face.score = face.vouched_score = score
    face.vouched_above = doubt - VOUCHED_DROP
    face.vouched_frames = VOUCHED_FRAMES if agrees and score >= cascade.accept else 0
    return True


@entry(*_ARGUMENTS)
def follow(cascades: Records, pixels: Picture, landmarks: Landmarks) -> bool:
    """Follow a face from the frame before, which takes a tracker network. False if it has gone."""
    cascade, score, moved = cascades[0], -math.inf, math.inf
    for index in range(cascade.following.length):
        score, moved = _look(cascade.following, index, pixels, landmarks)
        if moved <= PUPILS_SETTLED or score < cascade.keep:
            break
    is_near = moved < AGREEMENT
    return (is_near and score >= cascade.sure) or _resolve_doubt(cascade, pixels, landmarks, score, is_near)
