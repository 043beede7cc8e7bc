"""`edge-eyes locate`: the pupils in pictures."""

import argparse
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from edge_eyes.cli.options import add_method_options, method_options, positive_float, positive_int
from edge_eyes.cli.outputs import add_cluster_option, cluster_underlay, line_format, refuse_to_overwrite
from edge_eyes.errors import InputError
from edge_eyes.methods.registry import choose_bundle
from edge_eyes.methods.signals import EYE_DISTANCE_MM, FIELD_OF_VIEW
from edge_eyes.picture import Picture
from edge_eyes.results import Result
from edge_eyes.single_image import locate
from edge_eyes.sinks.formats import csv_header, csv_rows, json_line
from edge_eyes.sinks.lines import Lines
from edge_eyes.sources.images import picture_paths, read_picture

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="IMAGE_OR_FOLDER")
    parser.add_argument("--max-faces", type=positive_int, metavar="N", help="only the N largest (default: all)")
    group = parser.add_argument_group("outputs")
    group.add_argument("--format", choices=("jsonl", "csv"), help="default: jsonl, or csv for an --output *.csv")
    group.add_argument("--output", type=Path, metavar="FILE", help="write the results here, not to stdout")
    group.add_argument("--annotate", type=Path, metavar="DIR", help="write marked-up copies here")
    add_cluster_option(group)
    add_method_options(parser)
    group = parser.add_argument_group("for position_mm")
    for flag, default, unit, meaning in (
        ("--field-of-view", FIELD_OF_VIEW, "DEGREES", "across the picture"),
        ("--eye-distance-mm", EYE_DISTANCE_MM, "MM", "between the person's pupils"),
    ):
        group.add_argument(flag, type=positive_float, default=default, metavar=unit, help=f"{meaning} ({default})")


def main(arguments: argparse.Namespace) -> int:
    bundle = choose_bundle(arguments.method, arguments.model)
    options = method_options(arguments)
    options["model"] = bundle
    options |= {name: getattr(arguments, name) for name in ("max_faces", "field_of_view", "eye_distance_mm")}
    underlay = cluster_underlay(arguments, bundle.method)
    paths, failures = _list_pictures(arguments.inputs)
    copies = _annotation_paths(paths, arguments.annotate) if arguments.annotate and paths else {}
    refuse_to_overwrite(paths, [arguments.output, *dict.fromkeys(copies.values())])
    encode, header = (csv_rows, csv_header(image=True)) if line_format(arguments) == "csv" else (json_line, b"")

    with closing(Lines(arguments.output, encode, header)) as lines:
        for index, path in enumerate(paths):
            try:
                picture = _read_quietly(path)
                with _naming(path):
                    faces = locate(picture, **options)
                height, width = picture.shape[:2]
                lines.send(encode(Result(index, 0.0, width, height, bundle.version, faces, []), path))
                if copies:
                    from edge_eyes.sinks.annotate import save_picture
                    from edge_eyes.sinks.drawing import annotated

                    copies[path].parent.mkdir(parents=True, exist_ok=True)
                    save_picture(copies[path], annotated(picture, faces, underlay))
            except InputError as error:
                logger.error("%s", error)
                failures += 1
    return 1 if failures else 0


def _list_pictures(inputs: Sequence[Path]) -> tuple[list[Path], int]:
    """The pictures, and how many of the folders gave none."""
    paths, failures = [], 0
    for path in inputs:
        try:
            paths += picture_paths([path])
        except InputError as error:
            logger.error("%s", error)
            failures += 1
    return paths, failures


def _annotation_paths(paths: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """Pictures from several folders keep those folders' names, since their own names may repeat."""
    from edge_eyes.sinks.annotate import PICTURE_SUFFIXES

    if folder.exists() and not folder.is_dir():
        raise InputError(f"--annotate {folder}: this is a file, and locate needs a folder")
    absolute = {path: Path(os.path.abspath(path)) for path in paths}  # noqa: PTH100 (links keep their own names)
    top = os.path.commonpath([path.parent for path in absolute.values()])
    copies = {path: folder / absolute[path].relative_to(top) for path in paths}
    taken = set(copies.values())
    for path, copy in copies.items():
        if copy.suffix.lower() not in PICTURE_SUFFIXES:
            while copies[path] in taken:
                copies[path] = Path(f"{copies[path]}.png")
    return copies


def _read_quietly(path: Path) -> Picture:
    """libtiff prints its complaints itself, beside the one line that we report."""
    with Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(2), "wb") as stderr:
        os.dup2(nowhere.fileno(), 2)
        try:
            return read_picture(path)
        finally:
            os.dup2(stderr.fileno(), 2)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
