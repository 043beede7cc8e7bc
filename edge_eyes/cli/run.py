"""`edge-eyes run`: the frame loop, with the sinks and the model that the options ask for."""

import argparse
from functools import partial

from edge_eyes.cli.options import method_options
from edge_eyes.cli.outputs import open_sinks, wants_colour
from edge_eyes.cli.run_options import add_arguments, settle, tracker_options
from edge_eyes.service.run import serve

__all__ = ["add_arguments", "main"]


def main(arguments: argparse.Namespace) -> int:
    arguments = settle(arguments)
    settings = method_options(arguments) | tracker_options(arguments)
    return serve(arguments, settings, wants_colour(arguments), partial(open_sinks, arguments))
