"""`edge-eyes-lab train`"""

import argparse
import logging
from pathlib import Path

from edge_eyes.cli.options import positive_float

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("faces", nargs="+", type=Path, metavar="FOLDER", help="labelled pictures of faces")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="RUN", help="the run's folder; repeat the command to resume"
    )
    parser.add_argument(
        "--no-faces", nargs="+", type=Path, default=[], metavar="FOLDER", help="pictures without any face"
    )
    parser.add_argument(
        "--from", dest="base", metavar="BUNDLE", help="fine-tune this bundle; cascade is the built-in one"
    )
    parser.add_argument("--effort", type=positive_float, default=1.0, help="scales the number of steps (default: 1)")
    parser.add_argument("--only", nargs="+", metavar="NETWORK", help="train just these")
    parser.add_argument("--seed", type=int, default=0)


def main(arguments: argparse.Namespace) -> int:
    if arguments.seed < 0:
        arguments.parser.error("--seed cannot be negative")
    from edge_eyes_lab.cascade.plan import Plan
    from edge_eyes_lab.cascade.training import train

    faces, no_faces = (
        [str(folder.resolve()) for folder in folders] for folders in (arguments.faces, arguments.no_faces)
    )
    train(Plan(faces, no_faces, arguments.base, arguments.effort, arguments.seed), arguments.out, arguments.only)
    log.info("next: edge-eyes-lab quantize %s --out BUNDLE --version VERSION --check FOLDER", arguments.out)
    return 0
