"""Follows faces from frame to frame."""

import os
import threading
from collections.abc import Iterable
from time import monotonic
from typing import Any, Literal

import numpy as np

from edge_eyes.errors import InputError
from edge_eyes.lens import Lens
from edge_eyes.methods.landmarks import place_at
from edge_eyes.methods.light import LIGHTS, light_on_scene
from edge_eyes.methods.locator import Locator, checked_boxes, least_eye_distance
from edge_eyes.methods.registry import Model, choose_bundle
from edge_eyes.methods.signals import EYE_DISTANCE_MM, check_count, check_number, check_range, optics_for
from edge_eyes.picture import Picture, as_picture
from edge_eyes.results import Box, Event, Face, Light
from edge_eyes.runtime.jit import unchecked
from edge_eyes.runtime.sampling import with_channels
from edge_eyes.tracking.calibration import Calibration
from edge_eyes.tracking.clock import Clock
from edge_eyes.tracking.history.settings import LONGEST_GAP, SETTINGS
from edge_eyes.tracking.roster import Roster
from edge_eyes.tracking.schedule import SearchSchedule
from edge_eyes.tracking.track import REMEMBERED_FOR, Track
from edge_eyes.tracking.usual_frame import UsualFrame, take_usual_frame

LET_GO_BELOW = 0.75  # of the least size: less than a search admits, so that a face at the limit does not come and go
_light_on_scene, _take_usual_frame = unchecked(light_on_scene), unchecked(take_usual_frame)


