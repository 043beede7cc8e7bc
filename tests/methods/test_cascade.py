"""The cascade's logic, with networks that answer from a known face as trained ones are meant to."""

import cmath
import math
from collections import Counter
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from edge_eyes.methods.cascade import stage
from edge_eyes.methods.cascade.finder import Finder
from edge_eyes.methods.cascade.layout import (
    EYE_OUTPUTS,
    FINDER_OUTPUTS,
    OUTPUTS,
    FinderLayout,
    Input,
    Layout,
    Look,
    NetworkLayout,
    Output,
    Thresholds,
)
from edge_eyes.methods.cascade.method import Cascade
from edge_eyes.methods.cascade.pyramid import CELLS, find_peaks
from edge_eyes.methods.geometry import Place
from edge_eyes.methods.landmarks import landmarks_at, place_at
from edge_eyes.runtime.network import Tensor

PIXELS = np.zeros((240, 320, 1), np.uint8)
COPIES = 4


def unit_of(name):
    logit = name.endswith(("score", "seen", "shut"))
    return 12.0 if logit else 90.0 if name.endswith(("yaw", "pitch")) else 0.12 if "pupil" in name else 1.4


def network(names, *inputs):
    return NetworkLayout(inputs, tuple(Output(name, unit_of(name)) for name in names for _ in range(COPIES)))


FINDER = FinderLayout(28, 8, 28 / 9, 3.0, tuple(Output(n, 1.0) for n in FINDER_OUTPUTS if n != "roll"))
LAYOUT = Layout(
    FINDER,
    {
        "face": network([n for n in OUTPUTS if n not in EYE_OUTPUTS and "gaze" not in n], Input("face", 32, 32, 2.5)),
        "track": network(OUTPUTS, Input("eyes", 16, 28, 0.68), Input("face", 24, 24, 2.5)),
    },
    (Look("track"), Look("track", zoom=1.1, points=0.5)),
    Thresholds(-1.5, -4.0, -1.0, 3.0, 0.0, 7.0),
    tracker="track",
)


class Scene:
    """A face, a cascade that sees it, and the landmarks on it."""

    def __init__(self, monkeypatch, live=True, roll=0.0):
        self.between, self.size, self.roll = 160 + 100j, 50.0, roll
        self.said = {
            "score": 10,
            "yaw": 20.3,
            "pitch": -5,
            "gaze_yaw": 15,
            "mouth_open": 0.6,
            "right_seen": 8,
            "left_seen": 8,
        }
        self.track_score, self.runs = 10, Counter()
        monkeypatch.setattr(stage, "Network", self._network)
        self.cascade = Cascade(LAYOUT, {f"{name}.tflite": name for name in LAYOUT.networks}, live, self._stage)
        self.landmarks = landmarks_at(Place(163.0, 110.0, 55.0, roll + 0.1))
        assert self.cascade.verify(PIXELS, self.landmarks)

    def point(self, offset):
        return self.between + offset * cmath.rect(self.size, self.roll)

    def step(self, shift=0):
        self.between += shift * self.size
        self.runs.clear()
        return self.cascade.track(PIXELS, self.landmarks)

    def error(self, side="right"):
        return abs(complex(*self.landmarks[side].item()[:2]) - self.point(-0.5 if side == "right" else 0.5)) / self.size

    def _network(self, name):
        layout = LAYOUT.networks[name]
        output = Tensor(np.zeros((1, len(layout.outputs)), np.int8), 1 / 127, 0.0)

        def invoke(zoom):
            self.runs[name] += 1
            answer = self._answer(name, zoom)
            dither = (np.arange(len(layout.outputs)) % COPIES + 0.5) / COPIES - 0.5
            exact = np.array([answer.get(out.name, 0) / out.unit for out in layout.outputs])
            output.values[0] = np.rint(127 * exact + dither).clip(-127, 127)

        inputs = [Tensor(np.zeros(source.shape, np.int8), 0.02, 0.0) for source in layout.inputs]
        return SimpleNamespace(inputs=inputs, output=output, invoke=invoke)

    def _stage(self, *arguments):
        """Its looks tell the network their zoom."""
        made = stage.Stage(*arguments)
        plan, made.invokes = made.plan, []

        def plan_with_zoom(look, **rules):
            made.invokes.append(partial(made.network.invoke, look.zoom))
            record = plan(look, **rules)
            record["invoke"] = id(made.invokes[-1])
            return record

        made.plan = plan_with_zoom
        return made

    def _answer(self, name, zoom):
        landmarks = self.landmarks
        x, y, size, roll = place_at(landmarks)
        axis = cmath.rect(size * zoom, roll)
        points = {"right_eye": -0.5, "left_eye": 0.5, "mouth": 1j}
        points = {key: (self.point(offset) - complex(x, y)) / axis for key, offset in points.items()}
        if name == "track":
            for side, sign in (("right", 1), ("left", -1)):
                centre = complex(*landmarks[side].item()[:2])
                for key, offset in (("pupil", -0.5), ("outer", -0.7), ("inner", -0.3)):
                    point = (self.point(sign * offset) - centre) / axis
                    is_seen = self.said[f"{side}_seen"] > 0
                    points[f"{side}_{key}"] = complex(sign * point.real, point.imag) if is_seen else 0.1 + 0.1j
        answer = {
            f"{key}_{axis}": value
            for key, point in points.items()
            for axis, value in zip("xy", (point.real, point.imag), strict=True)
        }
        return self.said | answer | ({"score": self.track_score} if name == "track" else {})


