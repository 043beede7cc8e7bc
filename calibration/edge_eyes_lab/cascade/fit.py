"""The training loop of one network. Stopped and resumed, it ends exactly as it would have."""

from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import trange

from edge_eyes_lab.cascade.lessons import Batch, Lesson
from edge_eyes_lab.cascade.net import Net

MINE_EVERY, SAVE_EVERY = 16, 500
SETTLING = 0.04  # the last steps run as the device will: batch statistics frozen, and at full precision


def fit(
    net: Net, lesson: Lesson, steps: int, peak_rate: float, seed: int, checkpoint: Path, teacher: Net | None = None
) -> None:
    """The `teacher` supplies the answers that the labels do not."""
    weights = [parameter for parameter in net.parameters() if parameter.ndim > 1]
    others = [parameter for parameter in net.parameters() if parameter.ndim == 1]
    groups = [{"params": weights, "weight_decay": 0.05}, {"params": others, "weight_decay": 0.0}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        net.load_state_dict(saved["net"])
        optimiser.load_state_dict(saved["optimiser"])
        done, lesson.hard = saved["done"], saved["hard"].numpy()
    with trange(done, steps, initial=done, total=steps, desc=checkpoint.stem, mininterval=2) as progress:
        for step in progress:
            random = np.random.default_rng([seed, step])
            net.train(step < (1 - SETTLING) * steps)
            if step % MINE_EVERY == MINE_EVERY - 1:
                lesson.mine(net.predict, random)
            for group in optimiser.param_groups:
                group["lr"] = peak_rate * min((step + 1) / (0.05 * steps), (steps - step) / (0.95 * steps))
            batch = lesson.batch(random)
            loss = _loss(net, lesson, _completed(batch, lesson, teacher) if teacher else batch)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            if (step + 1) % SAVE_EVERY == 0 or step + 1 == steps:
                progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
                state = {"net": net.state_dict(), "optimiser": optimiser.state_dict(), "done": step + 1}
                torch.save({**state, "hard": torch.from_numpy(lesson.hard)}, checkpoint.with_suffix(".part"))
                checkpoint.with_suffix(".part").replace(checkpoint)


def _completed(batch: Batch, lesson: Lesson, teacher: Net) -> Batch:
    taught, logits = teacher.predict(batch.inputs), list(lesson.logits)
    taught[:, logits] = 1 / (1 + np.exp(-taught[:, logits].clip(-30, 30)))
    weights = 1 / teacher.units.numpy()
    weights[logits] = 1
    unknown = (batch.weights == 0) & (batch.answers[:, :1] > 0)
    return Batch(batch.inputs, np.where(unknown, taught, batch.answers), np.where(unknown, weights, batch.weights))


def _loss(net: Net, lesson: Lesson, batch: Batch) -> torch.Tensor:
    """Cross-entropy for scores, distance for points, and absolute error for the rest."""
    inputs, answers, weights = map(torch.from_numpy, batch)
    outputs = net(inputs).flatten(1)
    logits, xs, ys = list(lesson.logits), list(lesson.points), [index + 1 for index in lesson.points]
    plain = [index for index in range(outputs.shape[1]) if index not in logits + xs + ys]
    errors = outputs - answers
    scores = binary_cross_entropy_with_logits(
        outputs[:, logits], answers[:, logits], weights[:, logits], reduction="sum"
    )
    distances = (errors[:, xs] ** 2 + errors[:, ys] ** 2 + 1e-6).sqrt() * weights[:, xs]
    total: torch.Tensor = scores + distances.sum() + (errors[:, plain].abs() * weights[:, plain]).sum()
    return total / len(inputs)
