"""A trained float network as a run folder stores it: plain arrays, readable without PyTorch."""

import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_eyes.errors import InputError
from edge_eyes_lab.arrays import Array
from edge_eyes_lab.layers import Graph, Layer


class Trained(NamedTuple):
    graph: Graph  # with one output for each name
    samples: list[Array]  # representative values of each input, for calibration


def trained_path(run: Path, name: str) -> Path:
    return run / f"{name}.npz"


def save_trained(run: Path, name: str, trained: Trained) -> None:
    chains = [*trained.graph.branches, trained.graph.trunk]
    arrays: dict[str, Any] = {"chains": json.dumps([[layer[2:] for layer in chain] for chain in chains])}
    arrays |= {f"samples{index}": values for index, values in enumerate(trained.samples)}
    for number, chain in enumerate(chains):
        for index, layer in enumerate(chain):
            arrays |= {f"weights{number}.{index}": layer.weights, f"bias{number}.{index}": layer.bias}
    unfinished = run / f"{name}.part.npz"
    np.savez(unfinished, **arrays)
    unfinished.replace(trained_path(run, name))


def load_trained(run: Path, name: str) -> Trained:
    path = trained_path(run, name)
    if not path.exists():
        raise InputError(f"{run} has no trained {name} network: run edge-eyes-lab train to its end")
    try:
        with np.load(path) as arrays:
            *branches, trunk = (
                [
                    Layer(arrays[f"weights{number}.{i}"], arrays[f"bias{number}.{i}"], *rest)
                    for i, rest in enumerate(chain)
                ]
                for number, chain in enumerate(json.loads(str(arrays["chains"])))
            )
            return Trained(Graph(branches, trunk), [arrays[f"samples{index}"] for index in range(len(branches))])
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged: delete it and run edge-eyes-lab train again") from error
