"""Scripted results, whose sums and timeline are known."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageColor

from edge_eyes.measure.analysis import chart
from edge_eyes.measure.analysis.analyst import Gatherer
from edge_eyes.results import Event, Eye, Face, Result


def face(face_id=1, right=False, left=False, state="attentive"):
    eyes = [Eye(0, 0, None if closed is None else 1.0 - closed, closed) for closed in (right, left)]
    return Face(face_id, 1, (0, 0, 9, 9), *eyes, gaze_yaw=10, gaze_pitch=-5, mouth_open=0.1, state=state)


def gather(script, frames, fps=10):
    """`script` maps a frame's number to its faces, and its events as (kind, face id, duration)."""
    gathered = Gatherer(1 / fps)
    for start in range(0, frames, 256):
        batch = []
        for frame in range(start, min(frames, start + 256)):
            faces, events = script(frame)
            events = [Event(kind, frame / fps, *rest) for kind, *rest in events]
            batch.append(Result(frame, frame / fps, 320, 240, "1", faces, events))
        gathered.add(batch)
    return gathered


def test_each_faces_times_and_counts():
    def script(frame):
        first = (
            face(right=True, left=None, state="asleep") if frame < 30  # the only eye in sight is shut
            else face(right=True) if frame < 60  # a wink
            else face(right=None, left=None, state="looking_away") if frame < 360
            else face()
        )  # fmt: skip
        events = {400: [("blink", 1, 0.1)], 450: [("blink", 1, 0.3), ("yawn", 2)], 500: [("long_blink", 1, 0.9)]}
        return [first, face(2)] if 440 <= frame < 460 else [first], events.get(frame, [])

    first, second = gather(script, 600).totals.rows()
    assert first == pytest.approx(
        {"face_id": 1, "time_in_view": 60, "time_lids_seen": 30, "perclos": 0.1, "blinks": 2, "blink_rate": 4}
        | {"blink_duration": 0.2, "long_blinks": 1, "yawns": 0, "time_looking_away": 30, "time_drowsy": 0}
        | {"time_asleep": 3}
    )
    assert (second["time_in_view"], second["blinks"], second["yawns"]) == (2, 0, 1) and "blink_duration" not in second


def test_frames_too_sparse_for_blinks_give_no_count():
    (row,) = gather(lambda frame: ([face()], []), 20, fps=2).totals.rows()
    assert row["time_in_view"] == 10 and "blinks" not in row and "blink_rate" not in row


def hour_with_one_closure(frame):
    shut = frame == 9000
    events = {0: [("face_found", 1)], 27000: [("yawn", 1)]}.get(frame, [])
    return [face(right=shut, left=shut, state="asleep" if shut else "attentive")], events


def test_one_frame_of_an_hour_shows_at_its_place(tmp_path):
    chart.save_chart(gather(hour_with_one_closure, 36000).timeline, "a\x1b眼", tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as image:
        pixels = np.asarray(image.convert("RGB"))[chart.TOP :, chart.LEFT : chart.RIGHT]
    for row, colour, share in [
        (chart.OPENNESS[1], "#222222", 0.25),
        (chart.STATE[0], "#c1121f", 0.25),
        (chart.EVENTS[1] - 1, "#009e73", 0.75),
    ]:
        (columns,) = np.nonzero((pixels[row] == ImageColor.getrgb(colour)).all(axis=1))
        assert 0 < len(columns) <= 3 and columns.mean() == pytest.approx(share * pixels.shape[1], abs=2)


def test_memory_does_not_grow_with_the_video():
    def peak(frames):
        tracemalloc.start()
        gather(hour_with_one_closure, frames)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(20000) < peak(2000) + 50_000


def test_faces_that_follow_one_another_share_a_lane_and_those_together_do_not():
    def script(frame):
        events = {0: [("face_found", 1)], 10: [("face_lost", 1)], 12: [("face_found", 2)], 15: [("face_found", 3)]}
        ids = [1] if frame < 10 else [] if frame < 12 else [2] if frame < 15 else [2, 3]
        return [face(face_id) for face_id in ids], events.get(frame, [])

    lanes = gather(script, 20).timeline.lanes
    assert [list(lane.arrivals.values()) for lane in lanes] == [[1, 2], [3]]
    assert [int(np.isfinite(lane.most[0]).sum()) for lane in lanes] == [18, 5]
