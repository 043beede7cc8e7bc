"""Benchmark runs as they are saved: reading them, showing them side by side, and finding regressions."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from edge_eyes.errors import InputError, printable
from edge_eyes.measure.tables import figure, format_table

FORMAT = 1
LOCAL = "local"
PAPER_FPS = 5  # what the CLUED paper reached on a handheld
STATISTICS = ("median", "p99", "mean")
KINDS = ("stage", "state")
MOST_BYTES = 2**20


class Figure(NamedTuple):
    value: float
    is_cost: bool  # steady enough to judge a regression by, and worse when higher


class Run(NamedTuple):
    name: str
    machine: str  # LOCAL, or the host as --host named it
    report: dict[str, Any]
    facts: dict[str, str]
    figures: dict[str, Figure]


def as_run(machine: str, report: Any, name: str | None = None) -> Run:
    name = name or machine
    try:
        if report["format"] > FORMAT:
            raise InputError(f"{name} comes from a newer edge-eyes (format {report['format']}): upgrade this one")
        return Run(name, machine, report, _facts(report), _figures(report))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{name} is not the JSON of edge-eyes bench: {type(error).__name__}: {error}") from error


def load_runs(path: Path) -> list[Run]:
    """A file holds one run, or with --host {"runs": {name: run}}."""
    with path.open("rb") as file:
        content = file.read(MOST_BYTES)
    try:
        saved = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not the JSON of edge-eyes bench: {error}") from error
    if isinstance(saved, dict) and isinstance(saved.get("runs"), dict) and saved["runs"]:
        return [as_run(machine, report, f"{path}: {machine}") for machine, report in saved["runs"].items()]
    return [as_run(LOCAL, saved, str(path))]


def as_json(runs: Sequence[Run]) -> str:
    saved = runs[0].report if len(runs) == 1 else {"format": FORMAT, "runs": {run.name: run.report for run in runs}}
    return json.dumps(saved, indent=1)


def show_one(run: Run) -> str:
    report = run.report

    def cells(summary: Mapping[str, float]) -> list[str]:
        return [*(figure(summary[f"{statistic}_us"]) for statistic in STATISTICS), figure(summary["count"], "d")]

    live = [[rate, *cells(times), figure(times["percent_of_core"], ".2f")] for rate, times in report["live"].items()]
    times = [[f"{kind}: {name}", *cells(report[f"{kind}s"][name])] for kind in KINDS for name in report[f"{kind}s"]]
    methods = [
        [name, figure(rates["fps"], ".0f"), figure(rates["percent_of_core_at_5_fps"], ".3g")]
        if rates
        else [name, "needs colour", "-"]
        for name, rates in report["methods"].items()
    ]
    process = f"start to first answer {report['start_s']:.2f} s, peak memory {figure(report['peak_memory_mb'])} MB"
    return "\n\n".join(
        [
            format_table(["a live frame's CPU time, us", *STATISTICS, "samples", "% of a core"], live),
            "\n".join(f"{name}: {printable(fact)}" for name, fact in run.facts.items()),
            format_table(["back to back, CPU time, us", *STATISTICS, "samples"], times),
            format_table(["back to back, by method", "frames a second", "% of a core for 5 of them"], methods),
            f"run --demo: {process}",
        ]
    )


def show_side_by_side(runs: Sequence[Run]) -> str:
    """Each later run's figure is followed by its ratio to the first's."""
    facts = dict.fromkeys(name for run in runs for name in run.facts)
    rows = [[name, *(run.facts.get(name, "-") for run in runs)] for name in facts]
    for name in dict.fromkeys(name for run in runs for name in run.figures):
        first, *others = (run.figures[name].value if name in run.figures else None for run in runs)
        ratios = [f" ({value / first:.2f}x)" if first and value is not None else "" for value in others]
        rows.append(
            [name, _short(first), *(_short(value) + ratio for value, ratio in zip(others, ratios, strict=True))]
        )
    return format_table(["", *(run.name for run in runs)], rows)


def regressions(before: Run, after: Run, percent: float) -> list[str]:
    """The costs that grew by more than `percent`."""
    lines = []
    for name, (old, is_cost) in before.figures.items():
        if is_cost and name in after.figures and (new := after.figures[name].value) > old * (1 + percent / 100):
            lines.append(f"{after.name}: {name} went from {_short(old)} to {_short(new)}, over {percent:g}% worse")
    return lines


def _facts(report: Mapping[str, Any]) -> dict[str, str]:
    machine = report["machine"]
    facts = {"CPU": machine["cpu"], "CPU kind": machine.get("cpu_kind"), "cores": machine["cores"]}
    facts["board"] = machine["board"]
    facts["governor"] = machine["governor"] or "not reported"
    if machine["temperature_c"] is not None:
        facts["temperature"] = f"{machine['temperature_c']:.1f} C"
    if machine["throttling"] is not None:
        facts["throttling"] = ", ".join(machine["throttling"]) or "none"
    facts["XNNPACK"] = "active" if machine["xnnpack"] else "NOT active"
    facts |= {**machine["versions"], **report["settings"]}
    return {name: str(fact) for name, fact in facts.items() if fact is not None}


def _figures(report: Mapping[str, Any]) -> dict[str, Figure]:
    figures = {}
    summaries = {"live": report.get("live", {})} | {kind: report[f"{kind}s"] for kind in KINDS}  # 1.0.0 has no "live"
    for kind, of_kind in summaries.items():
        for name, summary in of_kind.items():
            for statistic in STATISTICS:
                # One interruption moves a p99 or a mean.
                figures[f"{kind}: {name}, {statistic} us"] = summary[f"{statistic}_us"], statistic == "median"
    for name, rates in report["methods"].items():
        if rates:
            figures[f"{name}, frames a second"] = rates["fps"], False
            figures[f"{name}, % of a core at 5 fps"] = rates["percent_of_core_at_5_fps"], False
    figures["start to first answer, s"] = report["start_s"], True
    figures["peak memory, MB"] = report["peak_memory_mb"], True
    known = {name: Figure(float(value), is_cost) for name, (value, is_cost) in figures.items() if value is not None}
    if not all(0 <= value < math.inf for value, _ in known.values()):
        raise ValueError("a figure is negative or not finite")
    return known


def _short(value: float | None) -> str:
    return figure(value, ".3g" if value is not None and value < 100 else ".0f")
