"""`edge-eyes analyse`: tables, events and a timeline for each of many videos."""

import argparse
import gc
import hashlib
import logging
import os
import signal
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_eyes.cli.options import Once, add_method_options, local_path, positive_float, positive_int
from edge_eyes.cli.run_options import add_tracker_options, tracker_options
from edge_eyes.measure.analysis.batch import bring_up_to_date
from edge_eyes.measure.analysis.folder import ResultsFolder
from edge_eyes.measure.analysis.videos import find_videos
from edge_eyes.methods.registry import choose_bundle
from edge_eyes.models.bundle import Bundle
from edge_eyes.updates.status import model_status

if TYPE_CHECKING:
    from edge_eyes.measure.analysis.analyst import Analyst

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=local_path, metavar="VIDEO_OR_FOLDER", help="folders are searched at any depth")
    add("--out", required=True, action=Once, type=local_path, metavar="DIR", help="the folder of results")
    add("--jobs", type=positive_int, metavar="N", help="videos at a time (default: one for each core)")
    add("--rotate", type=int, choices=(0, 90, 180, 270), default=0, help="turn the pictures clockwise")
    add("--source-fps", type=positive_float, metavar="N", help="the videos' rate, where they give none or a wrong one")
    add("--keep-damaged", action="store_true", help="write the results of a video that has lost frames, and mark them")
    add_method_options(parser)
    add_tracker_options(parser)


def main(arguments: argparse.Namespace) -> int:
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    bundle = choose_bundle(arguments.method, arguments.model or model_status(arguments.method)["path"])
    settings = tracker_options(arguments) | {"model": bundle}
    reading = {name: getattr(arguments, name) for name in ("rotate", "source_fps", "keep_damaged")}
    unusable: list[str] = []
    videos = find_videos(arguments.inputs, unusable.append)
    for complaint in unusable:
        log.error("%s", complaint)
    if not videos:
        return 1

    def make_analyst() -> "Analyst":
        gc.disable()  # imports make no garbage, but many objects for the collector to walk
        try:
            from edge_eyes.measure.analysis.analyst import Analyst

            return Analyst(settings, **reading)
        finally:
            gc.enable()

    signal.signal(signal.SIGTERM, lambda number, _: _stop(number))
    with closing(ResultsFolder(arguments.out, _recipe(settings | reading))) as folder:
        try:
            workers = arguments.jobs or len(os.sched_getaffinity(0))
            outcomes = bring_up_to_date(folder, folder.claim(videos), make_analyst, workers)
        finally:
            folder.write_summary()
    outcomes["failed"] += len(unusable)
    log.info("%s; see %s", ", ".join(f"{count} {name}" for name, count in outcomes.items() if count), folder.summary)
    return 1 if outcomes["failed"] else 0


def _stop(number: int) -> None:
    raise SystemExit(128 + number)


def _recipe(settings: dict[str, Any]) -> str:
    """A digest of the release, the model and the settings."""
    digest = hashlib.sha256(version("edge-eyes").encode())
    for name, value in sorted(settings.items()):
        if isinstance(value, Bundle):
            value = value.version, value.settings, [hashlib.sha256(file).digest() for file in value.files.values()]
        elif isinstance(value, Path):
            value = value.read_bytes()
        digest.update(repr((name, value)).encode())
    return digest.hexdigest()
