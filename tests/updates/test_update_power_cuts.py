import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from update_rig import tracked_version

from edge_eyes.device import state_dir
from edge_eyes.updates.status import model_status


def test_a_kill_at_any_file_system_step_leaves_a_whole_model():
    kills = subprocess.run(
        [sys.executable, Path(__file__).with_name("kills.py"), "steps"], capture_output=True, text=True
    )
    assert kills.returncode == 0, kills.stderr
    assert int(kills.stdout.split()[0]) > 50


@pytest.fixture
def files(fleet):
    for version in ["2.1.0", "3.0.0"]:
        fleet.publish(version)
        assert fleet.update() == 0
    return [path for path in state_dir().rglob("*") if path.is_file()]


def test_any_one_file_cut_short_costs_at_most_one_model(fleet, files, tmp_path):
    whole, active = shutil.copytree(state_dir(), tmp_path / "whole", symlinks=True), Path(model_status()["path"])
    for path in files:
        shutil.rmtree(state_dir())
        shutil.copytree(whole, state_dir(), symlinks=True)
        os.truncate(path, path.stat().st_size // 2)
        assert tracked_version() == model_status()["active"] == ("2.1.0" if path.parent == active else "3.0.0")
        assert fleet.update() == 0
        assert model_status()["active"] == "3.0.0"


def test_with_every_file_empty_the_built_in_model_runs_until_the_next_update(fleet, files, builtin_version):
    for path in files:
        os.truncate(path, 0)
    assert tracked_version() == builtin_version
    assert fleet.update() == 0
    assert tracked_version() == "3.0.0"
