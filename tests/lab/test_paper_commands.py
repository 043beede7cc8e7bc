import shutil

import numpy as np
import pytest

from edge_eyes import locate
from edge_eyes.methods.pupil_error import eye_errors, pupils_of
from edge_eyes.models.bundle import load_bundle
from edge_eyes.sources.demo import demo_frame, demo_pupils
from edge_eyes_lab.cli import main
from edge_eyes_lab.papers.faces import BoxedFace
from edge_eyes_lab.papers.protocols import split_by_person


@pytest.mark.parametrize(("stages", "parameters"), [("1", "4216"), ("2", "5564 + 5402 + 5402")])
def test_training_gives_a_working_bundle_of_the_papers_size(demo_set, tmp_path, caplog, stages, parameters):
    options = ["--stages", stages, "--samples", "3000", "--steps", "300", "--out", str(tmp_path / "model")]
    assert main(["train-dct-mlp", str(demo_set), *options]) == 0
    assert f": {parameters} parameters" in caplog.text
    assert eye_errors(pupils_of(locate(demo_frame(0.5), model=tmp_path / "model")[0]), demo_pupils(0.5)) < 0.1


def test_tuning_is_repeatable_keeps_the_region_large_and_overwrites_only_when_told(demo_set, tmp_path):
    command = ["tune-clued", "--even-rows", str(demo_set), "--trials", "40", "--out", str(tmp_path / "model")]
    assert main(command) == 0
    settings = load_bundle(tmp_path / "model").settings
    assert max(settings["left"] - 0.18, settings["top"] - 0.28, 0.82 - settings["right"], 0.5 - settings["bottom"]) <= 0
    face = locate(demo_set / "0.bmp", model=tmp_path / "model", detector="viola-jones")[0]
    assert eye_errors(pupils_of(face), np.subtract(demo_pupils(0), (40, 0))) < 0.25
    assert main(command) == 1
    assert main([*command, "--overwrite"]) == 0
    assert load_bundle(tmp_path / "model").settings == settings


def test_reproducing_writes_the_tables_beside_the_published_figures(demo_set, tmp_path):
    archive = shutil.make_archive(tmp_path / "set", "zip", demo_set.parent, demo_set.name)
    out = tmp_path / "out"
    assert main(["reproduce", str(demo_set), archive, "--samples", "300", "--steps", "10", "--out", str(out)]) == 0
    tables = (out / "tables.md").read_text()
    assert all(text in tables for text in ("Table 1", "98.3", "Table 2", "95.3", "SVR, transformed", "by person"))
    assert {path.name for path in out.glob("*.png")} == {"table-1.png", "table-2.png", "by-person.png"}


def test_a_split_by_person_tests_only_on_people_known_to_be_unseen():
    faces = [BoxedFace(None, None, None, subject) for subject in ["", *"abcdefghij"] * 3]
    training, test = split_by_person(faces, 0.7, np.random.default_rng(0))
    assert (len(training), len(test)) == (24, 9)
    assert not {face.subject for face in test} & {"", *(face.subject for face in training)}
