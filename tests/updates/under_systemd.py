"""Updates under real systemd, with the shipped units. For the VM rig: it rewrites the config and empties the models.

Run it as root with the service's own Python and the fleet extra, while a camera is attached.
"""

import json
import pwd
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import median

from update_rig import EDGE_EYES, Fleet, copy_of_builtin, wait_until

from edge_eyes.cli.config import SERVICE_CONFIG
from edge_eyes.device import SERVICE_STATE_DIR
from edge_eyes.updates.status import model_status

RESULTS = SERVICE_STATE_DIR / "proof.jsonl"
ROOT = SERVICE_CONFIG.with_name("proof-root.json")
PATIENCE = 900  # seconds; the guest's processor is emulated
failures = []


def check(claim, holds):
    print("PASS" if holds else "FAIL", claim, flush=True)
    if not holds:
        failures.append(claim)


def systemctl(*words):
    return subprocess.run(["systemctl", *words], capture_output=True, text=True)


def service_pid():
    return systemctl("show", "--property=MainPID", "--value", "edge-eyes").stdout.strip()


def parse(text, last=0):
    return [result for result in map(json.loads, text.split("\n")[:-1][-last:]) if result.get("camera", "ok") == "ok"]


def wait_for_model(version):
    def answers():
        return RESULTS.exists() and [result["model"] for result in parse(RESULTS.read_text(), 1)] == [version]

    wait_until(answers, PATIENCE, pause=1)


def timer_run():
    return systemctl("start", "edge-eyes-update.service").returncode == 0


def crash_outside_the_camera():
    """A crash in the camera's driver or an output is not held against the model, so it may take several."""
    SERVICE_CONFIG.write_text("demo = true\n" + SERVICE_CONFIG.read_text())
    systemctl("restart", "edge-eyes")
    for _ in range(10):
        pid = service_pid()
        systemctl("kill", "--signal=SEGV", "--kill-whom=main", "edge-eyes")
        wait_until(lambda pid=pid: service_pid() not in ("0", pid), PATIENCE, pause=1)
        if model_status()["rolled_back"]:
            return
        systemctl("start", "edge-eyes")  # waits until it is ready


def prove(fleet):
    builtin = model_status()["builtin"]
    check("the timer is waiting", systemctl("is-active", "edge-eyes-update.timer").returncode == 0)
    check("its run does nothing while updates are off", timer_run() and not model_status()["last_check"])
    fleet.publish("2.0.1")
    ROOT.write_bytes(fleet.root.read_bytes())
    settings = SERVICE_CONFIG.read_text()
    SERVICE_CONFIG.write_text(f'output = "{RESULTS}"\n{settings}\n[update]\nurl = "{fleet.url}"\nroot = "{ROOT}"\n')
    systemctl("restart", "edge-eyes")
    wait_for_model(builtin)

    pid = service_pid()
    check("the update unit installs the release", timer_run() and model_status()["active"] == "2.0.1")
    wait_for_model("2.0.1")
    check("the service reports it without a restart", service_pid() == pid)
    check("it is on trial", model_status()["trial"])
    so_far = RESULTS.read_text()
    crash_outside_the_camera()  # before the trial can end
    seen = parse(so_far)
    check(f"none of {len(seen)} frames is missing", [result["frame"] for result in seen] == list(range(len(seen))))
    gaps = [after["time"] - before["time"] for before, after in pairwise(seen)]
    at_switch = gaps[[result["model"] for result in seen].index("2.0.1") - 1]
    print(f"seconds between frames: {at_switch:.3f} at the switch, {median(gaps):.3f} as a rule")
    wait_for_model(builtin)
    check("after a crash the service is back on the model before", service_pid() != pid)
    check("the release is not taken again", timer_run() and model_status()["active"] == builtin)

    subprocess.run([*EDGE_EYES, "model", "install", copy_of_builtin(fleet.folder / "local", "2.1.0")], check=True)
    wait_for_model("2.1.0")
    owners = {path.lstat().st_uid for path in SERVICE_STATE_DIR.rglob("*")}
    check("root's install leaves every file to the service", owners == {pwd.getpwnam("edge-eyes").pw_uid})
    subprocess.run([*EDGE_EYES, "model", "rollback"], check=True)
    wait_for_model(builtin)
    check("the timer's run leaves a rollback alone", timer_run() and model_status()["active"] == builtin)


def main():
    config = SERVICE_CONFIG.read_bytes()
    try:
        with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder)) as fleet:
            prove(fleet)
    finally:
        systemctl("stop", "edge-eyes")
        SERVICE_CONFIG.write_bytes(config)
        for path in [ROOT, RESULTS, *SERVICE_STATE_DIR.glob("state*.json")]:
            path.unlink(missing_ok=True)
        systemctl("start", "edge-eyes")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
