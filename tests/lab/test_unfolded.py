from dataclasses import replace

import numpy as np
import pytest

from edge_eyes.methods.cascade.layout import Look
from edge_eyes.methods.cascade.stage import Stage
from edge_eyes.methods.geometry import Place
from edge_eyes.methods.landmarks import landmarks_at
from edge_eyes.methods.registry import builtin_bundle
from edge_eyes.sources.demo import demo_frame
from edge_eyes_lab.cascade.recipe import LAYOUT
from edge_eyes_lab.cascade.unfolded import for_patches, for_stored_inputs, stored_inputs
from edge_eyes_lab.tflite import export_int8, read_graph


@pytest.mark.parametrize("name", LAYOUT.networks)
def test_a_network_answers_the_same_on_patches_and_on_their_windows(name):
    layout, random = LAYOUT.networks[name], np.random.default_rng(0)
    graph = for_patches(read_graph(builtin_bundle("cascade").files[f"{name}.tflite"]), LAYOUT, name)
    patches = [random.normal(size=(8, *source.shape)).astype(np.float32) for source in layout.inputs]
    plain = replace(layout, inputs=tuple(replace(source, unfolded=False) for source in layout.inputs))
    unfolded = export_int8(for_stored_inputs(graph, LAYOUT, name), stored_inputs(patches, LAYOUT, name))
    answers = []
    for stage in (Stage(name, plain, export_int8(graph, patches), 0), Stage(name, layout, unfolded, 0)):
        stage.looker(stage.plan(Look(name)))(demo_frame(0), landmarks_at(Place(160.0, 110.0, 45.0, 0.1)))
        answers.append(stage.network.output.values.copy())
    assert answers[0].std() > 5
    np.testing.assert_array_equal(*answers)
