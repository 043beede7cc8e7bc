"""What the commands that change a repository share."""

import argparse
from contextlib import AbstractContextManager
from pathlib import Path

from edge_eyes.models.bundle import METHODS
from edge_eyes.updates.channel import DEFAULT_CHANNEL, channel_name
from edge_eyes_fleet.keys import Keys
from edge_eyes_fleet.repository import ROOT_DAYS, Repository


def percent(text: str) -> float:
    if not 0 <= (value := float(text.removesuffix("%"))) <= 100:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage from 0 to 100")
    return value


def days(text: str) -> float:
    if not 0 < float(text) <= ROOT_DAYS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of days above 0 and up to {ROOT_DAYS}")
    return float(text)


def add_signing_options(parser: argparse.ArgumentParser, *, root_key: bool = False) -> None:
    parser.add_argument("repository", type=Path, metavar="REPO", help="the folder that the web server serves")
    parser.add_argument("--keys", type=Path, required=True, metavar="DIR", help="the private keys, outside REPO")
    parser.add_argument("--days", type=days, default=365, help="how long the signed metadata lasts (default: 365)")
    if root_key:
        parser.add_argument("--root-key", type=Path, metavar="FILE", help="the root key, if it is not in DIR")


def add_channel_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--channel", type=channel_name, default=DEFAULT_CHANNEL, help="default: %(default)s")


def add_release_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", required=True, help="the release")
    parser.add_argument("--method", choices=METHODS, help="needed only if several methods have that version")


def editing(arguments: argparse.Namespace) -> AbstractContextManager[Repository]:
    keys = Keys(arguments.keys, arguments.repository, getattr(arguments, "root_key", None))
    return Repository.editing(arguments.repository, keys)
