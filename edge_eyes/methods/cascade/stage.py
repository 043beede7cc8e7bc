"""One of the cascade's networks, with the kernels that feed it and read it bound to its tensors."""

import math
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from edge_eyes.methods.cascade import kernels
from edge_eyes.methods.cascade.layout import EYE_OUTPUTS, OUTPUTS, SIDES, Look, NetworkLayout
from edge_eyes.methods.landmarks import EYE, Landmarks
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import unchecked
from edge_eyes.runtime.network import Network
from edge_eyes.runtime.unfolding import tensor_shape

# Takes pixels (height, width, channels), and moves the landmarks. Gives the score, and the face sizes moved.
Looker = Callable[[Picture, Landmarks], tuple[float, float]]

_CENTRES = {"face": [kernels.FACE], "eyes": [kernels.RIGHT_EYE, kernels.LEFT_EYE]}
_FIELDS = [
    *(name for name in OUTPUTS if name not in EYE_OUTPUTS),
    *(f"{s}_{f}" for s in SIDES for f in EYE.names or ()),
]


class Stage:
    """It belongs to one thread. Raises ValueError if the file is not the network that the layout describes."""

    def __init__(self, name: str, layout: NetworkLayout, content: bytes, shut_above: float) -> None:
        self.layout, self._shut_above = layout, shut_above
        network = self.network = Network(content)
        shapes = [tensor.values.shape for tensor in network.inputs]
        wanted = [(len(_CENTRES[s.on]), *tensor_shape(s.rows, s.columns, s.unfolded)) for s in layout.inputs]
        if shapes != wanted or network.output.values.size != len(layout.outputs):
            raise ValueError(f"{name}.tflite does not have the shape that its manifest says")
        if network.output.zero_point != 0:
            raise ValueError(f"{name}.tflite does not answer symmetrically about 0")
        self._scratch = np.zeros((2, max(source.rows * source.columns for source in layout.inputs)), np.float32)
        self.patches = np.array(
            [
                (
                    on,
                    source.rows,
                    source.columns,
                    source.width / source.columns,
                    source.floor,
                    source.faint,
                    source.unfolded,
                    tensor.scale,
                    tensor.zero_point,
                    patch.ctypes.data,
                    *(space.ctypes.data for space in self._scratch),
                )
                for source, tensor in zip(layout.inputs, network.inputs, strict=True)
                for on, patch in zip(_CENTRES[source.on], tensor.values, strict=True)
            ],
            kernels.PATCH,
        )
        copies = Counter(output.name for output in layout.outputs)
        self.outputs = np.array(
            [(_FIELDS.index(out.name), out.unit * network.output.scale / copies[out.name]) for out in layout.outputs],
            kernels.OUTPUT,
        )

    def plan(
        self,
        look: Look,
        *,
        least_score: float = -math.inf,
        hidden_score: float = math.inf,
        reach: float = math.inf,
        predicts: bool = False,
        scores: bool = False,
        afresh: bool = False,
    ) -> kernels.Records:
        """The record of `kernels.LOOK`, which explains the keywords. It holds addresses, so keep the stage."""
        no_answer = np.full(len(_FIELDS), np.nan).view(kernels.ANSWER)[0]
        weights = look.points, look.lids, look.pose, look.gaze
        limits = self._shut_above, least_score, hidden_score, reach
        tables = self.patches.ctypes.data, len(self.patches), self.outputs.ctypes.data, len(self.outputs)
        network = *tables, self.network.output.values.ctypes.data, id(self.network.invoke)
        return np.array([(*network, look.zoom, *weights, *limits, predicts, scores, afresh, no_answer)], kernels.LOOK)

    def sample(self, plan: kernels.Records, pixels: Picture, landmarks: Landmarks) -> None:
        """The first step of a look alone: fill the input tensors."""
        kernels.sample_inputs(plan, pixels, landmarks)

    def looker(self, plan: kernels.Records) -> Looker:
        """A function that takes this look. Its arguments are not checked."""
        look = partial(unchecked(kernels.take_look), plan)
        vars(look)["owner"] = self
        return look
