"""The default method: a face network, then a coarse and a fine one on both eyes, each looking where the last said."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from edge_eyes.errors import ModelError
from edge_eyes.methods.cascade_kernels import look, take_eyes, take_face
from edge_eyes.methods.layout import BATCHES, OUTPUTS, Thresholds, View
from edge_eyes.methods.network import Network
from edge_eyes.methods.reading import SIZE, Reading
from edge_eyes.models.bundle import Bundle
from edge_eyes.picture import Picture

# In face sizes. An answer further than this from where a network looked is worth a second look.
HELD_SETTLED, NEW_SETTLED = 0.09, 0.04
MAX_LOOKS = 4
BEYOND_DOUBT = 7.0  # a logit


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
        self.look: Callable[[Picture, Reading], None] = partial(look, inputs, *scaling, patch, patch.ravel())
        self.invoke = network.invoke
        outputs, units = network.output.reshape(batch, -1), np.array(view.units) * network.output_scale
        self.take: Callable[..., Any] = partial(take_face if name == "face" else take_eyes, outputs, units)


class Cascade:
    def __init__(self, bundle: Bundle) -> None:
        self.thresholds = Thresholds(
            **{name: float(bundle.settings["thresholds"][name]) for name in Thresholds._fields}
        )
        self.face, self.coarse, self.fine = (
            Stage(bundle, "face"),
            Stage(bundle, "coarse"),
            Stage(bundle, "fine"),
        )

    def follow(self, pixels: Picture, reading: Reading) -> bool:
        """Read the face near the reading's place, which is known to have held one. False if it has gone."""
        if self._align(pixels, reading, HELD_SETTLED) < self.thresholds.keep:
            return False
        self.read_eyes(pixels, reading)
        return True

    def verify(self, pixels: Picture, reading: Reading) -> bool:
        """The same for a place that may never have held a face."""
        score = self._align(pixels, reading, NEW_SETTLED)
        if self.thresholds.keep <= score < BEYOND_DOUBT:
            # Aligning seeks out the one view in which a thing looks most like a face. A face does in others too.
            score = (score + sum(self._score_at(pixels, reading, zoom) for zoom in (0.88, 1.12))) / 3
        if score < self.thresholds.accept:
            return False
        self.read_eyes(pixels, reading)
        return True

    def _score_at(self, pixels: Picture, reading: Reading, zoom: float) -> float:
        other = reading.copy()
        other[SIZE] *= zoom
        self.face.look(pixels, other)
        self.face.invoke()
        return float(self.face.take(other)[0])

    def _align(self, pixels: Picture, reading: Reading, settled: float) -> float:
        """Move the reading onto the face near it, and return the face's score."""
        face = self.face
        for _ in range(MAX_LOOKS):
            face.look(pixels, reading)
            face.invoke()
            score: float
            score, moved = face.take(reading)
            if moved < settled or score < self.thresholds.dismiss:
                break
        return score

    def read_eyes(self, pixels: Picture, reading: Reading) -> None:
        coarse, fine, shut_above = self.coarse, self.fine, self.thresholds.shut
        coarse.look(pixels, reading)
        coarse.invoke()
        coarse.take(shut_above, False, reading)
        fine.look(pixels, reading)
        fine.invoke()
        fine.take(shut_above, True, reading)


def view_of(bundle: Bundle, name: str) -> View:
    stored = bundle.settings["views"][name]
    view = View(int(stored["rows"]), int(stored["columns"]), float(stored["width"]), tuple(map(float, stored["units"])))
    # Kernels do not check their bounds.
    sizes_fit = 0 < view.rows <= 128 and 8 <= view.columns <= 128 and len(view.units) == OUTPUTS[name]
    if not (sizes_fit and 0 < view.width < 10 and all(0 < unit < 100 for unit in view.units)):
        raise ModelError(f"{bundle.path}: the manifest's view of {name} is out of range")
    return view
