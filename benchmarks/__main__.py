"""python -m benchmarks [SECTION ...], from the repository's root."""

import argparse
import logging
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import accuracy, degraded, papers, processes, speed, steadiness, tracking
from benchmarks.report import MISSED, Table, rewrite_docs
from benchmarks.setting import Setting
from edge_eyes.errors import EdgeEyesError
from edge_eyes.measure.machine import describe_machine
from edge_eyes.models.bundle import builtin_path
from edge_eyes_lab.mediapipe_env import add_environment_option

ROOT = Path(__file__).resolve().parents[1]


def measure_machine(setting: Setting) -> Iterator[Table]:
    machine = describe_machine()
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    rows = [
        ["CPU", f"{machine['board'] or machine['cpu']}, one core, governor {machine['governor'] or 'not reported'}"],
        ["ours", f"{versions}, XNNPACK {'active' if machine['xnnpack'] else 'NOT active'}"],
        ["model", setting.bundle.version],
        ["peers", setting.peers.versions],
    ]
    yield Table("machine", ["measured with", ""], rows)


SECTIONS = {
    "machine": measure_machine,
    "speed": speed.measure_speed,
    "processes": processes.measure_processes,
    "method-speed": papers.measure_method_speed,
    "accuracy": accuracy.measure_accuracy,
    "degraded": degraded.measure_degraded,
    "groups": accuracy.measure_groups,
    "signals": accuracy.measure_signals,
    "methods": papers.measure_methods,
    "tracking": tracking.measure_tracking,
    "steadiness": steadiness.measure_steadiness,
    "memory": steadiness.measure_memory,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Measure edge-eyes beside its peers.")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument(
        "--shared", type=Path, default=ROOT.parent / "shared", metavar="DIR", help="holds data/ and peers/"
    )
    parser.add_argument(
        "--cache", type=Path, default=ROOT / "build" / "benchmarks", metavar="DIR", help="for data and peers' answers"
    )
    parser.add_argument(
        "--model", type=Path, metavar="DIR", help="a cascade bundle to measure; the docs are left alone"
    )
    parser.add_argument("--no-docs", action="store_true", help="only print the tables")
    parser.add_argument("--check", action="store_true", help="exit with 1 if a goal is missed")
    add_environment_option(parser)
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(sorted(unknown))}: choose from {', '.join(SECTIONS)}")
    if not (arguments.shared / "data").is_dir():
        parser.error(f"{arguments.shared} has no data folder: give --shared")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    if sys.platform == "linux":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    setting = Setting(arguments.shared, arguments.cache, arguments.mediapipe_env, arguments.model)
    missed = 0
    for name in arguments.sections or SECTIONS:
        began = time.monotonic()
        for table in SECTIONS[name](setting):
            print(f"{table}\n", flush=True)
            missed += str(table).count(MISSED)
            if not (arguments.no_docs or arguments.model):
                rewrite_docs([*(ROOT / "docs").glob("*.md"), builtin_path("cascade") / "README.md"], table)
        logging.info("%s took %.0f s\n", name, time.monotonic() - began)
    print(f"goals missed: {missed}")
    return int(arguments.check and missed > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (EdgeEyesError, OSError) as error:
        sys.exit(f"benchmarks: {error}")
