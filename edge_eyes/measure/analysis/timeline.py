"""A video's openness, gaze, state and events, kept in a fixed number of bins however long it is."""

import numpy as np

from edge_eyes.measure.analysis.totals import Samples
from edge_eyes.results import Event

BINS = 2048
MOST_LANES = 4
TRACES = ("openness", "gaze_yaw", "gaze_pitch", "state")


class Lane:
    """Shows one face at a time. Of each trace, a bin holds the least and the most, so that no blink is lost."""

    def __init__(self) -> None:
        self.least = np.full((len(TRACES), BINS), np.nan, np.float32)
        self.most = self.least.copy()
        self.events: set[tuple[int, str]] = set()  # bin and kind
        self.arrivals: dict[int, int] = {}  # bin and face id
        self.face_id: int | None = None


class Timeline:
    def __init__(self) -> None:
        self.bin_seconds = 1 / 64
        self.seconds = 0.0
        self.has_frame = np.zeros(BINS, bool)
        self.lanes = [Lane()]
        self.is_crowded = False  # some faces found no lane
        self._lane_of: dict[int | None, Lane] = {}

    def add(self, times: list[float], samples: Samples, events: list[Event]) -> None:
        """The next stretch of the video: the times of its frames, and the faces and events in them."""
        self.seconds = times[-1]
        while self.seconds >= BINS * self.bin_seconds:
            self._halve()
        self.has_frame[(np.array(times) / self.bin_seconds).astype(int)] = True
        for event in events:
            self._mark(event, samples)
        bins = (samples["time"] / self.bin_seconds).astype(int)
        openness = np.fmax(samples["right_openness"], samples["left_openness"])
        traces = np.array([openness, *(samples[name] for name in TRACES[1:])], np.float32)
        for face_id, lane in list(self._lane_of.items()):
            own = samples["id"] == face_id
            if own.any():
                starts = np.flatnonzero(np.diff(bins[own], prepend=-1))
                filled = bins[own][starts]
                for pick, kept in ((np.fmin, lane.least), (np.fmax, lane.most)):
                    kept[:, filled] = pick(kept[:, filled], pick.reduceat(traces[:, own], starts, axis=1))
            if lane.face_id != face_id and not own.any():
                del self._lane_of[face_id]

    def _mark(self, event: Event, samples: Samples) -> None:
        place = int(event.time / self.bin_seconds)
        if event.kind == "face_found" and event.face_id is not None:
            self._admit(event.face_id, place, samples["id"][samples["time"] == event.time].tolist())
        elif lane := self._lane_of.get(event.face_id):
            lane.events.add((place, event.kind))

    def _admit(self, face_id: int, place: int, present: list[float]) -> None:
        """A face takes the lane that it had, else one whose face is absent, else a new one."""
        own = [lane for lane in self.lanes if lane.face_id == face_id]
        free = own or [lane for lane in self.lanes if lane.face_id not in present]
        if not free and len(self.lanes) == MOST_LANES:
            self.is_crowded = True
            return
        if not free:
            self.lanes.append(Lane())
        lane = self._lane_of[face_id] = free[0] if free else self.lanes[-1]
        if not own:
            lane.face_id = face_id
            lane.arrivals.setdefault(place, face_id)

    def _halve(self) -> None:
        self.bin_seconds *= 2
        self.has_frame = np.concatenate([self.has_frame[::2] | self.has_frame[1::2], np.zeros(BINS // 2, bool)])
        for lane in self.lanes:
            for pick, kept in ((np.fmin, lane.least), (np.fmax, lane.most)):
                kept[:, : BINS // 2] = pick(kept[:, ::2], kept[:, 1::2])
                kept[:, BINS // 2 :] = np.nan
            lane.events = {(place // 2, kind) for place, kind in lane.events}
            lane.arrivals = {place // 2: face_id for place, face_id in lane.arrivals.items()}
