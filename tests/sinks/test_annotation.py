import shutil
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from output_samples import sample_face, sample_result

from edge_eyes.errors import InputError
from edge_eyes.results import Eye, Face
from edge_eyes.sinks.annotate import Annotation
from edge_eyes.sinks.drawing import annotated
from edge_eyes.sources.demo import demo_frame

BLACK = np.zeros((240, 320), np.uint8)


def annotate(path, pictures, *, live=False):
    with closing(Annotation(path, live=live, fps=12.5)) as sink:
        for frame, picture in enumerate(pictures):
            sink.write(sample_result(frame, camera="lost" if picture is None else "ok"), picture)


def read_video(path):
    capture, frames = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
    return frames, capture.get(cv2.CAP_PROP_FPS)


def test_marks_are_centred_on_the_pupils():
    face = Face(1, None, (100, 40, 120, 140), Eye(130.25, 100.5), Eye(190.75, 99.0))
    green = annotated(BLACK, [face])[:, :, 1]
    for eye in (face.right_eye, face.left_eye):
        left, top = int(eye.x) - 12, int(eye.y) - 12
        moments = cv2.moments(green[top : top + 25, left : left + 25])
        centre = left + moments["m10"] / moments["m00"], top + moments["m01"] / moments["m00"]
        assert centre == pytest.approx(eye[:2], abs=0.35)


@pytest.mark.parametrize("picture", [BLACK, BLACK[:1, :1], demo_frame(0)[::-1], np.zeros((50, 60, 4), np.uint8)])
def test_any_picture_is_drawn_on_a_copy(picture):
    before = picture.copy()
    assert annotated(picture, [sample_face(), sample_face(2, closed=True)]).shape == (*picture.shape[:2], 3)
    assert np.array_equal(picture, before)


@pytest.mark.parametrize(("name", "live"), [("größe.mp4", False), ("a.avi", False), ("a.mkv", False), ("a.mp4", True)])
def test_a_video_keeps_every_frame_through_a_change_of_size_and_a_lost_camera(tmp_path, capfd, name, live):
    annotate(tmp_path / name, [BLACK, np.zeros((481, 333, 3), np.uint8), None, BLACK], live=live)
    frames, fps = read_video(tmp_path / name)
    assert (len(frames), frames[0].shape, fps) == (4, (240, 320, 3), 12.5)
    assert frames[0][:, :, 1].max() > 150
    assert capfd.readouterr().err == ""


def test_a_folder_gets_each_frame_and_a_picture_the_last(tmp_path):
    annotate(tmp_path / "frames", [BLACK, BLACK])
    annotate(tmp_path / "last.png", [BLACK, demo_frame(0)])
    assert sorted(path.name for path in (tmp_path / "frames").iterdir()) == ["frame-000000.jpg", "frame-000001.jpg"]
    assert np.array_equal(cv2.imread(str(tmp_path / "last.png")), annotated(demo_frame(0), [sample_face()]))


def test_a_full_disk_ends_a_playable_video_and_stops_only_a_file_source(tmp_path, monkeypatch, caplog):
    def fill_after(frames):
        room = iter([10**9] * frames)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=next(room, 0)))

    fill_after(3)
    annotate(tmp_path / "live.mp4", [BLACK] * 10, live=True)
    fill_after(3)
    with pytest.raises(OSError, match="No space left"):
        annotate(tmp_path / "file.mp4", [BLACK] * 10)
    assert [len(read_video(tmp_path / name)[0]) for name in ("live.mp4", "file.mp4")] == [3, 3]
    assert "7 results were dropped" in caplog.text


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.mp4"):
        annotate(tmp_path / "a.wmv", [])
