import json
import shutil

import pytest
from portrait_rig import FRAME

import edge_eyes
from edge_eyes.models.bundle import builtin_path, load_bundle, save_bundle
from edge_eyes.runtime.network import xnnpack_active


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(builtin_path("cascade"), tmp_path / "modèle")


def edit(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def resave(folder, **files):
    bundle = load_bundle(folder)
    save_bundle(
        folder, "cascade", "2", bundle.settings, {**bundle.files, **{f"{k}.tflite": v for k, v in files.items()}}
    )


def test_the_built_in_bundle_is_small_and_runs_on_xnnpack():
    assert sum(path.stat().st_size for path in builtin_path("cascade").iterdir()) < 1_500_000
    assert xnnpack_active()


DAMAGE = {
    "hash": lambda folder: (folder / "face.tflite").write_bytes(b"changed"),
    "not a model bundle": lambda folder: (folder / "manifest.json").unlink(),
    "damaged": lambda folder: (folder / "manifest.json").write_text('{"format": 1, "met'),
    "newer": lambda folder: edit(folder, lambda manifest: manifest.update(format=3)),
    "plain file name": lambda folder: edit(folder, lambda manifest: manifest["files"].update({"../x": "0"})),
    "thresholds": lambda folder: edit(folder, lambda manifest: manifest["settings"].pop("thresholds")),
    "out of range": lambda folder: edit(
        folder, lambda manifest: manifest["settings"]["networks"]["fine"]["inputs"][0].update(rows=999)
    ),
    "cannot load": lambda folder: resave(folder, face=b"no flatbuffer at all"),
    "shape": lambda folder: resave(folder, face=(folder / "fine.tflite").read_bytes()),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_bundle_is_refused_with_its_cause_and_the_old_one_goes_on(copy, cause):
    tracker = edge_eyes.Tracker(model=copy)
    tracker.update(FRAME, 0)
    DAMAGE[cause](copy)
    with pytest.raises(edge_eyes.ModelError, match=cause):
        tracker.use_model(copy)
    assert [face.id for face in tracker.update(FRAME, 0.1)] == [1]


def test_a_new_model_takes_over_without_losing_the_face(copy):
    tracker = edge_eyes.Tracker()
    tracker.update(FRAME, 0)
    resave(copy)
    tracker.use_model(copy)
    assert (tracker.update(FRAME, 0.1)[0].id, tracker.events, tracker.model) == (1, [], "2")


def test_locate_notices_a_bundle_rewritten_in_place(copy):
    assert edge_eyes.locate(FRAME, model=copy)
    edit(copy, lambda manifest: manifest["settings"]["thresholds"].update(accept=99))
    assert not edge_eyes.locate(FRAME, model=copy)


def test_a_bundle_for_another_method_is_refused(copy):
    with pytest.raises(edge_eyes.ModelError, match="for cascade, not for clued"):
        edge_eyes.Tracker(method="clued", model=copy)
