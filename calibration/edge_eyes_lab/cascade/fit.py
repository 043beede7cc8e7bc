"""The training loop of one network. Stopped and resumed, it ends exactly as it would have."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import trange

from edge_eyes_lab.cascade.answers import LOGITS, PAIRS
from edge_eyes_lab.cascade.net import Net
from edge_eyes_lab.cascade.tasks import Batch, Task

MINE_EVERY, SAVE_EVERY = 16, 500
WARMING, SETTLING = 0.02, 0.02  # shares of the steps; the last ones run at full precision
HEAD_SHARE = 0.25  # of the learning rate, for the last layer


class Loss:
    """Cross-entropy for scores, distance for points and gazes, and absolute error for the rest."""

    def __init__(self, names: Sequence[str]) -> None:
        pairs = [
            (index, names.index(name.removesuffix(first) + second))
            for index, name in enumerate(names)
            for first, second in PAIRS.items()
            if f"_{name}".endswith(f"_{first}")
        ]
        self.logits = [index for index, name in enumerate(names) if name.endswith(LOGITS)]
        self._is_logit = torch.zeros(len(names), dtype=torch.bool)
        self._is_logit[self.logits] = True
        # Sums the squared errors of each pair into its first column.
        self._pairing = torch.diag(1 - self._is_logit.float())
        for first, second in pairs:
            self._pairing[second, second], self._pairing[second, first] = 0, 1

    def __call__(self, outputs: torch.Tensor, batch: Batch) -> torch.Tensor:
        answers, weights = torch.from_numpy(batch.answers), torch.from_numpy(batch.weights)
        scores = binary_cross_entropy_with_logits(outputs, answers, reduction="none")
        distances = ((outputs - answers).square() @ self._pairing + 1e-6).sqrt()
        return (torch.where(self._is_logit, scores, distances) * weights).sum() / len(outputs)


def optimisers_for(net: Net, rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the hidden layers: networks this small learn several times faster by it than by Adam."""
    hidden, biases = [step.weights for step in net.hidden], [step.bias for step in net.hidden]
    groups: list[dict[str, Any]] = [{"params": biases}, {"params": net.head.parameters(), "lr": rate * HEAD_SHARE}]
    return [
        torch.optim.Muon(hidden, rate, weight_decay=0.04, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(groups, rate, betas=(0.9, 0.99), weight_decay=0, fused=True),
    ]


def fit(
    net: Net,
    task: Task,
    optimisers: Sequence[torch.optim.Optimizer],
    steps: int,
    seed: int,
    checkpoint: Path,
    teacher: Net | None = None,
) -> None:
    """The `teacher` supplies the answers that the labels do not."""
    peaks = [[group["lr"] for group in optimiser.param_groups] for optimiser in optimisers]
    loss_of, done, recent = Loss(task.names), 0, []
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        net.load_state_dict(saved["net"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        done, task.hard = saved["done"], saved["hard"].numpy()
    with trange(done, steps, initial=done, total=steps, desc=checkpoint.stem, mininterval=5) as progress:
        for step in progress:
            random = np.random.default_rng([seed, step])
            net.train(step < (1 - SETTLING) * steps)
            if step % MINE_EVERY == MINE_EVERY - 1:
                task.mine(net.predict, random)
            batch = task.batch(random)
            batch = _completed(batch, loss_of.logits, teacher) if teacher else batch
            loss = loss_of(net([torch.from_numpy(values) for values in batch.inputs]).flatten(1), batch)
            net.zero_grad()
            torch.autograd.backward(loss)
            share = min((step + 1) / (WARMING * steps), (steps - step) / ((1 - WARMING) * steps), 1)
            for optimiser, rates in zip(optimisers, peaks, strict=True):
                for group, rate in zip(optimiser.param_groups, rates, strict=True):
                    group["lr"] = rate * share
                optimiser.step()
            recent.append(loss.item())
            if (step + 1) % SAVE_EVERY == 0 or step + 1 == steps:
                progress.set_postfix(loss=f"{np.mean(recent):.3f}", refresh=False)
                recent.clear()
                state = {"net": net.state_dict(), "optimisers": [each.state_dict() for each in optimisers]}
                unfinished = checkpoint.with_suffix(".part")
                torch.save({**state, "done": step + 1, "hard": torch.from_numpy(task.hard)}, unfinished)
                unfinished.replace(checkpoint)


def _completed(batch: Batch, logits: list[int], teacher: Net) -> Batch:
    taught = teacher.predict(batch.inputs)
    taught[:, logits] = 1 / (1 + np.exp(-taught[:, logits].clip(-30, 30)))
    weights = 1 / teacher.units.numpy()
    weights[logits] = 1
    unknown = (batch.weights == 0) & (batch.answers[:, :1] > 0)
    return Batch(batch.inputs, np.where(unknown, taught, batch.answers), np.where(unknown, weights, batch.weights))
