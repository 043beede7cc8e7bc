"""Run by systemd.sh, as root in its virtual machine, once in each boot."""

import itertools
import os
import re
import shutil
import signal
import sys
import time
from pathlib import Path

from checks import report, run, wait_for

import service
from service import CONFIG, PYTHON, STATE, WEBCAM, journal, pid, restart, sees_the_face, show, systemctl, timed

OUTSIDE_VIDEO = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "env", "HOME=/nonexistent"]


def installs():
    seconds = timed(lambda: run("deploy/install.sh", timeout=3600))
    assert service.is_tracking() and "compiling" not in journal(), journal()
    numpy = run(PYTHON, "-c", "import numpy; print(numpy.__file__)").stdout
    assert numpy.startswith("/usr/lib"), numpy
    CONFIG.write_text("fps = 2")  # an emulated processor has little to spare for the checks
    return f"{seconds} s, with {Path('/proc/meminfo').read_text().split()[1]} kB of memory and no swap"


def is_ready_after_a_reboot_and_quiet():
    assert service.is_tracking() and show("NRestarts") == "0", journal()

    def traces():
        return journal(), Path(f"/proc/{pid()}/io").read_text().split("write_bytes")[1]

    before = traces()
    time.sleep(5)
    assert traces() == before
    peak = re.search(r"VmHWM:\s*(.*)", Path(f"/proc/{pid()}/status").read_text())[1]
    status = show("StatusText")
    systemctl("stop")
    doctor = run("edge-eyes", "doctor")
    assert "compiling" not in doctor.stderr
    return f"{status}; peak memory {peak}\n{doctor.stdout}"


def is_hardened_and_keeps_xnnpack():
    run("systemd-analyze", "verify", "--recursive-errors=no", *Path("/etc/systemd/system").glob("edge-eyes*"))
    exposure = run("systemd-analyze", "security", "--threshold=35", "edge-eyes.service").stdout.splitlines()[-1]
    probe = Path("/run/systemd/system/edge-eyes.service.d/probe.conf")
    probe.parent.mkdir(parents=True)
    code = "from edge_eyes.runtime.network import *; print('XNNPACK', xnnpack_active())"
    probe.write_text(f'[Service]\nExecStartPre={PYTHON} -c "{code}"\n')
    run("systemctl", "daemon-reload")
    restart()
    probe.unlink()
    run("systemctl", "daemon-reload")
    assert "XNNPACK True" in journal() and sees_the_face()
    return exposure


def recovers_from(signal_number):
    before = pid()
    os.kill(before, signal_number)
    seconds = timed(lambda: wait_for(lambda: pid() not in (0, before) and service.is_tracking()))
    return sees_the_face() and seconds


def recovers_from_kill_9():
    restart()
    assert show("StartLimitIntervalUSec") == "0"
    return f"{[recovers_from(signal.SIGKILL) for _ in range(2)]} s"


def recovers_from_a_frozen_process():
    restart()
    return f"{recovers_from(signal.SIGSTOP)} s"


def outage(begin, end):
    before = pid()
    begin()
    noticed = timed(lambda: wait_for(service.is_waiting))
    time.sleep(25)  # longer than the watchdog
    status = show("StatusText")
    end()
    back = timed(lambda: wait_for(service.is_tracking))
    results = service.written()
    assert pid() == before and [e["kind"] for r in results for e in r["events"]][-2:] == ["camera_lost", "camera_found"]
    assert all(a["time"] <= b["time"] for a, b in itertools.pairwise(results))
    return f"noticed in {noticed} s, back in {back} s, in one process; {status}"


def recovers_from_an_unplugged_webcam():
    service.plug_webcam(True)
    restart(WEBCAM)
    assert (service.written()[0]["width"], service.written()[0]["height"]) == (320, 240)
    return outage(lambda: service.plug_webcam(False), lambda: service.plug_webcam(True))


def recovers_from_a_stalled_webcam():
    service.plug_webcam(True)
    restart(WEBCAM)
    dropped = "--set-ctrl=percentage_of_dropped_buffers="
    return outage(lambda: service.webcam(dropped + "100"), lambda: service.webcam(dropped + "0"))


def waits_for_an_absent_camera():
    service.plug_webcam(False)
    restart(WEBCAM)
    return outage(lambda: None, lambda: service.plug_webcam(True))


def slows_a_webcam_and_names_it_busy_or_forbidden():
    service.plug_webcam(True)
    restart(WEBCAM, fps=5)
    rate = re.search("Frames per second: (.*)", service.webcam("--get-parm"))[1]
    command = ["edge-eyes", "run", "--camera", "0"]
    busy, forbidden = run(*command, check=False), run(*OUTSIDE_VIDEO, *command, check=False)
    assert rate.startswith("5.0") and "is busy" in busy.stderr, (rate, busy)
    assert "usermod -aG video" in forbidden.stderr and "compiling" not in forbidden.stderr, forbidden
    assert "in use, as the service is running" in run("edge-eyes", "doctor").stdout
    return f"{rate}\n{busy.stderr}{forbidden.stderr}"


def takes_a_lone_webcam_without_picamera2():
    service.plug_webcam(True)
    restart(WEBCAM)
    CONFIG.write_text("fps = 2")
    systemctl("restart")
    wait_for(service.is_tracking)
    assert "libcamera" not in Path(f"/proc/{pid()}/maps").read_text()
    return show("StatusText")


