import argparse

from edge_eyes_fleet.cli.options import add_signing_options
from edge_eyes_fleet.keys import Keys
from edge_eyes_fleet.repository import Repository

add_arguments = add_signing_options


def main(arguments: argparse.Namespace) -> int:
    Repository.create(arguments.repository, Keys(arguments.keys, arguments.repository), arguments.days)
    print(f"Made {arguments.repository}. Give every device a copy of {arguments.repository / 'root.json'}.")
    print(f"Move {arguments.keys / 'root.pem'} offline: publishing and renewing do not need it.")
    return 0
