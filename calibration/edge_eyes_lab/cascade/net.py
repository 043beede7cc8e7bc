"""A chain of convolutions and dense layers in PyTorch, and its passage to and from plain layers."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval, fuse_linear_bn_eval

from edge_eyes_lab.cascade.portraits import Array
from edge_eyes_lab.cascade.recipe import JOIN, Recipe
from edge_eyes_lab.tflite import Layer

# bfloat16 halves the time where the CPU has it, and is far slower where it has not.
_HAS_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()


class Net(nn.Module):
    """Takes and gives channels-last arrays, as TFLite does."""

    def __init__(self, layers: Sequence[Layer], units: Sequence[float], normalised: bool) -> None:
        super().__init__()
        self.steps = nn.ModuleList(_module_of(layer) for layer in layers)
        self.norms = nn.ModuleList(_norm_for(layer) if normalised else nn.Identity() for layer in layers[:-1])
        self.units = torch.tensor(units)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if values.ndim == 4:
            values = values.permute(0, 3, 1, 2)
        with torch.autocast("cpu", torch.bfloat16, enabled=_HAS_BFLOAT16 and self.training):
            for step, norm in zip(self.steps, self.norms, strict=False):
                values = torch.relu_(norm(step(_fit(values, step))))
        values = self.steps[-1](_fit(values.float(), self.steps[-1]))
        values = values.permute(0, 2, 3, 1) if values.ndim == 4 else values.reshape(-1, len(self.units))
        return torch.mul(values, self.units)

    def predict(self, values: Array) -> Array:
        was_training = self.training
        with torch.no_grad():
            outputs: Array = self.eval()(torch.from_numpy(values)).numpy()
        self.train(was_training)
        return outputs

    def layers(self) -> list[Layer]:
        """With batch normalisation folded into the weights."""
        self.eval()
        layers = []
        for step, norm in zip(self.steps, [*self.norms, None], strict=True):
            if isinstance(step, nn.Conv2d):
                convolution = fuse_conv_bn_eval(step, norm) if isinstance(norm, nn.BatchNorm2d) else step
                weights, bias, stride = convolution.weight.permute(0, 2, 3, 1), convolution.bias, step.stride[0]
            else:
                assert isinstance(step, nn.Linear)
                dense = fuse_linear_bn_eval(step, norm) if isinstance(norm, nn.BatchNorm1d) else step
                weights, bias, stride = dense.weight, dense.bias, 1
            assert bias is not None
            layers.append(
                Layer(weights.detach().numpy(), bias.detach().numpy(), "none" if norm is None else "relu", stride)
            )
        return layers


def random_layers(recipe: Recipe, random: np.random.Generator) -> list[Layer]:
    values = np.zeros((1, *recipe.view.input_shape), np.float32)
    outputs = len(recipe.view.units) * (2 if JOIN in recipe.hidden else 1)
    # A network of convolutions alone ends in one, so that it can slide over a whole picture.
    last = outputs if isinstance(recipe.hidden[-1], int) else (outputs, 1, 1)
    layers = []
    for step in (*recipe.hidden, last):
        if step == JOIN:
            values = np.tile(values.reshape(1, -1), 2)
            continue
        shape = (step, values.size) if isinstance(step, int) else (step[0], step[1], step[1], values.shape[-1])
        weights = random.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
        layers.append(Layer(weights, np.zeros(shape[0], np.float32), "relu", 1 if isinstance(step, int) else step[2]))
        values = layers[-1].weigh(values)
    return [*layers[:-1], layers[-1]._replace(weights=layers[-1].weights * 0.05, activation="none")]


def _module_of(layer: Layer) -> nn.Module:
    weights = torch.tensor(layer.weights)
    module: nn.Linear | nn.Conv2d
    if weights.ndim == 2:
        module = nn.Linear(weights.shape[1], len(weights))
    else:
        module, weights = (
            nn.Conv2d(weights.shape[3], len(weights), weights.shape[1], layer.stride),
            weights.permute(0, 3, 1, 2),
        )
    module.weight, module.bias = nn.Parameter(weights), nn.Parameter(torch.tensor(layer.bias))
    return module


def _norm_for(layer: Layer) -> nn.Module:
    return (nn.BatchNorm1d if layer.weights.ndim == 2 else nn.BatchNorm2d)(len(layer.weights), momentum=0.02)


def _fit(values: torch.Tensor, step: nn.Module) -> torch.Tensor:
    if not isinstance(step, nn.Linear):
        return values
    return (values.permute(0, 2, 3, 1) if values.ndim == 4 else values).reshape(-1, step.in_features)
