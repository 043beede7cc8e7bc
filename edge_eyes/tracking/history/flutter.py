"""Blinks that are never seen shut: many are only half done, and a camera can miss the bottom of the rest."""

from edge_eyes.runtime.jit import Record, inner, record

DEPTH = 0.25  # of the gap between the lids: about where the upper lid reaches the pupil
ABOVE_NOISE = 6.0  # times the gap's usual change between frames
LONGEST = 0.25  # seconds until the lids are half way back. A look down stays down for longer.
LEVEL_MEMORY, NOISE_MEMORY = 0.15, 1.0  # seconds

FLUTTER = record(is_on=bool, since=float, level=float, deepest=float, last=float, noise=float, known_for=float)


@inner
def follow_flutter(flutter: Record, gap: float, time: float, watched: float) -> bool:
    """Returns whether the lids have just come back from a quick dip. A `watched` of 0 starts afresh."""
    change, flutter.last = abs(gap - flutter.last), gap
    if watched == 0 or (flutter.is_on and time - flutter.since > LONGEST):
        flutter.is_on, flutter.level = False, gap
    elif flutter.is_on:
        flutter.deepest = min(flutter.deepest, gap)
        if gap >= (flutter.level + flutter.deepest) / 2:
            flutter.is_on, flutter.level = False, gap
            return True
    elif flutter.known_for > LEVEL_MEMORY and flutter.level - gap > max(
        DEPTH * flutter.level, ABOVE_NOISE * flutter.noise
    ):
        flutter.is_on, flutter.since, flutter.deepest = True, time, gap
    else:
        flutter.level += (gap - flutter.level) * watched / (watched + LEVEL_MEMORY)
        # Lids that rise after a blink are not noise, so one frame can raise the estimate only so far.
        flutter.known_for = min(flutter.known_for + watched, NOISE_MEMORY + watched)
        flutter.noise += (min(change, 3 * flutter.noise + 0.02) - flutter.noise) * watched / flutter.known_for
    return False