@pytest.fixture
def scene_with(monkeypatch):
    return lambda **options: Scene(monkeypatch, **options)


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize("degrees", [0, 40, -90, 179])
def test_answers_along_the_patches_axes_come_out_in_the_pictures(scene_with, live, degrees):
    scene = scene_with(live=live, roll=math.radians(degrees))
    face = scene.landmarks[0]
    assert max(scene.error("right"), scene.error("left")) < 0.001
    assert complex(*face["left"].item()[2:4]) == pytest.approx(scene.point(0.7), abs=0.2)
    assert (face["yaw"], face["mouth_open"]) == pytest.approx((20.3, 0.6), abs=0.09)  # an int8 step is 0.71 degrees
    right, down = math.sin(math.radians(15)) * math.cos(scene.roll), math.sin(math.radians(15)) * math.sin(scene.roll)
    expected = math.atan2(right, math.cos(math.radians(15))), math.asin(-down)
    assert (face["gaze_yaw"], face["gaze_pitch"]) == pytest.approx(np.degrees(expected), abs=0.2)


def test_a_usual_frame_is_one_call_even_at_a_steady_speed(scene_with):
    scene = scene_with()
    for shift in (0, 0.03, 0.05, 0.08, 0.1, 0.12, 0.12, 0.1, 0.06, 0):
        assert scene.step(shift) and scene.runs == {"track": 1} and scene.error() < 0.001


@pytest.mark.parametrize(("shift", "runs"), [(0.1, {"track": 2}), (0.25j, {"track": 2}), (0.5, {"track": 2})])
def test_a_jump_is_looked_at_again(scene_with, shift, runs):
    scene = scene_with()
    assert scene.step(shift) and scene.runs == runs and scene.error() < 0.001


def test_a_hidden_eye_is_placed_by_the_face(scene_with):
    scene = scene_with()
    scene.said["left_seen"] = -8
    for runs in ({"track": 1, "face": 1}, {"track": 1}):
        assert scene.step(0.03) and scene.runs == runs and scene.error("left") < 0.005


@pytest.mark.parametrize("doubt", [2, -9])
def test_the_face_network_decides_a_doubtful_frame(scene_with, doubt):
    scene = scene_with()
    scene.track_score = doubt
    assert scene.step(0.02) and scene.error() < 0.001
    assert scene.landmarks["score"] == pytest.approx(10, abs=0.1)
    scene.said["score"], scene.track_score = -3, doubt - 2.5
    assert not scene.step()


def test_a_face_that_stays_doubtful_is_checked_now_and_then(scene_with):
    scene, checks = scene_with(), 0
    scene.track_score = 2
    for _ in range(16):
        assert scene.step() and scene.landmarks["score"] > 9
        checks += scene.runs["face"]
    assert checks == 2
    scene.said["score"] = -3
    assert not scene.step()


def test_neighbouring_cells_may_hold_different_faces():
    outputs, peaks = np.zeros((1, 2, 3), np.int8), np.zeros((4, 5))
    cells = np.array([([0, 1, 2, 0, 0, 0, 0], [1, 0.01, 0.01, 0, 0, 0, 0], 10, 8, 9, False)], CELLS)
    for offsets, count in (((40, -40), 1), ((-40, 40), 2)):
        outputs[0, :, 0], outputs[0, :, 1] = (50, 60), offsets
        assert find_peaks(outputs, cells, 0, 0, 1, peaks) == count


def test_an_unfolded_level_holds_the_same_pixels_window_by_window(monkeypatch):
    def level(unfolded):
        made = []

        def make(content, shape):
            sides = [2 * side + 2 if unfolded else side for side in shape[1:3]]
            cells = [(side - FINDER.window) // FINDER.stride + 1 for side in sides]
            output = Tensor(np.zeros((1, *cells, 6), np.int8), 1 / 127, 0.0)
            made.append(Tensor(np.zeros(shape, np.int8), 1 / 127, 0.0))
            return SimpleNamespace(inputs=made[-1:], output=output, invoke=lambda: None)

        monkeypatch.setattr("edge_eyes.methods.cascade.finder.Network", make)
        finder = Finder(replace(FINDER, unfolded=unfolded), b"", 0.5)
        pixels = np.random.default_rng(0).integers(0, 256, (90, 130, 1), np.uint8)
        list(finder.propose(pixels, finder.plan(90, 130, 14.0)[-1:]))
        return made[-1].values[0]

    plain, windows = level(False)[..., 0], level(True)
    assert plain.std() > 5
    np.testing.assert_array_equal(windows, sliding_window_view(plain, (4, 4))[::2, ::2].reshape(windows.shape))


def test_a_patch_that_its_windows_do_not_tile_cannot_be_unfolded():
    for rows, columns in ((15, 28), (16, 27), (2, 28)):
        with pytest.raises(ValueError, match="cannot be unfolded"):
            Input("eyes", rows, columns, 0.68, unfolded=True)


def leaves(value, path=()):
    if isinstance(value, dict | list | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value[:2]):
            yield from leaves(inner, (*path, key))
    else:
        yield path


@pytest.mark.parametrize("wild", [math.nan, -1e9, "wild", [], {}])
def test_no_setting_takes_a_wild_value(wild):
    for *path, last in leaves(LAYOUT.to_settings()):
        settings = owner = LAYOUT.to_settings()
        for key in path:
            owner = owner[key]
        owner[last] = wild
        with pytest.raises((ValueError, TypeError)):
            Layout.from_settings(settings)
