import csv
import os
import pty
import random
import re
import shutil
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_eyes import Tracker, watch
from edge_eyes.cli import main
from edge_eyes.measure.analysis.analyst import Analyst

COMMAND = [sys.executable, "-m", "edge_eyes", "analyse"]
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")


def analyse(*words):
    return main(["analyse", *map(str, words)])


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("*.*") if path.is_file()}


@pytest.fixture
def place(mp4, tmp_path, monkeypatch):
    """place("in/a.mp4") copies the demo's clip there, in the current folder."""
    monkeypatch.chdir(tmp_path)

    def copy(*names):
        for name in names:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(mp4, name)

    return copy


def test_the_frames_table_is_that_of_run(place, mp4):
    place("in/a.mp4")
    assert analyse("in", "--out", "out") == 0
    assert sorted(os.listdir("out")) == [".analyse", "a.csv", "a.events.csv", "a.png", "summary.csv"]  # noqa: PTH208
    ran = subprocess.run([*COMMAND[:-1], "run", "--video", mp4, "--format", "csv"], capture_output=True, check=True)
    assert Path("out/a.csv").read_bytes() == ran.stdout
    (row,) = table(Path("out/summary.csv"))
    assert (row["name"], row["video"], row["face_id"]) == ("a", str(Path("in/a.mp4").absolute()), "1")
    assert (row["duration"], row["time_in_view"], row["model"]) == ("3.0", "3.0", Tracker().model)


def test_a_video_owes_nothing_to_the_one_before_it(place, ffmpeg, mp4):
    shutil.copy(ffmpeg("a.mp4", "-i", mp4, "-vf", "transpose=cclock", "-preset", "ultrafast"), "a.mp4")
    shutil.copy("a.mp4", "b.mp4")
    assert analyse("a.mp4", "b.mp4", "--out", "out", "--jobs", 1, "--rotate", 90) == 0
    assert table(Path("out/a.csv")) == table(Path("out/b.csv")) and table(Path("out/b.csv"))[-1]["position_mm_z"]


def times_of(kinds, frames):
    tracker, times = Tracker(), []
    for number, frame in enumerate(frames):
        tracker.update(frame, number / 30)
        times += [event.time for event in tracker.events if event.kind in kinds]
    return times


def read_by_opencv(clip):
    reader = cv2.VideoCapture(str(clip))
    while (frame := reader.read()[1]) is not None:
        yield frame


def test_the_blinks_are_those_that_a_tracker_gives(dataset, tmp_path):
    clips = sorted(dataset("blinks").glob("*.mp4"))
    assert analyse(dataset("blinks"), "--out", tmp_path) == 0
    summary, total = table(tmp_path / "summary.csv"), 0
    for clip in clips:
        rows = table(tmp_path / f"{clip.stem}.events.csv")
        blinks = [event.time for result in watch(video=clip) for event in result.events if event.kind == "blink"]
        assert [float(row["time"]) for row in rows if row["kind"] == "blink"] == pytest.approx(blinks, abs=1e-3)
        # OpenCV's frames are rounded twice, which moves the end of a slow blink by a frame or two.
        closures = times_of({"blink", "long_blink"}, read_by_opencv(clip))
        assert len(closures) == sum(row["kind"] in ("blink", "long_blink") for row in rows), clip.name
        assert sum(int(row["blinks"] or 0) for row in summary if row["name"] == clip.stem) == len(blinks)
        total += len(blinks)
    assert len(clips) == 40 and total > 100


def test_reading_adds_nothing_to_perclos(shared, tmp_path):
    assert analyse(shared / "data" / "video" / "blinks.mp4", "--out", tmp_path) == 0
    assert float(table(tmp_path / "summary.csv")[0]["perclos"]) < 0.02