def stops_within_2_s():
    def stop():
        systemctl("stop")
        # By systemd's clock, since systemctl itself takes seconds to start under emulation.
        seconds = (int(show("ExecMainExitTimestampMonotonic")) - int(show("ActiveExitTimestampMonotonic"))) / 1e6
        assert seconds < 2 and show("Result") == "success", (seconds, show("Result"))
        return seconds

    restart("preview = true")
    seconds = {"ribbon": stop()}
    service.plug_webcam(True)
    restart(WEBCAM)
    seconds["webcam"] = stop()
    restart(WEBCAM)
    service.webcam("--set-ctrl=percentage_of_dropped_buffers=100")
    seconds["stalled"] = stop()
    service.plug_webcam(False)
    restart(WEBCAM)
    return seconds | {"absent": stop()}


def survives_a_cut_cache_a_full_disk_and_a_five_minute_compile():
    """All at once, since compiling is slow under emulation."""
    restart("preview = true")
    systemctl("stop")
    service.OUTPUT.unlink()
    files = {file: file.read_bytes() for file in Path(PYTHON).parents[1].rglob("*.kernel")}
    for file, content in files.items():
        os.truncate(file, len(content) // 2)
    try:
        run("fallocate", "--length=5G", "/filler", check=False)
        run("dd", "if=/dev/zero", "of=/filler", "bs=4k", "oflag=append", "conv=notrunc", check=False)
        assert files and shutil.disk_usage(STATE).free == 0
        start = time.monotonic()
        systemctl("start", "--no-block")
        wait_for(lambda: show("ActiveState") == "activating" and "compiling" in journal())
        before = pid()
        os.kill(before, signal.SIGSTOP)
        time.sleep(max(0, 300 - (time.monotonic() - start)))
        os.kill(before, signal.SIGCONT)
        wait_for(service.is_tracking, 1200)
        seconds = time.monotonic() - start
        time.sleep(25)
        assert service.is_tracking() and pid() == before, journal()
    finally:
        Path("/filler").unlink()
        for file, content in files.items():
            file.write_bytes(content)
    return sees_the_face() and f"ready after {seconds:.0f} s, in one process\n{journal()}"


def keeps_tracking_for_a_blocked_reader():
    pipe = STATE / "pipe"
    os.mkfifo(pipe)
    pipe.chmod(0o666)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    try:
        restart(output=pipe, fps=30)
        before = pid()
        wait_for(lambda: re.search("lost|dropp", journal()))
        time.sleep(25)
        assert service.is_tracking() and pid() == before
        return journal()
    finally:
        systemctl("stop")
        os.close(reader)
        pipe.unlink()


def takes_up_a_published_model():
    run(PYTHON, "-m", "pip", "install", "securesystemslib[crypto]")
    restart(output=None)
    return "\n" + run(PYTHON, "tests/updates/under_systemd.py", timeout=3600).stdout


def can_be_profiled():
    restart(output=None)
    run("deploy/flame-graph.sh", "/run/flame.svg", "10")
    assert "tracker.py" in Path("/run/flame.svg").read_text()
    rows = run("deploy/log-load.sh", "2", "2").stdout
    assert float(rows.splitlines()[-1].split(",")[1]) > 0
    return "\n" + rows


def upgrades_in_place_and_uninstalls():
    restart("mirror = true")
    settings, before, project = CONFIG.read_text(), pid(), Path("pyproject.toml")
    project.write_text(re.sub("(?m)^version = .*", 'version = "99.0"', project.read_text()))
    run("deploy/install.sh", timeout=3600)
    assert run("edge-eyes", "--version").stdout == "99.0\n" and CONFIG.read_text() == settings
    assert pid() != before and sees_the_face()
    run("deploy/uninstall.sh")
    assert show("LoadState") == "not-found" and CONFIG.exists() and not Path(PYTHON).exists()
    run("deploy/uninstall.sh", "--purge")
    assert not run("find", "/etc", "/opt", "/usr/local", "/var/lib", "-maxdepth", "2", "-iname", "edge-eyes").stdout
    return "nothing is left"


AFTER_REBOOT = [
    is_ready_after_a_reboot_and_quiet,
    is_hardened_and_keeps_xnnpack,
    takes_up_a_published_model,
    recovers_from_kill_9,
    recovers_from_a_frozen_process,
    recovers_from_an_unplugged_webcam,
    recovers_from_a_stalled_webcam,
    waits_for_an_absent_camera,
    slows_a_webcam_and_names_it_busy_or_forbidden,
    takes_a_lone_webcam_without_picamera2,
    stops_within_2_s,
    keeps_tracking_for_a_blocked_reader,
    can_be_profiled,
    survives_a_cut_cache_a_full_disk_and_a_five_minute_compile,
    upgrades_in_place_and_uninstalls,
]
chosen = [globals()[name] for name in sys.argv[1:]] or AFTER_REBOOT
failed = report(*chosen) if CONFIG.exists() else report(installs)
print(run("journalctl", "--boot", "--unit=edge-eyes*", "--lines=60").stdout if failed else "all passed")
