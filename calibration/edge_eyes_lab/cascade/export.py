"""Writes a run's networks as an int8 bundle, and measures what the rounding costs."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edge_eyes.methods.cascade.layout import Layout
from edge_eyes.methods.cascade.method import Cascade
from edge_eyes.methods.cascade.stage import Stage
from edge_eyes.methods.locator import Locator
from edge_eyes.models.bundle import Bundle, load_bundle, save_bundle
from edge_eyes.runtime.network import Network
from edge_eyes_lab.cascade.outputs import outputs_of, with_copies
from edge_eyes_lab.cascade.trained import Trained, load_trained
from edge_eyes_lab.cascade.unfolded import for_stored_inputs, stored_inputs
from edge_eyes_lab.inference import predict
from edge_eyes_lab.tflite import export_int8


def load_for_export(run: Path, layout: Layout, name: str) -> Trained:
    """With the outputs that its file will have."""
    trained = load_trained(run, name)
    return trained._replace(graph=with_copies(trained.graph, outputs_of(layout, name)))


def export_bundle(networks: Mapping[str, Trained], layout: Layout, folder: Path, version: str) -> Bundle:
    files = {
        f"{name}.tflite": export_int8(*_as_stored(trained, layout, name), output_limit=1.0)
        for name, trained in networks.items()
    }
    save_bundle(folder, "cascade", version, layout.to_settings(), files)
    return load_bundle(folder)


def rounding_error(trained: Trained, bundle: Bundle, name: str) -> float:
    """The mean difference between float and int8 outputs, as a share of their range."""
    network, samples = Network(bundle.files[f"{name}.tflite"]), [values[:512] for values in trained.samples]
    stored = stored_inputs(samples, Layout.from_settings(bundle.settings), name)
    rounded = [predict(network, *inputs) for inputs in zip(*stored, strict=True)]
    return float(np.abs(np.ravel(rounded) - trained.graph.run(samples).clip(-1, 1).ravel()).mean() / 2)


def float_locator(networks: Mapping[str, Trained], bundle: Bundle) -> Locator:
    """The bundle with its rounding taken out. The finder only proposes, and stays int8."""
    locator, layout = Locator(bundle, "builtin"), Layout.from_settings(bundle.settings)
    locator.cascade = Cascade(layout, bundle.files, make_stage=partial(_FloatStage, networks))
    return locator


def _as_stored(trained: Trained, layout: Layout, name: str) -> Trained:
    return Trained(for_stored_inputs(trained.graph, layout, name), stored_inputs(trained.samples, layout, name))


class _FloatStage(Stage):
    """The device's stage with its rounding taken out."""

    def __init__(self, networks: Mapping[str, Trained], name: str, *others: Any) -> None:
        super().__init__(name, *others)
        graph, inputs = networks[name].graph, [np.zeros(source.shape, np.float32) for source in self.layout.inputs]
        self.patches["scratch"] = [patch.ctypes.data for batch in inputs for patch in batch]
        # An answer is its tensor times its gains. With a tensor of ones, the gains can carry any float.
        units, self.network.output.values[...] = self.outputs["gain"] / self.network.output.scale, 1

        def invoke() -> None:
            self.outputs["gain"] = units * graph.run([batch[None] for batch in inputs]).ravel()

        self.network.invoke = invoke
