"""A trained float network as a run folder stores it: plain arrays, readable without PyTorch."""

import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_eyes.errors import InputError
from edge_eyes_lab.cascade.format1 import PatchSpec
from edge_eyes_lab.tflite import Array, Layer


class Trained(NamedTuple):
    view: PatchSpec
    layers: list[Layer]
    samples: Array  # representative inputs, for calibration


def trained_path(run: Path, name: str) -> Path:
    return run / f"{name}.npz"


def save_trained(run: Path, name: str, trained: Trained) -> None:
    shape = {"view": trained.view._asdict(), "layers": [layer[2:] for layer in trained.layers]}
    arrays: dict[str, Any] = {"shape": json.dumps(shape), "samples": trained.samples}
    for index, layer in enumerate(trained.layers):
        arrays |= {f"weights{index}": layer.weights, f"bias{index}": layer.bias}
    unfinished = run / f"{name}.part.npz"
    np.savez(unfinished, **arrays)
    unfinished.replace(trained_path(run, name))


def load_trained(run: Path, name: str) -> Trained:
    path = trained_path(run, name)
    if not path.exists():
        raise InputError(f"{run} has no trained {name} network: run edge-eyes-lab train to its end")
    try:
        with np.load(path) as arrays:
            shape = json.loads(str(arrays["shape"]))
            layers = [Layer(arrays[f"weights{i}"], arrays[f"bias{i}"], *rest) for i, rest in enumerate(shape["layers"])]
            return Trained(PatchSpec(**shape["view"]), layers, arrays["samples"])
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged: delete it and run edge-eyes-lab train again") from error
