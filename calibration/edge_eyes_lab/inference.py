"""Runs an exported int8 network on real values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_eyes.runtime.network import Network


def predict(network: Network, values: NDArray[Any]) -> NDArray[np.float32]:
    """Quantise `values`, run the network, and return its outputs as real values."""
    network.input[...] = np.rint(values / network.input_scale + network.input_zero_point).clip(-128, 127)
    network.invoke()
    return ((network.output - network.output_zero_point) * network.output_scale).astype(np.float32)
