import itertools
import math
import os
import random
import shutil

import numpy as np
import pytest

from edge_eyes import InputError, watch
from edge_eyes.sources.base import Thinner
from edge_eyes.sources.demo import demo_frame, demo_pupils


def error(result, place=lambda x, y: (x, y)):
    (face,), (right, left) = result.faces, demo_pupils(result.time)
    return max(math.dist(face.right_eye[:2], place(*right)), math.dist(face.left_eye[:2], place(*left)))


def last(video, **settings):
    return list(watch(video=video, frames=30, **settings))[-1]


def test_a_file_gives_every_frame_with_its_own_time(clip):
    results = list(watch(video=clip))
    assert [result.frame for result in results] == list(range(90))
    assert [result.time for result in results] == pytest.approx([index / 30 for index in range(90)])
    assert max(map(error, results)) < 3
    assert {(result.camera, result.unix_time) for result in results} == {("ok", None)}


def test_the_demo_is_live_and_its_pupils_are_where_it_says():
    results = list(watch(demo=True, frames=5))
    assert max(map(error, results)) < 2
    assert results[-1].time == pytest.approx(4 / 30) and results[-1].unix_time - results[0].unix_time > 0.1


def test_fps_drops_a_files_frames_by_their_times(clip):
    assert [result.time for result in watch(video=clip, fps=5)] == pytest.approx([index / 5 for index in range(15)])
    assert len(list(watch(video=clip, fps=30))) == len(list(watch(video=clip, fps=100))) == 90


def test_thinning_keeps_the_asked_rate_whatever_the_jitter():
    chance = random.Random(0)
    for _ in range(50):
        own = chance.choice([5, 15, 29.97, 60])
        asked, thinner = chance.choice([own, chance.uniform(0.5, own)]), Thinner(jitter=0.015)
        times = [index / own + chance.uniform(-0.002, 0.002) for index in range(round(20 * own))]
        assert sum(thinner.passes(seconds, asked) for seconds in times) == pytest.approx(20 * asked, abs=1.5)


def test_idle_fps_holds_only_while_nobody_is_there(make_clip):
    video = make_clip("arrival.avi", [np.full((240, 320, 3), 90, np.uint8)] * 120 + [demo_frame(0)] * 30)
    times = [result.time for result in watch(video=video, idle_fps=2)]
    steps = {round(start, 2): round(end - start, 2) for start, end in itertools.pairwise(times)}
    assert {step for start, step in steps.items() if 2.1 < start < 3.9} == {0.5}
    assert {step for start, step in steps.items() if start < 2 or start > 4} == {0.03}


def test_mirror_reflects_everything_and_the_eyes_keep_their_names(clip):
    (plain,), (flipped,) = last(clip).faces, last(clip, mirror=True).faces
    for a, b in ((plain.right_eye, flipped.right_eye), (plain.left_eye, flipped.left_eye)):
        assert (b.x, b.y, b.inner[0], b.outer[0]) == pytest.approx((319 - a.x, a.y, 319 - a.inner[0], 319 - a.outer[0]))
        assert b.gaze == (-a.gaze[0], a.gaze[1])
    assert (flipped.yaw, flipped.pitch, flipped.roll) == (-plain.yaw, plain.pitch, -plain.roll)
    assert flipped.position_mm == (-plain.position_mm[0], *plain.position_mm[1:])
    assert flipped.box == pytest.approx((319 - plain.box[0] - plain.box[2], *plain.box[1:]))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotate_turns_clockwise_and_keeps_distances(make_clip, clip, degrees):
    video = make_clip("turned.avi", [np.rot90(demo_frame(index / 30), degrees // 90).copy() for index in range(30)])
    # The same lens on its side: its pictures' width spans a narrower angle.
    across = 62.2 if degrees == 180 else math.degrees(2 * math.atan(math.tan(math.radians(31.1)) * 240 / 320))
    result = last(video, rotate=degrees, field_of_view=across)
    assert (result.width, result.height) == (320, 240) and error(result) < 3
    assert result.faces[0].position_mm[2] == pytest.approx(last(clip).faces[0].position_mm[2], rel=0.03)


@pytest.mark.parametrize(
    ("size", "place"),
    [
        ((160, 120), lambda x, y: (x / 2 - 0.25, y / 2 - 0.25)),
        ((240, 240), lambda x, y: (x - 40, y)),
        ((640, 400), lambda x, y: (2 * x + 0.5, 2 * (y - 20) + 0.5)),
    ],
)
def test_size_crops_and_scales_without_stretching(clip, size, place):
    result = last(clip, size=size)
    assert (result.width, result.height) == size and error(result, place) < size[0] / 90
    assert result.faces[0].position_mm[2] == pytest.approx(last(clip).faces[0].position_mm[2], rel=0.04)


@pytest.mark.parametrize("name", ["12:30 100%d é眼.avi", os.fsdecode(b"latin-\xe9.avi")])
def test_any_file_name_opens(clip, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip, name)
    assert last(name).frame == 29


def test_a_file_cut_short_gives_its_frames_and_then_says_so(clip, tmp_path):
    path, results = tmp_path / "cut.avi", []
    path.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        results.extend(watch(video=path))
    assert len(results) > 30


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), (b"", "not a video"), (b"words " * 999, "not a video")]
)
@pytest.mark.parametrize("name", ["bad.mp4", "notes.txt"])
def test_a_bad_file_is_named(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: {cause}"):
        next(watch(video=tmp_path / name))


@pytest.mark.parametrize(
    "settings", [{"demo": False}, {"camera": 0}, {"fps": 0}, {"frames": -1}, {"rotate": 45}, {"size": (0, 10)}]
)
def test_bad_settings_are_refused_before_the_loop(settings):
    with pytest.raises(InputError):
        watch(**{"demo": True} | settings)
