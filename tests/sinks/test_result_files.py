"""What becomes of `--output`: replaced by a job, or added to for months by a camera."""

import csv
import getpass
import grp
import os
import shutil
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from output_samples import eventually, sample_result, sample_sinks

from edge_eyes.errors import InputError
from edge_eyes.sinks import logfile
from edge_eyes.sinks.formats import line_format
from edge_eyes.sinks.lines import LiveLines

STORED = Path(__file__).parent / "stored"
LOGROTATE = Path(__file__).parents[2] / "deploy/logrotate.conf"
CSV = line_format("csv")


def write(path, frames, *, live):
    with sample_sinks(output=path, live=live) as (sink,):
        for frame in frames:
            sink.write(sample_result(frame), None)


def frames_in(path):
    with path.open(newline="") as file:
        return [int(row["frame"]) for row in csv.DictReader(file) if row["light"] == "ok"]


def send(sink, *frames):
    for frame in frames:
        sink.write(sample_result(frame), None)
    eventually(lambda: not sink.backlog.items)


@pytest.fixture(autouse=True)
def frequent_checks(monkeypatch):
    monkeypatch.setattr(logfile, "CHECK_SECONDS", 0)


@pytest.mark.parametrize("name", ["results-1.0.0.csv", "results-1.0.0.jsonl"])
def test_a_job_replaces_the_results_of_release_1_0_0_and_keeps_links_and_permissions(tmp_path, name):
    real, link = Path(shutil.copy(STORED / name, tmp_path)), tmp_path / "link.csv"
    real.chmod(0o640)
    link.symlink_to(real)
    write(link, [7], live=False)
    assert (frames_in(real), real.stat().st_mode & 0o777, link.is_symlink()) == ([7], 0o640, True)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    "content", [b"name,age\n", b'{"frame": 1}\n', CSV.header[:-1] + b",my_notes\n", b"\xff\xd8\xff"]
)
def test_another_kind_of_file_is_neither_replaced_nor_added_to(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match="not such a file"):
        write(tmp_path / "a.csv", [0], live=False)
    write(tmp_path / "a.csv", [0], live=True)
    assert ((tmp_path / "a.csv").read_bytes(), frames_in(tmp_path / "a-2.csv")) == (content, [0])


def test_a_table_with_other_columns_gets_one_new_file_beside_it(tmp_path, caplog):
    shutil.copy(STORED / "results-1.0.0.csv", tmp_path / "eyes.csv")
    for frames in ([0, 1], [2]):
        write(tmp_path / "eyes.csv", frames, live=True)
    assert (tmp_path / "eyes.csv").read_bytes() == (STORED / "results-1.0.0.csv").read_bytes()
    assert frames_in(tmp_path / "eyes-2.csv") == [0, 1, 2] and "eyes-2.csv" in caplog.text


@pytest.mark.parametrize("way", ["nocreate", "create", "copytruncate"])
def test_logrotate_loses_no_line_and_every_file_has_its_header(tmp_path, program, way):
    shipped = LOGROTATE.read_text().replace("/var/lib/edge-eyes", str(tmp_path)).replace("nocreate", way)
    owner = f"su {getpass.getuser()} {grp.getgrgid(os.getgid()).gr_name}"
    (tmp_path / "rules").write_text(shipped.replace("su edge-eyes edge-eyes", owner))
    with closing(LiveLines(tmp_path / "eyes.csv", CSV)) as sink:
        send(sink, 0, 1)
        subprocess.run(
            [program("logrotate"), "--force", "--state", tmp_path / "status", tmp_path / "rules"], check=True
        )
        send(sink, 2, 3)
    (rotated,) = tmp_path.glob("eyes.csv?*")
    assert (frames_in(rotated), frames_in(tmp_path / "eyes.csv")) == ([0, 1], [2, 3])


def test_it_stops_short_of_filling_the_disk_says_so_and_goes_on_when_there_is_room(tmp_path, monkeypatch):
    disk = SimpleNamespace(f_frsize=1000, f_blocks=8 * 10**6, f_bavail=257_000)
    monkeypatch.setattr(os, "statvfs", lambda _: disk)
    with closing(LiveLines(tmp_path / "eyes.csv", CSV)) as sink:
        send(sink, 0)
        disk.f_bavail = 255_000
        sink.write(sample_result(1), None)
        assert "eyes.csv: the disk is nearly full" in eventually(lambda: sink.problem)
        assert frames_in(tmp_path / "eyes.csv") == [0]
        (tmp_path / "eyes.csv").unlink()
        disk.f_bavail = 10**6
        send(sink, 2)
        assert (frames_in(tmp_path / "eyes.csv"), sink.problem) == ([1, 2], "")


def test_after_one_stall_a_slow_disk_no_longer_holds_up_tracking(tmp_path, monkeypatch):
    callers, statvfs = [], os.statvfs

    def slow(descriptor):
        callers.append(threading.current_thread() is threading.main_thread())
        time.sleep(2 * logfile.STALL_SECONDS)
        return statvfs(descriptor)

    monkeypatch.setattr(os, "statvfs", slow)
    with closing(LiveLines(tmp_path / "eyes.csv", CSV)) as sink:
        send(sink, 0, 1, 2)
    assert (callers, frames_in(tmp_path / "eyes.csv")) == ([True, False, False], [0, 1, 2])
