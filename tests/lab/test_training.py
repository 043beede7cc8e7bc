from pathlib import Path

import cv2
import numpy as np
import pytest
from portrait_rig import EMPTY, FRAME, PUPILS, error, placed

import edge_eyes
from edge_eyes.models.bundle import builtin_path, load_bundle
from edge_eyes_lab.cascade import fit
from edge_eyes_lab.cascade.outputs import graph_in
from edge_eyes_lab.cascade.recipe import RECIPES
from edge_eyes_lab.cascade.trained import load_trained
from edge_eyes_lab.cli import main


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """A user's own folder, with pupils as its only labels, and one without faces."""
    root, rows = tmp_path_factory.mktemp("pictures"), ["image,right_x,right_y,left_x,left_y"]
    for name in ("faces", "rooms"):
        (root / name).mkdir()
    for index in range(6):
        frame, truth = placed(zoom=0.7 + index / 5, degrees=4 * index - 10)
        cv2.imwrite(str(root / "faces" / f"{index}.png"), frame)
        cv2.imwrite(str(root / "rooms" / f"{index}.png"), FRAME[10 * index :, :70])
        rows.append(f"{index}.png," + ",".join(map(str, truth.ravel())))
    (root / "faces" / "labels.csv").write_text("\n".join(rows))
    return root


def lab(*words):
    return main([str(word) for word in words])


@pytest.mark.parametrize("start", [builtin_path("cascade"), Path(__file__).parents[1] / "models" / "format1"])
def test_fine_tuning_learns_the_pupils_and_leaves_the_rest_alone(pictures, start, tmp_path, capsys):
    assert lab("train", pictures / "faces", "--from", start, "--out", tmp_path / "run", "--effort", 0.05) == 0
    model = tmp_path / "model"
    assert lab("quantize", tmp_path / "run", "--out", model, "--version", "2.1", "--check", pictures / "faces") == 0
    report = capsys.readouterr().out
    changed = {
        line.split("|")[2].strip() for line in report.split("\n\n")[1].splitlines()[2:] if "unchanged" not in line
    }
    assert changed
    assert all("pupil" in name for name in changed)
    assert "starting model" in report
    before, after = (graph_in(load_bundle(folder), "fine") for folder in (start, model))
    np.testing.assert_allclose(after.branches[0][0].weights, before.branches[0][0].weights, atol=1e-6)
    (face,) = edge_eyes.locate(FRAME, model=model)
    assert error(face, PUPILS) < 0.03
    assert face.left_eye.closed is False
    assert edge_eyes.locate(EMPTY, model=model) == []
    assert lab("quantize", tmp_path / "run", "--out", model) == 1


def test_fine_tuning_on_open_eyes_still_knows_shut_ones(dataset, tmp_path):
    folder = tmp_path / "awake"
    folder.mkdir()
    (folder / "pictures").symlink_to(dataset("fairface-val"))
    header, *rows = (dataset("fairface-val") / "labels.csv").read_text().splitlines()
    blink = header.split(",").index("right_blink")
    awake = [f"pictures/{row}" for row in rows if float(row.split(",")[blink]) < 0.1][:114]
    (folder / "labels.csv").write_text("\n".join([header, *awake]))
    assert lab("train", folder, "--from", "cascade", "--out", tmp_path / "run", "--effort", 0.2) == 0
    assert lab("quantize", tmp_path / "run", "--out", tmp_path / "model") == 0

    def called_shut(model):
        faces = (edge_eyes.locate(path, max_faces=1, model=model) for path in dataset("closed-eyes").glob("*.webp"))
        return np.mean([any(face.right_eye.closed and face.left_eye.closed for face in found) for found in faces])

    assert called_shut(tmp_path / "model") > called_shut(None) - 0.01


def test_an_interrupted_run_resumes_to_the_same_networks(pictures, tmp_path, monkeypatch, capsys):
    def train(run, *more):
        return lab(
            "train",
            pictures / "faces",
            "--no-faces",
            pictures / "rooms",
            "--out",
            tmp_path / run,
            "--effort",
            1e-4,
            *more,
        )

    assert train("whole") == 0
    steps, loss = iter(range(38)), fit.Loss.__call__

    def until_ctrl_c(*arguments):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return loss(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(fit, "SAVE_EVERY", 17)
        patch.setattr(fit.Loss, "__call__", until_ctrl_c)
        assert train("cut") == 130
    assert lab("quantize", tmp_path / "cut", "--out", tmp_path / "model") == 1
    assert train("cut", "--seed", 1) == 1
    assert "other settings" in capsys.readouterr().err
    assert train("cut") == 0
    assert not (tmp_path / "cut" / "scenes").exists()
    for name in RECIPES:
        whole, cut = (load_trained(tmp_path / run, name).graph for run in ("whole", "cut"))
        np.testing.assert_array_equal(whole.last_chain[-1].weights, cut.last_chain[-1].weights)
    assert lab("quantize", tmp_path / "cut", "--out", tmp_path / "model") == 0
    assert edge_eyes.Tracker(model=tmp_path / "model").model == "1.0.0+local"
