"""Writes the pictures that the virtual camera replays: python replay.py FOLDER"""

import math
import sys
from pathlib import Path

import cv2

from edge_eyes.sources.demo import demo_frame

MOMENTS = [1.5 - 1.5 * math.cos(math.tau * step / 40) for step in range(40)]  # there and back, so the loop is smooth

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for index, seconds in enumerate(MOMENTS):
        cv2.imwrite(str(folder / f"{index}.jpg"), demo_frame(seconds))
