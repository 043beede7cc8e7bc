"""Tells bare eyes, clear spectacles and dark lenses apart, with a small network that sees the band of the eyes."""

import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from edge_eyes.methods.geometry import place_of
from edge_eyes.picture import Picture
from edge_eyes_lab.labelling.crops import level_crop

WEIGHTS = Path(__file__).with_name("eyewear.npz")
KINDS = ("bare", "clear", "dark")
BAND = (60, 36)  # px
FACE_SIZE = 27  # px of the band
DROP = 3  # px from the pupils down to the band's centre: lenses reach further over the cheeks than over the brows
# Dark lenses taken for open eyes teach more harm than a face left out, so the unsure band reaches far down.
IN_SIGHT, HIDDEN = 0.02, 0.9


class Eyewear(NamedTuple):
    hidden: bool | None  # by dark or mirrored lenses; None where unsure
    glasses: bool  # of any kind


def eye_band(picture: Picture, pupils: NDArray[np.float64], mouth: NDArray[np.float64]) -> Picture:
    """The grey band that the network sees, from (2, 2) pupils and (2, 2) mouth corners, the person's right first."""
    _, _, size, _ = place_of(*pupils.ravel(), *mouth.mean(axis=0))
    step = (pupils[1] - pupils[0]) / math.dist(*pupils) * size / FACE_SIZE
    band = level_crop(picture, pupils.mean(axis=0) + DROP * step[::-1] * (-1, 1), step, BAND)
    return band if band.ndim == 2 else np.asarray(cv2.cvtColor(band, cv2.COLOR_BGR2GRAY), np.uint8)


class EyewearNetwork(nn.Module):
    """(n, 1, height, width) grey levels -> (n, KINDS) logits."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, stride in ((1, 12, 1), (12, 24, 2), (24, 32, 2), (32, 32, 1), (32, 48, 2)):
            layers += [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(48, len(KINDS)))

    def forward(self, bands: torch.Tensor) -> torch.Tensor:
        # Without brightness to go by, it cannot take dark skin or a dim room for lenses.
        contrast = (bands - bands.mean((2, 3), keepdim=True)) / (bands.std((2, 3), keepdim=True) + 2)
        return torch.as_tensor(self.layers(contrast.to(memory_format=torch.channels_last)))

    @classmethod
    def load(cls, path: Path = WEIGHTS) -> "EyewearNetwork":
        network = cls()
        with np.load(path) as weights:
            network.load_state_dict({name: torch.from_numpy(values) for name, values in weights.items()})
        return network.eval()

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, **{name: values.half().numpy() for name, values in self.state_dict().items()})

    @torch.no_grad()
    def probabilities(self, bands: NDArray[np.uint8]) -> NDArray[np.float32]:
        """(n, KINDS) for (n, height, width) bands."""
        batches = torch.split(torch.from_numpy(bands)[:, None], 64)
        return torch.cat([self(batch.float()).softmax(1) for batch in batches]).numpy()

    def classify(self, band: Picture) -> Eyewear:
        """From the mean of the answers for an `eye_band` and for its mirror image."""
        bare, _, dark = self.probabilities(np.stack([band, band[:, ::-1]])).mean(axis=0)
        return Eyewear(None if IN_SIGHT <= dark <= HIDDEN else bool(dark > HIDDEN), bool(bare < 0.5))
