"""The default method: a face network, then a coarse and a fine one on both eyes, each looking where the last said."""

from functools import partial
from typing import NamedTuple

import numpy as np

from edge_eyes.errors import ModelError
from edge_eyes.methods.cascade_kernels import look, take_eyes, take_face
from edge_eyes.methods.features import plan_for
from edge_eyes.methods.layout import OUTPUTS, View
from edge_eyes.methods.network import Network
from edge_eyes.methods.reading import Reading
from edge_eyes.models.bundle import Bundle
from edge_eyes.picture import Picture

# In face sizes. An answer further than this from where a network looked is worth a second look.
FACE_SETTLED, EYES_SETTLED = 0.09, 0.1
MAX_LOOKS = 4


class Thresholds(NamedTuple):
    """Logits, as a bundle's manifest holds them."""

    propose: float  # the finder's, for a window to be looked at
    dismiss: float  # the face network's, below which it does not look again
    keep: float  # for a held face, or one that another detector found
    accept: float  # for a new face


class Stage:
    """One network, with the kernel that feeds it bound to its buffers."""

    def __init__(self, bundle: Bundle, name: str, batch: int) -> None:
        view = view_of(bundle, name)
        network = Network(bundle.files[f"{name}.tflite"])
        if network.input.shape != (batch, *view.input_shape) or network.output.shape != (batch, OUTPUTS[name]):
            raise ModelError(f"{bundle.path}: {name}.tflite does not have the shape that its manifest says")
        inputs = network.input.reshape(batch, -1)
        scratch = np.zeros((view.rows, view.columns), np.float32), np.zeros(inputs.shape[1], np.float32)
        scaling = network.input_scale, network.input_zero_point, view.width / view.columns
        self.look = partial(look, inputs, *scaling, *scratch, *plan_for(view))
        self.invoke = network.invoke
        self.output = network.output
        self.units = np.array(view.units) * network.output_scale


class Cascade:
    def __init__(self, bundle: Bundle) -> None:
        self.thresholds = Thresholds(
            **{name: float(bundle.settings["thresholds"][name]) for name in Thresholds._fields}
        )
        self.face, self.coarse, self.fine = (
            Stage(bundle, "face", 1),
            Stage(bundle, "coarse", 2),
            Stage(bundle, "fine", 2),
        )

    def align(self, pixels: Picture, reading: Reading, least_score: float) -> bool:
        """Move the reading onto the face near it, if there is one."""
        face = self.face
        for _ in range(MAX_LOOKS):
            face.look(pixels, reading)
            face.invoke()
            score, moved = take_face(face.output, face.units, reading)
            if moved < FACE_SETTLED or score < self.thresholds.dismiss:
                break
        return score >= least_score

    def read_eyes(self, pixels: Picture, reading: Reading) -> None:
        coarse, fine = self.coarse, self.fine
        for _ in range(2):
            coarse.look(pixels, reading)
            coarse.invoke()
            if take_eyes(coarse.output, coarse.units, False, reading) < EYES_SETTLED:
                break
        fine.look(pixels, reading)
        fine.invoke()
        take_eyes(fine.output, fine.units, True, reading)


def view_of(bundle: Bundle, name: str) -> View:
    stored = bundle.settings["views"][name]
    view = View(
        int(stored["rows"]),
        int(stored["columns"]),
        float(stored["width"]),
        int(stored["coefficients"]),
        float(stored["emphasis"]),
        tuple(map(float, stored["units"])),
    )
    # Kernels do not check their bounds.
    sizes_fit = 0 < view.rows <= 128 and 0 < view.columns <= 128 and 0 <= view.coefficients < view.rows * view.columns
    numbers_fit = 0 < view.width < 10 and abs(view.emphasis) < 10 and all(abs(unit) < 1e3 for unit in view.units)
    if not (sizes_fit and numbers_fit and len(view.units) == OUTPUTS[name]):
        raise ModelError(f"{bundle.path}: the manifest's view of {name} is out of range")
    return view
