import errno
import json
import os
import pty
import resource
import select
import socket
import subprocess
import sys
import termios
import threading
from contextlib import closing
from pathlib import Path

import pytest
from output_samples import eventually, sample_result, sample_sinks

from edge_eyes.sinks.formats import line_format
from edge_eyes.sinks.lines import BACKLOG_RESULTS, Lines, LiveLines
from edge_eyes.sinks.status import StatusLine, describe

JSON, CSV = line_format("jsonl"), line_format("csv")


def write_frames(count, **settings):
    with sample_sinks(**settings) as sinks:
        for frame in range(count):
            for sink in sinks:
                sink.write(sample_result(frame), None)


def writer_process(count, **pipes):
    keywords = "output_keywords(output_arguments())"
    code = f"from {Path(__file__).stem} import *; from output_samples import *; from edge_eyes.cli.outputs import *"
    code += f"; write_frames({count}, live=True, **{keywords})"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen([sys.executable, "-c", code], env=environment, **pipes)


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    return tmp_path / "fifo"


def test_a_blocked_reader_of_a_live_source_loses_the_oldest_and_the_loss_is_counted(fifo, caplog):
    with closing(LiveLines(fifo, JSON)) as sink, fifo.open("rb") as reader:
        for frame in range(2000):
            sink.write(sample_result(frame), None)
        frames = [json.loads(reader.readline())["frame"] for _ in range(2000 - sink.backlog.dropped)]
    assert frames == sorted(set(frames))
    assert frames[-BACKLOG_RESULTS:] == list(range(2000 - BACKLOG_RESULTS, 2000))
    assert f"{2000 - len(frames)} results were dropped" in caplog.text


def test_a_slow_reader_of_a_file_loses_nothing(fifo):
    writer = threading.Thread(target=write_frames, args=(2000,), kwargs={"live": False, "output": fifo})
    writer.start()
    with fifo.open("rb") as reader:
        writer.join(0.2)
        assert writer.is_alive()
        assert [json.loads(line)["frame"] for line in reader] == list(range(2000))


def test_a_reader_that_blocks_stdout_and_stderr_does_not_hang_shutdown():
    with writer_process(2000, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.wait(60) == 0
        assert all(json.loads(line) for line in process.stdout)


def test_each_frame_is_flushed(fifo):
    with closing(LiveLines(fifo, JSON._replace(header=b"header\n"))) as sink, fifo.open("rb") as reader:
        sink.write(sample_result(5), None)
        assert reader.readline() == b"header\n"
        assert json.loads(reader.readline())["frame"] == 5


def test_a_full_disk_pauses_live_output_and_leaves_whole_lines(tmp_path, caplog):
    path, limits = tmp_path / "results.jsonl", resource.getrlimit(resource.RLIMIT_FSIZE)
    with closing(LiveLines(path, JSON)) as sink:
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (2500, limits[1]))  # writes are cut short, then fail
            for frame in range(10):
                sink.write(sample_result(frame), None)
            eventually(lambda: sink.backlog.error)
            sink.write(sample_result(10), None)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        eventually(lambda: not sink.backlog.items)
    assert [json.loads(line)["frame"] for line in path.read_text().splitlines()] == list(range(11))
    assert "tracking goes on" in caplog.text


def test_a_full_disk_never_stops_a_live_source_but_is_an_error_for_a_file(caplog):
    write_frames(500, output="/dev/full", live=True)
    assert "No space left on device; 500 results were dropped" in caplog.text
    with closing(Lines(Path("/dev/full"), JSON)) as sink, pytest.raises(OSError, match="/dev/full") as caught:
        sink.write(sample_result(), None)
    assert caught.value.errno == errno.ENOSPC


@pytest.mark.parametrize(("live", "rows"), [(True, 6), (False, 3)])
def test_a_live_source_adds_to_its_file_and_a_video_replaces_it(tmp_path, capfd, live, rows):
    for _ in range(2):
        write_frames(3, output=tmp_path / "a.csv", live=live)
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert [line.startswith("frame,") for line in lines] == [True] + [False] * rows
    assert capfd.readouterr().out == ""


def test_a_line_cut_by_a_power_failure_does_not_spoil_the_next(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"frame":8,"ti')
    write_frames(1, format="none", output=tmp_path / "a.jsonl", live=True)
    assert json.loads((tmp_path / "a.jsonl").read_text().splitlines()[1])["frame"] == 0


@pytest.mark.parametrize("kind", ["pipe", "file"])
def test_no_thread_is_started_while_the_reader_keeps_up(fifo, tmp_path, monkeypatch, kind):
    monkeypatch.setattr("edge_eyes.sinks.logfile.STALL_SECONDS", 60)
    before = set(threading.enumerate())
    with closing(LiveLines(fifo if kind == "pipe" else tmp_path / "a.jsonl", JSON)) as sink:
        for frame in range(20):
            sink.write(sample_result(frame), None)
        assert set(threading.enumerate()) <= before


def test_long_lines_stay_whole_however_far_the_reader_falls_behind(fifo):
    with closing(LiveLines(fifo, JSON)) as sink, fifo.open("rb") as reader:
        for frame in range(400):
            sink.write(sample_result(frame, faces=sample_result().faces * 11), None)
        records = [json.loads(reader.readline()) for _ in range(400 - sink.backlog.dropped)]
    assert sink.backlog.dropped and records[-1]["frame"] == 399


def test_a_socket_that_nobody_reads_does_not_stall_tracking():
    ours, theirs = socket.socketpair()
    with ours, theirs, writer_process(3000, stdout=theirs, stderr=subprocess.DEVNULL) as process:
        assert process.wait(60) == 0
        assert os.get_blocking(theirs.fileno())
        assert json.loads(ours.makefile().readline())["frame"] == 0


def test_format_none_writes_nothing(capfd):
    write_frames(3, format="none", live=True)
    assert capfd.readouterr() == ("", "")


def test_a_terminal_gets_a_status_line_and_no_json():
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "rb", buffering=0) as screen, os.fdopen(theirs, "wb") as terminal:
        assert writer_process(50, stdout=terminal).wait(60) == 0
        text = ""
        while "\n" not in text and select.select([screen], [], [], 30)[0]:
            text += screen.read(4096).decode()
    assert "\rframe 49" in text and "60 cm" in text
    assert "{" not in text and text.count("\n") == 1


def test_a_stopped_terminal_does_not_stall_tracking():
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "rb", buffering=0) as screen, os.fdopen(theirs, "wb"), closing(StatusLine(theirs)) as sink:
        termios.tcflow(theirs, termios.TCOOFF)
        sink.write(sample_result(1), None)
        termios.tcflow(theirs, termios.TCOON)
        sink.write(sample_result(2, camera="lost"), None)
        assert select.select([screen], [], [], 30)[0]
        assert screen.read(100).startswith(b"\rno camera")


def test_the_status_line_tells_no_camera_from_nobody():
    assert "nobody there" in describe(sample_result(faces=[]), 30)
    assert "no camera" in describe(sample_result(camera="lost"), 0)
