"""The options that choose where results go, and the sinks that they open."""

import argparse
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edge_eyes.sinks.base import Sink
from edge_eyes.sinks.formats import csv_header, csv_rows, json_line
from edge_eyes.sinks.lines import STDOUT, Lines, LiveLines


def add_output_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("outputs")
    group.add_argument("--format", choices=("jsonl", "csv", "none"))
    group.add_argument("--output", type=Path, metavar="FILE")


def wants_colour(arguments: argparse.Namespace) -> bool:
    return False


@contextmanager
def open_sinks(arguments: argparse.Namespace, *, live: bool, fps: float | None, method: str) -> Iterator[list[Sink]]:
    with ExitStack() as stack:
        sinks: list[Sink] = []
        if arguments.format is None and arguments.output is None and os.isatty(STDOUT):
            from edge_eyes.sinks.status import StatusLine

            sinks.append(StatusLine())
        elif arguments.format != "none" or arguments.output:
            encode, header = (csv_rows, csv_header()) if arguments.format == "csv" else (json_line, b"")
            sinks.append((LiveLines if live else Lines)(arguments.output, encode, header))
        for sink in sinks:
            stack.callback(sink.close)
        yield sinks
