"""Cuts out every face, turned and scaled so that the pupils are always in the same two places.

python examples/align_faces.py OUTPUT_FOLDER PICTURE...
"""

import sys
from itertools import count
from pathlib import Path

import cv2
import numpy as np

import edge_eyes

SIDE = 256
RIGHT_PUPIL, LEFT_PUPIL = 90 + 104j, 166 + 104j  # in the crop, as x + yj


def aligned(picture: cv2.typing.MatLike, face: edge_eyes.Face) -> cv2.typing.MatLike:
    # Multiplying by a complex number turns and scales at once.
    right, left = (complex(eye.x, eye.y) for eye in (face.right_eye, face.left_eye))
    turn = (LEFT_PUPIL - RIGHT_PUPIL) / (left - right)
    while abs(turn) < 0.5:  # shrinking a large face in one step would alias
        picture, right, turn = cv2.pyrDown(picture), right / 2, turn * 2
    shift = RIGHT_PUPIL - turn * right
    transform = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return cv2.warpAffine(picture, transform, (SIDE, SIDE), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def main(folder: Path, paths: list[Path]) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    status = 0
    for path in paths:
        picture = cv2.imread(str(path)) if path.is_file() else None
        if picture is None:
            print(f"{path}: not a picture", file=sys.stderr)
            status = 1
            continue
        for face in edge_eyes.locate(picture):
            names = (folder / f"{path.stem}-{number}.png" for number in count(1))
            crop = next(name for name in names if not name.exists())
            crop.write_bytes(cv2.imencode(".png", aligned(picture, face))[1].data)
            print(crop)
    return status


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]]))
