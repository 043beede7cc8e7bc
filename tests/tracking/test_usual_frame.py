import pickle
import subprocess
import sys

import numpy as np
import pytest
from portrait_rig import EMPTY, noisy, placed

import edge_eyes
from edge_eyes.tracking import tracker as tracker_module


def story(seed):
    """A face that drifts, jumps, shrinks, leaves and comes back, with gaps in time and changes of layout."""
    random, time, x, zoom = np.random.default_rng(seed), 0.0, 160.0, 0.8
    for _ in range(250):
        time += random.choice([1 / 30, 0.2, 0.0, 3.0, -1.0], p=[0.8, 0.16, 0.02, 0.01, 0.01])
        x = np.clip(x + random.normal(0, random.choice([1, 25], p=[0.9, 0.1])), 70, 250)
        zoom = np.clip(zoom * random.choice([1, 0.7, 1.4], p=[0.96, 0.02, 0.02]), 0.2, 1)
        picture = noisy(EMPTY if random.random() < 0.005 else placed(x, zoom=zoom, onto=EMPTY)[0], random)
        yield (picture[:200] if random.random() < 0.01 else picture), float(time)


@pytest.mark.parametrize("seed", range(4))
def test_one_call_gives_what_the_steps_give(seed, monkeypatch):
    def run(take_usual_frame):
        monkeypatch.setattr(tracker_module, "_take_usual_frame", take_usual_frame)
        tracker = edge_eyes.Tracker()
        return [(tracker.update(*shot), tracker.events, tracker.state, tracker.light) for shot in story(seed)]

    real, answers = tracker_module._take_usual_frame, []
    assert run(lambda *given: answers.append(real(*given)) or answers[-1]) == run(lambda *given: None)
    assert sum(map(bool, answers)) > 40 and not all(answers)


def test_a_warm_start_leaves_the_compiler_unloaded():
    code = "import sys, edge_eyes.measure.analysis.analyst; print('numba.np.arraymath' in sys.modules)"
    answers = [subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout for _ in range(2)]
    assert answers[1] == "False\n"


def test_what_a_kernel_makes_is_freed_and_is_an_ordinary_tuple():
    tracker, picture = edge_eyes.Tracker(), placed(onto=EMPTY)[0]
    for frame in range(2100):
        if frame == 100:
            blocks, references = sys.getallocatedblocks(), sys.getrefcount(edge_eyes.Face)
        (face,) = tracker.update(picture, frame / 30)
    growth = sys.getallocatedblocks() - blocks, sys.getrefcount(edge_eyes.Face) - references
    assert growth[0] < 500 and growth[1] <= 0
    assert hash(face) == hash(tuple(face)) and pickle.loads(pickle.dumps(face)) == face == edge_eyes.Face(*face)
