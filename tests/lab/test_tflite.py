import json
import subprocess

import numpy as np

from edge_eyes.methods.cascade.layout import Output
from edge_eyes.models.bundle import builtin_path
from edge_eyes.runtime.network import Network
from edge_eyes_lab.cascade.net import Net
from edge_eyes_lab.cascade.outputs import with_copies
from edge_eyes_lab.inference import predict
from edge_eyes_lab.layers import Graph, Layer
from edge_eyes_lab.tflite import export_int8, read_graph


def chain(random, *shapes):
    def normal(deviation, shape):
        return random.normal(0, deviation, shape).astype(np.float32)

    return [Layer(normal(np.prod(shape[1:]) ** -0.5, shape), normal(0.1, shape[0]), *rest) for shape, *rest in shapes]


def two_branches(random):
    eyes, face = (chain(random, ((8, 4, 4, 1), "relu", 2), ((16, 72), "relu", 1)) for _ in range(2))
    samples = [random.normal(size=(200, batch, 8, 8, 1)).astype(np.float32) for batch in (2, 1)]
    return Graph([eyes, face], chain(random, ((16, 48), "relu", 1), ((4, 16), "none", 1))), samples


def test_int8_graphs_match_their_floats_and_read_back():
    random = np.random.default_rng(0)
    layers = chain(random, ((8, 3, 3, 1), "relu", 2), ((16, 128), "tanh", 1), ((4, 32), "none", 1))
    for graph, samples in (Graph([layers], []), [random.normal(size=(100, 2, 9, 9, 1))]), two_branches(random):
        first = [values[:1] for values in samples]
        content, expected = export_int8(graph, samples), graph.run(first)
        np.testing.assert_allclose(predict(Network(content), *(values[0] for values in first)), expected, atol=0.05)
        np.testing.assert_allclose(read_graph(content).run(first), expected, atol=0.02)


def test_pytorch_computes_the_same_graph():
    graph, samples = two_branches(np.random.default_rng(1))
    np.testing.assert_allclose(Net(graph, [1] * 4).eval().predict(samples), graph.run(samples), atol=1e-4)


def test_a_graph_that_was_read_keeps_its_ranges_whatever_the_samples():
    graph, samples = two_branches(np.random.default_rng(2))
    content = export_int8(graph, samples)
    again = export_int8(read_graph(content), [values / 50 for values in samples])
    inputs = [values[0] for values in samples]
    np.testing.assert_array_equal(predict(Network(again), *inputs), predict(Network(content), *inputs))


def test_copies_of_an_output_resolve_less_than_an_int8_step():
    graph = Graph([[Layer(np.full((1, 1), 0.02, np.float32), np.zeros(1, np.float32))]], [])
    samples = np.linspace(-1, 1, 200).reshape(-1, 1, 1)
    network = Network(export_int8(with_copies(graph, [Output("yaw", 1)] * 5), [samples], output_limit=1))
    errors = [predict(network, value).mean() - 0.02 * value.item() for value in samples]
    assert np.abs(errors).max() < 0.15 / 127


OLD_RUNTIME = """
import json, sys, numpy
from tflite_runtime.interpreter import Interpreter
for path, values in json.load(sys.stdin):
    interpreter = Interpreter(path)
    interpreter.allocate_tensors()
    for details, each in zip(interpreter.get_input_details(), values):
        interpreter.set_tensor(details["index"], numpy.int8(each))
    interpreter.invoke()
    print(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).tolist())
"""


def test_tflite_runtime_agrees_with_litert_on_every_built_in_network(other_python):
    python = other_python("TFLITE_RUNTIME_PYTHON", "tflite-runtime")
    networks = {str(path): Network(path.read_bytes()) for path in builtin_path("cascade").parent.glob("*/*.tflite")}
    for tensor in (tensor for network in networks.values() for tensor in network.inputs):
        tensor.values[...] = np.random.default_rng(0).normal(tensor.zero_point, 20, tensor.values.shape).clip(-128, 127)
    request = json.dumps(
        [(path, [each.values.tolist() for each in network.inputs]) for path, network in networks.items()]
    )
    answers = subprocess.run([python, "-c", OLD_RUNTIME], input=request, capture_output=True, text=True, check=True)
    for network, answer in zip(networks.values(), answers.stdout.splitlines(), strict=True):
        network.invoke()
        np.testing.assert_allclose(json.loads(answer), network.output.values, atol=2)
