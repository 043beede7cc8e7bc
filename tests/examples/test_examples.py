import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import edge_eyes
from edge_eyes.sources.demo import demo_frame

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(example, *words):
    return subprocess.run([sys.executable, EXAMPLES / example, *words], capture_output=True, text=True, timeout=300)


def test_the_alarm_sounds_when_the_face_leaves_a_video(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240))
    for frame in range(70):
        video.write(demo_frame(frame / 10) * (not 20 <= frame < 50))
    video.release()
    alarm, *_, clear = run("drowsiness_alarm.py", tmp_path / "clip.avi").stdout.splitlines()
    assert alarm.startswith("\a") and alarm.endswith("the face is lost")
    assert float(alarm[1:].split()[0]) == pytest.approx(4, abs=0.2)
    assert clear.endswith("all clear")


def test_aligned_crops_have_their_pupils_in_the_same_places(tmp_path):
    cv2.imwrite(str(tmp_path / "small.png"), demo_frame(2))
    cv2.imwrite(str(tmp_path / "large.png"), cv2.resize(demo_frame(6), None, fx=5, fy=5))
    crops = run(
        "align_faces.py", tmp_path / "crops", tmp_path / "small.png", tmp_path / "large.png"
    ).stdout.splitlines()
    assert len(crops) == 2
    for crop in crops:
        (face,) = edge_eyes.locate(crop)
        assert np.abs(np.array([face.right_eye[:2], face.left_eye[:2]]) - [(90, 104), (166, 104)]).max() < 2
