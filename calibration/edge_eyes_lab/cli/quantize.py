"""`edge-eyes-lab quantize`"""

import argparse
from pathlib import Path

import numpy as np

from edge_eyes.errors import InputError
from edge_eyes.measure.labels import read_labels
from edge_eyes.measure.tables import format_table
from edge_eyes_lab.cascade.format1 import NETWORKS
from edge_eyes_lab.cascade.trained import load_trained
from edge_eyes_lab.tables import format_shares


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the folder that train wrote")
    parser.add_argument("--out", type=Path, required=True, metavar="BUNDLE", help="a new folder for the bundle")
    parser.add_argument("--version", default="1.0.0+local", help="the model's version (default: %(default)s)")
    parser.add_argument(
        "--check",
        nargs="+",
        type=Path,
        default=[],
        metavar="FOLDER",
        help="score float and int8 on these labelled sets",
    )


def main(arguments: argparse.Namespace) -> int:
    from edge_eyes_lab.cascade.export import compare_end_to_end, export_bundle, rounding_error

    if arguments.out.exists() and any(arguments.out.iterdir()):
        raise InputError(f"{arguments.out} is not empty: name a new folder for the bundle")
    networks = {name: load_trained(arguments.run, name) for name in NETWORKS}
    checks = {folder.name: read_labels(folder) for folder in arguments.check}
    for labels in checks.values():
        labels.pupils()  # refuse a set without them before anything is written
    bundle = export_bundle(networks, arguments.out, arguments.version)
    contents = {name: bundle.files[f"{name}.tflite"] for name in NETWORKS}
    rows = [
        [name, str(len(content)), f"{100 * rounding_error(networks[name], content):.2f}"]
        for name, content in contents.items()
    ]
    print(format_table(["network", "bytes", "int8 against float, % of range"], rows))
    for name, labels in checks.items():
        errors = compare_end_to_end(networks, bundle, labels)
        print(f"\n{format_shares(name, {kind: values[~np.isnan(values)] for kind, values in errors.items()})}")
    return 0
