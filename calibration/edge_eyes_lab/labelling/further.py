"""The columns beyond a face's landmarks: its mouth, its eyewear and its gaze."""

import math
from pathlib import Path

import numpy as np
import torch

from edge_eyes.picture import Picture
from edge_eyes_lab.faces.portraits import SHUT_GAP, WIDEST_LIP_GAP
from edge_eyes_lab.labelling.eyewear import EyewearNetwork, eye_band
from edge_eyes_lab.labelling.gaze import GazeModel
from edge_eyes_lab.labelling.landmarker import FaceLabel

DECIMALS = {"jaw": 3, "lip_gap": 3, "mouth_open": 3, "hidden": 0, "glasses": 0}
GAZE_DECIMALS = {"gaze_yaw": 1, "gaze_pitch": 1, "gaze_doubt": 1}
WIDEST_SMILE, JAW_GAIN = 0.3, 2.0  # the most `mouth_open` with the jaw shut, and what the jaw's score adds to that


class FurtherLabeller:
    """Fills `columns`, which include gaze only if there is a gaze model. Raises what `GazeModel` does."""

    def __init__(self, gaze_model: Path | None = None) -> None:
        torch.set_num_threads(1)  # more only wait for each other on two small bands
        self._eyewear = EyewearNetwork.load()
        self._gaze = GazeModel(gaze_model) if gaze_model else None
        self._decimals = DECIMALS | GAZE_DECIMALS if gaze_model else DECIMALS
        self.columns = list(self._decimals)

    def cells(self, picture: Picture, face: FaceLabel) -> dict[str, str]:
        """A cell for each of `columns`, empty where it cannot be told or rests on a NaN of `face`."""
        values = {"jaw": face.jaw, "lip_gap": face.lip_gap, "mouth_open": mouth_open(face.lip_gap, face.jaw)}
        if np.isfinite(face.pair("_mouth")).all():
            hidden, glasses = self._eyewear.classify(eye_band(picture, face.pair(""), face.pair("_mouth")))
            values |= {"hidden": math.nan if hidden is None else hidden, "glasses": glasses}
        eyes = (face.pair("_outer") + face.pair("_inner")) / 2
        in_sight = values.get("hidden") != 1 and not _both_shut(face)
        if self._gaze and in_sight and math.dist(*eyes) > 0 and math.isfinite(face.yaw + face.pitch):
            values |= zip(GAZE_DECIMALS, self._gaze.estimate(picture, eyes, face.yaw, face.pitch), strict=True)
        return {name: _cell(values.get(name, math.nan), decimals) for name, decimals in self._decimals.items()}


def mouth_open(lip_gap: float, jaw: float) -> float:
    """0 shut to 1. A toothy smile parts the lips as far as a small yawn does, so the jaw must drop too."""
    return float(np.min([lip_gap / WIDEST_LIP_GAP, WIDEST_SMILE + JAW_GAIN * jaw, 1]))


def _both_shut(face: FaceLabel) -> bool:
    gaps = np.linalg.norm(face.pair("_upper") - face.pair("_lower"), axis=1)
    return bool((gaps < SHUT_GAP * np.linalg.norm(face.pair("_outer") - face.pair("_inner"), axis=1)).all())


def _cell(value: float, decimals: int) -> str:
    return f"{value:.{decimals}f}" if math.isfinite(value) else ""
