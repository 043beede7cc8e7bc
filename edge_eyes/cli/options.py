"""Options that several commands share."""

import argparse
import math
from pathlib import Path
from typing import Any

from edge_eyes.models.bundle import METHODS


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def positive_float(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return float(text)


def add_method_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("method")
    group.add_argument("--method", choices=METHODS, help="default: the model's own, else cascade")
    group.add_argument("--detector", choices=("builtin", "viola-jones"), default="builtin", help="what finds faces")
    group.add_argument("--model", type=Path, metavar="DIR", help="a model bundle to use")
    group.add_argument(
        "--min-eye-distance",
        type=positive_float,
        metavar="PX",
        help="the smallest face to search for (default: 14, or 1/80 of the longer side if that is more)",
    )


def method_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords that `locate`, `Tracker` and `watch` have in common."""
    return {name: getattr(arguments, name) for name in ("method", "detector", "model", "min_eye_distance")}
