"""The self-test's own process: `python -m edge_eyes.updates.selftest_process BUNDLE`.

The built-in model goes first, as a control: it loads the kernels, and sets the pace to compare with.
"""

import math
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from edge_eyes.errors import ModelError
from edge_eyes.methods.pupil_error import eye_errors, pupils_of
from edge_eyes.models.bundle import Bundle, builtin_path, load_bundle
from edge_eyes.picture import Picture
from edge_eyes.single_image import locate
from edge_eyes.sources.demo import demo_frame, demo_pupils
from edge_eyes.tracking.tracker import Tracker
from edge_eyes.updates.blame import lacks_resources
from edge_eyes.updates.selftest import BAD, CONTROL_PASSED
from edge_eyes.updates.selftest_networks import check_stages

# For each method: how far the worse pupil may be off, in eye distances, and in what share of the frames it must not be.
TOLERANCES = {"cascade": (0.10, 0.8), "dct-mlp": (0.25, 0.5), "clued": (0.6, 0.25)}
POSES = range(0, 20, 2)  # seconds into the demo
FRAMES_PER_POSE = 2
MAX_SLOWDOWN = 5.0
CPU_LIMIT_SECONDS = 120.0


def check_eyes(bundle: Bundle, detector: str = "builtin") -> float:
    """The median error on the demo portrait, in eye distances. Raises ModelError if its method should do better."""
    tolerance, share = TOLERANCES[bundle.method]
    errors, shut = [], 0
    for pose in POSES:
        tracker = Tracker(model=bundle, detector=detector, smoothing=0)
        for seconds in (pose + step / 30 for step in range(FRAMES_PER_POSE)):
            faces = tracker.update(demo_frame(seconds), seconds)
            errors.append(float(eye_errors(pupils_of(faces[0] if faces else None), demo_pupils(seconds))))
            shut += sum(bool(eye.closed) for face in faces for eye in (face.right_eye, face.left_eye))
    if min(errors) == math.inf:
        raise ModelError("it finds no eyes in the demo portrait")
    good, needed = sum(error <= tolerance for error in errors), math.ceil(share * len(errors))
    if good < needed:
        raise ModelError(
            f"it puts the demo portrait's pupils within {tolerance} eye distances "
            f"in {good} of {len(errors)} frames, and {needed} are needed"
        )
    if shut > len(errors):
        raise ModelError("it takes the demo portrait's open eyes for shut")
    if bundle.method == "cascade":
        check_stages(bundle)
    return float(np.median([error for error in errors if error < math.inf]))


def check_empty_scene(bundle: Bundle) -> None:
    if locate(_empty_scene(), model=bundle):
        raise ModelError("it finds a face in an empty scene")


def check_speed(bundle: Bundle, builtin: Bundle) -> None:
    """Processor time, the least of alternating rounds, so that a busy or throttled board slows both alike."""
    rounds = np.array([[_costs(model) for model in (bundle, builtin)] for _ in range(5)])
    ours, theirs = rounds.min(axis=0)
    if (slowdown := (ours / theirs).max()) > MAX_SLOWDOWN:
        raise ModelError(
            f"it is {slowdown:.1f} times slower than the built-in model, and {MAX_SLOWDOWN:g} is the limit"
        )


def _costs(bundle: Bundle) -> tuple[float, float]:
    """Seconds to find the face, and then to follow it."""
    tracker, frame = Tracker(model=bundle), demo_frame(0)
    start = time.thread_time()
    tracker.update(frame, 0)
    found = time.thread_time()
    for step in range(1, 6):
        tracker.update(frame, step / 30)
    return found - start, time.thread_time() - found


def _empty_scene() -> Picture:
    """An unevenly lit wall with a door, and sensor noise."""
    scene = np.linspace((70, 80, 95), (170, 185, 200), 320) * np.ones((240, 1, 1))
    scene[40:, 190:270] *= 0.55
    return (scene + np.random.default_rng(0).normal(0, 3, scene.shape)).astype(np.uint8)


def main(folder: str) -> int:
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # short of memory, lose this and not the service
    bundle = load_bundle(folder)
    builtin = load_bundle(builtin_path(bundle.method))
    check_eyes(builtin)
    check_empty_scene(builtin)
    print(CONTROL_PASSED, flush=True)
    signal.setitimer(signal.ITIMER_PROF, CPU_LIMIT_SECONDS)
    try:
        check_eyes(bundle)
        check_empty_scene(bundle)
        check_speed(bundle, builtin)
    except Exception as error:
        if lacks_resources(error):
            raise
        cause = str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
        print(BAD + " ".join(cause.replace(f"{folder}: ", "").split()))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
