"""A tansig perceptron with standardised inputs and outputs, and its training."""

import copy
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm import trange

from edge_eyes.runtime.sampling import Floats
from edge_eyes_lab.layers import Graph, Layer, run_float
from edge_eyes_lab.tflite import export_int8

HELD_OUT = 0.3  # of the samples, as in the paper; they choose the best weights
BATCH = 256
PEAK_RATE = 4e-3
WEIGHT_DECAY = 0.05
CHECKS = 30


class Perceptron(NamedTuple):
    layers: list[Layer]
    input_mean: Floats
    input_deviation: Floats
    output_mean: Floats
    output_deviation: float
    representative: Floats  # standardised inputs, for int8 calibration

    @property
    def parameters(self) -> int:
        return sum(layer.weights.size + layer.bias.size for layer in self.layers)

    def standardise(self, inputs: Floats) -> Floats:
        return (inputs - self.input_mean) / self.input_deviation

    def predict(self, inputs: Floats) -> Floats:
        return np.asarray(run_float(self.layers, self.standardise(inputs)) * self.output_deviation + self.output_mean)

    def export(self) -> tuple[bytes, dict[str, Any]]:
        """The int8 network, and its entry in the bundle's settings."""
        names = ("input_mean", "input_deviation", "output_mean", "output_deviation")
        settings = {name: np.asarray(getattr(self, name), np.float64).round(4).tolist() for name in names}
        return export_int8(Graph([self.layers], []), [self.representative[:, None]]), settings


def fit_perceptron(inputs: Floats, targets: Floats, hidden: Sequence[int], steps: int, seed: int) -> Perceptron:
    torch.set_num_threads(1)  # networks this small only lose by more, and the result stays repeatable
    torch.manual_seed(seed)
    input_mean, input_deviation = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-3)
    output_mean = targets.mean(axis=0)
    output_deviation = float((targets - output_mean).std()) + 1e-3
    untrained = Perceptron([], input_mean, input_deviation, output_mean, output_deviation, inputs)
    standardised = untrained.standardise(inputs)
    sizes = [inputs.shape[1], *hidden, targets.shape[1]]
    dense = [torch.nn.Linear(*pair) for pair in itertools.pairwise(sizes)]
    network = torch.nn.Sequential(*[part for layer in dense for part in (layer, torch.nn.Tanh())][:-1])
    wanted = torch.from_numpy((targets - output_mean) / np.float32(output_deviation))
    _descend(network, torch.from_numpy(standardised), wanted, steps, "-".join(map(str, hidden)))
    layers = [Layer(layer.weight.detach().numpy(), layer.bias.detach().numpy(), "tanh") for layer in dense]
    layers[-1] = layers[-1]._replace(activation="none")
    return untrained._replace(layers=layers, representative=standardised[:10_000].copy())


def _loss(found: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """Huber's: under squared error, a few wrong face boxes would outweigh all the rest."""
    return torch.nn.functional.smooth_l1_loss(found, wanted, beta=0.1)


def _descend(network: torch.nn.Module, inputs: torch.Tensor, targets: torch.Tensor, steps: int, name: str) -> None:
    kept = round(len(inputs) * (1 - HELD_OUT))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, PEAK_RATE, total_steps=steps + 1, pct_start=0.1)
    best_loss, best_weights = math.inf, network.state_dict()
    for step in trange(1, steps + 1, desc=f"training {name}", disable=None):
        batch = torch.randint(kept, (BATCH,))
        optimiser.zero_grad()
        torch.autograd.backward(_loss(network(inputs.index_select(0, batch)), targets[batch]))
        optimiser.step()
        schedule.step()
        if (steps - step) % math.ceil(steps / CHECKS) == 0:
            with torch.no_grad():
                loss = float(_loss(network(inputs[kept:]), targets[kept:]))
            if loss < best_loss:
                best_loss, best_weights = loss, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_weights)
