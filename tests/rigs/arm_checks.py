"""Run by arm.sh, with the command that starts the emulated Python as its arguments."""

import json
import math
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from checks import report, run

from edge_eyes.sources.demo import demo_frame

ARM = sys.argv[1:]
CLIPS = Path(__file__).parents[3] / "shared/data/video"
# Both sides read the same pixels, since OpenCV's decoders and warps round differently on Arm.
TRACK = """
import json, sys, numpy, edge_eyes
tracker = edge_eyes.Tracker()
frames = numpy.load(sys.argv[1])
print(json.dumps([[(*f.right_eye[:2], *f.left_eye[:2]) for f in tracker.update(frame, index / 30)]
                  for index, frame in enumerate(frames)]))
"""


def compare(here, there):
    assert [len(faces) for faces in here] == [len(faces) for faces in there], "they find other faces"
    pairs = [(a[0], b[0]) for a, b in zip(here, there, strict=True) if a]
    gaps = [max(math.dist(a[:2], b[:2]), math.dist(a[2:], b[2:])) for a, b in pairs]
    summary = f"{len(gaps)} faces, mean {np.mean(gaps):.4f} px apart, worst {max(gaps):.4f}"
    assert max(gaps) <= 0.1, summary
    return summary


def track(frames):
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, frames)
        return compare(*(json.loads(run(*python, "-c", TRACK, file.name).stdout) for python in ([sys.executable], ARM)))


def is_a_cortex_a53_with_xnnpack():
    facts = "platform.machine(), llvmlite.binding.get_host_cpu_name(), numpy.__version__, n.xnnpack_active()"
    imports = "import platform, numpy, llvmlite.binding, edge_eyes.runtime.network as n"
    said = run(*ARM, "-c", f"{imports}; print({facts})").stdout.split()
    assert (said[0], said[-1]) == ("aarch64", "True"), said
    return said


def same_pupils_on_the_demo():
    return track([demo_frame(index / 10) for index in range(120)])


def same_pupils_on_a_clip():
    video = cv2.VideoCapture(str(CLIPS / "blinks.mp4"))
    return track([video.read()[1] for _ in range(120)])


def same_pupils_from_the_command(source=("--demo",)):
    def pupils(python):
        lines = run(*python, "-m", "edge_eyes", "run", *source, "--frames", "60").stdout.splitlines()
        frames = [json.loads(line)["faces"] for line in lines]
        return [[[f[eye][axis] for eye in ("right_eye", "left_eye") for axis in "xy"] for f in fs] for fs in frames]

    return compare(pupils([sys.executable]), pupils(ARM))


def same_pupils_through_pyav():
    return same_pupils_from_the_command(("--video", CLIPS / "blinks.mp4"))


on_clips = [same_pupils_on_a_clip, same_pupils_through_pyav] if CLIPS.is_dir() else []
sys.exit(report(is_a_cortex_a53_with_xnnpack, same_pupils_on_the_demo, *on_clips, same_pupils_from_the_command))
