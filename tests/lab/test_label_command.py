import shutil
import sys

import cv2
import numpy as np
import pytest

from edge_eyes.measure.labels import read_labels
from edge_eyes.measure.scoring import eye_errors
from edge_eyes.sources.demo import demo_frame
from edge_eyes_lab.cli import main
from edge_eyes_lab.labelling import COLUMNS, PAIRED, label_picture


def test_the_mirror_pass_is_turned_back_before_it_is_averaged():
    def answer(right_x, left_x, blinks, sideways):
        points = np.full((478, 2), 0.5)
        points[list(PAIRED[""]), 0] = (right_x + 0.5) / 100, (left_x + 0.5) / 100
        scores = dict(zip(("eyeBlinkRight", "eyeBlinkLeft"), blinks, strict=True))
        return [{"points": points, "scores": scores, "forward": (sideways, 0, 1)}]

    answers = iter([answer(20, 60, (0.8, 0.0), 1), answer(99 - 60, 99 - 22, (0.2, 0.6), -1)])
    label = label_picture(np.zeros((50, 100), np.uint8), lambda _: next(answers))
    assert label.points[:2] == pytest.approx(np.array([[21, 24.5], [60, 24.5]]))
    assert label.blinks == pytest.approx([0.7, 0.1])
    assert (label.yaw, label.doubt) == pytest.approx((45, 0.05))


def test_the_columns_are_the_training_sets(dataset):
    assert (dataset("fairface-val") / "labels.csv").read_text().splitlines()[0] == ",".join(COLUMNS)


def test_existing_labels_are_kept_and_a_failing_mediapipe_gets_one_line(tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "a.png"), demo_frame(0))
    (tmp_path / "labels.csv").write_text("mine")
    command = ["label", str(tmp_path), "--landmarker", str(tmp_path / "a.png"), "--mediapipe-env", sys.prefix]
    assert main(command) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert main([*command, "--overwrite"]) == 1
    assert "MediaPipe failed" in capsys.readouterr().err
    assert (tmp_path / "labels.csv").read_text() == "mine"


def test_mediapipe_gives_the_validation_sets_labels_again(dataset, shared, other_python, tmp_path):
    truth, pictures, out = read_labels(dataset("fairface-val")), tmp_path / "pictures", tmp_path / "out"
    pictures.mkdir()
    for image in truth.images[:20]:
        shutil.copy(image, pictures)
    (tmp_path / "groups.csv").write_text(f"file,age,race\nval/{truth.images[0].name},3-9,East Asian\n")
    options = {
        "--landmarker": shared / "peers" / "face_landmarker.task",
        "--mediapipe-env": other_python("EDGE_EYES_MEDIAPIPE_ENV", "mediapipe"),
        "--groups": tmp_path / "groups.csv",
        "--out": out,
        "--size": 80,
    }
    assert main(["label", str(pictures), *(f"{name}={value}" for name, value in options.items())]) == 0
    ours = read_labels(out)
    rows = [truth.images.index(truth.images[0].with_name(image.name)) for image in ours.images]
    assert len(ours) >= 18
    assert np.median(eye_errors(ours.pupils() * 2 + 0.5, truth.pupils()[rows])) < 0.02
    assert np.abs(ours.columns("yaw", "pitch") - truth.columns("yaw", "pitch")[rows]).mean() < 2
    assert ours.texts["group"][rows.index(0)] == "East Asian"
    assert cv2.imread(str(ours.images[0])).shape[:2] == (80, 80)
