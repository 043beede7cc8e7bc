"""`edge-eyes-lab reproduce`: run the DCT-MLP paper's experiments, and set the results beside the published ones."""

import argparse
import logging
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from edge_eyes.errors import InputError
from edge_eyes.measure.curves import plot_error_curves
from edge_eyes.measure.labels import read_labels
from edge_eyes.measure.scoring import percent_within
from edge_eyes.measure.tables import figure, format_table
from edge_eyes_lab.papers import protocols
from edge_eyes_lab.papers.faces import BoxedFace, cropped, labelled_faces, with_detected_box
from edge_eyes_lab.papers.options import add_training_options
from edge_eyes_lab.papers.two_stage import Recipe

log = logging.getLogger(__name__)

FEWEST_FACES = 10
REPORTED = (0.10, 0.25)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bioid", type=Path, metavar="BIOID", help="a folder or .zip with labels.csv or .eye files")
    parser.add_argument("fgnet", type=Path, metavar="FGNET", help="a folder or .zip with labels.csv or .pts files")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("runs/reproduce"),
        metavar="DIR",
        help="for tables.md and the error curves (default: %(default)s)",
    )
    add_training_options(parser, samples=100_000, steps=80_000)


def main(arguments: argparse.Namespace) -> int:
    recipe = Recipe(arguments.samples, arguments.steps, arguments.seed)
    fgnet, bioid = _detected_faces(arguments.fgnet), _detected_faces(arguments.bioid)
    protocols.split_by_person(bioid + fgnet, 0.5, np.random.default_rng())  # if it cannot be done, say so at once
    arguments.out.mkdir(parents=True, exist_ok=True)
    tables = []
    for run, faces in (
        (protocols.bioid_experiment, bioid),
        (protocols.merged_experiment, bioid + fgnet),
        (protocols.person_experiment, bioid + fgnet),
    ):
        name, title, rows = run(faces, recipe)
        tables.append(_as_table(title, rows))
        print(tables[-1], end="\n\n", flush=True)
        (arguments.out / "tables.md").write_text("\n\n".join(tables) + "\n", encoding="utf-8")
        published = {row.name: row.published for row in rows if row.published}
        plot_error_curves(arguments.out / f"{name}.png", title, {row.name: row.errors for row in rows}, published)
    log.info("wrote tables.md and the curves in %s", arguments.out)
    return 0


def _detected_faces(source: Path) -> list[BoxedFace]:
    with tempfile.TemporaryDirectory() as unpacked:
        labels = read_labels(_unpack(source, Path(unpacked)) if source.suffix.lower() == ".zip" else source)
        detected = (with_detected_box(face, alone=True) for face in labelled_faces(labels, "finding faces"))
        faces = [cropped(face, grey=True) for face in detected if face]
    log.info("%s: Viola-Jones finds just one face in %d of %d pictures", source, len(faces), len(labels))
    if len(faces) < FEWEST_FACES:
        raise InputError(f"{source}: the experiments need at least {FEWEST_FACES} such pictures")
    return faces


def _unpack(archive: Path, folder: Path) -> Path:
    try:
        with zipfile.ZipFile(archive) as file:
            file.extractall(folder)
    except zipfile.BadZipFile as error:
        raise InputError(f"{archive}: {error}") from error
    return next(folder.rglob("labels.csv"), folder)


def _as_table(title: str, rows: list[protocols.Row]) -> str:
    cells = []
    for name, errors, published in rows:
        pairs = zip(percent_within(errors, REPORTED), map((published or {}).get, REPORTED), strict=True)
        cells.append([name, len(errors), *(figure(share) for pair in pairs for share in pair)])
    return format_table([title, "samples", "% within 0.10", "published", "% within 0.25", "published"], cells)
