"""Kills updates with SIGKILL, and checks after each that tracking starts on a whole model and the next update works.

python tests/updates/kills.py steps    just before and just after every file-system step (without the self-test)
python tests/updates/kills.py random   the real command at 200 random moments; every other time, files are cut short too
"""

import contextlib
import io
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

from update_rig import EDGE_EYES, Fleet, tracked_version

from edge_eyes.device import state_dir
from edge_eyes.updates.status import model_status

OLD, NEW = "4.0.0", "5.0.0"


def changes_files(event, arguments):
    """Of Python's audit events. Deleting what is absent, or making a folder that exists, is no step."""
    if event == "open":
        return str(arguments[0]).startswith(str(state_dir())) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if event in ("os.remove", "os.mkdir") and arguments[-1] == -1:
        return os.path.lexists(arguments[0]) == (event == "os.remove")
    return event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.symlink")


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def update_and_die_at(fleet, moment):
    """Even moments are before a step, odd ones after it. False once the update has fewer steps than that."""
    if (child := os.fork()) == 0:
        steps = itertools.count()

        def on_event(event, arguments):
            if changes_files(event, arguments) and next(steps) == moment // 2:
                if moment % 2 == 0:
                    die()
                sys.setprofile(lambda frame, kind, _: kind in ("c_return", "c_exception") and die())

        sys.addaudithook(on_event)
        os._exit(fleet.update())
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def kill_at_every_step(fleet, restore):
    with mock.patch("edge_eyes.updates.selftest.self_test"):
        for moment in itertools.count():
            restore()
            if not update_and_die_at(fleet, moment):
                return
            yield check_recovery(fleet, {OLD, NEW})


def kill_at_random(fleet, restore):
    def start():
        restore()
        return subprocess.Popen([*EDGE_EYES, *fleet.update_words], stdout=subprocess.DEVNULL, process_group=0)

    def duration():
        process, began = start(), time.monotonic()
        assert process.wait() == 0
        return time.monotonic() - began

    chance, span, kills = random.Random(0), max(duration() for _ in range(3)), 0
    while kills < 200:
        process = start()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(chance.uniform(0, span))
            continue
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        allowed, kills = {OLD, NEW}, kills + 1
        if kills % 2 == 0:
            allowed |= {"2.1.0", "3.0.0", model_status()["builtin"]}
            for path in sorted(state_dir().rglob("*")):
                if path.is_file() and chance.random() < 0.2:
                    os.truncate(path, chance.randint(0, path.stat().st_size))
        yield check_recovery(fleet, allowed)


def check_recovery(fleet, allowed):
    survivor = tracked_version()
    assert survivor in allowed
    assert fleet.update() == 0
    assert tracked_version() == NEW and not model_status()["barred"]
    return survivor


def main(mode):
    with tempfile.TemporaryDirectory() as name, contextlib.redirect_stdout(io.StringIO()):
        folder = Path(name)
        os.environ["EDGE_EYES_STATE_DIR"] = str(folder / "state")
        with Fleet(folder) as fleet:
            with mock.patch("edge_eyes.updates.selftest.self_test"):
                for version in ["2.1.0", "3.0.0", OLD]:  # enough that the update also deletes a model
                    fleet.publish(version)
                    assert fleet.update() == 0
                fleet.publish(NEW)
            before = shutil.copytree(state_dir(), folder / "before", symlinks=True)

            def restore():
                shutil.rmtree(state_dir())
                shutil.copytree(before, state_dir(), symlinks=True)

            survivors = Counter({"steps": kill_at_every_step, "random": kill_at_random}[mode](fleet, restore))
    print(f"{survivors.total()} kills, all recovered; the next start ran {dict(survivors)}")
    assert survivors[OLD] and survivors[NEW]


if __name__ == "__main__":
    main(*sys.argv[1:])
