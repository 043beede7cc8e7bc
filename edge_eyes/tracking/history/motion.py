"""How fast a face moves, where it last rested, and whether it is still the face that was being followed."""

from edge_eyes.methods.geometry import length_of
from edge_eyes.runtime.jit import Record, inner, record

RESTING_SPEED = 1.0  # face sizes a second
SEATED_AFTER = 0.5  # seconds at rest
SEAT_REACH, SEAT_ZOOM = 0.5, 1.2  # how far off its seat, in face sizes, and how much larger a face may at once be
SEAT_SPEED = 3.0  # face sizes a second, which adds to that reach between sparse frames
LONGEST_DOUBT = 1.5  # after which a held face must prove itself as a new one would, or a phantom could stay for months

MOTION = record(
    place=complex,
    velocity=complex,  # face sizes a second, over the last fifth of a second
    speed=float,  # the same, since the last frame alone
    moved_at=float,
    seat=complex,
    seat_size=float,
    seated_at=float,  # the last time that it rested there
    in_doubt_for=float,
)


@inner
def has_leapt(motion: Record, face: Record, time: float, elapsed: float) -> bool:
    """Whether a seated face has changed faster than a head can, as when another passes in front of it."""
    if elapsed == 0 or time - motion.seated_at > elapsed + 0.1:
        return False
    apart = length_of(complex(face.x, face.y) - motion.seat) / motion.seat_size
    zoom = max(face.size / motion.seat_size, motion.seat_size / face.size)
    since = time - motion.seated_at
    return bool(apart > SEAT_REACH + SEAT_SPEED * since or zoom > SEAT_ZOOM + since)


@inner
def follow_motion(motion: Record, face: Record, time: float, elapsed: float) -> None:
    place = complex(face.x, face.y)
    if elapsed > 0:
        velocity = (place - motion.place) * (1 / (face.size * max(elapsed, 0.02)))
        motion.velocity += (velocity - motion.velocity) * (elapsed / (elapsed + 0.2))
        motion.speed = length_of(velocity)
    else:
        motion.velocity, motion.speed, motion.moved_at = 0j, 0.0, time
    motion.place = place
    if motion.velocity.real**2 + motion.velocity.imag**2 > RESTING_SPEED**2:
        motion.moved_at = time
    elif time - motion.moved_at >= SEATED_AFTER:
        motion.seat, motion.seat_size, motion.seated_at = place, face.size, time


@inner
def follow_doubt(motion: Record, is_sure: bool, step: float) -> None:
    motion.in_doubt_for = 0.0 if is_sure or needs_proof(motion) else motion.in_doubt_for + step


@inner
def needs_proof(motion: Record) -> bool:
    return bool(motion.in_doubt_for >= LONGEST_DOUBT)
