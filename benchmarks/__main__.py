"""python -m benchmarks [SECTION ...], from the repository's root."""

import argparse
import compileall
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.accuracy import attention, blinks, gaze, groups, papers, pupils, real_life, steadiness, tracking
from benchmarks.cost import analyse, back_to_back, live, machine, processes, work
from benchmarks.headline import headline
from benchmarks.peers import Peers
from benchmarks.report import Table, rewrite_docs
from benchmarks.setting import Setting
from edge_eyes.errors import EdgeEyesError
from edge_eyes.models.bundle import builtin_path
from edge_eyes_lab.mediapipe_env import add_environment_option

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "edge-eyes", "benchmarks")

Section = Callable[[Setting], Iterator[Table]]
GROUPS: dict[str, dict[str, Section]] = {
    "model": {
        "pupils": pupils.measure_pupils,
        "gaze": gaze.measure_gaze,
        "looking-down": gaze.measure_looking_down,
        "blinks": blinks.measure_blinks,
        "real-life": real_life.measure_real_life,
        "false-reports": real_life.measure_false_reports,
        "degraded": pupils.measure_degraded,
        "groups": groups.measure_groups,
        "steadiness": steadiness.measure_steadiness,
    },
    "untimed": {
        "tracking": tracking.measure_tracking,
        "attention": attention.measure_attention,
        "alarms": attention.measure_alarms,
        "methods": papers.measure_methods,
        "multiply-adds": work.measure_multiply_adds,
        "instructions": work.measure_instructions,
        "memory": work.measure_memory,
    },
    "timed": {
        "machine": machine.measure_machine,
        "live": live.measure_live,
        "back-to-back": back_to_back.measure_back_to_back,
        "processes": processes.measure_processes,
        "analyse": analyse.measure_analyse,
        "outputs": live.measure_outputs,
        "method-speed": back_to_back.measure_method_speed,
    },
}
SECTIONS = {name: section for group in GROUPS.values() for name, section in group.items()}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Measure edge-eyes beside its peers, and rewrite the tables in the docs.",
        epilog="\n".join(f"{name}: {' '.join(group)}" for name, group in GROUPS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="sections or whole groups, as listed below (default: all)")
    add("--shared", type=Path, default=ROOT.parent / "shared", metavar="DIR", help="holds data/, peers/ and heads/")
    add("--cache", type=Path, default=CACHE, metavar="DIR", help="for unpacked data and the peers' answers")
    add("--model", type=Path, metavar="BUNDLE", help="a cascade's folder to measure; the docs are left alone")
    add("--no-peers", action="store_true", help="measure edge-eyes alone; the docs are left alone")
    add("--quick", action="store_true", help="skip Tracker on stills, time few frames; the docs are left alone")
    add("--no-docs", action="store_true", help="only print the tables")
    add_environment_option(parser)
    parser.set_defaults(mediapipe_env=os.environ.get("EDGE_EYES_MEDIAPIPE_ENV"))
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.sections) - {*GROUPS, *SECTIONS}:
        parser.error(f"no section {', '.join(sorted(unknown))}: choose from {', '.join([*GROUPS, *SECTIONS])}")
    return arguments


def run_section(name: str, setting: Setting, pages: list[Path]) -> None:
    """Print its tables, and write them into the pages if they are complete."""
    began, tables = time.monotonic(), []
    setting.lacking.clear()
    if name in GROUPS["timed"]:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with setting.if_possible():
        for table in SECTIONS[name](setting):
            if table.rows:
                print(f"{table}\n", flush=True)
                tables.append(table)
    for reason in dict.fromkeys(setting.lacking):
        logging.warning("%s: %s", name, reason)
    for table in tables if pages and not setting.lacking else []:
        if not rewrite_docs(pages, table):
            logging.warning("%s: the docs have no place marked <!-- %s -->", name, table.name)
    logging.info("%s took %.0f s\n", name, time.monotonic() - began)


def main() -> None:
    arguments = parse_arguments()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    compileall.compile_dir(ROOT / "edge_eyes", quiet=2)  # as pip does for an installation, and has for the peers
    arguments.cache.mkdir(parents=True, exist_ok=True)
    peers = Peers(arguments.mediapipe_env, arguments.shared / "peers", arguments.cache, not arguments.no_peers)
    setting = Setting(arguments.shared, arguments.cache, peers, arguments.model, arguments.quick)
    writes = not (arguments.no_docs or arguments.model or arguments.no_peers or arguments.quick)
    pages = [*(ROOT / "docs").glob("*.md"), builtin_path("cascade") / "README.md"] if writes else []
    for name in dict.fromkeys(name for word in arguments.sections or GROUPS for name in GROUPS.get(word, [word])):
        run_section(name, setting, pages)
        if writes:
            rewrite_docs([ROOT / "README.md"], headline(ROOT / "docs" / "benchmarks.md"))


if __name__ == "__main__":
    try:
        main()
    except (EdgeEyesError, OSError) as error:
        sys.exit(f"benchmarks: {error}")