def test_only_what_is_missing_or_changed_is_done_again(place, clip):
    place("in/a.mp4", "in/b.mp4", "in/c.mp4", "in/d.mp4")
    analyse("in", "--out", "out")
    first = stamps(Path("out"))
    assert analyse("in", "--out", "out") == 0 and stamps(Path("out")) == first
    Path("out/a.png").unlink()
    shutil.copy(clip, "in/b.mp4")
    os.truncate("out/c.csv", 5000)
    analyse("in", "--out", "out")
    second = stamps(Path("out"))
    assert {name[0] for name in first if second[name] != first[name]} - {"s"} == {"a", "b", "c"}
    Path("in").rename("moved")
    assert analyse("moved", "--out", "out") == 0 and stamps(Path("out")) == second
    analyse("moved/d.mp4", "--out", "out", "--smoothing", 2)
    assert stamps(Path("out"))["d.csv"] != first["d.csv"] and len(table(Path("out/summary.csv"))) == 4


@pytest.mark.parametrize(
    ("runs", "names"),
    [
        ([["in"]], ["a/v", "b/v"]),
        ([["in/a", "in/b"]], ["a/v", "b/v"]),
        ([["in/b/v.mp4", "in/a/v.mp4", "in/a/../a/v.mp4"]], ["a/v", "b/v"]),
        ([["in/a/v.mp4"], ["in/b/v.mp4"], ["in"]], ["v", "v.mp4"]),
    ],
)
def test_videos_of_one_name_do_not_collide(place, runs, names):
    place("in/a/v.mp4", "in/b/v.mp4")
    for inputs in runs:
        assert analyse(*inputs, "--out", "out") == 0
    rows = table(Path("out/summary.csv"))
    assert [(row["name"], row["video"][-7]) for row in rows] == list(zip(names, "ab", strict=True))
    assert all(len(table(Path(f"out/{name}.csv"))) == 90 for name in names)


def test_awkward_names_and_the_users_own_files_are_safe(place):
    place("in/v.mp4", "in/v.mov", "in/summary.mp4", "in/w.mp4", "in/w.events.mp4", "in/=1+1.mp4", "in/own.mp4")
    place(os.fsdecode(b"in/latin-\xe9.mp4"), "in/.hidden.mp4")
    Path("in/own.csv").write_text("my labels")
    assert analyse("in", "--out", "in") == 0
    names = ["./=1+1", "latin-\\udce9", "own.mp4", "summary.mp4", "v.mov", "v.mp4", "w", "w.events.mp4"]
    assert [row["name"] for row in table(Path("in/summary.csv"))] == names
    assert Path("in/own.csv").read_text() == "my labels"
    Path("in/w.csv").write_text("frame,my notes")
    assert analyse("in", "--out", "in") == 1 and Path("in/w.csv").read_text() == "frame,my notes"
    Path("in/summary.csv").write_text("my summary")
    assert analyse("in", "--out", "in") == 1 and Path("in/summary.csv").read_text() == "my summary"


def test_a_bad_file_is_named_and_the_rest_are_done(place, clip, caplog):
    place("in/good.mp4")
    Path("in/text.mp4").write_text("words")
    Path("in/cut.avi").write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    Path("empty").mkdir()
    assert analyse("in", "gone.mp4", "empty", "--out", "out") == 1
    for cause in ("in/text.mp4: not a video", "in/cut.avi is cut short", "gone.mp4: No such", "empty: no videos"):
        assert cause in caplog.text
    assert sorted(stamps(Path("out"))) == ["good.csv", "good.events.csv", "good.png", "summary.csv"]
    assert analyse("in/cut.avi", "--out", "out", "--keep-damaged") == 0
    cut, good = table(Path("out/summary.csv"))
    assert cut["damage"].startswith("cut short") and 1 < float(cut["duration"]) < 2 and not good["damage"]


def test_a_damaged_record_is_survived_and_a_newer_one_refused(place, capsys):
    place("a.mp4")
    analyse("a.mp4", "--out", "out")
    (record,) = Path("out/.analyse").glob("*.json")
    whole = record.read_text()
    record.write_text(whole.replace('"format": 1', '"format": 2'))
    assert analyse("a.mp4", "--out", "out") == 1 and "newer release" in capsys.readouterr().err
    record.write_text(whole[:20])
    assert analyse("a.mp4", "--out", "out") == 0 and len(table(Path("out/summary.csv"))) == 1


