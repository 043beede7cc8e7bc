"""`edge-eyes-lab tune-clued`: fit CLUED's settings to labelled colour pictures."""

import argparse
import logging
from pathlib import Path

from edge_eyes.cli.options import positive_int
from edge_eyes.errors import InputError
from edge_eyes.measure.labels import read_labels
from edge_eyes.methods.clued.method import is_grey
from edge_eyes.methods.clued.settings import CluedSettings
from edge_eyes.methods.pupil_error import eye_errors
from edge_eyes.models.bundle import save_bundle
from edge_eyes_lab.papers.clued_tuning import clued_errors, tune_clued
from edge_eyes_lab.papers.faces import cropped, guess_pupils, labelled_faces, with_detected_box
from edge_eyes_lab.papers.options import add_bundle_options, add_seed_option, prepare_folder
from edge_eyes_lab.tables import format_shares

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("datasets", type=Path, nargs="*", metavar="DATASET", help="labelled folders")
    parser.add_argument(
        "--even-rows",
        type=Path,
        action="append",
        default=[],
        metavar="DATASET",
        help="a labelled folder of which only rows 0, 2, 4, ... are used, leaving the rest for a test",
    )
    parser.add_argument("--trials", type=positive_int, default=600, metavar="N", help="default: %(default)s")
    add_seed_option(parser)
    add_bundle_options(parser)


def main(arguments: argparse.Namespace) -> int:
    if not arguments.datasets and not arguments.even_rows:
        arguments.parser.error("name at least one DATASET")
    sets = [read_labels(path) for path in arguments.datasets]
    sets += [read_labels(path).rows(slice(0, None, 2)) for path in arguments.even_rows]
    prepare_folder(arguments, "clued")
    pictures = (face for labels in sets for face in labelled_faces(labels, "finding faces"))
    detected = (with_detected_box(face, alone=False) for face in pictures if not is_grey(face.picture))
    faces = [cropped(face, grey=False) for face in detected if face]
    if not faces:
        raise InputError("CLUED needs colour pictures in which Viola-Jones finds a face, and there is none")
    log.info("tuning on %d of %d faces; the rest are grey or were not found", len(faces), sum(map(len, sets)))
    settings = tune_clued(faces, arguments.trials, arguments.seed)
    save_bundle(arguments.out, "clued", arguments.version, settings._asdict(), {})
    errors = {
        "tuned": clued_errors(settings, faces),
        "the paper's settings": clued_errors(CluedSettings(), faces),
        "fixed places in the box": eye_errors([guess_pupils(f.box) for f in faces], [f.pupils for f in faces]),
    }
    print(format_shares("on the tuning faces", errors))
    log.info("wrote %s: %s", arguments.out, settings)
    return 0
