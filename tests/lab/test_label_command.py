import select
import shutil
import socket
import sys

import cv2
import numpy as np
import pytest

from edge_eyes.measure.labels import read_labels, read_table
from edge_eyes.methods.pupil_error import eye_errors
from edge_eyes.sources.demo import demo_frame
from edge_eyes_lab.cli import main
from edge_eyes_lab.labelling.landmarker import COLUMNS, INNER_LIPS, PAIRED, label_picture

FURTHER = ["jaw", "lip_gap", "mouth_open", "hidden", "glasses"]
GAZE = ["gaze_yaw", "gaze_pitch", "gaze_doubt"]
SHUT, WIDE, DARK, CLEAR = "51.webp", "851.webp", "1127.webp", "2.webp"  # of fairface-val


@pytest.fixture
def label(shared, other_python):
    """Runs the command with the real MediaPipe."""
    environment = other_python("EDGE_EYES_MEDIAPIPE_ENV", "mediapipe")
    options = ["--landmarker", shared / "peers" / "face_landmarker.task", "--mediapipe-env", environment]
    return lambda *words: main(["label", *map(str, (*words, *options))])


@pytest.fixture
def labelled(dataset, tmp_path):
    """A folder of four faces, with the validation set's labels."""
    source, folder = dataset("fairface-val"), tmp_path / "labelled"
    folder.mkdir()
    header, *lines = (source / "labels.csv").read_text().splitlines()
    rows = {line.partition(",")[0]: line for line in lines}
    names = [SHUT, WIDE, DARK, CLEAR]
    (folder / "labels.csv").write_text("\n".join([header, *(rows[name] for name in names)]) + "\n")
    for name in names:
        shutil.copy(source / name, folder)
    return folder


def cells(folder):
    return read_table(folder / "labels.csv", key="image")[0]


def test_the_mirror_pass_is_turned_back_before_it_is_averaged():
    def answer(right_x, left_x, blinks, sideways, jaw):
        points = np.full((478, 2), 0.5)
        points[list(PAIRED[""]), 0] = (right_x + 0.5) / 100, (left_x + 0.5) / 100
        points[list(PAIRED["_mouth"]), 0] = points[list(PAIRED[""]), 0]
        points[INNER_LIPS[1], 1] += jaw * (left_x - right_x) / 50 / 2
        scores = dict(zip(("eyeBlinkRight", "eyeBlinkLeft", "jawOpen"), (*blinks, jaw), strict=True))
        return [{"points": points, "scores": scores, "forward": (sideways, 0, 1)}]

    answers = iter([answer(20, 60, (0.8, 0.0), 1, 0.2), answer(99 - 60, 99 - 22, (0.2, 0.6), -1, 0.6)])
    label = label_picture(np.zeros((50, 100), np.uint8), lambda _: next(answers))
    assert label.points[:2] == pytest.approx(np.array([[21, 24.5], [60, 24.5]]))
    assert label.blinks == pytest.approx([0.7, 0.1])
    assert (label.yaw, label.doubt) == pytest.approx((45, 0.05))
    assert (label.jaw, label.lip_gap) == pytest.approx((0.4, 0.2))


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


def test_listed_pictures_get_every_column(label, labelled, shared, tmp_path, caplog):
    (tmp_path / "list.txt").write_text(f"# mine\n{WIDE[:-5]} {DARK[:-5]}\n90000-90001\n")
    gaze_model = shared / "peers" / "gaze-estimation-adas-0002.xml"
    assert label(labelled, "--only", tmp_path / "list.txt", "--gaze-model", gaze_model, "--out", tmp_path / "out") == 0
    assert "2 listed pictures are not in the folder, such as 90000" in caplog.text
    table = cells(tmp_path / "out")
    assert list(table) == COLUMNS + FURTHER + GAZE
    assert len(table["image"]) == 2
    wide, dark = (
        {name: column[table["image"].index(image)] for name, column in table.items()} for image in (WIDE, DARK)
    )
    assert float(wide["mouth_open"]) > 0.7 and wide["hidden"] == "0" and wide["gaze_yaw"]
    assert (dark["hidden"], dark["glasses"], dark["gaze_yaw"]) == ("1", "1", "")


