"""Draws cumulative error curves."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from edge_eyes.measure.scoring import THRESHOLDS, percent_within

CREATOR = "edge-eyes error curve"
MOST_BYTES = 2**24


def plot_error_curves(
    path: Path,
    title: str,
    curves: Mapping[str, NDArray[np.float64]],
    published: Mapping[str, Mapping[float, float]] | None = None,
) -> None:
    """`published` marks percentages by threshold, in the colour of the curve of the same name."""
    figure = Figure(figsize=(7, 4.5), dpi=110, layout="constrained")
    axes = figure.add_subplot()
    limits = np.linspace(0, THRESHOLDS[-1], 251).tolist()
    for name, errors in curves.items():
        label = " " + name.replace("$", r"\$")  # to matplotlib, $ starts maths and a leading _ hides a label
        (line,) = axes.plot(limits, percent_within(errors, limits), label=label)
        if marks := (published or {}).get(name):
            axes.plot(list(marks), list(marks.values()), "x", color=line.get_color(), clip_on=False)
    if published:
        axes.plot([], [], "kx", label=" published")
    axes.set(xlim=(0, THRESHOLDS[-1]), ylim=(0, 101), xticks=[0, *THRESHOLDS, 0.15, 0.20])
    axes.set(xlabel="error of the worse pupil, in eye distances", ylabel="% of faces within it")
    axes.set_title(title, parse_math=False)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, metadata={"Creator": CREATOR})


def is_error_curve(path: Path) -> bool:
    """Whether this module drew the file."""
    return path.stat().st_size < MOST_BYTES and CREATOR.encode() in path.read_bytes()
