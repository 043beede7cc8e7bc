import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest
from actor_rig import SHUT, Actor
from gaze_rig import NINE_TARGETS
from head_rig import sitter  # noqa: F401 (a fixture)

import edge_eyes

EXAMPLES = Path(__file__).parents[2] / "examples"
WIDTH, HEIGHT = 1280, 720


def run(example, *words):
    return subprocess.run([sys.executable, EXAMPLES / example, *words], capture_output=True, text=True, timeout=300)


def acted(person, *spells):
    for seconds, looks in spells:
        for _ in range(round(person.fps * seconds)):
            person.faces.clear()
            person.hold(1 / person.fps, **looks)
            yield edge_eyes.Result(0, person.time, 320, 240, "", person.faces.copy(), person.tracker.events)


def in_colour(pictures):
    return [cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) for picture in pictures]


@pytest.fixture
def desktop(program, monkeypatch):
    """A virtual screen. `clicks()` is where it has been clicked, and `cursor()` where the cursor is, from 0 to 1."""
    from Xlib import X, display

    command = [program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", f"{WIDTH}x{HEIGHT}x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
            monkeypatch.delenv("XDG_SESSION_TYPE", raising=False)
            watcher = display.Display()
            root = watcher.screen().root
            root.change_attributes(event_mask=X.ButtonPressMask)
            watcher.sync()

            def place(record):
                return record.root_x / WIDTH, record.root_y / HEIGHT

            def clicks():
                watcher.sync()
                events = [watcher.next_event() for _ in range(watcher.pending_events())]
                return [place(event) for event in events if event.type == X.ButtonPress]

            yield SimpleNamespace(clicks=clicks, cursor=lambda: place(root.query_pointer()), open=display.Display)
        finally:
            server.terminate()


def test_the_pointer_follows_glances_and_clicks_once_for_a_rest_but_never_in_sleep(desktop):
    def gaze(x, y):
        return {"gaze": (40 * (0.5 - x), -20 * y)}

    person = Actor(15)
    samples = [(person.hold(0.5, **gaze(*target)), target) for target in NINE_TARGETS]
    person = Actor(15, calibration=edge_eyes.Calibration.fit(samples))
    point = runpy.run_path(str(EXAMPLES / "pointer.py"))["point"]

    point(acted(person, (0.5, gaze(0.8, 0.2)), (0.5, gaze(0.2, 0.7))), desktop.open())
    assert desktop.cursor() == pytest.approx((0.2, 0.7), abs=0.03) and desktop.clicks() == []
    point(acted(person, (4, gaze(0.6, 0.4))), desktop.open())
    assert desktop.clicks() == [pytest.approx((0.6, 0.4), abs=0.03)]
    point(acted(person, (0.3, gaze(0.1, 0.1)), (4, {"gap": SHUT, **gaze(0.1, 0.1)})), desktop.open())
    assert desktop.clicks() == []


def test_the_pointer_clicks_where_a_rendered_head_looks(desktop, sitter, make_clip, tmp_path):  # noqa: F811
    tracker, samples = edge_eyes.Tracker(), []
    for frame, target in enumerate(target for target in NINE_TARGETS for _ in range(20)):
        samples += [(face, target) for face in tracker.update(sitter.looking_at(target), frame / 30) if frame % 20 > 7]
    edge_eyes.Calibration.fit(samples).save(tmp_path / "mine.json")
    places = [(0.25, 0.3), (0.75, 0.7)]
    clip = make_clip("rests.avi", in_colour(sitter.looking_at(place) for place in places for _ in range(50)))
    done = run("pointer.py", clip, tmp_path / "mine.json")
    assert done.returncode == 0, done.stderr
    scaled = [(x, y * 9 / 16) for x, y in desktop.clicks()]
    assert scaled == [pytest.approx((x, y * 9 / 16), abs=0.08) for x, y in places]


def test_the_pointer_says_why_it_cannot_start(clip, monkeypatch):
    monkeypatch.setitem(os.environ, "XDG_SESSION_TYPE", "wayland")
    done = run("pointer.py", clip)
    assert done.returncode == 1 and "X11" in done.stderr and "Traceback" not in done.stderr


def test_the_kiosk_ignores_a_passing_glance_and_stays_awake_for_a_reader():
    past, at_it, reading = {"gaze": (50, 0), "head": (45, 0)}, {"gaze": (0, 0)}, {"gaze": (0, -22)}
    spells = (2, past), (0.2, at_it), (1.8, past), (2, at_it), (14, reading), (12, {"away": True})
    changes = runpy.run_path(str(EXAMPLES / "kiosk.py"))["changes"](acted(Actor(15), *spells))
    assert list(changes) == [(pytest.approx(4.6, abs=0.3), True), (pytest.approx(30, abs=0.3), False)]


def test_the_kiosk_wakes_when_a_rendered_head_looks_at_it(sitter, make_clip):  # noqa: F811
    lens, aside = (0.5, -20 / 270), (1.6, 0.3)
    clip = make_clip("visit.avi", in_colour(sitter.looking_at(place) for place in (aside, lens) for _ in range(45)))
    seconds, _, word = run("kiosk.py", clip).stdout.split()
    assert word == "wake" and 1.8 < float(seconds) < 2.6
