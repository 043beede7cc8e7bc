import argparse
import fcntl
import inspect
import json
import os
import re
import signal
import socket
import subprocess
import sys

import pytest
from output_samples import eventually

from edge_eyes import Tracker, watch
from edge_eyes.cli import main
from edge_eyes.cli.run_options import add_tracker_options

RUN = [sys.executable, "-m", "edge_eyes", "run"]


def start(*words, **options):
    return subprocess.Popen([*RUN, *map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def complaints(process):
    return [line for line in process.stderr if b"compiling" not in line]


def test_run_prints_what_watch_gives_with_the_same_settings(clip):
    words = ["--fps", 10, "--mirror", "--size", "240x180", "--smoothing", 0, "--eye-distance-mm", 50]
    with start("--video", clip, *words, "--field-of-view", 90) as process:
        printed = [json.loads(line)["faces"][0]["position_mm"] for line in process.stdout]
    results = watch(video=clip, fps=10, mirror=True, size=(240, 180), smoothing=0, eye_distance_mm=50, field_of_view=90)
    assert process.returncode == 0 and printed == [list(result.faces[0].position_mm) for result in results]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, "closed pipe"])
def test_it_ends_cleanly(ending):
    with start("--demo") as process:
        process.stdout.readline()
        if ending == "closed pipe":
            process.stdout.close()
        else:
            process.send_signal(ending)
            assert all(json.loads(line) for line in process.stdout)
        assert (process.wait(60), complaints(process)) == (0, [])


def test_a_signal_ends_it_while_its_reader_is_blocked(clip):
    with start("--video", clip) as process:
        fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, 4096)
        os.read(process.stdout.fileno(), 1)
        process.terminate()
        assert (process.wait(60), complaints(process)) == (128 + signal.SIGTERM, [])


def test_a_signal_ends_it_while_a_server_keeps_it_waiting():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/"
        with start("--video", address) as process, server.accept()[0]:
            process.terminate()
            assert (process.wait(60), complaints(process)) == (0, [])


def test_the_service_is_ready_and_alive_while_it_waits_for_its_camera(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0edge-eyes-test-{os.getpid()}")
        systemd.settimeout(120)
        environment = os.environ | {"NOTIFY_SOCKET": f"@edge-eyes-test-{os.getpid()}", "WATCHDOG_USEC": "20000000"}
        with start("--service", "--camera", tmp_path / "video0", "--idle-fps", 0.1, env=environment) as process:
            first, second = systemd.recv(999).decode(), systemd.recv(999).decode()
            process.terminate()
            assert (process.wait(60), process.stdout.read(), len(complaints(process))) == (0, b"", 1)
    assert first.startswith("READY=1\nWATCHDOG_USEC=30000000\nSTATUS=waiting for the camera: there is no camera")
    assert second == "WATCHDOG=1"


def test_a_job_that_is_stopped_fails_and_leaves_the_earlier_results(clip, tmp_path):
    assert main(["run", "--video", str(clip), "--frames", "2", "--output", str(tmp_path / "a.csv")]) == 0
    earlier = (tmp_path / "a.csv").read_bytes()
    words = "--video", "-", "--raw", "64x48", "--source-fps", 30, "--output", tmp_path / "a.csv"
    with start(*words, stdin=subprocess.PIPE) as process:
        process.stdin.write(bytes(64 * 48 * 3 // 2) * 3)
        process.stdin.flush()
        draft = tmp_path / "a.partial.csv"
        eventually(lambda: draft.exists() and draft.read_text().count("\n") == 4, 120)
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert (tmp_path / "a.csv").read_bytes() == earlier


@pytest.mark.parametrize("source", ["file://{}", "{}", "-"])
def test_the_input_is_never_overwritten_under_any_name(clip, tmp_path, source):
    marked = tmp_path / "in.mkv"  # one of ours, which a job could otherwise replace
    list(watch(video=clip, frames=3, annotate=marked))
    (tmp_path / "link.mkv").hardlink_to(marked)
    before = marked.read_bytes()
    words = "--video", source.format(marked), "--annotate", tmp_path / "link.mkv"
    with marked.open("rb") as file, start(*words, stdin=file) as process:
        (line,) = complaints(process)
    assert (process.returncode, marked.read_bytes()) == (1, before) and b"is an input" in line


def test_a_raw_pipe_with_json_out_loads_nothing_that_it_does_not_use():
    code = "import sys; from edge_eyes.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    words = "run", "--video", "-", "--raw", "64x48", "--source-fps", "30"
    done = subprocess.run([sys.executable, "-c", code, *words], input=bytes(64 * 48 * 3), capture_output=True)
    assert [json.loads(line)["frame"] for line in done.stdout.splitlines()] == [0, 1]
    assert not {b"cv2", b"av", b"PIL", b"paho", b"tuf", b"http.server"} & set(done.stderr.split())


def test_the_defaults_in_the_help_are_the_trackers():
    parser = argparse.ArgumentParser()
    add_tracker_options(parser)
    defaults = {name: parameter.default for name, parameter in inspect.signature(Tracker).parameters.items()}
    stated = {action.dest: re.search(r"default: ([\d.]+)\)", action.help) for action in parser._actions[1:]}
    assert stated.keys() == defaults.keys() - {"method", "detector", "model", "min_eye_distance"}
    assert {name: float(match[1]) for name, match in stated.items() if match}.items() <= defaults.items()


def test_a_bad_video_gets_one_line(tmp_path):
    (tmp_path / "bad.mp4").write_bytes(bytes(999))
    with start("--video", tmp_path / "bad.mp4") as process:
        (line,) = complaints(process)
    assert process.returncode == 1 and b"bad.mp4: not a video" in line


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["--demo", "--camera", "0"],
        ["--demo", "--size", "big"],
        ["--video", "a.mp4", "--video", "b.mp4"],
        ["--demo", "--output", "a.csv", "--output", "b.csv"],
    ],
)
def test_wrong_usage_exits_with_2(words):
    with pytest.raises(SystemExit, match="2"):
        main(["run", *words])


def test_doctor_goes_on_past_a_fault_and_says_how_to_mend_it(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("edge_eyes.sources.cameras.list_cameras", list)
    monkeypatch.setattr("edge_eyes.service.doctor._service_unit", dict)
    config = tmp_path / "config.toml"
    config.write_text("miror = true")
    assert main(["doctor", "--config", str(config)]) == 1
    lines = {" ".join(line.split()[:2]): line for line in capsys.readouterr().out.splitlines()}
    assert lines.keys() >= {"ok packages", "ok xnnpack", "ok model"} and "FAIL packages" not in lines
    assert "did you mean 'mirror'" in lines["FAIL config"] and "FAIL cameras" in lines
