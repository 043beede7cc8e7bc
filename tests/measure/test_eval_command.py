import json

import cv2
import numpy as np
import pytest

from edge_eyes import Eye, Face, locate
from edge_eyes.cli import main
from edge_eyes.measure.evaluation import Answers, score
from edge_eyes.measure.labels import read_labels
from edge_eyes.methods.pupil_error import eye_errors, pupils_of
from edge_eyes.sources.demo import demo_frame

SHIFTS = [0.01, 0.04, 0.08, 0.2]


@pytest.fixture
def folder(tmp_path):
    """Four labels at known errors from our own answer, and one on a picture with no face."""
    cv2.imwrite(str(tmp_path / "blank.png"), np.zeros((240, 320), np.uint8))
    pupils = np.array(pupils_of(locate(demo_frame(0))[0]))
    lines = ["image,right_x,right_y,left_x,left_y,group"]
    for index, shift in enumerate(SHIFTS):
        cv2.imwrite(str(tmp_path / f"{index}.png"), demo_frame(0))
        moved = pupils + np.array([0, shift * np.linalg.norm(pupils[0] - pupils[1])])
        lines.append(f"{index}.png,{','.join(map(str, moved.ravel()))},faces")
    (tmp_path / "labels.csv").write_text("\n".join([*lines, "blank.png,100,100,150,100,blank"]))
    return tmp_path


def test_the_error_is_the_worse_eye_over_the_true_distance():
    assert eye_errors([[3, 4], [101, 0]], [[0, 0], [100, 0]]) == pytest.approx(0.05)


