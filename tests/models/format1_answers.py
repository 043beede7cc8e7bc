"""What a bundle answers on fixed scenes. Run with release 1.0.0 on the path, this wrote format1_answers.json."""

import json
from pathlib import Path

import numpy as np
from portrait_rig import EMPTY, FRAME, placed

import edge_eyes

BUNDLE = Path(__file__).with_name("format1")


def figures(faces):
    return [
        [face.confidence, *face.box, face.yaw, face.pitch, face.roll, *face.position_mm]
        + [value for eye in (face.right_eye, face.left_eye) for value in (eye.x, eye.y, *eye.inner, *eye.outer)]
        for face in faces
    ]


def answers():
    pair = placed(80, 100, 0.7, onto=placed(240, 120, 0.45, onto=EMPTY)[0])[0]
    stills = [FRAME, FRAME[:, :, 1], FRAME // 4, placed(degrees=30)[0], placed(90, 60, 0.35)[0], pair, EMPTY]
    found = [edge_eyes.locate(still, model=BUNDLE) for still in stills]
    found.append(edge_eyes.locate(FRAME, boxes=[(90, 40, 130, 130)], model=BUNDLE))
    tracker = edge_eyes.Tracker(model=BUNDLE, smoothing=0)
    for step in range(12):
        found.append(tracker.update(placed(160 + 40 * np.sin(step / 3), 100, 1 - step / 50, 2 * step)[0], step / 30))
    return found


if __name__ == "__main__":
    print("[\n" + ",\n".join(json.dumps(figures(faces)) for faces in answers()) + "\n]")
