"""Three ways to follow a signal over time: a switch with delays, a sum over a window, and its swings to and fro."""

from edge_eyes.runtime.jit import Record, inner, record

SLOTS = 60
THREE_SWINGS = 1.2  # seconds
MARGIN = 1e-6  # seconds, so that rounding never puts a due event off by a frame

SWITCH = record(
    is_on=bool,
    since=float,  # when the present state began, before its delay
    lasted=float,  # how long the state before it did
    is_wavering=bool,
    wavering_since=float,
    charge=float,  # seconds for the other state, less those against
)
TALLY = record(current=float, earlier=float, next_at=float, slot=int, slots=(float, SLOTS))
SWINGS = record(level=float, extreme=float, is_rising=bool, last_at=float, before_at=float, third_at=float)


@inner
def has_lasted(seconds: float, limit: float) -> bool:
    return seconds >= limit - MARGIN


@inner
def flip(switch: Record, wanted: bool, time: float, elapsed: float, on_after: float, off_after: float) -> bool:
    """Turn the switch once most frames have wanted that for its delay. Returns whether it turned."""
    if wanted == switch.is_on:
        switch.charge -= elapsed
        switch.is_wavering = switch.is_wavering and switch.charge > 0
        return False
    if switch.is_wavering:
        switch.charge += elapsed
    else:
        switch.is_wavering, switch.wavering_since, switch.charge = True, time, 0.0
    if not has_lasted(switch.charge, on_after if wanted else off_after):
        return False
    switch.is_on, switch.is_wavering = wanted, False
    switch.lasted, switch.since = switch.wavering_since - switch.since, switch.wavering_since
    return True


@inner
def add(tally: Record, amount: float, time: float, window: float) -> float:
    """Returns the sum of the last `window` seconds, to within a sixtieth of them."""
    if time >= tally.next_at:
        length = window / SLOTS
        passed = int(min((time - tally.next_at) / length + 1, SLOTS))
        tally.next_at = tally.next_at + passed * length if passed < SLOTS else time + length
        tally.slots[tally.slot] = tally.current
        for _ in range(passed):
            tally.slot = (tally.slot + 1) % SLOTS
            tally.slots[tally.slot] = 0.0
        tally.current = tally.earlier = 0.0
        for slot in range(SLOTS):
            tally.earlier += tally.slots[slot]
    tally.current += amount
    return float(max(tally.earlier + tally.current, 0.0))


@inner
def clear(tally: Record) -> None:
    tally.next_at = 0.0  # so long ago that the next addition empties every slot


@inner
def follow_swings(swings: Record, value: float, least: float, time: float, elapsed: float) -> None:
    """Note each time that the value turns back by at least `least`. An `elapsed` of 0 starts afresh."""
    if elapsed == 0:
        swings.level = swings.extreme = value
    swings.level += (value - swings.level) * elapsed / (elapsed + 0.03)
    back = swings.extreme - swings.level if swings.is_rising else swings.level - swings.extreme
    if back < 0:
        swings.extreme = swings.level
    elif back >= least:
        swings.extreme, swings.is_rising = swings.level, not swings.is_rising
        swings.third_at, swings.before_at, swings.last_at = swings.before_at, swings.last_at, time


@inner
def swinging_at(swings: Record) -> float:
    """The time of the last swing if it was the third in quick succession, or else 0. A twitch makes two."""
    return float(swings.last_at) if swings.last_at - swings.third_at <= THREE_SWINGS else 0.0
