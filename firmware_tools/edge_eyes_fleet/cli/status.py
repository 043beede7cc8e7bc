import argparse
import json
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from edge_eyes.errors import InputError
from edge_eyes_fleet.repository import Repository

WARNING_DAYS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repository", type=Path, metavar="REPO")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def main(arguments: argparse.Namespace) -> int:
    repository = Repository.read(arguments.repository)
    channels, dates = repository.channels(), repository.expiry_dates()
    if arguments.json:
        listed = {name: list(map(asdict, releases)) for name, releases in channels.items()}
        print(json.dumps({"channels": listed, "expires": {role: date.isoformat() for role, date in dates.items()}}))
    else:
        for name, releases in channels.items():
            print(f"{name}:" if releases else f"{name}: no releases")
            for release in releases:
                share = "withdrawn" if release.withdrawn else f"{release.rollout:g}%"
                print(f"  {release.method} {release.version}  {share}")
        print_expiry(repository)
    for name in repository.targets.targets:
        repository.target(name)
    if due := [role for role, date in dates.items() if date - datetime.now(UTC) <= timedelta(days=WARNING_DAYS)]:
        remedy = "renew --root" if "root" in due else "renew"
        raise InputError(f"expired or due within {WARNING_DAYS} days: {', '.join(due)}; run edge-eyes-fleet {remedy}")
    return 0


def print_expiry(repository: Repository) -> None:
    for role, date in repository.expiry_dates().items():
        left = (date - datetime.now(UTC)) / timedelta(days=1)
        print(f"{role:<10} expires {date:%Y-%m-%d %H:%M} UTC ({f'in {left:.0f} days' if left > 0 else 'expired'})")
