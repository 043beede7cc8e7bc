"""Runs as a script in MediaPipe's environment, so it imports nothing of ours.

In: a line "height width", then that many RGB pixels. Out: a line of JSON, the list of faces.
"""

import json
import sys

import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision

MOST_FACES = 4


def main(landmarker_file: str) -> None:
    options = vision.FaceLandmarkerOptions(
        BaseOptions(landmarker_file),
        num_faces=MOST_FACES,
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    with vision.FaceLandmarker.create_from_options(options) as landmarker:
        while size := sys.stdin.buffer.readline():
            height, width = map(int, size.split())
            pixels = np.frombuffer(sys.stdin.buffer.read(height * width * 3), np.uint8).reshape(height, width, 3)
            found = landmarker.detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, pixels))
            parts = zip(found.face_landmarks, found.face_blendshapes, found.facial_transformation_matrixes, strict=True)
            faces = [
                {
                    "points": [(point.x, point.y) for point in points],
                    "scores": {shape.category_name: shape.score for shape in shapes},
                    "forward": matrix[:3, 2].tolist(),
                }
                for points, shapes, matrix in parts
            ]
            print(json.dumps(faces), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
