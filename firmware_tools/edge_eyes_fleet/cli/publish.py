import argparse
from pathlib import Path

from edge_eyes.models.bundle import format_of, load_bundle
from edge_eyes_fleet.cli.options import add_channel_option, add_signing_options, editing, percent
from edge_eyes_fleet.releases import publish


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_signing_options(parser)
    parser.add_argument("model", type=Path, metavar="MODEL_DIR", help="the bundle to publish")
    parser.add_argument("--version", help="the version that devices will report (default: the bundle's own)")
    add_channel_option(parser)
    parser.add_argument("--rollout", type=percent, default=100, metavar="PERCENT", help="of devices (default: 100)")


def main(arguments: argparse.Namespace) -> int:
    bundle = load_bundle(arguments.model)
    version = bundle.version if arguments.version is None else arguments.version
    with editing(arguments) as repository:
        release = publish(repository, bundle, version, arguments.channel, arguments.rollout)
        repository.commit(arguments.days)
    print(f"Published {release.method} {release.version} in {arguments.channel} to {release.rollout:g}% of devices.")
    if (bundle_format := format_of(bundle.method, bundle.settings)) > 1:
        print(f"It has bundle format {bundle_format}, so devices with edge-eyes 1.0.0 take it only once upgraded.")
    return 0