def test_adding_keeps_what_was_there_and_adds_only_what_is_missing(label, labelled, shared, capsys):
    before = (labelled / "labels.csv").read_text()
    assert label(labelled, "--add") == 0
    after = (labelled / "labels.csv").read_text()
    assert [line.rsplit(",", len(FURTHER))[0] for line in after.splitlines()] == before.splitlines()
    table = cells(labelled)
    assert (table["hidden"], table["glasses"]) == (list("0010"), list("0011"))
    assert float(table["mouth_open"][0]) < 0.1 and float(table["mouth_open"][1]) > 0.7
    assert float(table["jaw"][0]) < 0.1 and float(table["jaw"][1]) > 0.3

    assert label(labelled, "--add") == 1
    assert "has every column already" in capsys.readouterr().err
    (labelled / "labels.csv").write_text(after.replace(",0,1\n", ",1,1\n"))
    assert label(labelled, "--add", "--gaze-model", shared / "peers" / "gaze-estimation-adas-0002.xml") == 0
    assert cells(labelled)["hidden"] == list("0011")
    assert list(cells(labelled)) == COLUMNS + FURTHER + GAZE
    assert label(labelled, "--add", "--overwrite") == 0
    assert cells(labelled)["hidden"] == list("0010")
    assert (labelled / "labels.csv.1").read_text() == before


def test_shut_eyes_are_not_hidden_but_have_no_gaze(label, dataset, shared, tmp_path):
    for image in read_labels(dataset("closed-eyes")).images[:8]:
        shutil.copy(image, tmp_path)
    assert label(tmp_path, "--gaze-model", shared / "peers" / "gaze-estimation-adas-0002.xml") == 0
    table = cells(tmp_path)
    assert "1" not in table["hidden"]
    assert table["gaze_yaw"].count("") > len(table["image"]) / 2


def test_mediapipe_sends_no_usage_metrics(label, labelled, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:  # left to itself, it would go through this
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        assert label(labelled, "--add") == 0
        assert select.select([proxy], [], [], 0)[0] == []


def test_each_row_of_a_spreadsheet_of_pupils_gets_its_own_small_face(label, labelled, tmp_path):
    scene, lines = np.full((900, 1600, 3), 128, np.uint8), ["Image;Right X;Right Y;Left X;Left Y;Note"]
    pupils = read_labels(labelled).pupils()[:2] + np.array([[[100, 300]], [[1200, 300]]])
    for name, left, points in zip((SHUT, WIDE), (100, 1200), pupils, strict=True):
        scene[300:460, left : left + 160] = cv2.imread(str(labelled / name))
        lines.append("scene.png;" + ";".join(f"{value:.2f}".replace(".", ",") for value in points.ravel()) + ";a, b")
    lines += ["scene.png;700;700;750;700;nobody", "scene.png;7000;7000;9000;7000;outside", "gone.png;1;1;9;1;"]
    cv2.imwrite(str(labelled / "scene.png"), scene)
    (labelled / "labels.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    before = (labelled / "labels.csv").read_bytes()
    assert label(labelled, "--add", "--out", tmp_path / "out") == 1  # for the picture that is gone
    assert (labelled / "labels.csv").read_bytes() == before
    added, table = read_labels(tmp_path / "out"), cells(tmp_path / "out")
    assert added.images[0].samefile(labelled / "scene.png")
    assert added.pupils()[:2] == pytest.approx(pupils)
    assert table["note"] == ["a, b", "a, b", "nobody", "outside", ""]
    assert float(table["mouth_open"][0]) < 0.1 and float(table["mouth_open"][1]) > 0.7
    assert [table[name][2:] for name in FURTHER] == [["", "", ""]] * len(FURTHER)


@pytest.mark.parametrize(
    ("labels", "words", "cause"),
    [
        (None, ["--add"], "no labels.csv to add to"),
        ("image,closed\na.png,1\n", ["--add", "--landmarker=a.png"], "no column right_x"),
        ("image,right_x,right_y,left_x,left_y\na.png,1,1,9,1\n", ["--add", "--landmarker=a.png"], "MediaPipe failed"),
        (None, ["--gaze-model=gaze.xml"], "gaze.xml: no such file"),
        (None, ["--only=list.txt"], "lists no picture"),
        (None, ["--only=a.png"], "neither a number nor a range"),
        (None, ["--only=absent.txt"], "No such file"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(tmp_path, monkeypatch, capsys, labels, words, cause):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("a.png", demo_frame(0))
    (tmp_path / "list.txt").write_text("1-3")
    if labels:
        (tmp_path / "labels.csv").write_text(labels)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["label", ".", "--mediapipe-env", sys.prefix, *words]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
