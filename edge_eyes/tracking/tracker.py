"""Follows faces from frame to frame, and keeps their ids."""

import math
import time
from collections.abc import Iterable
from typing import Any, Literal

from edge_eyes.errors import InputError
from edge_eyes.methods.landmarks import Landmarks, is_among, place_at, rescale, score_of
from edge_eyes.methods.locator import Locator, checked_boxes, least_eye_distance
from edge_eyes.methods.registry import Model, choose_bundle
from edge_eyes.methods.signals import EYE_DISTANCE_MM, FIELD_OF_VIEW, check_count, check_range, optics_for
from edge_eyes.picture import Picture, as_picture
from edge_eyes.results import Event, Face
from edge_eyes.runtime.sampling import with_channels
from edge_eyes.tracking.lids import Lids
from edge_eyes.tracking.schedule import SearchSchedule
from edge_eyes.tracking.track import Track

ID_KEPT_FOR = 0.5  # seconds
LONGEST_DOUBT = 1.5  # after which a held face must prove itself as a new one would, or a phantom could stay for months
LONGEST_GAP = 2.0  # between frames, for smoothing and blink timing to carry on
USUAL_STEP = 1 / 30


class Tracker:
    """Belongs to one thread, and keeps no reference to a frame. docs/python.md explains the settings."""

    def __init__(
        self,
        max_faces: int = 1,
        *,
        method: str | None = None,
        detector: str = "builtin",
        model: Model | None = None,
        min_eye_distance: float | None = None,
        smoothing: float = 1.0,
        field_of_view: float = FIELD_OF_VIEW,
        eye_distance_mm: float = EYE_DISTANCE_MM,
        perclos_window: float = 60.0,
        eyes_shut_after: float = 1.5,
    ) -> None:
        check_count("max_faces", max_faces)
        check_range("min_eye_distance", min_eye_distance)
        check_range("smoothing", smoothing or None)
        check_range("perclos_window", perclos_window)
        check_range("eyes_shut_after", eyes_shut_after)
        self._max_faces, self._min_eye_distance, self._smoothing = max_faces, min_eye_distance, float(smoothing)
        self._eye_distance_mm, self._lid_settings = eye_distance_mm, (perclos_window, eyes_shut_after)
        self._shape = (1, 1)
        self.field_of_view = field_of_view
        self._use(Locator(choose_bundle(method, model), detector, live=True))
        self._held: list[Track] = []
        self._lost: list[Track] = []
        self._last_id = 0
        self._time: float | None = None
        self._clock = 0.0  # never jumps, whatever the timestamps do
        self.events: list[Event] = []
        self.state: Literal["tracking", "searching", "idle"] = "idle"

    @property
    def field_of_view(self) -> float:
        return self._field_of_view

    @field_of_view.setter
    def field_of_view(self, degrees: float) -> None:
        self._optics = optics_for(*self._shape, degrees, self._eye_distance_mm)
        self._field_of_view = degrees

    def use_model(self, model: Model) -> None:
        """Change to another model of the same method, keeping every face. A bad one raises and changes nothing."""
        self._use(Locator(choose_bundle(self.method, model), self._locator.detector, live=True))

    def update(
        self, frame: Any, timestamp: float | None = None, *, boxes: Iterable[Iterable[float]] | None = None
    ) -> list[Face]:
        """The faces in this frame, largest first. `timestamp` is in seconds; `boxes` take the place of searching."""
        pixels = with_channels(as_picture(frame))
        given = None if boxes is None else list(checked_boxes(boxes))
        now = time.monotonic() if timestamp is None else _checked_time(timestamp)
        events = self.events = []
        elapsed = self._advance(now, timestamp is None)
        if pixels.shape[:2] != self._shape:
            self._resize(*pixels.shape[:2])
        locator = self._locator
        if given is not None:
            self._match(locator.locate_in_boxes(pixels, given, self._max_faces), now)
            self.state = "tracking" if self._held else "idle"
        elif locator.can_track:
            self._follow(pixels, now, elapsed)
            if len(self._held) < self._max_faces:
                self._search(pixels, now, elapsed)
            else:
                self.state = "tracking"
                if self._clock >= self._schedule.takeover_at:
                    self._offer_takeover(pixels, now)
        else:
            self._match(locator.search(pixels, self._schedule.least_size, self._max_faces), now)
            self.state = "tracking" if self._held else "searching"
        faces = []
        for track in self._held:
            faces.append(track.report(now, elapsed, self._smoothing, self._optics, events))
        if len(faces) > 1:
            faces.sort(key=lambda face: -face.box[2])
        return faces

    def lose_faces(self, timestamp: float) -> list[Event]:
        """End every track, for the camera is gone."""
        self.events = [track.farewell(timestamp) for track in self._held + self._lost]
        self._held, self._lost = [], []
        self._schedule.hurry()
        return self.events

    def _use(self, locator: Locator) -> None:
        self._locator, self.needs_colour = locator, locator.needs_colour
        self.method, self.model = locator.bundle.method, locator.bundle.version
        self._plan_search()

    def _plan_search(self) -> None:
        least = least_eye_distance(*self._shape, self._min_eye_distance)
        self._schedule = SearchSchedule(self._locator, *self._shape, least)

    def _advance(self, now: float, is_untimed: bool) -> float:
        """Let time pass, and return the step that smoothing should take."""
        elapsed = 0.0 if self._time is None else now - self._time
        self._time = now
        if not 0 <= elapsed <= LONGEST_GAP:
            for track in self._held:
                track.is_fresh = True
                track.lids.restart()
            self._schedule.hurry()
            elapsed = LONGEST_GAP
        if self._lost:
            ended = [t for t in self._lost if elapsed == LONGEST_GAP or now - t.lost_at > ID_KEPT_FOR + 1e-6]
            self.events += [track.farewell(now) for track in ended]
            self._lost = [track for track in self._lost if track not in ended]
        if elapsed == 0 or (is_untimed and elapsed < USUAL_STEP):
            elapsed = USUAL_STEP
        self._clock += elapsed
        return elapsed

    def _resize(self, height: int, width: int) -> None:
        zoom = width / self._shape[1]
        for track in self._held + self._lost:
            rescale(track.landmarks, zoom)
            rescale(track.steady, zoom)
            track.is_fresh = True
        self._shape = (height, width)
        self._optics = optics_for(height, width, self._field_of_view, self._eye_distance_mm)
        self._plan_search()

    def _follow(self, pixels: Picture, now: float, elapsed: float) -> None:
        kept: list[Track] = []
        cascade = self._locator.cascade
        for track in self._held:
            track.in_doubt_for = 0.0 if score_of(track.landmarks) >= cascade.sure else track.in_doubt_for + elapsed
            if track.in_doubt_for < LONGEST_DOUBT:
                is_there = cascade.track(pixels, track.landmarks)
            else:
                is_there, track.in_doubt_for = cascade.verify(pixels, track.landmarks), 0.0
            # Two tracks can slide onto one face, and the older keeps it.
            if is_there and not (kept and _doubles(track, kept)):
                kept.append(track)
            else:
                self._let_go(track, now)
                self._schedule.hurry()
        self._held = kept

    def _search(self, pixels: Picture, now: float, elapsed: float) -> None:
        held, lost = [track.landmarks for track in self._held], [track.steady for track in self._lost]
        found = self._schedule.search(pixels, self._clock, elapsed, self._max_faces - len(held), held, lost)
        self.state = "searching" if found is not None else "tracking" if held else "idle"
        if found:
            self._admit(found, now)

    def _offer_takeover(self, pixels: Picture, now: float) -> None:
        smallest = min(self._held, key=lambda track: place_at(track.landmarks).size)
        held = [track.landmarks for track in self._held]
        if larger := self._schedule.search_larger(pixels, self._clock, place_at(smallest.landmarks).size, held):
            self._held.remove(smallest)
            self._let_go(smallest, now)
            self._admit(larger, now)

    def _match(self, found: list[Landmarks], now: float) -> None:
        """Pair faces that were found afresh with the held ones."""
        before, self._held = self._held, []
        found = self._resume(before, found)
        for track in before:
            self._let_go(track, now)
        self._admit(found, now)

    def _admit(self, found: list[Landmarks], now: float) -> None:
        for landmarks in self._resume(self._lost, found):
            self._last_id += 1
            self._held.append(Track(self._last_id, landmarks, Lids(self._last_id, *self._lid_settings)))
            self.events.append(Event("face_found", now, self._last_id))

    def _resume(self, tracks: list[Track], found: list[Landmarks]) -> list[Landmarks]:
        """Move tracks from the list to the held ones, the nearest pair first. Returns the found left over."""
        spare = dict(enumerate(found))
        pairs = [(track.distance_to(landmarks), index, track) for index, landmarks in spare.items() for track in tracks]
        for distance, index, track in sorted(pairs, key=lambda pair: pair[0]):
            if distance < 1 and index in spare and track in tracks:
                track.landmarks = spare.pop(index)
                tracks.remove(track)
                self._held.append(track)
        return list(spare.values())

    def _let_go(self, track: Track, now: float) -> None:
        track.lose(now)
        self._lost.append(track)


def _doubles(track: Track, others: list[Track]) -> bool:
    return is_among((other.landmarks for other in others), *place_at(track.landmarks)[:3])


def _checked_time(timestamp: Any) -> float:
    try:
        if math.isfinite(timestamp):
            return float(timestamp)
    except TypeError:
        pass
    raise InputError(f"a timestamp is a number of seconds, not {timestamp!r}")
