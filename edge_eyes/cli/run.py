"""`edge-eyes run`: `watch`, with its keywords from the command line and the config file."""

import argparse

from edge_eyes.cli.run_options import add_arguments, settle, watch_keywords
from edge_eyes.service.run import serve

__all__ = ["add_arguments", "main"]


def main(arguments: argparse.Namespace) -> int:
    serve(**watch_keywords(settle(arguments)))
    return 0
