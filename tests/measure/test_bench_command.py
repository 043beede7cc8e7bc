import copy
import json
import sys

import pytest

from edge_eyes.cli import main
from edge_eyes.measure import machine
from edge_eyes.measure.timing import watch_start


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


def test_a_pi_is_described_from_its_files(tmp_path, monkeypatch):
    for name, text in {"CPU_INFO": "processor\t: 0\nCPU part\t: 0xd08\n", "THROTTLED_FILE": "50001\n"}.items():
        (tmp_path / name).write_text(text)
        monkeypatch.setattr(machine, name, tmp_path / name)
    assert machine.cpu_model() == "Cortex-A72"
    assert machine.throttling() == ["under-voltage", "throttled earlier"]
