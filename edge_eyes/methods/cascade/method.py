"""The default method: a face network, then a coarse and a fine one on both eyes, each looking where the last said."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from edge_eyes.errors import ModelError
from edge_eyes.methods.cascade.kernels import look, take_eyes, take_face
from edge_eyes.methods.cascade.layout import BATCHES, OUTPUTS, PatchSpec, Thresholds
from edge_eyes.methods.landmarks import Landmarks
from edge_eyes.models.bundle import Bundle
from edge_eyes.picture import Picture
from edge_eyes.runtime.network import Network

# In face sizes. An answer further than this from where a network looked is worth a second look.
HELD_SETTLED, NEW_SETTLED = 0.09, 0.04
MAX_LOOKS = 4
SURE = 7.0  # a logit


class Stage:
    """One network, with the kernels that feed it and read it bound to its buffers."""

    def __init__(self, bundle: Bundle, name: str) -> None:
        view, batch = view_of(bundle, name), BATCHES[name]
        network = Network(bundle.files[f"{name}.tflite"])
        if network.input.shape != (batch, *view.input_shape) or network.output.size != batch * OUTPUTS[name]:
            raise ModelError(f"{bundle.path}: {name}.tflite does not have the shape that its manifest says")
        if network.output_zero_point != 0:
            raise ModelError(f"{bundle.path}: {name}.tflite does not answer symmetrically about 0")
        inputs, patch = network.input.reshape(batch, -1), np.zeros((view.rows, view.columns), np.float32)
        scaling = network.input_scale, network.input_zero_point, view.width / view.columns
        self.look: Callable[[Picture, Landmarks], None] = partial(look, inputs, *scaling, patch, patch.ravel())
        self.invoke = network.invoke
        outputs, units = network.output.reshape(batch, -1), np.array(view.units) * network.output_scale
        self.take: Callable[..., Any] = partial(take_face if name == "face" else take_eyes, outputs, units)


class Cascade:
    def __init__(self, bundle: Bundle) -> None:
        self.thresholds = Thresholds(
            **{name: float(bundle.settings["thresholds"][name]) for name in Thresholds._fields}
        )
        self.sure = SURE
        self.face, self.coarse, self.fine = (
            Stage(bundle, "face"),
            Stage(bundle, "coarse"),
            Stage(bundle, "fine"),
        )

    def track(self, pixels: Picture, landmarks: Landmarks) -> bool:
        """Locate the face near the landmarks' place, which is known to have held one. False if it has gone."""
        if self._align(pixels, landmarks, HELD_SETTLED) < self.thresholds.keep:
            return False
        self.refine(pixels, landmarks)
        return True

    def verify(self, pixels: Picture, landmarks: Landmarks) -> bool:
        """The same for a place that may never have held a face."""
        score = self._align(pixels, landmarks, NEW_SETTLED)
        if self.thresholds.keep <= score < SURE:
            # Aligning seeks out the one view in which a thing looks most like a face. A face does in others too.
            score = (score + sum(self._score_at(pixels, landmarks, zoom) for zoom in (0.88, 1.12))) / 3
        if score < self.thresholds.accept:
            return False
        self.refine(pixels, landmarks)
        return True

    def _score_at(self, pixels: Picture, landmarks: Landmarks, zoom: float) -> float:
        other = landmarks.copy()
        other["size"] *= zoom
        other = other.view(np.float64)
        self.face.look(pixels, other)
        self.face.invoke()
        return float(self.face.take(other)[0])

    def _align(self, pixels: Picture, landmarks: Landmarks, settled: float) -> float:
        """Move the landmarks onto the face near it, and return the face's score."""
        face, landmarks = self.face, landmarks.view(np.float64)
        for _ in range(MAX_LOOKS):
            face.look(pixels, landmarks)
            face.invoke()
            score: float
            score, moved = face.take(landmarks)
            if moved < settled or score < self.thresholds.dismiss:
                break
        return score

    def refine(self, pixels: Picture, landmarks: Landmarks) -> None:
        coarse, fine, shut_above = self.coarse, self.fine, self.thresholds.shut
        landmarks = landmarks.view(np.float64)
        coarse.look(pixels, landmarks)
        coarse.invoke()
        coarse.take(shut_above, False, landmarks)
        fine.look(pixels, landmarks)
        fine.invoke()
        fine.take(shut_above, True, landmarks)


def view_of(bundle: Bundle, name: str) -> PatchSpec:
    stored = bundle.settings["views"][name]
    view = PatchSpec(
        int(stored["rows"]), int(stored["columns"]), float(stored["width"]), tuple(map(float, stored["units"]))
    )
    # Kernels do not check their bounds.
    sizes_fit = 0 < view.rows <= 128 and 8 <= view.columns <= 128 and len(view.units) == OUTPUTS[name]
    if not (sizes_fit and 0 < view.width < 10 and all(0 < unit < 100 for unit in view.units)):
        raise ModelError(f"{bundle.path}: the manifest's view of {name} is out of range")
    return view
