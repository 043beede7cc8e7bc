"""python -m benchmarks.cost.counted BUNDLE FRAMES.npz: tracks the frames, in the part that callgrind counts."""

import sys

import numpy as np

from edge_eyes.tracking.tracker import Tracker


def main(model: str, file: str) -> None:
    with np.load(file) as saved:
        shots = [(saved[f"arr_{index}"], time) for index, time in enumerate(saved["times"].tolist())]
        trackers = [tracker for length in saved["lengths"] for tracker in [Tracker(model=model)] * length]
    warm = Tracker(model=model)
    for picture, time in shots[::7]:  # loads every kernel, and is soon over
        warm.update(picture, time)
    input("ready\n")
    for tracker, (picture, time) in zip(trackers, shots, strict=True):
        tracker.update(picture, time)
    input("done\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
