"""A new model in a running tracker: taken up, proven, or left after a crash."""

import signal
import subprocess
import sys
from contextlib import suppress

import cv2
import pytest
from update_rig import copy_of_builtin, edge_eyes, tracked_version, wait_until

from edge_eyes import Tracker
from edge_eyes.device import state_dir
from edge_eyes.errors import InputError, ModelError
from edge_eyes.sinks import annotate
from edge_eyes.sources import video
from edge_eyes.tracking import tracker as edge_eyes_tracker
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
CRASH = """
import ctypes, resource, sys, threading
from edge_eyes.updates.hot_swap import LiveModel

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
file, thread = sys.argv[1:]
with LiveModel("cascade"):
    code = compile("ctypes.string_at(0)", file, "exec")
    if thread == "same":
        exec(code)
    threading.Thread(target=exec, args=(code, globals())).start()
    exec(compile("threading.Event().wait()", sys.modules["edge_eyes.tracking.tracker"].__file__, "exec"))
"""


def count_frames(frames, error=None, faces=("a face",)):
    """`error` is raised where the tracker would raise it."""
    with suppress(type(error) if error else ()), LiveModel("cascade") as live:
        tracker = Tracker(model=live.bundle)
        for _ in range(frames):
            live.after_frame(tracker, faces)
        if error:
            raise_in(edge_eyes_tracker, error)


def raise_in(module, error):
    exec(compile("raise error", module.__file__, "exec"), {"error": error})


def end_service_with(ending, camera="camera"):
    with subprocess.Popen([sys.executable, "-c", SERVICE, camera], stdout=subprocess.PIPE, cwd=state_dir()) as service:
        service.stdout.readline()
        if camera == "no camera":
            wait_until(lambda: all("waiting" in log.read_text() for log in Store().trials.iterdir()))
        service.send_signal(ending)


@pytest.fixture
def on_trial(fleet):
    """2.0.0 is proven, and 3.0.0 on trial."""
    fleet.publish("2.1.0")
    assert fleet.update() == 0
    count_frames(TRIAL_FRAMES)
    fleet.publish("3.0.0")
    assert fleet.update() == 0


def assert_gone_back(fleet, cause):
    assert (tracked_version(), model_status()["last_check"]["result"]) == ("2.1.0", "barred")
    assert fleet.update() == 0
    status = model_status()
    assert (status["active"], status["rolled_back"]["version"]) == ("2.1.0", "3.0.0")
    assert cause in status["rolled_back"]["cause"]


def test_frames_add_up_over_stops_and_a_proven_model_outlives_a_crash(on_trial):
    count_frames(TRIAL_FRAMES - 1, KeyboardInterrupt())
    assert model_status()["trial"] == {"frames": TRIAL_FRAMES - 1, "needed": TRIAL_FRAMES, "kills": 0}
    count_frames(1)
    count_frames(1, RuntimeError("later"))
    assert (model_status()["trial"], tracked_version()) == (None, "3.0.0")


def test_a_running_tracker_ends_the_trial_once_it_has_passed(on_trial, monkeypatch):
    monkeypatch.setattr("edge_eyes.updates.hot_swap.POLL_SECONDS", 0.01)
    with LiveModel("cascade") as live:
        for _ in range(TRIAL_FRAMES):
            live.after_frame(None, ["a face"])
        wait_until(lambda: not any(Store().trials.iterdir()))
    assert (model_status()["trial"], tracked_version()) == (None, "3.0.0")


def wrapped_interrupt():
    error = SystemError("returned a result with an exception set")
    error.__cause__ = KeyboardInterrupt()
    return error


def wrapped_lack_of_memory():
    error = ModelError("LiteRT cannot load it")
    error.__cause__ = MemoryError()
    return error


def test_an_empty_room_does_not_prove_a_model(on_trial):
    count_frames(2 * TRIAL_FRAMES, faces=[])
    count_frames(7)
    assert model_status()["trial"]["frames"] == 7


@pytest.mark.parametrize(
    ("module", "error"),
    [(video, cv2.error("bad frame")), (video, InputError("no camera")), (annotate, RuntimeError("encoder"))],
)
def test_an_error_of_the_decoder_or_an_output_decides_nothing(on_trial, module, error):
    with pytest.raises(type(error)), LiveModel("cascade"):
        raise_in(module, error)
    assert (tracked_version(), model_status()["barred"]) == ("3.0.0", [])


@pytest.mark.parametrize(
    ("module", "thread", "left"),
    [(video, "same", "3.0.0"), (video, "other", "3.0.0"), (edge_eyes_tracker, "same", "2.1.0")],
)
def test_a_crash_in_the_decoder_decides_nothing_and_one_in_the_tracker_does(on_trial, module, thread, left):
    for _ in range(2 if left == "3.0.0" and thread == "same" else 1):  # nor do two of them count as kills
        assert subprocess.run([sys.executable, "-c", CRASH, module.__file__, thread]).returncode == -signal.SIGSEGV
    assert tracked_version() == left


def test_a_model_that_memory_is_short_for_gives_way_without_being_barred(on_trial, monkeypatch, builtin_version):
    with monkeypatch.context() as short:
        short.setattr(Tracker, "__init__", lambda *_, **__: raise_in(edge_eyes_tracker, wrapped_lack_of_memory()))
        with LiveModel("cascade") as live:
            assert live.bundle.version == builtin_version
    assert tracked_version() == "3.0.0"


@pytest.mark.parametrize(
    "error",
    [
        SystemExit(0),
        wrapped_interrupt(),
        OSError(28, "full"),
        MemoryError(),
        wrapped_lack_of_memory(),
        cv2.error("(-4:Insufficient memory) Failed to allocate 24883200 bytes"),
        RuntimeError("can't start new thread"),
    ],
)
def test_stops_that_are_not_the_models_fault_decide_nothing(on_trial, error):
    for _ in range(3):
        count_frames(0, error)
    assert model_status()["trial"]["frames"] == 0
    assert tracked_version() == "3.0.0"


def test_an_exception_fails_the_trial_even_while_an_update_holds_the_lock(on_trial, fleet):
    with Store().locked():
        count_frames(5, IndexError("out of range"))
        assert tracked_version() == "2.1.0"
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
    assert sorted(path.name.split("-")[1] for path in Store().models.iterdir()) == ["2.1.0", "5", "6", "7"]


def test_an_installed_model_that_no_longer_loads_gives_way_to_the_built_in_one(tmp_path, builtin_version):
    assert edge_eyes(["model", "install", str(copy_of_builtin(tmp_path / "model", "2.1.0", files={}))]) == 0
    assert tracked_version() == builtin_version
