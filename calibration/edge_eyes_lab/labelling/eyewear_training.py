"""Trains the eyewear network from examples among FairFace's training faces, and then from its own sure answers."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from edge_eyes.measure.labels import read_labels
from edge_eyes.sources.images import read_picture
from edge_eyes_lab.labelling.eyewear import KINDS, EyewearNetwork, eye_band
from edge_eyes_lab.labelling.number_lists import read_numbers

ROUNDS = (400, 600, 900)  # steps
# For each of KINDS:
EXAMPLES_PER_BATCH = (12, 10, 10)
OWN_ANSWERS_PER_BATCH = (20, 8, 4)
SURE = (0.8, 0.9, 0.95)


def train(bands: NDArray[np.uint8], kinds: NDArray[np.int64], rounds: Sequence[int] = ROUNDS) -> EyewearNetwork:
    """`kinds` has each band's place in KINDS, or -1 where it is not an example. Every kind needs an example."""
    torch.manual_seed(0)
    network = EyewearNetwork()
    examples = [(np.flatnonzero(kinds == kind), kind, count) for kind, count in enumerate(EXAMPLES_PER_BATCH)]
    _fit(network, bands, examples, rounds[0])
    for steps in rounds[1:]:
        sure = (network.probabilities(bands) > SURE) & (kinds < 0)[:, None]
        own = [(np.flatnonzero(sure[:, kind]), kind, count) for kind, count in enumerate(OWN_ANSWERS_PER_BATCH)]
        _fit(network, bands, examples + [pool for pool in own if len(pool[0])], steps)
    return network


def _fit(
    network: EyewearNetwork, bands: NDArray[np.uint8], pools: list[tuple[NDArray[np.intp], int, int]], steps: int
) -> None:
    """Each pool is (rows, their kind, how many of them go into a batch)."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps)
    targets = torch.tensor([kind for _, kind, count in pools for _ in range(count)])
    network.train()
    for _ in range(steps):
        batch = np.concatenate([bands[rows[torch.randint(len(rows), (count,)).numpy()]] for rows, _, count in pools])
        logits = network(_augment(torch.from_numpy(batch)[:, None].float()))
        optimiser.zero_grad()
        torch.autograd.backward(functional.cross_entropy(logits, targets, label_smoothing=0.01))
        optimiser.step()
        schedule.step()
    network.eval()


def _augment(bands: torch.Tensor) -> torch.Tensor:
    """Mirrors half of them, and varies place, shape and gamma."""
    count = len(bands)
    matrices = torch.eye(2, 3) + 0.05 * torch.randn(count, 2, 3)
    matrices[:, :, 0] *= torch.randint(2, (count, 1)) * 2 - 1
    grid = functional.affine_grid(matrices, list(bands.shape), align_corners=False)
    moved = functional.grid_sample(bands, grid, padding_mode="border", align_corners=False)
    return 255 * (moved / 255).pow(torch.exp(0.3 * torch.randn(count, 1, 1, 1)))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER", help="FairFace's labelled training faces")
    parser.add_argument("--examples", type=Path, required=True, metavar="DIR", help="holds eyewear-KIND.txt")
    parser.add_argument("--out", type=Path, required=True, metavar="NPZ", help="the weights")
    arguments = parser.parse_args(argv)
    torch.set_num_threads(1)
    lists = [read_numbers(arguments.examples / f"eyewear-{name}.txt") for name in KINDS]
    examples = {stem: kind for kind, stems in enumerate(lists) for stem in stems}
    bands, kinds = [], []
    for labels in map(read_labels, arguments.folders):
        mouths = labels.columns("right_mouth_x", "right_mouth_y", "left_mouth_x", "left_mouth_y").reshape(-1, 2, 2)
        for image, pupils, mouth in zip(labels.images, labels.pupils(), mouths, strict=True):
            bands.append(eye_band(read_picture(image), pupils, mouth))
            kinds.append(examples.get(image.stem, -1))
    if not set(kinds) >= set(range(len(KINDS))):
        parser.error(f"the folders need an example of each of {', '.join(KINDS)}")
    train(np.stack(bands), np.array(kinds)).save(arguments.out)


if __name__ == "__main__":
    main()
