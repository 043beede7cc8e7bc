"""One person's eyelids over time: blinks, long closures, blink rate and PERCLOS. All of it comes from timestamps."""

import math
from collections import deque

from edge_eyes.methods.signals import USUAL_GAP
from edge_eyes.results import Event

LONGEST_BLINK = 0.5  # seconds
LID_TRAVEL = 0.4  # what going down and coming up may add to a blink
FLICKER = 0.2  # an opening this short ends a closure only if it is a clear blink's
SPARSEST_FOR_BLINKS = 0.11  # seconds between frames; slower frames miss too many blinks to count them
LEAST_FOR_RATE, LEAST_FOR_PERCLOS = 3.0, 0.5  # seconds of eyes in sight
CLEARLY_OPEN = -2.0  # as a logit of being shut
NARROWEST_GAP, WIDEST_GAP = 0.18, 0.40  # the limits of what may be learned as this person's open eye
GETTING_TO_KNOW = 5.0  # seconds of open eyes
SLOTS = 60


class Lids:
    def __init__(self, face_id: int, window: float, shut_after: float) -> None:
        self.open_gap = USUAL_GAP
        self.blink_rate: float | None = None
        self.perclos: float | None = None
        self._face_id, self._shut_after, self._slot_length = face_id, shut_after, window / SLOTS
        self._known_for = 0.0
        self._frame_gap = 0.0
        # Seconds in sight, seconds shut and blinks: since the start, and as they stood when each slot began.
        self._seen = self._shut = self._blinks = 0.0
        self._slots: deque[tuple[float, float, float, float]] = deque()
        self._next_slot = -math.inf
        self.restart()

    def restart(self) -> None:
        """Forget the closure in progress and the window, for time has jumped."""
        self._time = self._open_at = self._shut_at = -math.inf
        self._shut_since: float | None = None
        self._shut_until = -math.inf
        self._announced = False
        self._slots.clear()
        self._next_slot = -math.inf

    def out_of_sight(self, time: float) -> None:
        """Whatever happens meanwhile is no blink, and counts neither as shut nor open."""
        self._time = self._open_at = -math.inf
        self._count(time, 0.0)

    def update(self, time: float, closed: bool, shut_logit: float, gap: float, events: list[Event]) -> None:
        elapsed = 0.0 if self._time == -math.inf else time - self._time
        if closed:
            self._while_shut(time, elapsed, events)
        else:
            if self._shut_since is not None:
                self._after_shut(time, elapsed, self._shut_since, shut_logit < CLEARLY_OPEN, events)
            if shut_logit < CLEARLY_OPEN:
                self._open_at = time
            self._learn(gap, elapsed)
        self._time = time
        self._count(time, elapsed)

    def _while_shut(self, time: float, elapsed: float, events: list[Event]) -> None:
        unwatched = time - self._shut_at - elapsed > LONGEST_BLINK
        if self._shut_since is None or (unwatched and not self._announced):
            self._shut_since = time
        self._shut_at = time
        self._shut += elapsed
        if not self._announced and time - self._shut_since >= self._shut_after:
            self._announced = True
            events.append(Event("eyes_shut", time, self._face_id, round(time - self._shut_since, 6)))

    def _after_shut(self, time: float, elapsed: float, since: float, clearly_open: bool, events: list[Event]) -> None:
        if self._shut_until < self._shut_at:
            self._shut_until = time if self._time == self._shut_at and elapsed > 0 else self._shut_at
        duration = round(self._shut_until - since, 6)
        could_be_blink = clearly_open and duration <= LONGEST_BLINK
        if not could_be_blink and time - self._shut_until < FLICKER:
            return
        if self._announced:
            events.append(Event("eyes_opened", time, self._face_id, duration))
        elif could_be_blink and time - self._open_at <= LONGEST_BLINK + LID_TRAVEL:
            self._blinks += 1
            events.append(Event("blink", time, self._face_id, duration))
        self._shut_since, self._announced = None, False

    def _learn(self, gap: float, elapsed: float) -> None:
        """Once the person is known, their open eye can only widen, so that a slow droop is never learned."""
        self._known_for += elapsed
        if self._known_for < GETTING_TO_KNOW:
            share = elapsed / (self._known_for + 0.1)
        elif gap > self.open_gap:
            share = elapsed / (elapsed + 10)
        else:
            return
        self.open_gap = min(max(self.open_gap + share * (gap - self.open_gap), NARROWEST_GAP), WIDEST_GAP)

    def _count(self, time: float, elapsed: float) -> None:
        slots = self._slots
        self._seen += elapsed
        if time >= self._next_slot:
            self._next_slot = time + self._slot_length
            slots.append((time + SLOTS * self._slot_length, self._seen, self._shut, self._blinks))
            while len(slots) > 1 and slots[1][0] <= time:
                slots.popleft()
        _, seen, shut, blinks = slots[0]
        seen = self._seen - seen
        self._frame_gap += (elapsed - self._frame_gap) * (elapsed / (elapsed + 1))
        self.perclos = min((self._shut - shut) / seen, 1.0) if seen >= LEAST_FOR_PERCLOS else None
        countable = seen >= LEAST_FOR_RATE and self._frame_gap <= SPARSEST_FOR_BLINKS
        self.blink_rate = 60 * (self._blinks - blinks) / seen if countable else None
