"""A new model in a running tracker: taken up, proven, or left after a crash."""

import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from update_rig import copy_of_builtin, edge_eyes, tracked_version, wait_until

from edge_eyes import Tracker
from edge_eyes.device import state_dir
from edge_eyes.errors import InputError
from edge_eyes.updates.hot_swap import LiveModel
from edge_eyes.updates.status import model_status
from edge_eyes.updates.store import Store
from edge_eyes.updates.trial import TRIAL_FRAMES

SERVICE = """
import sys, time
from edge_eyes.updates import hot_swap

hot_swap.POLL_SECONDS = 0.02
hot_swap.NO_CAMERA_SECONDS = 0.02 if sys.argv[1] == "no camera" else 1e9
with hot_swap.LiveModel("cascade"):
    print(flush=True)
    time.sleep(600)
"""


def count_frames(frames, error=None):
    with suppress(type(error) if error else ()), LiveModel("cascade") as live:
        tracker = Tracker(model=live.bundle)
        for _ in range(frames):
            live.after_frame(tracker)
        if error:
            raise error


def end_service_with(ending, camera="camera"):
    with subprocess.Popen([sys.executable, "-c", SERVICE, camera], stdout=subprocess.PIPE, cwd=state_dir()) as service:
        service.stdout.readline()
        if camera == "no camera":
            wait_until(lambda: all("waiting" in log.read_text() for log in Store().trials.iterdir()))
        service.send_signal(ending)


@pytest.fixture
def on_trial(fleet):
    """2.0.0 is proven, and 3.0.0 on trial."""
    fleet.publish("2.0.0")
    assert fleet.update() == 0
    count_frames(TRIAL_FRAMES)
    fleet.publish("3.0.0")
    assert fleet.update() == 0


def assert_gone_back(fleet, cause):
    assert tracked_version() == "2.0.0"
    assert fleet.update() == 0
    status = model_status()
    assert (status["active"], status["rolled_back"]["version"]) == ("2.0.0", "3.0.0")
    assert cause in status["rolled_back"]["cause"]


def test_frames_add_up_over_stops_and_a_proven_model_outlives_a_crash(on_trial):
    count_frames(TRIAL_FRAMES - 1, KeyboardInterrupt())
    assert model_status()["trial"] == {"frames": TRIAL_FRAMES - 1, "needed": TRIAL_FRAMES, "kills": 0}
    count_frames(1)
    count_frames(1, RuntimeError("later"))
    assert (model_status()["trial"], tracked_version()) == (None, "3.0.0")


def wrapped_interrupt():
    error = SystemError("returned a result with an exception set")
    error.__cause__ = KeyboardInterrupt()
    return error


@pytest.mark.parametrize("error", [SystemExit(0), wrapped_interrupt(), InputError("no camera"), OSError(28, "full")])
def test_stops_that_are_not_the_models_fault_decide_nothing(on_trial, error):
    for _ in range(3):
        count_frames(0, error)
    assert model_status()["trial"]["frames"] == 0
    assert tracked_version() == "3.0.0"


def test_an_exception_fails_the_trial_even_while_an_update_holds_the_lock(on_trial, fleet):
    with Store().locked():
        count_frames(5, IndexError("out of range"))
        assert tracked_version() == "2.0.0"
    assert_gone_back(fleet, "IndexError: out of range")


def test_a_fatal_signal_fails_the_trial(on_trial, fleet):
    end_service_with(signal.SIGSEGV)
    assert_gone_back(fleet, "Segmentation fault")


def test_the_second_kill_fails_the_trial_and_power_cuts_do_not(on_trial, fleet, monkeypatch, tmp_path):
    end_service_with(signal.SIGKILL)
    assert model_status()["trial"]["kills"] == 1
    end_service_with(signal.SIGKILL)
    with monkeypatch.context() as rebooted:  # the same two logs, had each ended with its boot
        (tmp_path / "boot_id").write_text("another")
        rebooted.setattr("edge_eyes.updates.trial.BOOT_ID_FILE", tmp_path / "boot_id")
        assert (tracked_version(), model_status()["trial"]["kills"]) == ("3.0.0", 0)
    assert_gone_back(fleet, "killed 2 times")


def test_the_watchdog_on_a_hung_camera_decides_nothing(on_trial):
    end_service_with(signal.SIGABRT, "no camera")
    assert (tracked_version(), model_status()["trial"]["kills"]) == ("3.0.0", 0)


def test_the_last_proven_model_outlasts_any_number_of_unproven_ones(on_trial, fleet):
    for version in ["4", "5", "6", "7"]:
        fleet.publish(version)
        assert fleet.update() == 0
    assert sorted(path.name.split("-")[1] for path in Store().models.iterdir()) == ["2.0.0", "5", "6", "7"]


def test_an_installed_model_that_no_longer_loads_gives_way_to_the_built_in_one(tmp_path, builtin_version):
    assert edge_eyes(["model", "install", str(copy_of_builtin(tmp_path / "model", "2.0.0", files={}))]) == 0
    assert tracked_version() == builtin_version
