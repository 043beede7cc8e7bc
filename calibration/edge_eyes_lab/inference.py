"""Runs an exported int8 network on real values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_eyes.runtime.network import Network


def predict(network: Network, *values: NDArray[Any]) -> NDArray[np.float32]:
    """Quantise `values`, one array for each input, run the network, and return its outputs as real values."""
    for tensor, real in zip(network.inputs, values, strict=True):
        tensor.values[...] = np.rint(real / tensor.scale + tensor.zero_point).clip(-128, 127)
    network.invoke()
    return ((network.output.values - network.output.zero_point) * network.output.scale).astype(np.float32)
