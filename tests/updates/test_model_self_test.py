import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from update_rig import copy_of_builtin, edge_eyes, tracked_version

from edge_eyes import Tracker
from edge_eyes.errors import ModelError
from edge_eyes.models.bundle import METHODS, builtin_path, load_bundle
from edge_eyes.updates import selftest, selftest_process
from edge_eyes.updates.state import UpdateError
from edge_eyes.updates.status import model_status

pytestmark = pytest.mark.usefixtures("real_self_test")
BUILTIN = load_bundle(builtin_path("cascade"))


def scrambled(content):
    """A network that still loads, with its weights in another order."""
    from ai_edge_litert.schema_py_generated import Model

    content = bytearray(content)
    model = Model.GetRootAs(content)
    for index in range(model.BuffersLength()):
        if model.Buffers(index).DataLength() > 500:
            np.random.default_rng(0).shuffle(model.Buffers(index).DataAsNumpy())
    return bytes(content)


@pytest.mark.parametrize("name", sorted(path.name for path in builtin_path(METHODS[0]).parent.iterdir()))
def test_every_built_in_model_is_within_its_tolerance(name):
    bundle = load_bundle(builtin_path(name))
    assert selftest_process.check_eyes(bundle) < 1 and selftest_process.check_empty_scene(bundle) is None


@pytest.mark.parametrize(
    ("spoil", "cause"), [(lambda content: content[: len(content) // 2], "cannot load"), (scrambled, "demo portrait")]
)
def test_a_corrupt_or_senseless_model_is_refused_even_when_signed(
    fleet, tmp_path, capsys, builtin_version, spoil, cause
):
    files = {**BUILTIN.files, "fine.tflite": spoil(BUILTIN.files["fine.tflite"])}
    folder = copy_of_builtin(tmp_path / "model", "2.1.0", files=files)
    assert fleet.operate("publish", folder) == 1
    fleet.sign_unchecked(folder)
    assert fleet.update() == edge_eyes(["model", "install", str(folder)]) == 1
    assert [cause in line for line in capsys.readouterr().err.splitlines()] == [True] * 3
    assert [bar["version"] for bar in model_status()["barred"]] == ["2.1.0"]
    assert tracked_version() == builtin_version


@pytest.mark.parametrize("name", BUILTIN.files)
def test_one_senseless_network_fails_though_the_others_cover_for_it(tmp_path, name):
    files = {**BUILTIN.files, name: scrambled(BUILTIN.files[name])}
    with pytest.raises(ModelError, match="demo portrait"):
        selftest_process.check_eyes(load_bundle(copy_of_builtin(tmp_path / "model", "2", files=files)))


def test_a_model_that_sees_faces_everywhere_fails(tmp_path):
    thresholds = dict.fromkeys(BUILTIN.settings["thresholds"], -100)
    folder = copy_of_builtin(tmp_path / "model", "2", settings={**BUILTIN.settings, "thresholds": thresholds})
    with pytest.raises(ModelError, match="empty scene"):
        selftest_process.check_empty_scene(load_bundle(folder))


def test_a_model_that_burns_the_processor_fails(tmp_path, monkeypatch):
    def update(tracker, *arguments, update=Tracker.update):
        end = time.thread_time() + (0.01 if tracker.model == "slow" else 0)
        while time.thread_time() < end:
            pass
        return update(tracker, *arguments)

    monkeypatch.setattr(Tracker, "update", update)
    with pytest.raises(ModelError, match="times slower"):
        selftest_process.check_speed(load_bundle(copy_of_builtin(tmp_path / "model", "slow")), BUILTIN)


@pytest.mark.parametrize(
    ("control_passed", "ending", "error"),
    [
        (True, signal.SIGSEGV, ModelError),
        (True, signal.SIGPROF, ModelError),
        (True, signal.SIGKILL, UpdateError),
        (False, signal.SIGSEGV, UpdateError),
    ],
)
def test_only_the_bundles_own_crash_counts_against_it(monkeypatch, tmp_path, control_passed, ending, error):
    child = tmp_path / "child"
    child.write_text(
        f"#!/bin/sh\nulimit -c 0\necho {selftest.CONTROL_PASSED * control_passed}\nkill -{int(ending)} $$\n"
    )
    child.chmod(0o755)
    monkeypatch.setattr(sys, "executable", os.fspath(child))
    with pytest.raises(error):
        selftest.self_test(BUILTIN.path)


def test_a_busy_board_is_tried_again(fleet, monkeypatch, tmp_path):
    fleet.sign_unchecked(copy_of_builtin(tmp_path / "model", "2.1.0"))
    with monkeypatch.context() as busy:
        busy.setattr(selftest, "TIME_LIMIT_SECONDS", 0.001)
        assert fleet.update() == 1
    assert "busy" in model_status()["last_check"]["cause"]
    assert fleet.update() == 0
    assert tracked_version() == "2.1.0"


def test_the_updater_itself_stays_small():
    code = "import sys, edge_eyes.cli.model, edge_eyes.updates.update; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
