"""`edge-eyes-lab`: one thin module per command."""

from collections.abc import Sequence

from edge_eyes.cli.dispatch import dispatch

COMMANDS = {
    "label": "label the faces in a folder of pictures: landmarks, mouth, eyewear and gaze",
    "render": "draw 3D heads with exact labels, as a labelled folder",
    "train": "train or fine-tune the cascade's networks",
    "quantize": "calibrate trained networks to int8 and write a model bundle",
    "train-dct-mlp": "train the DCT-MLP paper's networks and write a model bundle",
    "tune-clued": "fit CLUED's settings to labelled pictures and write a model bundle",
    "reproduce": "run the DCT-MLP paper's own experiments",
}


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch("edge-eyes-lab", __name__, COMMANDS, argv)
