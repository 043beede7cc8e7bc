"""The options of `edge-eyes run`, which are also the keys of the config file."""

import argparse
import math
import re
from typing import Any

from edge_eyes.cli.config import add_config_option, with_config
from edge_eyes.cli.options import add_method_options, positive_float, positive_int
from edge_eyes.cli.outputs import add_output_options

_TRACKER_OPTIONS = ("max_faces", "smoothing", "field_of_view", "eye_distance_mm", "perclos_window", "eyes_shut_after")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _add_source_options(parser)
    add_method_options(parser)
    _add_tracker_options(parser)
    add_output_options(parser)
    group = parser.add_argument_group("service")
    add_config_option(group)
    group.add_argument(
        "--service", action="store_true", help="default to camera 0, wait for it, and write nothing unless asked"
    )


def settle(arguments: argparse.Namespace) -> argparse.Namespace:
    """Add the config file's settings, and beneath them the service's."""
    arguments = with_config(arguments)
    has_source = arguments.camera is not None or arguments.video is not None or arguments.demo
    if arguments.service:
        arguments.wait_for_camera = True
        arguments.camera = arguments.camera if has_source else "0"
        arguments.format = arguments.format or (None if arguments.output else "none")
    elif not has_source:
        arguments.parser.error("choose a source: --camera N, --video FILE_OR_URL or --demo")
    return arguments


def tracker_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Only those given, so that the defaults are the tracker's own."""
    return {name: value for name in _TRACKER_OPTIONS if (value := getattr(arguments, name)) is not None}


def _add_source_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("source")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument("--camera", metavar="N", help="a number that `edge-eyes doctor` lists, or a webcam's path")
    choice.add_argument("--video", metavar="FILE_OR_URL", help="a video file or a network stream")
    choice.add_argument("--demo", action="store_true", help="a moving portrait, which needs no camera")
    add = group.add_argument
    add("--frames", type=positive_int, metavar="N", help="stop after this many frames")
    add("--fps", type=positive_float, metavar="N", help="at most this many frames a second; 5 saves power")
    add("--idle-fps", type=positive_float, metavar="N", help="the rate while nobody is there")
    add("--rotate", type=int, choices=(0, 90, 180, 270), default=0, help="turn the picture clockwise")
    add("--size", type=_size, metavar="WxH", help="crop and scale to this (default: 320x240 for a camera)")
    add("--mirror", action="store_true", help="flip left to right; the eyes keep their names")
    add("--wait-for-camera", action="store_true", help="wait for a camera or stream that is absent at the start")
    add("--control", type=_control, action="append", metavar="NAME=VALUE", help="a ribbon camera's libcamera control")
    add("--tuning-file", metavar="FILE", help="a ribbon camera's tuning, such as imx219_noir.json")


def _add_tracker_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("tracking").add_argument
    add("--max-faces", type=positive_int, metavar="N", help="follow up to this many (default: 1)")
    add("--smoothing", type=_strength, metavar="S", help="0 is off, more is steadier and slower (default: 1)")
    add("--field-of-view", type=_angle, metavar="DEG", help="across the source's picture, unturned (default: 62.2)")
    add("--eye-distance-mm", type=positive_float, metavar="MM", help="the person's, for position_mm (default: 63)")
    add("--perclos-window", type=positive_float, metavar="SECONDS", help="the time that PERCLOS covers (default: 60)")
    add("--eyes-shut-after", type=positive_float, metavar="SECONDS", help="until the eyes_shut event (default: 1.5)")


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"0*([1-9]\d*) ?[xX] ?0*([1-9]\d*)", text)
    if match is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 320x240")
    return int(match[1]), int(match[2])


def _control(text: str) -> tuple[str, Any]:
    import json

    name, _, value = text.partition("=")
    try:
        return name, json.loads(value.lower())
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like Sharpness=2 or ColourGains=[1.5,1.8]") from None


def _strength(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not 0 or more")
    return float(text)


def _angle(text: str) -> float:
    if not 0 < float(text) < 180:
        raise argparse.ArgumentTypeError(f"{text!r} is not between 0 and 180 degrees")
    return float(text)
