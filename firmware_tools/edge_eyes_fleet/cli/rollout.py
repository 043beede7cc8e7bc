import argparse

from edge_eyes_fleet.cli.options import add_channel_option, add_release_options, add_signing_options, editing, percent
from edge_eyes_fleet.releases import raise_rollout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_signing_options(parser)
    add_release_options(parser)
    add_channel_option(parser)
    parser.add_argument("--rollout", type=percent, required=True, metavar="PERCENT", help="the new share of devices")


def main(arguments: argparse.Namespace) -> int:
    with editing(arguments) as repository:
        release = raise_rollout(repository, arguments.version, arguments.method, arguments.channel, arguments.rollout)
        repository.commit(arguments.days)
    print(f"{release.method} {release.version} in {arguments.channel} now goes to {release.rollout:g}% of devices.")
    return 0
