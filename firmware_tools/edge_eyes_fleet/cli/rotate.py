import argparse

from edge_eyes_fleet.cli.options import add_signing_options, editing
from edge_eyes_fleet.keys import ROLES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_signing_options(parser, root_key=True)
    parser.add_argument("roles", nargs="+", choices=ROLES, metavar="ROLE", help=f"any of {', '.join(ROLES)}")


def main(arguments: argparse.Namespace) -> int:
    with editing(arguments) as repository:
        for path in repository.rotate(sorted(set(arguments.roles)), arguments.days):
            print(f"Wrote the new key {path}")
    print("Devices stop trusting the old keys at their next check, and need no new root.json.")
    return 0
