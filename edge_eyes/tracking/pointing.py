"""What a calibration adds to a tracked face: the place on the screen, the zone, and dwells."""

import math

from edge_eyes.results import Event, Face, Point
from edge_eyes.tracking.calibration import Calibration

DWELL_RADIUS = 0.08  # of the screen's sides
HELD_FOR = 0.5  # seconds without a gaze, as in a blink


class Pointer:
    def __init__(self, calibration: Calibration, dwell_after: float) -> None:
        self.calibration, self._dwell_after = calibration, dwell_after
        self._screen: Point | None = None
        self._zone: str | None = None
        self._seen_at = -math.inf
        self._rest: Point | None = None  # the mean of the places since the gaze came to rest
        self._rest_frames = 0
        self._rest_since = self._zone_since = math.inf  # infinite once its dwell has been given

    def point(self, face: Face, time: float, timestamp: float, events: list[Event]) -> Face:
        """The face with its `screen` and `zone`. A dwell comes once for each rest, and never with the eyes shut."""
        if time - self._seen_at > HELD_FOR:
            self._screen = self._zone = self._rest = None
            self._rest_since = self._zone_since = math.inf
        if face.gaze_yaw is not None and face.gaze_pitch is not None and face.position_mm is not None:
            self._seen_at, sight = time, (face.gaze_yaw, face.gaze_pitch, face.position_mm)
            self._follow_screen(self.calibration.screen_point(*sight), time)
            if (zone := self.calibration.zone_at(*sight, self._zone)) != self._zone:
                self._zone, self._zone_since = zone, math.inf if zone is None else time
            if (rested := round(time - min(self._rest_since, self._zone_since), 6)) >= self._dwell_after:
                self._rest_since = self._zone_since = math.inf
                place = self._rest and (round(self._rest[0], 4), round(self._rest[1], 4))
                events.append(Event("dwell", timestamp, face.id, rested, screen=place, zone=zone))
        return face._replace(screen=self._screen, zone=self._zone)

    def _follow_screen(self, screen: Point | None, time: float) -> None:
        self._screen, rest = screen, self._rest
        if screen is None or rest is None or math.dist(screen, rest) > DWELL_RADIUS:
            self._rest, self._rest_frames, self._rest_since = screen, 1, math.inf if screen is None else time
        else:
            self._rest_frames += 1
            share = 1 / self._rest_frames
            self._rest = rest[0] + share * (screen[0] - rest[0]), rest[1] + share * (screen[1] - rest[1])
