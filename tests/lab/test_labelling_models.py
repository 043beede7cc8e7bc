import math
import subprocess
import sys
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_eyes.errors import InputError
from edge_eyes.measure.labels import read_labels
from edge_eyes.sources.images import read_picture
from edge_eyes_lab.labelling.crops import level_crop
from edge_eyes_lab.labelling.directions import angles_of, direction_of
from edge_eyes_lab.labelling.eyewear import BAND, EyewearNetwork, eye_band
from edge_eyes_lab.labelling.eyewear_training import train
from edge_eyes_lab.labelling.further import mouth_open
from edge_eyes_lab.labelling.gaze import GazeModel
from edge_eyes_lab.labelling.number_lists import read_numbers

LISTS = Path(__file__).resolve().parents[2] / "calibration" / "fairface"


@pytest.fixture(scope="module")
def gaze_file(shared):
    return shared / "peers" / "gaze-estimation-adas-0002.xml"


@pytest.fixture(scope="module")
def faces(dataset):
    return read_labels(dataset("fairface-val"))


def pair(labels, part):
    return labels.columns(*(f"{side}{part}_{axis}" for side in ("right", "left") for axis in "xy")).reshape(-1, 2, 2)


def test_a_level_crop_has_its_centre_and_direction_at_any_scale():
    random = np.random.default_rng(0)
    for scale in (0.8, 2, 5):
        centre, angle = random.uniform(180, 220, 2), random.uniform(-math.pi, math.pi)
        step = scale * np.array([math.cos(angle), math.sin(angle)])
        distance = np.linalg.norm(np.moveaxis(np.indices((400, 400))[::-1], 0, -1) - (centre + 10 * step), axis=-1)
        crop = level_crop((255 * np.exp(-((distance / scale / 3) ** 2))).astype(np.uint8), centre, step, (50, 30))
        assert (np.indices(crop.shape) * crop).sum(axis=(1, 2)) / crop.sum() == pytest.approx((14.5, 34.5), abs=0.1)


def test_gaze_is_in_the_pictures_axes_and_turns_with_it(gaze_file, faces):
    model, eyes = GazeModel(gaze_file), (pair(faces, "_outer") + pair(faces, "_inner")) / 2
    poses = faces.columns("yaw", "pitch")
    quarter_turn = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])  # anticlockwise
    gazes = []
    for row in range(60):
        picture = read_picture(faces.images[row])
        gaze = model.estimate(picture, eyes[row], *poses[row])
        turned_eyes, turned_pose = eyes[row, :, ::-1] * (1, -1) + (0, 159), quarter_turn @ direction_of(*poses[row])
        turned = model.estimate(np.rot90(picture), turned_eyes, *angles_of(turned_pose))
        assert turned[:2] == pytest.approx(angles_of(quarter_turn @ direction_of(*gaze[:2])), abs=0.5)
        mirrored = model.estimate(picture[:, ::-1], eyes[row, ::-1] * (-1, 1) + (159, 0), *poses[row] * (-1, 1))
        assert mirrored == pytest.approx((-gaze.yaw, gaze.pitch, gaze.doubt), abs=0.5)
        gazes.append(gaze[:2])
    # People mostly look where they face.
    assert np.diag(np.corrcoef(np.transpose(gazes), poses[:60].T), 2).min() > 0.2


def test_only_a_dropped_jaw_opens_the_mouth_past_a_half():
    assert mouth_open(lip_gap=0.0, jaw=0.5) == 0
    assert mouth_open(lip_gap=0.36, jaw=0.02) < 0.5 < mouth_open(lip_gap=0.36, jaw=0.3) < mouth_open(0.9, 0.9) == 1
    assert math.isnan(mouth_open(math.nan, math.nan))


def test_another_file_is_no_gaze_model(tmp_path):
    for name in ("gaze.xml", "gaze.bin"):
        (tmp_path / name).write_text("<html>")
    with pytest.raises(InputError, match="gaze-estimation-adas-0002"):
        GazeModel(tmp_path / "gaze.xml")


def test_openvino_loads_without_its_telemetry(gaze_file, tmp_path):
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('telemetry was imported')")
    code = "import sys, pathlib, edge_eyes_lab.labelling.gaze as gaze; gaze.GazeModel(pathlib.Path(sys.argv[1]))"
    assert subprocess.run([sys.executable, "-c", code, gaze_file], cwd=tmp_path, check=False).returncode == 0


def test_drawn_lenses_hide_the_eyes_and_dim_light_does_not(faces):
    network, pupils, mouths = EyewearNetwork.load(), pair(faces, ""), pair(faces, "_mouth")
    answers = []
    for row in range(60):
        picture = read_picture(faces.images[row])
        covered = cv2.line(picture.copy(), *pupils[row].astype(int), (15, 15, 15), 4)
        for pupil in pupils[row].astype(int):
            cv2.ellipse(covered, pupil, (24, 18), 0, 0, 360, (15, 15, 15), -1)
        views = (picture, picture // 4, covered)
        answers.append([network.classify(eye_band(view, pupils[row], mouths[row])).hidden for view in views])
    _, dim, covered = zip(*(answer for answer in answers if answer[0] is False), strict=True)
    assert len(dim) >= 50 and True not in dim
    assert False not in covered and covered.count(True) >= 0.8 * len(covered)


def test_training_learns_unlisted_faces_from_a_few_examples(tmp_path):
    random, kinds = np.random.default_rng(0), np.arange(60) % 3
    bands = random.integers(140, 160, (60, *BAND[::-1]), np.uint8)
    bands[kinds == 1, ::6] = 20
    bands[kinds == 2, 8:26, 8:52] = 20
    train(bands, np.where(np.arange(60) < 9, kinds, -1), rounds=(25, 15)).save(tmp_path / "weights.npz")
    assert (EyewearNetwork.load(tmp_path / "weights.npz").probabilities(bands).argmax(axis=1) == kinds).all()


def test_the_lists_name_the_sets_pictures(shared):
    def stems(*names):
        files = [file for name in names for file in zipfile.ZipFile(shared / "data" / f"{name}.zip").namelist()]
        return {Path(file).stem for file in files if file.endswith(".webp")}

    training = read_numbers(LISTS / "train.txt")
    assert training == stems("fairface-train-a", "fairface-train-b")
    assert read_numbers(LISTS / "val.txt") == stems("fairface-val")
    examples = [stem for path in LISTS.glob("eyewear-*.txt") for stem in read_numbers(path)]
    assert len(examples) == len(training.intersection(examples)) > 1000


def test_a_list_may_have_comments_commas_and_windows_line_ends(tmp_path):
    (tmp_path / "list").write_bytes(b"\xef\xbb\xbf# 5\r\n1-3, 7 # 8\r\n10")
    assert read_numbers(tmp_path / "list") == {"1", "2", "3", "7", "10"}


@pytest.mark.parametrize("text", ["3-1", "1.jpg", "1-999999999999", "9" * 5000])
def test_a_wrong_or_huge_list_is_refused(tmp_path, text):
    (tmp_path / "list").write_text(text)
    with pytest.raises(InputError):
        read_numbers(tmp_path / "list")
