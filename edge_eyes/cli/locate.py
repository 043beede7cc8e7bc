"""`edge-eyes locate`: the pupils in pictures."""

import argparse
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from edge_eyes.cli.options import Once, add_method_options, local_path, method_options, positive_float, positive_int
from edge_eyes.cli.outputs import add_cluster_option
from edge_eyes.errors import InputError
from edge_eyes.files import muted_stderr
from edge_eyes.methods.light import light_of
from edge_eyes.methods.registry import choose_bundle
from edge_eyes.methods.signals import EYE_DISTANCE_MM, FIELD_OF_VIEW
from edge_eyes.picture import WRITTEN_SUFFIXES
from edge_eyes.results import Result
from edge_eyes.service.outputs import cluster_underlay
from edge_eyes.single_image import locate
from edge_eyes.sinks.destination import Replacement, refuse_other_kind, refuse_to_overwrite
from edge_eyes.sinks.formats import holds_results, line_format
from edge_eyes.sinks.lines import Lines
from edge_eyes.sources.images import picture_paths, read_picture
from edge_eyes.updates.status import model_status

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="IMAGE_OR_FOLDER")
    parser.add_argument("--max-faces", type=positive_int, metavar="N", help="only the N largest (default: all)")
    group = parser.add_argument_group("outputs")
    group.add_argument("--format", choices=("jsonl", "csv"), help="default: jsonl, or csv for an --output *.csv")
    group.add_argument(
        "--output", action=Once, type=local_path, metavar="FILE", help="write the results here, not to stdout"
    )
    group.add_argument("--annotate", action=Once, type=local_path, metavar="DIR", help="write marked-up copies here")
    add_cluster_option(group)
    add_method_options(parser)
    group = parser.add_argument_group("for position_mm")
    for flag, default, unit, meaning in (
        ("--field-of-view", FIELD_OF_VIEW, "DEGREES", "across the picture"),
        ("--eye-distance-mm", EYE_DISTANCE_MM, "MM", "between the person's pupils"),
    ):
        group.add_argument(flag, type=positive_float, default=default, metavar=unit, help=f"{meaning} ({default})")


def main(arguments: argparse.Namespace) -> int:
    bundle = choose_bundle(arguments.method, arguments.model or model_status(arguments.method)["path"])
    options = method_options(arguments)
    options["model"] = bundle
    options |= {name: getattr(arguments, name) for name in ("max_faces", "field_of_view", "eye_distance_mm")}
    underlay = cluster_underlay(arguments.annotate_clusters, arguments.annotate, bundle.method, bundle)
    paths, failures = _list_pictures(arguments.inputs)
    copies = _annotation_paths(paths, arguments.annotate) if arguments.annotate and paths else {}
    refuse_to_overwrite(paths, [arguments.output, *dict.fromkeys(copies.values())])
    form = line_format(arguments.format, arguments.output, image=True)

    with ExitStack() as stack:
        replacement = arguments.output and stack.enter_context(Replacement(arguments.output, holds_results))
        lines = stack.enter_context(closing(Lines(replacement.draft if replacement else None, form)))
        for index, path in enumerate(paths):
            try:
                with muted_stderr():  # libtiff prints its complaints itself, beside the one line that we report
                    picture = read_picture(path)
                with _naming(path):
                    faces = locate(picture, **options)
                height, width = picture.shape[:2]
                result = Result(index, 0.0, width, height, bundle.version, faces, [], light=light_of(picture, faces))
                lines.send(form.encode(result, path))
                if copies:
                    from edge_eyes.sinks.annotate import replace_picture
                    from edge_eyes.sinks.drawing import draw

                    copies[path].parent.mkdir(parents=True, exist_ok=True)
                    replace_picture(copies[path], draw(picture, faces, underlay=underlay))
            except InputError as error:
                logger.error("%s", error)
                failures += 1
        if replacement:
            replacement.failed = failures > 0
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
    from edge_eyes.sinks.annotate import is_marked_picture

    if folder.exists() and not folder.is_dir():
        raise InputError(f"--annotate {folder}: this is a file, and locate needs a folder")
    absolute = {path: Path(os.path.abspath(path)) for path in paths}  # noqa: PTH100 (links keep their own names)
    top = os.path.commonpath([path.parent for path in absolute.values()])
    copies = {path: folder / absolute[path].relative_to(top) for path in paths}
    taken = set(copies.values())
    for path, copy in copies.items():
        if copy.suffix.lower() not in WRITTEN_SUFFIXES:
            while copies[path] in taken:
                copies[path] = Path(f"{copies[path]}.png")
    refuse_to_overwrite(paths, dict.fromkeys(copies.values()))
    for copy in copies.values():
        refuse_other_kind(copy, is_marked_picture)
    return copies


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
