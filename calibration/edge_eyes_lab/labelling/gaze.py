"""Gaze angles from Intel's gaze-estimation-adas-0002, which runs on OpenVINO."""

import math
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_eyes.errors import EdgeEyesError, InputError
from edge_eyes.picture import Picture
from edge_eyes_lab.labelling.crops import level_crop
from edge_eyes_lab.labelling.directions import angles_of, direction_of

CROP_SIDE = 60  # px
CROP_WIDTH = 0.8  # eye distances
INPUTS = ("left_eye_image", "right_eye_image", "head_pose_angles")  # its left is the picture's left
MIRROR = np.array([-1.0, 1.0, 1.0])


class Gaze(NamedTuple):
    """Degrees. 0, 0 is into the lens; positive is the picture's right, and up."""

    yaw: float
    pitch: float
    doubt: float  # the angle between the answers for the picture and for its mirror image


class GazeModel:
    """Intel's model, on one thread."""

    def __init__(self, path: Path) -> None:
        """Loads the model's .xml file, and the .bin file beside it.

        Raises:
            InputError: The files are missing or are not that model.
            EdgeEyesError: OpenVINO is not installed.
        """
        for file in (path, path.with_suffix(".bin")):
            if not file.is_file():
                raise InputError(f"{file}: no such file; docs/labelling.md says where to get the gaze model")
        # Importing OpenVINO reports to an analytics service, unless this module cannot be imported.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        try:
            import openvino
        except ImportError as error:
            raise EdgeEyesError("the gaze model needs the gaze-labels extra: pip install '.[gaze-labels]'") from error
        core = openvino.Core()
        try:
            model = core.read_model(path)
            crops = [2, 3, CROP_SIDE, CROP_SIDE]
            model.reshape(dict(zip(INPUTS, (crops, crops, [2, 3]), strict=True)))
        except RuntimeError as error:
            raise InputError(f"{path} is not the .xml file of gaze-estimation-adas-0002, or is damaged") from error
        # Left to itself, OpenVINO rounds to 16 bits on some CPUs, and the labels would depend on the machine.
        settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
        self._request = core.compile_model(model, "CPU", settings).create_infer_request()

    def estimate(self, picture: Picture, eyes: ArrayLike, yaw: float, pitch: float) -> Gaze:
        """The mean of the answers for a face and for its mirror image.

        Args:
            picture: Grey, BGR or BGRA.
            eyes: (2, 2): x and y of the middle between each eye's corners, the person's right first.
            yaw: The head's, in degrees, positive towards the picture's right.
            pitch: The head's, in degrees, positive up.
        """
        centres = np.asarray(eyes, np.float64)
        across = centres[1] - centres[0]
        cos, sin = across / np.hypot(*across)
        level = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])  # picture's axes to the face's; y is up
        head_yaw, head_pitch = angles_of(level @ direction_of(yaw, pitch))
        right, left = (_crop(picture, centre, across) for centre in centres)
        inputs = (
            np.stack([right, left[..., ::-1]]),
            np.stack([left, right[..., ::-1]]),
            np.array([[head_yaw, -head_pitch, 0], [-head_yaw, -head_pitch, 0]], np.float32),
        )
        answers = self._request.infer(dict(zip(INPUTS, inputs, strict=True)))[0].astype(np.float64)
        answers[:, 2] *= -1  # its z points away from the camera
        direct, mirrored = answers / np.linalg.norm(answers, axis=1, keepdims=True)
        mirrored *= MIRROR
        doubt = math.degrees(math.acos(np.clip(direct @ mirrored, -1, 1)))
        return Gaze(*angles_of(level.T @ (direct + mirrored)), doubt)


def _crop(picture: Picture, centre: NDArray[np.float64], across: NDArray[np.float64]) -> NDArray[np.float32]:
    """(3, CROP_SIDE, CROP_SIDE), with the eyes level."""
    crop = level_crop(picture, centre, across * CROP_WIDTH / CROP_SIDE, (CROP_SIDE, CROP_SIDE))
    return (
        np.broadcast_to(np.atleast_3d(crop)[..., :3], (CROP_SIDE, CROP_SIDE, 3)).transpose(2, 0, 1).astype(np.float32)
    )
