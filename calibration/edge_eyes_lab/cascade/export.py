"""Writes a run's networks as an int8 bundle, and measures what the rounding costs."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edge_eyes.measure.evaluation import collect_answers, errors_of
from edge_eyes.measure.labels import Labels
from edge_eyes.methods.cascade import kernels as cascade_kernels
from edge_eyes.methods.cascade.layout import BATCHES
from edge_eyes.methods.cascade.method import Stage
from edge_eyes.methods.landmarks import Landmarks
from edge_eyes.methods.locator import Locator
from edge_eyes.models.bundle import Bundle, load_bundle, save_bundle
from edge_eyes.picture import Picture
from edge_eyes.runtime.network import Network
from edge_eyes.single_image import faces_in
from edge_eyes_lab.cascade.recipe import THRESHOLDS
from edge_eyes_lab.cascade.trained import Trained
from edge_eyes_lab.inference import predict
from edge_eyes_lab.jit import kernel
from edge_eyes_lab.tflite import Array, export_int8, run_float


def export_bundle(networks: Mapping[str, Trained], folder: Path, version: str) -> Bundle:
    files = {
        f"{name}.tflite": export_int8(trained.layers, trained.samples, BATCHES[name], output_limit=1.0)
        for name, trained in networks.items()
    }
    views = {name: trained.view._asdict() for name, trained in networks.items()}
    save_bundle(folder, "cascade", version, {"views": views, "thresholds": THRESHOLDS._asdict()}, files)
    return load_bundle(folder)


def rounding_error(trained: Trained, content: bytes) -> float:
    """The mean difference between float and int8 outputs, as a share of their range."""
    network = Network(content)
    batches = trained.samples[:512].reshape(-1, *network.input.shape)
    exact = run_float(trained.layers, trained.samples[:512]).clip(-1, 1)
    return float(np.abs(np.ravel([predict(network, batch) for batch in batches]) - exact.ravel()).mean() / 2)


def compare_end_to_end(networks: Mapping[str, Trained], bundle: Bundle, labels: Labels) -> dict[str, Array]:
    """Each picture's error with float and with int8 networks. The finder only proposes, and is int8 in both."""
    locators = {"float": Locator(bundle, "builtin"), "int8": Locator(bundle, "builtin")}
    cascade = locators["float"].cascade
    cascade.face, cascade.coarse, cascade.fine = (
        _FloatStage(bundle, name, networks[name]) for name in ("face", "coarse", "fine")
    )
    errors = {}
    for name, locator in locators.items():
        answers = collect_answers(labels, partial(faces_in, locator))
        errors[name] = errors_of(labels, answers.faces)
    return errors


class _FloatStage(Stage):
    """The device's stage with its rounding taken out."""

    def __init__(self, bundle: Bundle, name: str, trained: Trained) -> None:
        super().__init__(bundle, name)
        self._trained = trained
        self._inputs = np.zeros((BATCHES[name], *trained.view.input_shape), np.float32)
        self._said = np.zeros((BATCHES[name], len(trained.view.units)))
        take: Any = cascade_kernels.take_face if name == "face" else cascade_kernels.take_eyes
        self.take = partial(kernel(take.py_func), self._said, np.array(trained.view.units))
        self.look, self.invoke = self._look, self._invoke

    def _look(self, pixels: Picture, landmarks: Landmarks) -> None:
        pitch = self._trained.view.width / self._trained.view.columns
        for index, patch in enumerate(self._inputs[..., 0]):
            cascade_kernels.sample_view(pixels, landmarks, pitch, index, len(self._inputs), patch)

    def _invoke(self) -> None:
        self._said[...] = run_float(self._trained.layers, self._inputs).reshape(self._said.shape)
