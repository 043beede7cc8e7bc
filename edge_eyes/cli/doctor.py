"""`edge-eyes doctor`: checks what tracking needs, and says how to mend what is wrong."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

from edge_eyes.addresses import name_location
from edge_eyes.cli import run_options
from edge_eyes.cli.config import SERVICE_CONFIG, read_config
from edge_eyes.cli.model import update_settings
from edge_eyes.errors import printable
from edge_eyes.service.doctor import Check, Finding, cameras, findings, model, packages, permissions, service, xnnpack


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help=f"the file to check (default: {SERVICE_CONFIG})")


def main(arguments: argparse.Namespace) -> int:
    """Exits with 1 if anything needs mending."""
    parser = argparse.ArgumentParser()
    run_options.add_arguments(parser)
    settings = parser.parse_args([])  # the config check adds the file's, for the checks after it
    settings.config, settings.parser = arguments.config, parser
    checks: list[Check] = [packages, xnnpack, config, model, permissions, service, cameras]
    healthy = True
    for check in checks:
        for is_well, text in findings(check, settings):
            print(f"{'ok  ' if is_well else 'FAIL'}  {check.__name__:<11}  {printable(text)}", flush=True)
            healthy &= is_well
    return 0 if healthy else 1


def config(settings: argparse.Namespace) -> Iterator[Finding]:
    path = settings.config or SERVICE_CONFIG
    if settings.config is None and not os.access(path, os.R_OK):
        yield True, f"{path} is not checked: use sudo for that" if path.exists() else "none, so the defaults apply"
        return
    vars(settings).update(read_config(path, settings.parser))
    update = update_settings(path)
    yield True, str(path)
    if ("url" in update) != ("root" in update):
        yield False, "updates are off: set both url and root under [update]"
    named = {"root": update.get("root")} | {key: value for key, value in vars(settings).items() if "mqtt_" in key}
    for key, file in named.items():
        if isinstance(file, Path) and not file.is_file():
            yield (
                False,
                f"{key.replace('_', '-')} names {name_location(file)}, which is not there: copy it or mend the path",
            )
    if "url" in update:
        from edge_eyes.updates.client import split_login

        split_login(update["url"])
