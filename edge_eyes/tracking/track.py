"""One face, from frame to frame."""

import math
from typing import cast

import numpy as np
from numpy.typing import NDArray

from edge_eyes.methods.landmarks import Landmarks, place_at, rescale
from edge_eyes.picture import Picture
from edge_eyes.results import Event, Face
from edge_eyes.runtime.jit import Record, unchecked
from edge_eyes.tracking.calibration import AHEAD, Calibration
from edge_eyes.tracking.history.motion import SEAT_REACH, SEAT_SPEED, SEAT_ZOOM, SEATED_AFTER
from edge_eyes.tracking.history.step import HISTORY, take_frame
from edge_eyes.tracking.pointing import Pointer

REMEMBERED_FOR = 5.0  # seconds that a lost face keeps its id and history
LIKE_PLACE, LIKE_SIZE = 2.0, 1.45  # for a face that was lost on the move: face sizes off, and a ratio of sizes
HEAD_SPEED = 8.0  # face sizes a second, which counts between sparse frames
SAME_SEAT = 1.5  # face sizes, for a face that has come to rest

_take_frame = unchecked(take_frame)


class Track:
    """Its times are on the tracker's own clock, which never goes back. Only events carry the caller's timestamps."""

    def __init__(self, face_id: int, landmarks: Landmarks, settings: NDArray[np.void]) -> None:
        self.id, self.landmarks, self._settings = face_id, landmarks, settings
        self.history = np.zeros(1, HISTORY)
        self._fields: Record = self.history[0]
        self._fields["id"] = face_id
        self.steady: Landmarks = self.history["steady"]  # a failed look leaves it where the face was last seen
        self.steady[...] = landmarks
        self.is_present = False  # between its face_found and face_lost
        self.needs_proof = False
        self.light = 0  # an index into LIGHTS
        self.lost_at = -math.inf
        self._pointer: Pointer | None = None

    def report(self, pixels: Picture, time: float, step: float, timestamp: float, events: list[Event]) -> Face | None:
        """Take in this frame's landmarks. None if they are too small, or of another face."""
        answer = _take_frame(pixels, self.landmarks, self.history, self._settings, timestamp, time, step)
        if answer is None:
            return None
        face, news, self.light, self.needs_proof = answer
        events += news
        return cast(Face, face)

    def point(
        self, face: Face, calibration: Calibration, dwell_after: float, timestamp: float, events: list[Event]
    ) -> Face:
        """Apply a calibration to the face that `report` gave."""
        if self._pointer is None or self._pointer.calibration is not calibration:
            self.drop_calibration()
            self._pointer = Pointer(calibration, dwell_after)
        if face.position_mm and (ahead := calibration.direction_to(AHEAD, face.position_mm)):
            attention = self._fields["attention"]
            attention["has_zone"], attention["zone"] = True, complex(*ahead)
        return self._pointer.point(face, float(self._fields["time"]), timestamp, events)

    def drop_calibration(self) -> None:
        self._pointer, self._fields["attention"]["has_zone"] = None, False

    def interrupt(self) -> None:
        """The next frame does not follow on from the last. Conditions that have begun stay on until seen to end."""
        self._fields["carries_on"] = self.needs_proof = False

    def forget_windows(self) -> None:
        lids, attention, drowsiness = (self._fields[name] for name in ("lids", "attention", "drowsiness"))
        tallies = lids["seen_tally"], lids["shut_tally"], lids["blink_tally"], attention["away_tally"]
        for tally in (*tallies, drowsiness["signs"]):
            tally["next_at"] = 0.0

    def rescale(self, zoom: float) -> None:
        rescale(self.landmarks, zoom)
        rescale(self.steady, zoom)
        self._fields["motion"]["seat"] *= zoom
        self._fields["motion"]["seat_size"] *= zoom
        self.interrupt()

    def farewell(self, timestamp: float) -> Event:
        """The face_lost event, which ends every condition of this face. If it comes back, they begin anew."""
        lids, pitch = self._fields["lids"], float(self.steady["pitch"].item())
        self.is_present = lids["closure"]["is_on"] = lids["closure"]["is_announced"] = False
        for switch in (lids["hidden"], self._fields["attention"]["away"], self._fields["life"]["yawning"]):
            switch["is_on"] = switch["is_wavering"] = False
        lids["judged_at"] = 0.0
        closed = bool(lids["closed"] and not lids["lowered"]) if lids["judged"] else None
        return Event("face_lost", timestamp, self.id, closed=closed, pitch=None if pitch != pitch else round(pitch, 3))

    def distance_to(self, landmarks: Landmarks, time: float, step: float) -> float:
        """Below 1 for a face that may be this one: at its seat, or near where it was lost on the move.

        A seated face vanishes because something hides it, so a face beside its seat is somebody else.
        """
        motion, last = self._fields["motion"], place_at(self.steady)
        step, seen_at = min(step, 0.25), self._fields["time"]
        was_moving = seen_at - motion["seated_at"] > 0.25 + step
        if self._fields["carries_on"] or (was_moving and time - seen_at <= 0.5 + step):
            reach, zoom = LIKE_PLACE + HEAD_SPEED * step, LIKE_SIZE
        else:
            reach, zoom = SEAT_REACH + SEAT_SPEED * step, SEAT_ZOOM + step
        distance = _apart(landmarks, complex(last.x, last.y), last.size, reach, zoom)
        if time - motion["seated_at"] <= REMEMBERED_FOR:
            distance = min(distance, _apart(landmarks, motion["seat"], motion["seat_size"], SEAT_REACH, SEAT_ZOOM))
        return distance

    def has_taken_seat_of(self, lost: "Track", time: float) -> bool:
        """Whether this face, which has a newer id, has come to rest where the other did before it was lost."""
        own, other = self._fields["motion"], lost._fields["motion"]
        rests = time - own["moved_at"] >= SEATED_AFTER / 2
        if not (self.id > lost.id and rests and 0 < own["moved_at"] - other["seated_at"] <= REMEMBERED_FOR):
            return False
        return _apart(self.landmarks, other["seat"], other["seat_size"], SAME_SEAT, LIKE_SIZE) < 1

    def jump(self) -> float:
        """How far this frame's landmarks are from the face as it was, in face sizes."""
        x, y, size, _ = place_at(self.steady)
        return _apart(self.landmarks, complex(x, y), size, 1.0, SEAT_ZOOM)


def _apart(landmarks: Landmarks, place: complex, size: float, reach: float, zoom: float) -> float:
    """Below 1 within `reach` face sizes of a place, and within a ratio of `zoom` of its size."""
    x, y, other_size, _ = place_at(landmarks)
    apart = float(abs(complex(x, y) - place) / (reach * size))
    return apart if 1 / zoom < other_size / size < zoom else 1 + apart