def test_a_missed_face_counts_as_a_failure(folder, capsys):
    assert main(["eval", str(folder), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["percent_within"] == pytest.approx({"0.025": 20, "0.05": 40, "0.1": 60, "0.25": 80})
    assert (report["images"], report["missed"]) == (5, 1)
    assert (report["mean_error"], report["median_error"]) == pytest.approx((np.mean(SHIFTS), 0.06))
    assert [row["error"] for row in report["per_image"]] == [*map(pytest.approx, SHIFTS), None]
    assert report["groups"]["faces"]["percent_within"]["0.25"] == 100


def test_an_unreadable_picture_is_reported_and_the_rest_are_scored(folder, capsys, caplog):
    (folder / "0.png").write_text("not a picture")
    assert main(["eval", str(folder), "--per-image"]) == 1
    assert "0.png" in caplog.text
    assert "0.0400" in capsys.readouterr().out


def test_the_plot_is_drawn_but_never_over_an_input(folder):
    before = (folder / "0.png").read_bytes()
    assert main(["eval", str(folder), "--plot", str(folder / "0.png")]) == 1
    assert (folder / "0.png").read_bytes() == before
    assert main(["eval", str(folder), "--plot", str(folder / "curve.png")]) == 0
    assert cv2.imread(str(folder / "curve.png")).std() > 10


def test_clued_leaves_grey_pictures_out_and_refuses_a_grey_set(folder, capsys):
    assert main(["eval", str(folder), "--method", "clued", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["images"], report["grey_left_out"]) == (4, 1)
    (folder / "labels.csv").write_text("image,right_x,right_y,left_x,left_y\nblank.png,1,1,5,1\n")
    assert main(["eval", str(folder), "--method", "clued"]) == 1
    assert "needs colour" in capsys.readouterr().err


def test_a_no_face_set_counts_the_pictures_that_yield_one(folder, capsys):
    (folder / "labels.csv").write_text("image,faces\n0.png,0\nblank.png,0\n")
    assert main(["eval", str(folder), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["no_face_images"], report["false_faces"]) == (2, 1)


def test_lids_and_angles_are_scored_where_labels_have_them(tmp_path):
    def face(right, left):
        return Face(1, 1.0, (0, 0, 9, 9), Eye(0, 0, closed=right), Eye(5, 0, closed=left), yaw=10.0)

    (tmp_path / "labels.csv").write_text("image,closed,yaw\na,1,12\nb,1,6\nc,1,0\nd,1,10\ne,0,10\nf,0,\n")
    faces = [face(True, True), face(True, False), None, face(True, None), face(False, True), face(False, False)]
    report = score(read_labels(tmp_path), Answers(faces, np.ones(6, bool), []))
    assert (report["percent_shut_called_closed"], report["percent_open_called_closed"]) == (25, 50)
    assert report["mean_yaw_error"] == 1.5


def scored(folder, text, faces):
    (folder / "labels.csv").write_text(text)
    return score(read_labels(folder), Answers(faces, np.ones(len(faces), bool), []))


def face_with(right=False, left=False, **fields):
    return Face(1, 1.0, (0, 0, 9, 9), Eye(0, 0, closed=right), Eye(5, 0, closed=left), yaw=0.0, **fields)


def test_gaze_is_scored_as_the_angle_between_two_directions(tmp_path):
    faces = [face_with(gaze_yaw=10.0, gaze_pitch=0.0), face_with(gaze_yaw=90.0, gaze_pitch=80.0), face_with(), None]
    report = scored(tmp_path, "image,gaze_yaw,gaze_pitch\na,4,0\nb,-90,80\nc,0,0\nd,,\n", faces)
    assert (report["mean_gaze_error"], report["gaze_unanswered"]) == pytest.approx(((6 + 20) / 2, 1))


def test_yawns_and_mouths_are_scored(tmp_path):
    faces = [*(face_with(mouth_open=value) for value in (0.9, 0.4, 0.6, 0.0)), None]
    report = scored(tmp_path, "image,yawn,mouth_open\na,1,1\nb,1,0.7\nc,0,\nd,0,\ne,1,1\n", faces)
    assert report["percent_yawns_called_yawns"] == pytest.approx(100 / 3)
    assert report["percent_others_called_yawns"] == 50
    assert report["mean_mouth_open_error"] == pytest.approx(0.2)


def test_a_missed_face_is_not_a_hidden_one(tmp_path):
    faces = [face_with(None, None), face_with(None), None, face_with(), face_with(None), None]
    report = scored(tmp_path, "image,hidden\na,1\nb,1\nc,1\nd,1\ne,0\nf,0\n", faces)
    assert (report["percent_hidden_called_hidden"], report["percent_bare_called_hidden"]) == (25, 50)
    assert report["open_faces"] == 2


def test_a_wink_is_one_eye_shut_and_the_other_open(tmp_path):
    faces = [face_with(True), face_with(True, None), face_with(True, True), face_with(left=True)]
    report = scored(tmp_path, "image,shut_eyes\na,1\nb,1\nc,2\nd,0\n", faces)
    assert (report["percent_winks_called_winks"], report["percent_others_called_winks"]) == (50, 50)
    assert (report["percent_shut_called_closed"], report["percent_open_called_open"]) == (100, 0)


def test_terminal_escapes_in_names_stay_text(folder, capsys):
    (folder / "0.png").rename(folder / "\x1b[2J.png")
    (named := folder / "\x1b[1m.csv").write_text("image,closed,group\n\x1b[2J.png,0,\x1b]0;title\x07\x9b\n")
    assert main(["eval", str(named), "--per-image"]) == 0
    shown = capsys.readouterr().out
    assert "title" in shown
    assert not {"\x1b", "\x07", "\x9b"} & set(shown)


def test_the_plot_replaces_an_earlier_plot_and_nothing_else(folder):
    cv2.imwrite(str(folder / "holiday.png"), demo_frame(1))
    assert main(["eval", str(folder), "--plot", str(folder / "holiday.png")]) == 1
    assert cv2.imread(str(folder / "holiday.png")).shape == demo_frame(1).shape
    for name in ("curve.png", "curve.svg", "curve.pdf") * 2:
        assert main(["eval", str(folder), "--plot", str(folder / name)]) == 0
