"""The options that choose where results go."""

import argparse
import os
from typing import Any

from edge_eyes.cli.broker import add_broker_options, refuse_visible_password
from edge_eyes.cli.options import Once, local_path, positive_float
from edge_eyes.service.settings import LOOPBACK, OPENTRACK_PORT, PREVIEW_PORT, OutputSettings


def add_output_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("outputs")
    add = group.add_argument
    add("--format", choices=("jsonl", "csv", "none"), help="default: a status line on a terminal, else jsonl")
    add(
        "--output",
        action=Once,
        type=local_path,
        metavar="FILE",
        help="write the results to this .jsonl or .csv, not to stdout (a live source appends)",
    )
    add(
        "--annotate",
        action=Once,
        type=local_path,
        metavar="PATH",
        help="write a marked-up video, last frame or folder of frames",
    )
    add_cluster_option(group)
    add(
        "--preview",
        nargs="?",
        const=f"{LOOPBACK}:{PREVIEW_PORT}",
        metavar="HOST:PORT",
        help="serve a page for aiming and calibrating (default: %(const)s; 0.0.0.0 opens it to the network)",
    )
    add("--opentrack", action=Once, metavar="HOST:PORT", help=f"send the pose to opentrack (port {OPENTRACK_PORT})")
    add = add_broker_options(parser).add_argument
    add("--device-id", metavar="ID", help="default: the board's serial number, else the machine id")
    add("--mqtt-interval", type=positive_float, default=1.0, metavar="SECONDS", help="between states (default: 1)")


def add_cluster_option(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--annotate-clusters", action="store_true", help="also draw CLUED's points and clusters")


def output_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """For `watch`. Unless told otherwise, a terminal gets a status line and anything else JSON lines."""
    if arguments.mqtt:
        refuse_visible_password(arguments)
    keywords = {name: getattr(arguments, name) for name in OutputSettings.__optional_keys__ & vars(arguments).keys()}
    keywords["preview"] = arguments.preview or None
    if os.isatty(1) and (arguments.format is None or (arguments.output and arguments.format != "none")):
        keywords["status_line"] = True
    elif not arguments.output:
        keywords["format"] = arguments.format or "jsonl"
    return keywords