def test_a_crash_costs_only_its_own_video(place, monkeypatch, caplog):
    place("in/a.mp4", "in/b.mp4", "in/c.mp4")
    real = Analyst.analyse

    def analyse_or_die(self, job, *rest):
        return os.kill(os.getpid(), signal.SIGKILL) if job.name == "b" else real(self, job, *rest)

    monkeypatch.setattr(Analyst, "analyse", analyse_or_die)
    assert analyse("in", "--out", "out", "--jobs", 1) == 1
    assert "in/b.mp4: its analysis ended abruptly: killed" in caplog.text
    assert [row["name"] for row in table(Path("out/summary.csv"))] == ["a", "c"]


def test_what_cannot_be_seen_is_empty_in_the_summary(place, make_clip, mp4):
    nobody = make_clip("nobody.avi", [np.full((240, 320, 3), 90, np.uint8)] * 5)
    assert analyse(nobody, mp4, "--out", "out", "--method", "dct-mlp") == 0
    demo, empty = table(Path("out/summary.csv"))
    assert float(demo["time_in_view"]) > 2 and demo["blinks"] == demo["perclos"] == demo["yawns"] == ""
    assert (empty["face_id"], empty["time_in_view"], empty["blinks"]) == ("", "0.0", "")


def test_killed_at_random_and_run_again_it_gives_the_same_files(place):
    place(*(f"in/{index}.mp4" for index in range(16)))
    analyse("in", "--out", "clean")
    clean, chance, interrupted = contents(Path("clean")), random.Random(0), 0
    for kill in (os.killpg, os.kill, os.killpg, os.killpg):  # all at once, or the parent alone
        done = len(list(Path("out").glob("*.png")))
        with subprocess.Popen([*COMMAND, "in", "--out", "out", "--jobs", "2"], start_new_session=True) as process:
            while process.poll() is None and len(list(Path("out").glob("*.png"))) == done:
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.03))
            if process.poll() is None:
                kill(process.pid, signal.SIGKILL)
                interrupted += 1
        assert all(path.read_bytes() == clean[path.name] for path in Path("out").glob("[0-9]*"))
    assert interrupted and analyse("in", "--out", "out") == 0 and contents(Path("out")) == clean


def test_runs_that_share_a_folder_share_the_work(place):
    place(*(f"in/{index}.mp4" for index in range(10)))
    analyse("in", "--out", "clean")
    runs = [subprocess.Popen([*COMMAND, "in", "--out", "out", "--jobs", "1"], stderr=subprocess.PIPE) for _ in "ab"]
    said = b"".join(run.communicate()[1] for run in runs)
    assert [run.returncode for run in runs] == [0, 0] and sum(map(int, re.findall(rb"(\d+) analysed", said))) == 10
    assert contents(Path("out")) == contents(Path("clean"))


def test_a_terminal_shows_progress_and_the_time_left(place):
    place("in/a.mp4", "in/b.mp4")
    ours, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    subprocess.run([*COMMAND, "in", "--out", "out"], stderr=terminal, check=True)
    shown = os.read(ours, 2**16).decode()
    os.close(ours), os.close(terminal)
    assert re.search(r"2/2 videos 100%.*00:00 left", shown) and "2 analysed" in shown


def test_the_documented_pandas_recipe_gives_useful_types(place, dataset, make_clip):
    pytest.importorskip("pandas")
    place("in/NA.mp4")
    shutil.copy(dataset("blinks") / "000001M_FBN.mp4", "in/001.mp4")
    shutil.copy(make_clip("nobody.avi", [np.full((240, 320, 3), 90, np.uint8)] * 5), "in")
    analyse("in", "--out", "results")
    page, names = (Path(__file__).parents[2] / "docs" / "analyse.md").read_text(), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    summary, frames, events = names["summary"], names["frames"], names["events"]
    assert list(summary["name"]) == ["001", "NA", "nobody"] and summary["blinks"][0] == sum(events["kind"] == "blink")
    types = [summary["blinks"], summary["perclos"], frames["id"], frames["right_eye_closed"], frames["state"]]
    assert [str(column.dtype) for column in types] == ["Int64", "Float64", "Int64", "boolean", "string"]
    assert [str(events[name].dtype) for name in ("time", "face_id", "duration")] == ["Float64", "Int64", "Float64"]
