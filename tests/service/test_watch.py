"""`watch` in a program: pictures, outputs, model updates and keywords."""

import inspect
import json
import os
import subprocess
import sys
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from output_samples import eventually, free_port

import edge_eyes
from edge_eyes import InputError, Tracker, watch
from edge_eyes.cli import main
from edge_eyes.models.bundle import builtin_path, load_bundle, save_bundle
from edge_eyes.service.settings import TrackerSettings
from edge_eyes.sinks.preview.token import token_file
from edge_eyes.sources.demo import demo_frame


def test_pictures_are_the_callers_own_in_colour_and_as_the_faces_see_them(clip):
    results = list(watch(video=clip, frames=40, mirror=True, pictures=True))
    for result in results[::13]:
        assert np.abs(result.picture - demo_frame(result.time)[:, ::-1].astype(int)).mean() < 6
        assert result.picture.flags.owndata and result.picture.flags.c_contiguous and result.picture.flags.writeable
    assert next(watch(video=clip)).picture is None


def test_draw_is_what_annotate_draws_and_to_dict_what_the_line_holds(clip, tmp_path):
    results = list(watch(video=clip, frames=3, pictures=True, annotate=tmp_path / "a.png", output=tmp_path / "a.jsonl"))
    assert np.array_equal(cv2.imread(str(tmp_path / "a.png")), edge_eyes.draw(results[-1].picture, results[-1].faces))
    assert [json.loads(line) for line in (tmp_path / "a.jsonl").open()] == [result.to_dict() for result in results]
    assert results[0].light == "ok"


def test_it_writes_nothing_unless_asked_and_leaves_no_thread(clip, tmp_path, capfd):
    before = set(threading.enumerate())
    assert len(list(watch(video=clip, frames=3))) == 3
    watch(demo=True, updates=True).close()
    assert capfd.readouterr().out == ""
    eventually(lambda: set(threading.enumerate()) <= before)


def test_a_nearly_full_disk_shows_in_health(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_frsize=1000, f_blocks=10**7, f_bavail=1000))
    heard, url = mosquitto.listen(), f"mqtt://127.0.0.1:{mosquitto.port}"
    with closing(watch(demo=True, mqtt=url, device_id="hall", output=tmp_path / "eyes.jsonl")) as results:
        eventually(lambda: next(results) and "nearly full" in "".join(heard.texts("hall/health")))
    assert json.loads(heard.texts("hall/health")[-1])["light"] == "ok"
    heard.wait_for_presence("offline")


def test_with_a_preview_a_file_waits_for_its_viewer_and_plays_at_its_own_rate(clip):
    port = free_port()
    results = watch(video=clip, frames=16, preview=port)
    with ThreadPoolExecutor() as pool:
        moments = pool.submit(lambda: [time.monotonic() for _ in results])
        token = eventually(lambda: token_file().exists() and token_file().read_text().strip())
        time.sleep(0.7)
        asked = time.monotonic()
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/results?token={token}", timeout=60) as response:
            assert [json.loads(line)["frame"] for line in islice(response, 16)] == list(range(16))
    assert moments.result()[0] > asked and moments.result()[-1] - asked >= 0.5


def test_updates_follow_the_installed_model(tmp_path):
    bundle = load_bundle(builtin_path("cascade"))
    save_bundle(tmp_path / "newer", "cascade", "99.0.0", bundle.settings, bundle.files)
    with closing(watch(demo=True, updates=True)) as results:
        assert next(results).model == bundle.version
        assert main(["model", "install", str(tmp_path / "newer")]) == 0
        eventually(lambda: next(results).model == "99.0.0")
    assert next(watch(demo=True)).model == bundle.version


@pytest.mark.parametrize(
    "settings",
    [{"raw": (8, 8)}, {"format": "xml"}, {"output": "a.tsv"}, {"smoothing": -1}, {"updates": True, "model": "."}],
)
def test_a_wrong_setting_is_refused_by_the_call(settings):
    with pytest.raises(InputError):
        watch(demo=True, **settings)


def test_it_takes_exactly_the_trackers_settings():
    assert TrackerSettings.__optional_keys__ == inspect.signature(Tracker).parameters.keys()
    with pytest.raises(TypeError, match=r"watch.*'max_face'"):
        watch(demo=True, max_face=2)


PROGRAM = """import edge_eyes
edge_eyes.watch(0, max_faces=2, preview=True, mqtt="mqtt://broker", output="a.csv", pictures=True, updates=True)
edge_eyes.watch(0, max_face=2)
edge_eyes.watch(0, previw=True)
edge_eyes.watch(0, smoothing="much")
edge_eyes.wacth(0)
"""


def test_mypy_catches_a_misspelt_keyword(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "program.py"]
    report = subprocess.run(command, cwd=Path(edge_eyes.__file__).parents[1], capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in report.splitlines() if ": error:" in line] == ["3", "4", "5", "6"]
    assert 'Unexpected keyword argument "max_face" for "watch"' in report