class Tracker:
    """Follows faces through frames, and tells what they do. docs/python.md explains the settings.

    It belongs to one thread, and keeps no reference to a frame. Any thread may set `calibration`, `lens`,
    `field_of_view` and `distance_scale`.

    Raises:
        InputError: A setting is out of range, or the calibration cannot be read.
        ModelError: The model cannot be loaded.
    """

    def __init__(
        self,
        max_faces: int = 1,
        *,
        method: str | None = None,
        detector: str = "builtin",
        model: Model | None = None,
        min_eye_distance: float | None = None,
        smoothing: float = 1.0,
        field_of_view: float | None = None,
        lens_distortion: float = 0.0,
        eye_distance_mm: float = EYE_DISTANCE_MM,
        calibration: Calibration | str | os.PathLike[str] | None = None,
        perclos_window: float = 60.0,
        drowsy_perclos: float = 0.15,
        long_blink_after: float = 0.5,
        eyes_shut_after: float = 1.5,
        hidden_after: float = 1.0,
        yawn_after: float = 1.5,
        away_angle: float = 20.0,
        away_after: float = 0.15,
        distracted_after: float = 3.0,
        distracted_total: float = 10.0,
        distracted_window: float = 30.0,
        dwell_after: float = 1.0,
    ) -> None:
        self._max_faces = check_count("max_faces", max_faces)
        check_range("min_eye_distance", min_eye_distance)
        self._min_eye_distance, self._eye_distance_mm = min_eye_distance, eye_distance_mm
        self._dwell_after = check_number("dwell_after", dwell_after)
        settings = self._settings = np.zeros(1, SETTINGS)
        settings["smoothing"] = check_number("smoothing", smoothing, or_zero=True)
        settings["drowsy_perclos"] = check_number("drowsy_perclos", drowsy_perclos, below=1)
        settings["away_angle"] = check_number("away_angle", away_angle, below=180)
        for name, seconds in {
            "perclos_window": perclos_window,
            "long_blink_after": long_blink_after,
            "eyes_shut_after": eyes_shut_after,
            "hidden_after": hidden_after,
            "yawn_after": yawn_after,
            "away_after": away_after,
            "distracted_after": distracted_after,
            "distracted_total": distracted_total,
            "distracted_window": distracted_window,
        }.items():
            settings[name] = check_number(name, seconds)
        self._size, self._has_boxes = (1, 1), False
        self._usual: UsualFrame | None = None  # while the next frame may be one
        self._optics_lock, self._lens, self._distance_scale = threading.Lock(), Lens(), 1.0
        lens = Lens() if field_of_view is None else Lens(field_of_view, is_guess=False)
        self.lens = lens._replace(distortion=lens_distortion)
        self.calibration = calibration
        self._use(Locator(choose_bundle(method, model), detector, live=True))
        self.reset()

    def reset(self) -> None:
        """Start afresh, as for another video: forget every face, id and time, and keep the model and settings."""
        self._clock = Clock()
        self._roster = Roster(self._clock, self._settings)
        self._plan_search()
        self.events: list[Event] = []
        self.state: Literal["tracking", "searching", "idle"] = "idle"
        self.light: Light = "ok"

    @property
    def calibration(self) -> Calibration | None:
        """It takes a Calibration, a saved one's path, or None, and applies from the next frame."""
        return self._calibration

    @calibration.setter
    def calibration(self, calibration: Calibration | str | os.PathLike[str] | None) -> None:
        if isinstance(calibration, str | os.PathLike):
            calibration = Calibration.load(calibration)
        if not isinstance(calibration, Calibration | None):
            raise InputError(f"calibration is a Calibration or the path of one, not {type(calibration).__name__}")
        self._calibration, self._is_pointing = calibration, True

    @property
    def lens(self) -> Lens:
        """The lens as it spans the frames given to `update`."""
        return self._lens

    @lens.setter
    def lens(self, lens: Lens) -> None:
        self._set_optics(lens=lens)

    @property
    def field_of_view(self) -> float:
        return self._lens.field_of_view

    @field_of_view.setter
    def field_of_view(self, degrees: float) -> None:
        self.lens = self._lens._replace(field_of_view=degrees, is_guess=False)

    @property
    def distance_scale(self) -> float:
        """What distances from the camera are multiplied by, to correct for an unknown lens."""
        return self._distance_scale

    @distance_scale.setter
    def distance_scale(self, scale: float) -> None:
        self._set_optics(scale=check_number("distance_scale", scale))

    def use_model(self, model: Model) -> None:
        """Change to another model of the same method, keeping every face. A bad one raises and changes nothing."""
        self._use(Locator(choose_bundle(self.method, model), self._locator.detector, live=True))

    def update(
        self, frame: Any, timestamp: float | None = None, *, boxes: Iterable[Iterable[float]] | None = None
    ) -> list[Face]:
        """Take the next frame. Afterwards `events`, `state` and `light` are this frame's.

        Args:
            frame: A numpy array (grey, BGR or BGRA) or a PIL image.
            timestamp: In seconds; by default `time.monotonic()`.
            boxes: (x, y, width, height) of the faces, from another detector, in place of searching.

        Returns:
            The faces in the frame, largest first.

        Raises:
            InputError: The frame, the timestamp or a box cannot be used.
        """
        if boxes is None and (usual := self._usual):
            now = monotonic() if timestamp is None else timestamp
            if answer := _take_usual_frame(frame, now, timestamp is not None, usual.record):
                face, self.events, light, usual.track.needs_proof = answer
                self.state, self.light = "tracking", LIGHTS[light]
                return [self._point(usual.track, face, float(now)) if self._is_pointing else face]
        pixels, given = self._take_picture(frame), None if boxes is None else list(checked_boxes(boxes))
        self._advance(timestamp)
        self.events, roster = [], self._roster
        if roster.lost:
            roster.review_lost(self.events)
        self._find(pixels, given)
        faces = self._report(pixels)
        self._usual = self._next_usual_frame() if given is None and not roster.lost else None
        return faces

    def lose_faces(self, timestamp: float) -> list[Event]:
        """End every track, for the camera is gone. Returns their `face_lost` events."""
        self._usual, self.events = None, self._roster.end_all(timestamp)
        self._schedule.hurry()
        return self.events

    def _use(self, locator: Locator) -> None:
        self._locator, self.needs_colour = locator, locator.needs_colour
        self.method, self.model = locator.bundle.method, locator.bundle.version
        self._settings["sure_score"] = locator.cascade.sure
        self._plan_search()

    def _next_usual_frame(self) -> UsualFrame | None:
        held, cascade = self._roster.held, self._locator.cascade
        if not (len(held) == self._max_faces == 1 and self._locator.can_track and cascade.can_follow):
            return None
        if self._usual and self._usual.serves(held[0]):
            return self._usual
        return UsualFrame(self._clock, self._settings, cascade, held[0], self._schedule)

    def _plan_search(self) -> None:
        self._usual = None
        least = least_eye_distance(*self._size, self._min_eye_distance)
        self._schedule: SearchSchedule = SearchSchedule(self._locator, *self._size, least)
        self._set_least_size()

    def _set_least_size(self) -> None:
        self._settings["least_size"] = 0 if self._has_boxes else LET_GO_BELOW * self._schedule.least_size

    def _set_optics(self, lens: Lens | None = None, scale: float | None = None) -> None:
        with self._optics_lock:
            lens, scale = lens or self._lens, scale or self._distance_scale
            optics = optics_for(*self._size, lens.field_of_view, self._eye_distance_mm, lens.distortion, scale)
            self._settings["optics"], self._lens, self._distance_scale = optics, lens, scale

    def _take_picture(self, frame: Any) -> Picture:
        picture = as_picture(frame)
        height, width = picture.shape[:2]
        if (height, width) != self._size:
            for track in self._roster.held + self._roster.lost:
                track.rescale(width / self._size[1])
            self._size = self._settings["height"], self._settings["width"] = height, width
            self._set_optics()
            self._plan_search()
        return with_channels(picture)

    def _advance(self, timestamp: Any) -> None:
        elapsed = self._clock.advance(timestamp)
        if elapsed > LONGEST_GAP:
            for track in self._roster.held + self._roster.lost:
                track.interrupt()
                if elapsed > REMEMBERED_FOR:
                    track.forget_windows()
            self._schedule.hurry()

    def _find(self, pixels: Picture, given: list[Box] | None) -> None:
        """Bring the held faces' landmarks up to this frame, and look for more."""
        locator, roster = self._locator, self._roster
        if self._has_boxes != (given is not None):
            self._has_boxes = given is not None
            self._set_least_size()
        if given is not None:
            roster.match(locator.locate_in_boxes(pixels, given, self._max_faces), self.events)
            self.state = "tracking" if roster.held else "idle"
        elif not locator.can_track:
            roster.match(locator.search(pixels, self._schedule.least_size, self._max_faces), self.events)
            self.state = "tracking" if roster.held else "searching"
        else:
            for track in roster.held.copy():
                if not self._follow(pixels, track):
                    self._lose(track, False)
            if len(roster.held) > 1 and roster.part_doubles():
                self._schedule.hurry()
            self._search(pixels)

    def _follow(self, pixels: Picture, track: Track) -> bool:
        if self._usual and (is_there := self._usual.take_verdict()) is not None:
            return is_there
        cascade = self._locator.cascade
        return (cascade.verify if track.needs_proof else cascade.track)(pixels, track.landmarks)

    def _search(self, pixels: Picture) -> None:
        roster, schedule, clock = self._roster, self._schedule, self._clock
        held = [track.landmarks for track in roster.held]
        self.state = "tracking" if held else "idle"
        if room := self._max_faces - len(held):
            found = schedule.search(pixels, clock.steps, clock.step, room, held, roster.lately())
            if found is not None:
                self.state = "searching"
        elif schedule.is_takeover_due(clock.steps):
            smallest = min(roster.held, key=lambda track: place_at(track.landmarks).size)
            if found := schedule.search_larger(pixels, clock.steps, smallest.landmarks, held):
                roster.let_go(smallest)
        else:
            return
        if found:
            roster.admit(found, self.events)

    def _lose(self, track: Track, found_another: bool) -> None:
        """Let a face go. What its track has slid onto, if anything, is a face in its own right."""
        self._roster.let_go(track)
        self._schedule.hurry()
        if found_another and place_at(track.landmarks).size >= self._settings["least_size"].item():
            self._roster.admit([track.landmarks.copy()], self.events)

    def _report(self, pixels: Picture) -> list[Face]:
        clock, events = self._clock, self.events
        reported: list[tuple[Face, int]] = []
        held = self._roster.held
        while len(reported) < len(held):
            track = held[len(reported)]
            face = track.report(pixels, clock.time, clock.step, clock.timestamp, events)
            if face is None:
                self._lose(track, True)
            else:
                reported.append((self._point(track, face, clock.timestamp) if self._is_pointing else face, track.light))
        if not reported:
            self.state = "idle" if self.state == "tracking" else self.state
            self.light = LIGHTS[_light_on_scene(pixels, LIGHTS.index(self.light))]
            return []
        reported.sort(key=lambda pair: -pair[0].box[2])
        self.light = LIGHTS[reported[0][1]]
        return [face for face, _ in reported]

    def _point(self, track: Track, face: Face, timestamp: float) -> Face:
        if (calibration := self._calibration) is not None:
            return track.point(face, calibration, self._dwell_after, timestamp, self.events)
        for other in self._roster.held + self._roster.lost:
            other.drop_calibration()
        self._is_pointing = False
        self._is_pointing |= self._calibration is not None  # another thread may have set one meanwhile
        return face
