import copy
import json
import sys
import time
from pathlib import Path

import pytest

from edge_eyes.cli import main
from edge_eyes.measure import machine
from edge_eyes.measure.bench import paced
from edge_eyes.measure.runs import as_run, load_runs, show_one
from edge_eyes.measure.scenes import Shot
from edge_eyes.measure.timing import watch_start

SAVED_BY_1_0_0 = Path(__file__).with_name("bench-1.0.0.json")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    file = tmp_path_factory.mktemp("bench") / "run.json"
    assert main(["bench", "--frames", "30", "--save", str(file)]) == 0
    return json.loads(file.read_text())


def saved(folder, name, report):
    (folder / name).write_text(json.dumps(report))
    return str(folder / name)


def test_every_stage_state_and_method_is_measured(report):
    assert list(report["states"]) == ["tracking", "searching", "idle"]
    assert len(report["stages"]) > 3
    for summary in (*report["stages"].values(), *report["states"].values()):
        assert 0 < summary["median_us"] <= summary["p99_us"]
    assert all(report["methods"][name]["fps"] > 0 for name in ("cascade", "dct-mlp", "clued"))
    assert report["start_s"] > 0
    assert report["machine"]["xnnpack"] is True


def test_a_regression_over_the_stated_size_fails(report, tmp_path, capsys, caplog):
    slower = copy.deepcopy(report)
    slower["states"]["tracking"]["median_us"] *= 1.5
    files = [saved(tmp_path, "old.json", report), saved(tmp_path, "new.json", slower)]
    assert main(["bench", "--compare", *files, "--max-regression", "60"]) == 0
    assert "(1.50x)" in capsys.readouterr().out
    assert main(["bench", "--compare", *files[::-1], "--max-regression", "20"]) == 0
    assert main(["bench", "--compare", *files, "--max-regression", "20"]) == 1
    assert "tracking, median" in caplog.text


def test_each_host_is_held_to_its_own_earlier_run(report, tmp_path):
    fleet = {"format": 1, "runs": {"local": report, "pi": report | {"start_s": report["start_s"] * 9}}}
    worse = {"format": 1, "runs": {"local": report, "pi": report | {"start_s": report["start_s"] * 20}}}
    old, new = saved(tmp_path, "old.json", fleet), saved(tmp_path, "new.json", worse)
    assert main(["bench", "--compare", old, old, "--max-regression", "10"]) == 0
    assert main(["bench", "--compare", old, new, "--max-regression", "10"]) == 1


@pytest.mark.parametrize("content", [[], {"format": 1}, {"format": 99}, "text"])
def test_a_file_that_is_no_run_gets_one_line(tmp_path, capsys, content):
    assert main(["bench", "--compare", saved(tmp_path, "odd.json", content)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "odd.json" in line


def test_the_baseline_is_never_overwritten(report, tmp_path):
    file = saved(tmp_path, "old.json", report)
    assert main(["bench", "--baseline", file, "--save", file]) == 1
    assert json.loads((tmp_path / "old.json").read_text()) == report


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_peak_memory_is_the_childs_own():
    script = "import time; block = b'x' * 50_000_000; del block; print(flush=True); time.sleep(60)"
    assert 50 < watch_start([sys.executable, "-c", script]).peak_memory_mb < 80


def test_the_live_frame_is_the_headline(report):
    assert list(report["live"]) == ["30 fps", "5 fps"]
    assert report["live"]["30 fps"]["count"] == 29
    assert "live frame" in show_one(as_run("local", report)).splitlines()[0]


def test_paced_frames_wait_for_their_time():
    shots, began = [Shot(None, 7 + index / 50) for index in range(6)], time.monotonic()
    assert all(time.monotonic() - began >= shot.time - 7 for shot in paced(shots))


def test_a_run_that_release_1_saved_opens_whole(report, tmp_path, capsys):
    old, (run,) = json.loads(SAVED_BY_1_0_0.read_text()), load_runs(SAVED_BY_1_0_0)
    assert run.figures["state: tracking, median us"].value == old["states"]["tracking"]["median_us"]
    assert len(run.figures) == 3 * (len(old["stages"]) + len(old["states"])) + 2 * len(old["methods"]) + 2
    files = [str(SAVED_BY_1_0_0), saved(tmp_path, "new.json", report)]
    assert main(["bench", "--compare", *files, "--max-regression", "1e6"]) == 0
    assert "live: 30 fps, median us" in capsys.readouterr().out
    assert main(["bench", "--compare", files[0], "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == old


def test_saving_replaces_only_a_saved_run(report, tmp_path):
    (notes := tmp_path / "notes.json").write_text("{}")
    old, new = saved(tmp_path, "old.json", report | {"start_s": 9}), saved(tmp_path, "new.json", report)
    assert main(["bench", "--compare", new, "--save", str(notes)]) == 1
    assert notes.read_text() == "{}"
    assert main(["bench", "--compare", new, "--save", old]) == 0
    assert json.loads((tmp_path / "old.json").read_text()) == report


@pytest.mark.parametrize(
    ("cpu_info", "model", "kind"),
    [
        ("Features\t: fp asimd crc32\nCPU part\t: 0xd08\n", "Cortex-A72", "without SDOT"),
        ("Features\t: fp asimd asimddp\nCPU part\t: 0xd0b\n", "Cortex-A76", "with SDOT"),
        ("model name\t: Zen 3\nflags\t\t: avx2 vaes\n", "Zen 3", "without VNNI"),
        ("model name\t: Zen 4\nflags\t\t: avx2 avx512_vnni\n", "Zen 4", "with VNNI"),
    ],
)
def test_the_cpu_and_its_kind_are_named(tmp_path, monkeypatch, cpu_info, model, kind):
    (tmp_path / "cpuinfo").write_text(cpu_info)
    monkeypatch.setattr(machine, "CPU_INFO", tmp_path / "cpuinfo")
    assert (machine.cpu_model(), machine.cpu_kind()) == (model, kind)


def test_throttling_is_what_vcgencmd_says(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert machine.throttling() is None
    (tmp_path / "vcgencmd").write_text('#!/bin/sh\n[ "$1" = get_throttled ] && echo throttled=0x50001\n')
    (tmp_path / "vcgencmd").chmod(0o755)
    assert machine.throttling() == ["under-voltage", "throttled earlier"]
