import argparse

from edge_eyes_fleet.cli.options import add_release_options, add_signing_options, editing
from edge_eyes_fleet.releases import withdraw


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_signing_options(parser)
    add_release_options(parser)


def main(arguments: argparse.Namespace) -> int:
    with editing(arguments) as repository:
        release = withdraw(repository, arguments.version, arguments.method)
        repository.commit(arguments.days)
    print(f"Withdrew {release.method} {release.version}. Devices leave it at their next check.")
    return 0
