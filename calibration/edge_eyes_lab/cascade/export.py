"""Writes a run's networks as an int8 bundle, and measures what the rounding costs."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edge_eyes.measure.evaluation import collect_answers, errors_of
from edge_eyes.measure.labels import Labels
from edge_eyes.methods.cascade import kernels
from edge_eyes.methods.cascade.layout import Layout
from edge_eyes.methods.cascade.method import Cascade
from edge_eyes.methods.cascade.stage import Looker, Stage
from edge_eyes.methods.landmarks import Landmarks
from edge_eyes.methods.locator import Locator
from edge_eyes.models.bundle import Bundle, load_bundle, save_bundle
from edge_eyes.picture import Picture
from edge_eyes.runtime.network import Network
from edge_eyes.single_image import faces_in
from edge_eyes_lab.cascade.format1 import BATCHES
from edge_eyes_lab.cascade.recipe import THRESHOLDS
from edge_eyes_lab.cascade.trained import Trained
from edge_eyes_lab.inference import predict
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
    batches = trained.samples[:512].reshape(-1, *network.inputs[0].values.shape)
    exact = run_float(trained.layers, trained.samples[:512]).clip(-1, 1)
    return float(np.abs(np.ravel([predict(network, batch) for batch in batches]) - exact.ravel()).mean() / 2)


def compare_end_to_end(networks: Mapping[str, Trained], bundle: Bundle, labels: Labels) -> dict[str, Array]:
    """Each picture's error with float and with int8 networks. The finder only proposes, and is int8 in both."""
    locators = {"float": Locator(bundle, "builtin"), "int8": Locator(bundle, "builtin")}
    layout = Layout.from_settings(bundle.settings)
    locators["float"].cascade = Cascade(layout, bundle.files, make_stage=partial(_FloatStage, networks))
    errors = {}
    for name, locator in locators.items():
        answers = collect_answers(labels, partial(faces_in, locator))
        errors[name] = errors_of(labels, answers.faces)
    return errors


class _FloatStage(Stage):
    """The device's stage with its rounding taken out."""

    def __init__(self, networks: Mapping[str, Trained], name: str, *others: Any) -> None:
        super().__init__(name, *others)
        self._layers = networks[name].layers

    def looker(self, plan: kernels.Records) -> Looker:
        inputs = [np.zeros(source.shape, np.float32) for source in self.layout.inputs]
        fields, gains = self.outputs["field"], self.outputs["gain"] / self.network.output.scale

        def look(pixels: Picture, landmarks: Landmarks) -> tuple[float, float]:
            for patch, values in zip(self.patches, (one for batch in inputs for one in batch[..., 0]), strict=True):
                kernels.sample_one(pixels, landmarks[0], patch, plan["zoom"].item(), values)
            answer = np.full(kernels.ANSWER.itemsize // 8, np.nan)
            answer[fields] = np.bincount(fields, run_float(self._layers, *inputs).ravel() * gains)[fields]
            plan["answer"] = answer.view(kernels.ANSWER)
            return answer[0], kernels.apply_answer(plan[0], landmarks[0])

        return look
