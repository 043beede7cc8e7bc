"""MediaPipe brings an OpenCV wheel that clashes with ours, so it gets an environment of its own."""

import argparse
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

from edge_eyes.errors import EdgeEyesError, InputError

log = logging.getLogger(__name__)

REQUIREMENT = "mediapipe~=1.5.0"  # the release that labelled the training set


def add_environment_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mediapipe-env",
        type=Path,
        metavar="DIR",
        help="a virtual environment with MediaPipe, or its python (default: make one in ~/.cache/edge-eyes)",
    )


def mediapipe_python(environment: Path | None) -> Path:
    """The interpreter of the given environment, or of one that is installed on first use."""
    if environment is None:
        environment = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edge-eyes" / "mediapipe"
        _install_once(environment)
    python = shutil.which(environment / "bin" / "python" if environment.is_dir() else environment.absolute())
    if python is None:
        raise InputError(f"{environment} is neither a virtual environment nor its python")
    return Path(python)


def offline_variables() -> dict[str, str]:
    """Environment variables for a process that runs MediaPipe, so that it sends no usage metrics to Google.

    It has no switch for that, but sends through libcurl, which gives up at a proxy of an unknown scheme.
    """
    variables = {name: value for name, value in os.environ.items() if name.lower() != "no_proxy"}
    return variables | {"https_proxy": "offline://offline.invalid"}


def _install_once(environment: Path) -> None:
    stamp = environment / "installed.txt"  # written last, so that an interrupted install is done again
    if stamp.exists() and stamp.read_text(encoding="utf-8") == REQUIREMENT:
        return
    log.info("installing %s in %s", REQUIREMENT, environment)
    for command in (
        [sys.executable, "-m", "venv", str(environment)],
        [str(environment / "bin" / "python"), "-m", "pip", "install", "--quiet", REQUIREMENT],
    ):
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
            raise EdgeEyesError(f"could not install {REQUIREMENT} in {environment}")
    stamp.write_text(REQUIREMENT, encoding="utf-8")
