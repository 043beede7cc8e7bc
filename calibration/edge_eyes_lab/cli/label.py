"""`edge-eyes-lab label`: label a folder of pictures, or add columns to its labels."""

import argparse
import logging
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from tqdm import tqdm

from edge_eyes.cli.options import positive_float, positive_int
from edge_eyes.errors import InputError
from edge_eyes.measure.labels import read_labels, read_table
from edge_eyes.picture import Picture
from edge_eyes.sources.images import picture_paths, read_picture
from edge_eyes_lab.labelling.adding import further_rows
from edge_eyes_lab.labelling.further import FurtherLabeller
from edge_eyes_lab.labelling.landmarker import COLUMNS, FaceLabel, Landmarker, label_picture, open_landmarker
from edge_eyes_lab.labelling.number_lists import read_numbers
from edge_eyes_lab.labelling.table import as_text, keep_a_copy, read_cells, relocate, write_table
from edge_eyes_lab.mediapipe_env import add_environment_option, mediapipe_python

log = logging.getLogger(__name__)

MAX_DOUBT = 0.10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the pictures; labels.csv is written beside them")
    parser.add_argument(
        "--landmarker",
        type=Path,
        default=Path("face_landmarker.task"),
        metavar="FILE",
        help="MediaPipe's Face Landmarker model file (default: %(default)s)",
    )
    parser.add_argument(
        "--gaze-model", type=Path, metavar="XML", help="also label gaze, with Intel's gaze-estimation-adas-0002"
    )
    parser.add_argument(
        "--add", action="store_true", help="keep the folder's labels, and add the mouth, eyewear and gaze columns"
    )
    parser.add_argument(
        "--only", type=Path, metavar="LIST", help="label only the pictures whose numbers this file lists"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="write labels.csv and grey WebP copies here instead")
    parser.add_argument("--size", type=positive_int, metavar="PX", help="with --out, shrink the copies' longer side")
    parser.add_argument("--groups", type=Path, metavar="CSV", help="FairFace's file,race table, for the group column")
    parser.add_argument(
        "--max-doubt",
        type=positive_float,
        metavar="SHARE",
        help=f"leave out a face if its mirror image puts a pupil this many eye distances away (default: {MAX_DOUBT})",
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace an existing labels.csv and copies, or added columns"
    )
    add_environment_option(parser)


def main(arguments: argparse.Namespace) -> int:
    if arguments.size and not arguments.out:
        arguments.parser.error("--size needs --out")
    if arguments.add and (arguments.size or arguments.groups or arguments.only or arguments.max_doubt):
        arguments.parser.error("--add keeps every row as it is, so takes no --size, --groups, --only or --max-doubt")
    if not arguments.folder.is_dir():
        raise InputError(f"{arguments.folder}: no such folder")
    if not arguments.out and not os.access(arguments.folder, os.W_OK):
        raise InputError(f"{arguments.folder} is read-only: give --out")
    labels_file = (arguments.out or arguments.folder) / "labels.csv"
    return _add(arguments, labels_file) if arguments.add else _label(arguments, labels_file)


def _label(arguments: argparse.Namespace, labels_file: Path) -> int:
    names = _plan_names(arguments, labels_file)
    groups = _read_groups(arguments.groups) if arguments.groups else {}
    further = FurtherLabeller(arguments.gaze_model)
    rows, left_out = [], Counter[str]()
    with _landmarker(arguments, labels_file) as detect:
        for path, name in tqdm(names.items(), unit="picture", disable=None):
            try:
                picture = read_picture(path)
            except InputError as error:
                log.error("%s", error)
                left_out["unreadable"] += 1
                continue
            label = label_picture(picture, detect)
            if label is None or label.doubt > (arguments.max_doubt or MAX_DOUBT):
                left_out["without a face" if label is None else "in doubt"] += 1
                continue
            further_cells = further.cells(picture, label).values()
            if arguments.out:
                label = _save_copy(picture, label, arguments.size, arguments.out / name)
            rows.append([name, *label.cells(), groups.get(path.name, ""), *further_cells])
    reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items()) or "none"
    if not rows:
        raise InputError(f"no picture of {arguments.folder} could be labelled: {reasons}")
    write_table(labels_file, COLUMNS + further.columns, rows)
    log.info("labelled %d pictures in %s; left out: %s", len(rows), labels_file, reasons)
    return 1 if left_out["unreadable"] else 0


