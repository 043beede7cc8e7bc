import json
import subprocess

import cv2
import numpy as np
import pytest
from portrait_rig import EMPTY, FRAME, PUPILS, error, placed

import edge_eyes
from edge_eyes.models.bundle import builtin_path
from edge_eyes.runtime.network import Network
from edge_eyes_lab.cascade import fit
from edge_eyes_lab.cascade.trained import load_trained
from edge_eyes_lab.cli import main
from edge_eyes_lab.inference import predict
from edge_eyes_lab.tflite import Layer, export_int8, read_layers, run_float


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """A user's own folder, with pupils as its only labels, and one without faces."""
    root, rows = tmp_path_factory.mktemp("pictures"), ["image,right_x,right_y,left_x,left_y"]
    for name in ("faces", "rooms"):
        (root / name).mkdir()
    for index in range(6):
        frame, truth = placed(zoom=0.7 + index / 5, degrees=4 * index - 10)
        cv2.imwrite(str(root / "faces" / f"{index}.png"), frame)
        cv2.imwrite(str(root / "rooms" / f"{index}.png"), FRAME[10 * index :, :70])
        rows.append(f"{index}.png," + ",".join(map(str, truth.ravel())))
    (root / "faces" / "labels.csv").write_text("\n".join(rows))
    return root


def lab(*words):
    return main([str(word) for word in words])


def test_int8_layers_match_their_floats_and_read_back():
    random = np.random.default_rng(0)
    shapes = [((8, 3, 3, 1), "relu", 2), ((16, 128), "tanh", 1), ((4, 32), "none", 1)]
    layers = [
        Layer(random.normal(0, np.prod(shape[1:]) ** -0.5, shape), random.normal(0, 0.1, shape[0]), *rest)
        for shape, *rest in shapes
    ]
    samples = random.normal(size=(200, 9, 9, 1))
    content, expected = export_int8(layers, samples, batch=2), run_float(layers, samples[:2])
    np.testing.assert_allclose(predict(Network(content), samples[:2]), expected, atol=0.05)
    np.testing.assert_allclose(run_float(read_layers(content), samples[:2]), expected, atol=0.02)


def test_fine_tuning_on_pupils_alone_gives_a_bundle_that_still_knows_lids(pictures, tmp_path, capsys):
    assert lab("train", pictures / "faces", "--from", "cascade", "--out", tmp_path / "run", "--effort", 0.01) == 0
    assert (
        lab(
            "quantize", tmp_path / "run", "--out", tmp_path / "model", "--version", "1.1", "--check", pictures / "faces"
        )
        == 0
    )
    assert [line.strip("| ").split()[-1] for line in capsys.readouterr().out.splitlines()[-2:]] == ["100.0", "100.0"]
    assert (tmp_path / "model" / "fine.tflite").read_bytes() != (builtin_path("cascade") / "fine.tflite").read_bytes()
    (face,) = edge_eyes.locate(FRAME, model=tmp_path / "model")
    assert error(face, PUPILS) < 0.03
    assert face.left_eye.closed is False
    assert edge_eyes.locate(EMPTY, model=tmp_path / "model") == []
    assert lab("quantize", tmp_path / "run", "--out", tmp_path / "model") == 1


def test_an_interrupted_run_resumes_to_the_same_networks(pictures, tmp_path, monkeypatch, capsys):
    def train(run, *more):
        return lab(
            "train",
            pictures / "faces",
            "--no-faces",
            pictures / "rooms",
            "--out",
            tmp_path / run,
            "--effort",
            1e-4,
            *more,
        )

    assert train("whole") == 0
    steps, loss = iter(range(38)), fit._loss

    def until_ctrl_c(*arguments):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return loss(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(fit, "SAVE_EVERY", 17)
        patch.setattr(fit, "_loss", until_ctrl_c)
        assert train("cut") == 130
    assert lab("quantize", tmp_path / "cut", "--out", tmp_path / "model") == 1
    assert train("cut", "--seed", 1) == 1
    assert "other settings" in capsys.readouterr().err
    assert train("cut") == 0
    for name in ("finder", "face", "coarse", "fine"):
        for whole, cut in zip(*(load_trained(tmp_path / run, name).layers for run in ("whole", "cut")), strict=True):
            np.testing.assert_array_equal(whole.weights, cut.weights)


OLD_RUNTIME = """
import json, sys, numpy
from tflite_runtime.interpreter import Interpreter
for path, values in json.load(sys.stdin):
    interpreter = Interpreter(path)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], numpy.int8(values))
    interpreter.invoke()
    print(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).tolist())
"""


def test_tflite_runtime_agrees_with_litert_on_every_built_in_network(other_python):
    python = other_python("TFLITE_RUNTIME_PYTHON", "tflite-runtime")
    networks = {str(path): Network(path.read_bytes()) for path in builtin_path("cascade").parent.glob("*/*.tflite")}
    for network in networks.values():
        network.inputs[0].values[...] = (
            np.random.default_rng(0)
            .normal(network.inputs[0].zero_point, 20, network.inputs[0].values.shape)
            .clip(-128, 127)
        )
    request = json.dumps([(path, network.inputs[0].values.tolist()) for path, network in networks.items()])
    answers = subprocess.run([python, "-c", OLD_RUNTIME], input=request, capture_output=True, text=True, check=True)
    for network, answer in zip(networks.values(), answers.stdout.splitlines(), strict=True):
        network.invoke()
        np.testing.assert_allclose(json.loads(answer), network.output.values, atol=2)
