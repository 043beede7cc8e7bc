"""Who is in view and who was lately: gives faces their ids, and says when they are found and lost."""

import numpy as np
from numpy.typing import NDArray

from edge_eyes.methods.landmarks import Landmarks, is_among, place_at
from edge_eyes.results import Event
from edge_eyes.tracking.clock import Clock
from edge_eyes.tracking.history.timers import MARGIN
from edge_eyes.tracking.track import REMEMBERED_FOR, Track

LOST_AFTER = 0.5  # seconds, until face_lost


class Roster:
    """An id follows a place, and recognises nobody."""

    def __init__(self, clock: Clock, settings: NDArray[np.void]) -> None:
        self.held: list[Track] = []
        self.lost: list[Track] = []
        self._clock, self._settings = clock, settings
        self._last_id = 0

    def admit(self, found: list[Landmarks], events: list[Event]) -> None:
        """Hold faces that are not held yet, under a lost face's id where one fits."""
        for landmarks in self._resume(self.lost, found, events):
            self._last_id += 1
            self._hold(Track(self._last_id, landmarks, self._settings), events)

    def match(self, found: list[Landmarks], events: list[Event]) -> None:
        """Hold exactly these faces, which were found afresh."""
        before, self.held = self.held, []
        found = self._resume(before, found, events)
        self.held += before
        for track in before:
            self.let_go(track)
        self.admit(found, events)

    def let_go(self, track: Track) -> None:
        self.held.remove(track)
        track.interrupt()
        track.lost_at = self._clock.time
        self.lost.append(track)

    def part_doubles(self) -> bool:
        """Two tracks can slide onto one face, and the one that moved less keeps it. Returns whether any did."""
        kept: list[Landmarks] = []
        doubles = []
        for track in self.held:
            if is_among(kept, *place_at(track.landmarks)[:3]):
                doubles.append(track)
            else:
                kept.append(track.landmarks)
        for track in doubles:
            place = place_at(track.landmarks)[:3]
            rivals = [other for other in self.held if is_among([other.landmarks], *place)]
            if len(rivals) > 1:
                self.let_go(max(rivals, key=Track.jump))
        return bool(doubles)

    def review_lost(self, events: list[Event]) -> None:
        """Announce and forget lost faces as they fall due, and give one its id back if it has sat down again."""
        time = self._clock.time
        for track in list(self.lost):
            if time - track.lost_at > LOST_AFTER + MARGIN and track.is_present:
                events.append(track.farewell(self._clock.timestamp))
            if time - track.lost_at > REMEMBERED_FOR + LOST_AFTER:
                self.lost.remove(track)
            elif sitter := next((held for held in self.held if held.has_taken_seat_of(track, time)), None):
                self.held.remove(sitter)
                events.append(sitter.farewell(self._clock.timestamp))
                self.lost.remove(track)
                track.landmarks = sitter.landmarks
                self._hold(track, events)

    def lately(self) -> list[Landmarks]:
        """Where faces were a moment ago."""
        return [track.steady for track in self.lost if track.is_present]

    def end_all(self, timestamp: float) -> list[Event]:
        events = [track.farewell(timestamp) for track in self.held + self.lost if track.is_present]
        self.held, self.lost = [], []
        return events

    def _hold(self, track: Track, events: list[Event]) -> None:
        self.held.append(track)
        if not track.is_present:
            track.is_present = True
            events.append(Event("face_found", self._clock.timestamp, track.id))

    def _resume(self, tracks: list[Track], found: list[Landmarks], events: list[Event]) -> list[Landmarks]:
        """Move tracks from the list to the held ones, the nearest pair first. Returns the faces left over."""
        spare, time, step = dict(enumerate(found)), self._clock.time, self._clock.step
        pairs = [(track.distance_to(spare[index], time, step), index, track) for index in spare for track in tracks]
        for distance, index, track in sorted(pairs, key=lambda pair: pair[0]):
            if distance < 1 and index in spare and track in tracks:
                track.landmarks = spare.pop(index)
                tracks.remove(track)
                self._hold(track, events)
        return list(spare.values())