def _add(arguments: argparse.Namespace, labels_file: Path) -> int:
    source = arguments.folder / "labels.csv"
    if not source.is_file():
        raise InputError(f"{arguments.folder} has no labels.csv to add to: leave out --add")
    in_place = labels_file.parent.resolve() == arguments.folder.resolve()
    if not in_place and labels_file.exists() and not arguments.overwrite:
        raise InputError(f"{labels_file} exists: give --overwrite to replace it")
    labels = read_labels(source)
    table = read_cells(source, labels)
    further = FurtherLabeller(arguments.gaze_model)
    wanted = [name for name in further.columns if name not in table or (in_place and arguments.overwrite)]
    if not wanted:
        raise InputError(f"{source} has every column already: --add --overwrite labels them again, in place")
    with _landmarker(arguments, labels_file) as detect:
        rows, unreadable = further_rows(labels, detect, further)
    if not any(rows):
        raise InputError(f"no face of {source} could be labelled further")
    table |= {name: [row.get(name, "") for row in rows] for name in wanted}
    if in_place:
        log.info("the former labels are kept in %s", keep_a_copy(source))
    else:
        table["image"] = relocate(labels.images, labels_file.parent)
    write_table(labels_file, list(table), zip(*table.values(), strict=True))
    missed = sum(not row.get("jaw") for row in rows)
    log.info(
        "added %s to %d rows in %s; MediaPipe gave nothing for %d", ", ".join(wanted), len(rows), labels_file, missed
    )
    return 1 if unreadable else 0


@contextmanager
def _landmarker(arguments: argparse.Namespace, labels_file: Path) -> Iterator[Landmarker]:
    """Also makes the labels' folder, so that the long work cannot end with nowhere to write."""
    if not arguments.landmarker.is_file():
        raise InputError(f"{arguments.landmarker}: no such file; docs/labelling.md says where to get --landmarker")
    python = mediapipe_python(arguments.mediapipe_env)
    labels_file.parent.mkdir(parents=True, exist_ok=True)
    with open_landmarker(python, arguments.landmarker) as detect:
        yield detect


def _plan_names(arguments: argparse.Namespace, labels_file: Path) -> dict[Path, str]:
    """Each picture's name in labels.csv, once it is clear that writing will harm nothing."""
    paths = picture_paths([arguments.folder])
    if arguments.only:
        paths = _listed(paths, arguments.only)
    names = [path.name for path in paths]
    if odd := [name for name in names if not name.isprintable() or name != name.strip() or "\\" in name]:
        raise InputError(f"labels.csv cannot hold the file name {odd[0]!r}: rename it")
    if arguments.out:
        if arguments.out.resolve() in {path.resolve().parent for path in paths} | {arguments.folder.resolve()}:
            raise InputError("--out is the pictures' own folder: leave it out to label them in place")
        stems_differ = len({path.stem for path in paths}) == len(paths)
        names = [f"{path.stem if stems_differ else path.name}.webp" for path in paths]
    for written in [labels_file, *(arguments.out / name for name in names if arguments.out)]:
        if written.exists() and not arguments.overwrite:
            raise InputError(f"{written} exists: give --overwrite to replace it, or --add to add columns to the labels")
    return {path: as_text(name) for path, name in zip(paths, names, strict=True)}


def _listed(paths: list[Path], list_file: Path) -> list[Path]:
    stems = read_numbers(list_file)
    listed = [path for path in paths if path.stem in stems]
    if not listed:
        raise InputError(f"{list_file} lists no picture of {paths[0].parent}")
    if absent := stems - {path.stem for path in listed}:
        log.warning("%d listed pictures are not in the folder, such as %s", len(absent), min(absent, key=int))
    return listed


def _read_groups(path: Path) -> dict[str, str]:
    cells, _ = read_table(path, key="file")
    if "race" not in cells:
        raise InputError(f"{path} has no column race")
    return {Path(name).name: group for name, group in zip(cells["file"], cells["race"], strict=True)}


def _save_copy(picture: Picture, label: FaceLabel, size: int | None, path: Path) -> FaceLabel:
    copy = Image.fromarray(picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))
    longest = size or 16383  # WebP's limit
    copy.thumbnail((longest, longest), Image.Resampling.LANCZOS)
    copy.save(path, quality=90)
    return label._replace(points=(label.points + 0.5) * np.divide(copy.size, picture.shape[1::-1]) - 0.5)
