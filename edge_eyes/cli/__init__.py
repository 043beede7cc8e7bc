"""`edge-eyes`: one thin module per command."""

import os
from collections.abc import Sequence

from edge_eyes.cli.dispatch import dispatch

COMMANDS = {
    "run": "follow pupils from a camera, a video or the demo",
    "locate": "find the pupils in pictures",
    "analyse": "tables, events and a timeline for each of many videos",
    "eval": "score a labelled set of pictures",
    "bench": "measure speed and memory",
    "doctor": "check cameras, packages, model and config",
    "model": "show, update, install or roll back the installed models",
}


def main(argv: Sequence[str] | None = None) -> int:
    # Nothing here uses BLAS, whose idle threads would spin at start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return dispatch("edge-eyes", __name__, COMMANDS, argv)
