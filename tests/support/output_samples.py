"""Results to write, and patience, for the tests of the outputs."""

import argparse
import socket
import time
from types import SimpleNamespace

from edge_eyes.cli.outputs import add_output_options
from edge_eyes.results import Eye, Face, Result
from edge_eyes.service.outputs import Pipeline, open_sinks
from edge_eyes.sources.base import Source
from edge_eyes.sources.demo import demo_pupils


def sample_eye(x, y, closed=False):
    return Eye(x, y, 0.05 if closed else 0.9, closed, 0.97, (x + 9.5, y + 1), (x - 9.25, y + 0.5), (0.01, -0.02))


def sample_face(id=1, *, closed=False, seconds=0.0):
    right, left = (sample_eye(*pupil, closed) for pupil in demo_pupils(seconds))
    box = (right.x - 30, right.y - 40, 110.0, 130.0)
    return Face(
        id,
        0.99,
        box,
        right,
        left,
        10.0,
        -5.0,
        3.0,
        (20.0, -30.0, 600.0),
        12.0,
        0.04,
        15.0,
        -4.0,
        False,
        0.1,
        "attentive",
        (0.25, 0.75),
        "desk",
    )


def sample_result(frame=0, faces=None, events=(), camera="ok"):
    if faces is None:
        faces = [sample_face()] if camera == "ok" else []
    return Result(
        frame,
        frame / 30,
        320,
        240,
        "1.0.0",
        faces,
        list(events),
        camera,
        1.8e9 + frame / 30,
        "ok" if camera == "ok" else None,
    )


def output_arguments(*words, **others):
    parser = argparse.ArgumentParser()
    add_output_options(parser)
    return parser.parse_args([str(word) for word in words], argparse.Namespace(**others))


def sample_sinks(*, live, fps=30, mirror=False, input_file=None, **settings):
    """`open_sinks` for a source and a tracker that do nothing."""
    source = Source(fps)
    source.live = live
    tracker = SimpleNamespace(method="cascade")
    return open_sinks(settings, Pipeline(source, tracker, input_file=input_file, mirror=mirror))


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
