import json
from dataclasses import replace

import numpy as np
import pytest

import edge_eyes
from edge_eyes_lab.cli import main
from edge_eyes_lab.faces.directions import angles_of, direction, unrolled
from edge_eyes_lab.faces.portraits import INNER, OUTER, PUPIL, list_photos
from edge_eyes_lab.render.clips import play, seen_from
from edge_eyes_lab.render.head_model import EXPRESSIONS, load_head_model
from edge_eyes_lab.render.light import Light
from edge_eyes_lab.render.person import Casting, Outfit, can_be_worn
from edge_eyes_lab.render.pose import Pose
from edge_eyes_lab.render.renderer import render

WALL = np.full((8, 8), 100, np.uint8)


@pytest.fixture(scope="module")
def heads(shared):
    return shared / "heads" / "head-model.npz"


@pytest.fixture(scope="module")
def casting(heads):
    return Casting(load_head_model(heads))


@pytest.fixture(scope="module")
def person(casting, dataset):
    photos = [photo for photo in list_photos(dataset("fairface-val"))[:100] if can_be_worn(photo)]

    def make(seed=0, **outfit):
        made = casting.person(photos[seed], Outfit(**outfit), WALL, np.random.default_rng(seed))
        return replace(made, light=Light(0, 10, 0.3, 0, False, 1))

    return make


def test_angles_survive_vectors_and_a_quarter_roll_swaps_them():
    angles = np.random.default_rng(0).uniform(-80, 80, (50, 2))
    np.testing.assert_allclose(angles_of(direction(*angles.T)), angles)
    np.testing.assert_allclose(unrolled(unrolled(angles, 0.7), -0.7), angles)
    # A head rolled clockwise onto its side has its crown to the picture's right.
    np.testing.assert_allclose(unrolled(np.array([20.0, 0]), np.pi / 2), (0, 20), atol=1e-9)


def test_a_camera_to_the_right_sees_someone_look_left():
    assert seen_from(Pose(), 30, 0).gaze_yaw == pytest.approx(-30)
    assert seen_from(Pose(), 0, -20).pitch == pytest.approx(20)


@pytest.mark.parametrize("pose", [Pose(), Pose(gaze_yaw=20), Pose(yaw=30, gaze_yaw=15), Pose(pitch=15, roll=25)])
def test_the_labels_are_what_the_picture_shows(casting, person, pose):
    misses = []
    for seed in range(5):
        portrait = render(casting, person(seed), pose, WALL)
        (face,) = edge_eyes.locate(portrait.picture, max_faces=1)
        found = np.array([face.right_eye[:2], face.left_eye[:2]])
        misses.append((np.abs(found - portrait.points[:, PUPIL]).max() / portrait.place.size, abs(face.yaw - pose.yaw)))
    assert (np.median(misses, axis=0) < (0.04, 9)).all()


def test_pupils_move_with_the_gaze_as_far_as_an_eyeball_lets_them(casting, person):
    ahead, aside = (render(casting, person(), Pose(gaze_yaw=yaw), WALL) for yaw in (0, 30))
    moved = (aside.points - ahead.points)[:, :, 0] / ahead.place.size
    assert (np.abs(moved[:, PUPIL] - 0.085) < 0.02).all()
    assert np.abs(moved[:, [OUTER, INNER]]).max() < 0.015


def test_what_cannot_be_seen_is_labelled_so(casting, person):
    assert render(casting, person(), Pose(right_shut=1), WALL).shut.tolist() == [1, 0]
    assert render(casting, person(), Pose(yaw=85, gaze_yaw=85), WALL).hidden.tolist() == [0, 1]
    assert np.isnan(render(casting, person(mask=True), Pose(mouth_open=1), WALL).mouth_open)
    shaded = [render(casting, person(seed, spectacles=True, dark_lenses=True), Pose(), WALL) for seed in range(6)]
    assert sum(portrait.hidden.tolist() == [1, 1] for portrait in shaded) >= 3


def test_a_script_moves_evenly_between_its_poses(casting, person):
    frames = list(play(casting, person(), [(0, Pose()), (1, Pose(yaw=20)), (1.5, Pose(yaw=20))], WALL, fps=4))
    assert [portrait.pose[0] for _, portrait in frames] == pytest.approx([0, 5, 10, 15, 20, 20, 20])
    assert frames[0][1].picture.shape == (240, 320)


def test_the_command_writes_labelled_folders_and_replaces_nothing(heads, dataset, tmp_path, capsys):
    def command(out, *more):
        return main([*map(str, ["render", dataset("fairface-val"), "--heads", heads, "--out", tmp_path / out, *more])])

    assert command("stills", "--count", 7) == command("stills", "--count", 7) == 0
    portraits = [photo.portrait() for photo in list_photos(tmp_path / "stills")]
    assert [portrait.rendered and np.isfinite(portrait.gaze).all() for portrait in portraits] == [True] * 7
    assert command("stills", "--count", 8) == 1
    script = tmp_path / "nod.csv"
    script.write_text("time,pitch\n0,\n0.1,-9\n")
    assert command("clip", "--script", script) == 0
    assert [photo.labelled().pose[1] for photo in list_photos(tmp_path / "clip")] == pytest.approx([0, -3, -6, -9])
    script.write_text("time,nod\n0,1\n")
    assert command("other", "--script", script) == 1
    assert "unknown column 'nod'" in capsys.readouterr().err


def test_the_published_folder_of_meshes_loads(tmp_path):
    corners = np.array([(0, 0, 9), (1, 0, 9), (1, 1, 9), (0, 1, 9)])
    for lift, name in enumerate(["generic_neutral_mesh", *(f"identity{mode:03}" for mode in range(40)), *EXPRESSIONS]):
        vertices = "".join(f"v {x} {y + lift} {z}\nvt 0 0\n" for x, y, z in corners)
        (tmp_path / f"{name}.obj").write_text(f"{vertices}f 1/1 2/2 3/3 4/4\n")
    (tmp_path / "vertex_indices.json").write_text(json.dumps({"idx_to_landmark_verts": [2]}))
    model = load_head_model(tmp_path)
    assert model.triangles.tolist() == [[0, 1, 2], [0, 2, 3]]
    assert model.identity[4].tolist() == [[0] * 4, [5] * 4, [0] * 4]
    assert model.expressions[EXPRESSIONS[0]][1].tolist() == [41] * 4
