"""`edge-eyes-lab train-dct-mlp`: train the paper's networks and write them as an int8 bundle."""

import argparse
import logging
from pathlib import Path

from edge_eyes.errors import InputError
from edge_eyes.measure.labels import read_labels
from edge_eyes.models.bundle import save_bundle
from edge_eyes_lab.papers.faces import cropped, labelled_faces
from edge_eyes_lab.papers.options import add_bundle_options, add_training_options, prepare_folder
from edge_eyes_lab.papers.samples import clean_samples
from edge_eyes_lab.papers.two_stage import Recipe, int8_errors, train_stages
from edge_eyes_lab.tables import format_shares

log = logging.getLogger(__name__)

REPORTED_FACES = 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("datasets", type=Path, nargs="+", metavar="DATASET", help="labelled folders")
    parser.add_argument("--validate", type=Path, metavar="DATASET", help="report on this set, not the training faces")
    parser.add_argument(
        "--stages",
        type=int,
        choices=(1, 2),
        default=2,
        help="1 is the 18-18 network; 2 (default) is 20-20-20-20 with a corrector for each eye",
    )
    add_training_options(parser, samples=300_000, steps=40_000)
    add_bundle_options(parser)


def main(arguments: argparse.Namespace) -> int:
    sets = [read_labels(path) for path in arguments.datasets]
    validation = list(labelled_faces(read_labels(arguments.validate), "reading")) if arguments.validate else []
    prepare_folder(arguments, "dct-mlp")
    faces = [cropped(face, grey=True) for labels in sets for face in labelled_faces(labels, "reading")]
    if not faces:
        raise InputError("no row of the labels has pupils")
    stages = train_stages(faces, arguments.stages, Recipe(arguments.samples, arguments.steps, arguments.seed))
    bundle = stages.as_bundle(arguments.out, arguments.version)
    save_bundle(bundle.path, bundle.method, bundle.version, bundle.settings, bundle.files)
    reported = validation or faces[:REPORTED_FACES]
    samples = clean_samples(reported)
    errors = {"stage 1, float": stages.first_alone().errors(samples)} if stages.correctors else {}
    errors |= {"float": stages.errors(samples), "int8": int8_errors(bundle, reported)}
    print(format_shares(f"{'validation' if validation else 'training'} faces, boxed from their labels", errors))
    counts = " + ".join(str(network.parameters) for network in (stages.first, *stages.correctors))
    log.info("wrote %s: %s parameters", arguments.out, counts)
    return 0
