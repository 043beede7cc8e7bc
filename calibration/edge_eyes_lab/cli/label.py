"""`edge-eyes-lab label`: label a folder of pictures with MediaPipe."""

import argparse
import csv
import logging
import os
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from tqdm import tqdm

from edge_eyes.cli.options import positive_float, positive_int
from edge_eyes.errors import InputError
from edge_eyes.measure.labels import read_table
from edge_eyes.picture import Picture
from edge_eyes.sources.images import picture_paths, read_picture
from edge_eyes_lab.labelling import COLUMNS, FaceLabel, label_picture, open_landmarker
from edge_eyes_lab.mediapipe_env import add_environment_option, mediapipe_python

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the pictures; labels.csv is written beside them")
    parser.add_argument(
        "--landmarker",
        type=Path,
        default=Path("face_landmarker.task"),
        metavar="FILE",
        help="MediaPipe's Face Landmarker model file (default: %(default)s)",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="write labels.csv and grey WebP copies here instead")
    parser.add_argument("--size", type=positive_int, metavar="PX", help="with --out, shrink the copies' longer side")
    parser.add_argument("--groups", type=Path, metavar="CSV", help="FairFace's file,race table, for the group column")
    parser.add_argument(
        "--max-doubt",
        type=positive_float,
        default=0.10,
        metavar="SHARE",
        help="leave out a face if its mirror image puts a pupil this many eye distances away (default: %(default)s)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an existing labels.csv and copies")
    add_environment_option(parser)


def main(arguments: argparse.Namespace) -> int:
    if arguments.size and not arguments.out:
        arguments.parser.error("--size needs --out")
    labels_file = (arguments.out or arguments.folder) / "labels.csv"
    names = _plan_names(arguments, labels_file)
    groups = _read_groups(arguments.groups) if arguments.groups else {}
    if not arguments.landmarker.is_file():
        raise InputError(f"{arguments.landmarker}: no such file; docs/labelling.md says where to get --landmarker")
    python = mediapipe_python(arguments.mediapipe_env)
    labels_file.parent.mkdir(parents=True, exist_ok=True)
    rows, left_out = [], Counter[str]()
    with open_landmarker(python, arguments.landmarker) as detect:
        for path, name in tqdm(names.items(), unit="picture", disable=None):
            try:
                picture = read_picture(path)
            except InputError as error:
                log.error("%s", error)
                left_out["unreadable"] += 1
                continue
            label = label_picture(picture, detect)
            if label is None or label.doubt > arguments.max_doubt:
                left_out["without a face" if label is None else "in doubt"] += 1
                continue
            if arguments.out:
                label = _save_copy(picture, label, arguments.size, arguments.out / name)
            rows.append([name, *label.cells(), groups.get(path.name, "")])
    reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items()) or "none"
    if not rows:
        raise InputError(f"no picture of {arguments.folder} could be labelled: {reasons}")
    with labels_file.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])
    log.info("labelled %d pictures in %s; left out: %s", len(rows), labels_file, reasons)
    return 1 if left_out["unreadable"] else 0


def _plan_names(arguments: argparse.Namespace, labels_file: Path) -> dict[Path, str]:
    """Each picture's name in labels.csv, once it is clear that writing will harm nothing."""
    if not arguments.folder.is_dir():
        raise InputError(f"{arguments.folder}: no such folder")
    paths = picture_paths([arguments.folder])
    names = [path.name for path in paths]
    if odd := [name for name in names if not name.isprintable() or name != name.strip() or "\\" in name]:
        raise InputError(f"labels.csv cannot hold the file name {odd[0]!r}: rename it")
    if arguments.out:
        if arguments.out.resolve() in {path.resolve().parent for path in paths} | {arguments.folder.resolve()}:
            raise InputError("--out is the pictures' own folder: leave it out to label them in place")
        stems_differ = len({path.stem for path in paths}) == len(paths)
        names = [f"{path.stem if stems_differ else path.name}.webp" for path in paths]
    elif not os.access(arguments.folder, os.W_OK):
        raise InputError(f"{arguments.folder} is read-only: give --out")
    for written in [labels_file, *(arguments.out / name for name in names if arguments.out)]:
        if written.exists() and not arguments.overwrite:
            raise InputError(f"{written} exists: give --overwrite to replace it")
    # A spreadsheet would run a name that starts like a formula.
    return {path: f"./{name}" if name[0] in "=+-@" else name for path, name in zip(paths, names, strict=True)}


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
