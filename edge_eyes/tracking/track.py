"""One face, from frame to frame."""

import math

import numpy as np
from numpy.typing import NDArray

from edge_eyes.methods.landmarks import Landmarks, place_at
from edge_eyes.methods.signals import FIGURES, GAP_FIGURE, LEFT_FIGURES, SHUT_FIGURE, to_eye, to_face, work_out
from edge_eyes.results import Event, Face
from edge_eyes.tracking.lids import Lids
from edge_eyes.tracking.smoothing import MEMORY_LENGTH, smooth

LIKE_PLACE, HEAD_SPEED = 2.0, 8.0  # face sizes, and face sizes a second, which counts between sparse frames
STAYS_SHUT = -1.0  # the logit down to which a shut eye stays so; an open one shuts at 0
# A quick blink may be caught only blurred or half done, so less will do within BLINK_FALL seconds of wide-open eyes.
WIDE_OPEN, MID_BLINK, BLINK_FALL = -7.0, -2.0, 0.15


class Track:
    def __init__(self, face_id: int, landmarks: Landmarks, lids: Lids) -> None:
        self.id, self.landmarks, self.lids = face_id, landmarks, lids
        self.steady = landmarks.copy()  # smoothed; a failed look leaves it where the face was last seen
        self.is_fresh = True
        self.in_doubt_for = 0.0  # seconds
        self.lost_at, self._reach = 0.0, LIKE_PLACE
        self._memory, self._figures = np.zeros(MEMORY_LENGTH), np.zeros(FIGURES)
        self._right_closed: bool | None = None
        self._left_closed: bool | None = None
        self._closed: bool | None = None
        self._wide_at = -math.inf
        self._pitch: float | None = None

    def report(
        self, time: float, elapsed: float, smoothing: float, optics: NDArray[np.float64], events: list[Event]
    ) -> Face:
        """Take in this frame's landmarks."""
        lids = self.lids
        smooth(
            self.landmarks.view(np.float64),
            elapsed,
            0.0 if self.is_fresh else smoothing,
            self._memory,
            self.steady.view(np.float64),
        )
        self.is_fresh, self._reach = False, LIKE_PLACE + HEAD_SPEED * min(elapsed, 0.25)
        work_out(self.steady.view(np.float64), lids.open_gap, optics, self._figures)
        figures = self._figures.tolist()
        shuts, stays = (MID_BLINK, MID_BLINK) if 0 <= time - self._wide_at <= BLINK_FALL else (0.0, STAYS_SHUT)
        right = to_eye(figures, 0, stays if self._right_closed else shuts)
        left = to_eye(figures, LEFT_FIGURES, stays if self._left_closed else shuts)
        self._right_closed, self._left_closed = right.closed, left.closed
        # Every eye in sight must be shut, so a wink is not a closure.
        shut = min(
            math.inf if right.closed is None else figures[SHUT_FIGURE],
            math.inf if left.closed is None else figures[LEFT_FIGURES + SHUT_FIGURE],
        )
        if shut == math.inf:
            self._closed = None
            lids.out_of_sight(time)
        else:
            self._wide_at = time if shut < WIDE_OPEN else self._wide_at
            self._closed = right.closed is not False and left.closed is not False
            lids.update(time, self._closed, shut, figures[GAP_FIGURE], events)
        face = to_face(self.id, right, left, figures, lids.blink_rate, lids.perclos)
        self._pitch = face.pitch
        return face

    def lose(self, time: float) -> None:
        self.lost_at, self.is_fresh = time, True
        self.lids.out_of_sight(time)

    def farewell(self, time: float) -> Event:
        return Event("face_lost", time, self.id, closed=self._closed, pitch=self._pitch)

    def distance_to(self, landmarks: Landmarks) -> float:
        """Below 1 for a face of like place and size."""
        x, y, size = place_at(self.steady)[:3]
        other_x, other_y, other_size = place_at(landmarks)[:3]
        apart = ((x - other_x) ** 2 + (y - other_y) ** 2) ** 0.5 / (self._reach * size)
        return float(apart if 1 / 1.45 < other_size / size < 1.45 else 1 + apart)
