"""`edge-eyes bench`: measure speed and memory, here or on other machines, and compare runs."""

import argparse
import logging
from pathlib import Path

from edge_eyes.cli.options import add_method_options, method_options, positive_float, positive_int
from edge_eyes.errors import EdgeEyesError, InputError
from edge_eyes.measure.runs import LOCAL, Run, as_json, as_run, load_runs, regressions, show_one, show_side_by_side
from edge_eyes.sinks.destination import Replacement, refuse_other_kind, refuse_to_overwrite

log = logging.getLogger(__name__)

MOST_FRAMES = 100_000
SENT_TO_HOSTS = ("video", "frames", "method", "detector", "model", "min_eye_distance")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--demo", action="store_true", help="time the demo's frames (the default)")
    source.add_argument("--video", type=Path, metavar="FILE", help="time a clip's frames")
    parser.add_argument("--frames", type=positive_int, default=600, metavar="N", help="default: %(default)s")
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    parser.add_argument("--save", type=Path, metavar="FILE", help="also write the JSON to a file")
    parser.add_argument(
        "--host",
        action="extend",
        nargs="+",
        default=[],
        metavar="USER@HOST",
        help="also measure there, over ssh; --video and --model then have to exist there too",
    )
    group = parser.add_argument_group("comparing")
    saved = group.add_mutually_exclusive_group()
    saved.add_argument("--baseline", type=Path, metavar="FILE", help="measure, and show a saved run beside the result")
    saved.add_argument("--compare", type=Path, nargs="+", metavar="FILE", help="show saved runs; measure nothing")
    group.add_argument(
        "--max-regression",
        type=positive_float,
        metavar="PERCENT",
        help="exit with 1 if a median, start-up or memory is this much worse than in the first saved run",
    )
    add_method_options(parser)


def main(arguments: argparse.Namespace) -> int:
    _check(arguments)
    saved = [load_runs(path) for path in arguments.compare or ([arguments.baseline] if arguments.baseline else [])]
    measured, failed = ([], False) if arguments.compare else _measure(arguments)
    files = [*saved, measured] if measured else saved
    runs = [run for file in files for run in file]
    if arguments.json:
        print(as_json(measured or runs))
    else:
        print(show_one(runs[0]) if measured and len(runs) == 1 else show_side_by_side(runs))
    if arguments.save:
        with Replacement(arguments.save, _is_saved_run) as file:
            file.draft.write_text(as_json(measured or runs) + "\n", encoding="utf-8")
    if arguments.max_regression:
        for later in files[1:]:
            for before, after in _pairs(files[0], later):
                for line in regressions(before, after, arguments.max_regression):
                    log.error("regression in %s", line)
                    failed = True
    return int(failed)


def _check(arguments: argparse.Namespace) -> None:
    if arguments.frames > MOST_FRAMES:
        arguments.parser.error(f"--frames is at most {MOST_FRAMES}")
    if arguments.compare and (arguments.host or arguments.video):
        arguments.parser.error("--compare measures nothing: use --baseline with --host or --video")
    if arguments.max_regression and not arguments.baseline and len(arguments.compare or []) < 2:
        arguments.parser.error("--max-regression needs --baseline, or --compare with two files")
    if save := arguments.save:
        if not save.parent.is_dir():
            raise InputError(f"{save.parent}: no such folder")
        refuse_to_overwrite([arguments.video, arguments.baseline, *(arguments.compare or [])], [save])
        refuse_other_kind(save, _is_saved_run)


def _is_saved_run(path: Path) -> bool:
    try:
        return bool(load_runs(path))
    except InputError:
        return False


def _measure(arguments: argparse.Namespace) -> tuple[list[Run], bool]:
    """The runs, and whether a host failed. One that does is reported, and the rest go on."""
    from edge_eyes.measure.bench import run_bench

    runs = [as_run(LOCAL, run_bench(arguments.video, arguments.frames, method_options(arguments)))]
    given = {name: getattr(arguments, name) for name in SENT_TO_HOSTS}
    words = [f"--{name.replace('_', '-')}={value}" for name, value in given.items() if value is not None]
    hosts = dict.fromkeys(arguments.host)
    for host in hosts:
        from edge_eyes.measure.remote import bench_on_host

        try:
            runs.append(as_run(host, bench_on_host(host, words)))
        except EdgeEyesError as error:
            log.error("%s", error)
    return runs, len(runs) <= len(hosts)


def _pairs(before: list[Run], after: list[Run]) -> list[tuple[Run, Run]]:
    """Each machine is held to its own earlier run."""
    earlier = {run.machine: run for run in before}
    return [(earlier[run.machine], run) for run in after if run.machine in earlier]
