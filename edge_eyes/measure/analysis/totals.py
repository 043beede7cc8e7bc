"""What a whole video says of each face."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from edge_eyes.measure.analysis.tables import Row
from edge_eyes.results import Event, Face
from edge_eyes.tracking.history.lids import SPARSEST_FOR_BLINKS

# The graver state has the higher code, and is the one that a timeline shows where several share a pixel.
STATE_CODES = {None: None, "attentive": 0, "eyes_hidden": 1, "looking_away": 2, "drowsy": 3, "asleep": 4}

# One face in one frame. `seconds` is how long the frame stands for, and what cannot be told is NaN.
SAMPLE = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("time", "seconds", "id", "right_openness", "left_openness", "right_closed", "left_closed"),
            *("gaze_yaw", "gaze_pitch", "mouth_open", "state", "lowered"),
        )
    ]
)
Samples = NDArray[np.void]


def sample_of(face: Face, time: float, seconds: float) -> tuple[float | None, ...]:
    right, left = face.right_eye, face.left_eye
    lids = right.openness, left.openness, right.closed, left.closed
    # A tracker calls lids open though they show no iris when it sees that the person is reading.
    lowered = not (right.gaze or left.gaze) and any(eye.closed is False and eye.inner for eye in (right, left))
    signals = face.gaze_yaw, face.gaze_pitch, face.mouth_open, STATE_CODES[face.state], lowered
    return time, seconds, face.id, *lids, *signals


def _take_back_reading(totals: defaultdict[str, float], samples: Samples, shut: NDArray[np.float64]) -> None:
    """A closure that proves to be lowered lids adds nothing to PERCLOS, as in a tracker."""
    closure = totals["closure"]
    for seconds, lowered, is_shut in zip(
        samples["seconds"].tolist(), samples["lowered"].tolist(), shut.tolist(), strict=True
    ):
        if lowered:
            totals["shut"] -= closure
        closure = closure + seconds if is_shut == 1 else 0.0
    totals["closure"] = closure


class Totals:
    """Adds up seconds and events for each face, in memory that does not grow with the video's length."""

    def __init__(self) -> None:
        self._faces: defaultdict[int, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._events: Counter[tuple[int | None, str]] = Counter()

    def add(self, samples: Samples) -> None:
        # The eyes are shut when every eye in sight is, so a wink is no closure.
        shut, state = np.fmin(samples["right_closed"], samples["left_closed"]), samples["state"]
        conditions = {
            "in_view": np.ones(len(samples), bool),
            "lids_seen": ~np.isnan(shut),
            "shut": shut == 1,
            "mouth_seen": ~np.isnan(samples["mouth_open"]),
            "state_known": ~np.isnan(state),
            **{name: state == STATE_CODES[name] for name in ("looking_away", "drowsy", "asleep")},
        }
        holds = np.array(list(conditions.values()))
        for face_id in set(samples["id"].tolist()):
            own, totals = samples["id"] == face_id, self._faces[int(face_id)]
            totals["frames"] += int(own.sum())
            for name, seconds in zip(
                conditions, (holds * (own * samples["seconds"])).sum(axis=1).tolist(), strict=True
            ):
                totals[name] += seconds
            _take_back_reading(totals, samples[own], shut[own])

    def count(self, event: Event) -> None:
        self._events[event.face_id, event.kind] += 1
        if event.kind == "blink" and event.face_id is not None:
            self._faces[event.face_id]["blinking"] += event.duration or 0

    def rows(self) -> list[Row]:
        """One for each face, or one with no face. What could not be seen is None, never 0."""
        return [self._row(face_id) for face_id in sorted(self._faces)] or [{"time_in_view": 0.0}]

    def _row(self, face_id: int) -> Row:
        totals, blinks = self._faces[face_id], self._events[face_id, "blink"]
        row: dict[str, float] = {
            "face_id": face_id,
            "time_in_view": totals["in_view"],
            "time_lids_seen": totals["lids_seen"],
        }
        if seen := totals["lids_seen"]:
            row |= {"perclos": max(totals["shut"], 0) / seen, "long_blinks": self._events[face_id, "long_blink"]}
            row |= {f"time_{state}": totals[state] for state in ("drowsy", "asleep")}
            if totals["in_view"] <= SPARSEST_FOR_BLINKS * totals["frames"]:
                row |= {"blinks": blinks, "blink_rate": 60 * blinks / seen}
                if blinks:
                    row["blink_duration"] = totals["blinking"] / blinks
        if totals["state_known"]:
            row["time_looking_away"] = totals["looking_away"]
        if totals["mouth_seen"]:
            row["yawns"] = self._events[face_id, "yawn"]
        return {name: round(value, 4) for name, value in row.items()}
