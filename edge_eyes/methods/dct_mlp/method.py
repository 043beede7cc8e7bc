"""The two-stage DCT-MLP of Multimedia Tools and Applications 75 (2016), doi 10.1007/s11042-014-2114-z.

One network regresses both pupils from the face's low DCT coefficients; then one for each eye corrects it from pixels.
"""

import numpy as np

from edge_eyes.errors import ModelError
from edge_eyes.methods.dct_mlp.dct import plan_dct
from edge_eyes.methods.dct_mlp.kernels import (
    COEFFICIENTS,
    FACE_CENTRE,
    FACE_SIDE,
    PATCH_SIDE,
    describe_face,
    feed,
    feed_patch,
)
from edge_eyes.models.bundle import Bundle
from edge_eyes.picture import Picture
from edge_eyes.results import Box, Point
from edge_eyes.runtime.network import Network
from edge_eyes.runtime.sampling import with_channels

FIRST_STAGE = "face"
CORRECTORS = ("right_eye", "left_eye")


class FaceDescriber:
    """Turns a square of a picture into `face`, 64x64 and equalised, and `coefficients`. Both are reused."""

    def __init__(self) -> None:
        self.face = np.zeros((FACE_SIDE, FACE_SIDE), np.float32)
        self.coefficients = np.zeros(COEFFICIENTS, np.float32)
        levels, table = np.zeros(FACE_SIDE**2, np.uint8), np.zeros(256, np.int32)
        self._workspace = (self.face, levels, table, *plan_dct(FACE_SIDE, FACE_SIDE, COEFFICIENTS), self.coefficients)

    def describe(self, picture: Picture, x: float, y: float, step_x: float, step_y: float) -> None:
        """(x, y) is the square's centre, and the step leads from one column of `face` to the next."""
        describe_face(with_channels(picture), x, y, step_x, step_y, *self._workspace)


class DctMlp:
    """It holds working space, so it belongs to one thread."""

    needs_colour = False

    def __init__(self, bundle: Bundle) -> None:
        stages = bundle.settings.get("stages")
        if stages not in (1, 2):
            raise ModelError(f"{bundle.path}: DCT-MLP's stages must be 1 or 2, not {stages!r}")
        self._describer = FaceDescriber()
        self._patch = np.zeros(PATCH_SIDE**2, np.float32)
        self._first = _Stage(bundle, FIRST_STAGE, COEFFICIENTS, 4)
        self._correctors = [_Stage(bundle, name, PATCH_SIDE**2, 2) for name in CORRECTORS if stages == 2]

    def pupils(self, picture: Picture, box: Box) -> tuple[Point, Point] | None:
        """The right and left pupil in a square face box."""
        side = box[2]
        x, y, step = box[0] + side / 2, box[1] + side / 2, side / FACE_SIDE
        self._describer.describe(picture, x, y, step, 0.0)
        feed(self._describer.coefficients, self._first.scaling, self._first.input)
        found = self._first.answer()
        for eye, stage in enumerate(self._correctors):
            column, row = feed_patch(
                self._describer.face, found[2 * eye], found[2 * eye + 1], self._patch, stage.scaling, stage.input
            )
            across, down = stage.answer()
            found[2 * eye : 2 * eye + 2] = column + across, row + down
        x, y = x - FACE_CENTRE * step, y - FACE_CENTRE * step
        return (x + found[0] * step, y + found[1] * step), (x + found[2] * step, y + found[3] * step)


class _Stage:
    """One network, with the standardisation of its inputs and outputs folded into their int8 scales."""

    def __init__(self, bundle: Bundle, name: str, inputs: int, outputs: int) -> None:
        try:
            network = Network(bundle.files[f"{name}.tflite"])
            mean, deviation, origin = (
                np.array(bundle.settings[name][key], np.float64).reshape(size)
                for key, size in (("input_mean", inputs), ("input_deviation", inputs), ("output_mean", outputs))
            )
            unit = float(bundle.settings[name]["output_deviation"])
            (source,), result = network.inputs, network.output
            self.input, self._output = source.values.reshape(inputs), result.values.reshape(outputs)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise ModelError(f"{bundle.path}: the {name} network or its settings are damaged: {error!r}") from error
        if not (abs(np.hstack([mean, deviation, origin, unit])).max() < 1e6 and min(*deviation, unit) > 1e-6):
            raise ModelError(f"{bundle.path}: the {name} network's means and deviations are out of range")
        gain = 1 / (deviation * source.scale)
        self.scaling = np.array([gain, source.zero_point - mean * gain], np.float32)
        self._step = result.scale * unit
        self._origin = (origin - result.zero_point * self._step).tolist()
        self._invoke = network.invoke

    def answer(self) -> list[float]:
        """In pixels of the 64x64 face."""
        self._invoke()
        step = self._step
        return [origin + stored * step for origin, stored in zip(self._origin, self._output.tolist(), strict=False)]
