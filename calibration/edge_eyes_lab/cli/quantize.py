"""`edge-eyes-lab quantize`"""

import argparse
from pathlib import Path

from edge_eyes.errors import InputError
from edge_eyes.measure.labels import read_labels
from edge_eyes.measure.tables import format_table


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
    from edge_eyes.methods.locator import Locator
    from edge_eyes_lab.cascade.comparison import changed_outputs, scores_side_by_side
    from edge_eyes_lab.cascade.export import export_bundle, float_locator, load_for_export, rounding_error
    from edge_eyes_lab.cascade.plan import read_plan

    if arguments.out.exists() and any(arguments.out.iterdir()):
        raise InputError(f"{arguments.out} is not empty: name a new folder for the bundle")
    plan = read_plan(arguments.run)
    layout, start = plan.layout(), plan.base_bundle()
    networks = {name: load_for_export(arguments.run, layout, name) for name in plan.networks()}
    checks = {folder.name: read_labels(folder) for folder in arguments.check}
    bundle = export_bundle(networks, layout, arguments.out, arguments.version)
    rows = [
        [name, str(len(bundle.files[f"{name}.tflite"])), f"{100 * rounding_error(trained, bundle, name):.2f}"]
        for name, trained in networks.items()
    ]
    print(format_table(["network", "bytes", "int8 against float, % of range"], rows))
    locators = {"float": float_locator(networks, bundle), "int8": Locator(bundle, "builtin")}
    if start:
        print(f"\n{changed_outputs(start, bundle, networks)}")
        locators = {"starting model": Locator(start, "builtin"), **locators}
    for name, labels in checks.items():
        print(f"\n{scores_side_by_side(name, labels, locators)}")
    return 0
