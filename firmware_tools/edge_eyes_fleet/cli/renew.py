import argparse

from edge_eyes_fleet.cli.options import add_signing_options, editing
from edge_eyes_fleet.cli.status import print_expiry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_signing_options(parser, root_key=True)
    parser.add_argument("--root", action="store_true", help="also renew the root for ten years; needs the root key")


def main(arguments: argparse.Namespace) -> int:
    with editing(arguments) as repository:
        if arguments.root or arguments.root_key:
            repository.commit_root()
        repository.commit(arguments.days)
    print_expiry(repository)
    return 0
