"""Fine-tuning that keeps what it is not taught.

A user's pictures show one person awake, and a network that trains freely on them forgets everyone else. So only the
last layer learns, only for the outputs that the pictures have examples of, and it is drawn back to where it began.
"""

from collections.abc import Sequence

import numpy as np
import torch

from edge_eyes_lab.cascade.net import Net
from edge_eyes_lab.faces.portraits import Portrait

STEPS, RATE, SCENES = 600, 3e-4, 8000
LEAST_EXAMPLES = 20  # of each of two opposite cases, such as open and shut
PULL = 0.02  # the share of the way back that each step takes


def taught_outputs(portraits: Sequence[Portrait], has_scenery: bool) -> tuple[str, ...]:
    """How the names end of the outputs that these labels can teach."""

    def has_both(values: Sequence[object], low: float, high: float) -> bool:
        known = np.reshape(np.array(values, float), (len(portraits), -1))
        return all(case.any(axis=1).sum() >= LEAST_EXAMPLES for case in (known <= low, known >= high))

    can_teach = {
        ("pupil_x", "pupil_y"): True,
        ("outer_x", "outer_y", "inner_x", "inner_y"): any(np.isfinite(each.gaps).all() for each in portraits),
        ("score",): has_scenery,
        ("_gap", "_shut"): has_both([each.shut for each in portraits], 0, 1),
        ("right_seen", "left_seen"): has_both([each.hidden for each in portraits], 0, 1),
        ("mouth_open",): has_both([each.mouth_open for each in portraits], 0.2, 0.6),
        ("gaze_yaw",): has_both([each.gaze[0] for each in portraits], -10, 10),
        ("gaze_pitch",): has_both([each.gaze[1] for each in portraits], -10, 10),
    }
    return tuple(ending for endings, is_taught in can_teach.items() if is_taught for ending in endings)


def head_optimiser(net: Net, is_taught: Sequence[bool]) -> torch.optim.Optimizer:
    net.requires_grad_(False)
    parameters = list(net.head.requires_grad_(True).parameters())
    starts = [parameter.detach().clone() for parameter in parameters]
    share_back = torch.where(torch.tensor(is_taught), PULL, 1.0)
    optimiser = torch.optim.Adam(parameters, RATE)

    def draw_back(*_: object) -> None:
        for parameter, start in zip(parameters, starts, strict=True):
            pace = optimiser.param_groups[0]["lr"] / RATE
            share = torch.where(share_back == 1, 1, share_back * pace)
            parameter.data.lerp_(start, share.reshape(-1, *[1] * (start.ndim - 1)))

    optimiser.register_step_post_hook(draw_back)
    return optimiser
