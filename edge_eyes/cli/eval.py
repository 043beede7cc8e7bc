"""`edge-eyes eval`: score a labelled set of pictures."""

import argparse
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from edge_eyes.cli.options import add_method_options, method_options
from edge_eyes.errors import InputError, printable
from edge_eyes.measure.evaluation import Answers, collect_answers, errors_of, score
from edge_eyes.measure.labels import Labels, read_labels
from edge_eyes.measure.scoring import THRESHOLD_TITLES, THRESHOLDS
from edge_eyes.measure.tables import figure, format_table
from edge_eyes.methods.registry import choose_bundle
from edge_eyes.single_image import locate
from edge_eyes.sinks.destination import Replacement, refuse_other_kind, refuse_to_overwrite

WORST_SHOWN = 5
FIGURES = {
    "images": ("images", "d"),
    "missed": ("faces missed", "d"),
    **{str(threshold): (title, ".1f") for threshold, title in zip(THRESHOLDS, THRESHOLD_TITLES, strict=True)},
    "mean_error": ("mean error of those found", ".4f"),
    "median_error": ("median error of those found", ".4f"),
    "no_face_images": ("images without a face", "d"),
    "false_faces": ("of them, yielding a face", "d"),
    "shut_faces": ("faces labelled shut", "d"),
    "percent_shut_called_closed": ("% of them with both eyes closed", ".1f"),
    "open_faces": ("faces taken as open", "d"),
    "percent_open_called_closed": ("% of them with an eye closed", ".1f"),
    "percent_open_called_open": ("% of them with both eyes open", ".1f"),
    "winks": ("faces labelled as winking", "d"),
    "percent_winks_called_winks": ("% of them with one eye closed and one open", ".1f"),
    "percent_others_called_winks": ("% of the others with that", ".1f"),
    "hidden_faces": ("faces labelled hidden", "d"),
    "percent_hidden_called_hidden": ("% of them with both eyes hidden", ".1f"),
    "bare_faces": ("faces taken as in sight", "d"),
    "percent_bare_called_hidden": ("% of them with an eye hidden", ".1f"),
    "yawns": ("faces labelled as yawning", "d"),
    "percent_yawns_called_yawns": ("% of them with mouth_open above 0.5", ".1f"),
    "percent_others_called_yawns": ("% of the others with that", ".1f"),
    "mean_mouth_open_error": ("mean mouth_open error", ".3f"),
    "mean_gaze_error": ("mean gaze error, degrees", ".1f"),
    "gaze_unanswered": ("faces labelled with a gaze, but given none", "d"),
    "mean_yaw_error": ("mean yaw error, degrees", ".1f"),
    "mean_pitch_error": ("mean pitch error, degrees", ".1f"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="a folder with labels.csv, .eye or .pts files")
    parser.add_argument("--json", action="store_true", help="print every figure and every image's error as JSON")
    parser.add_argument("--per-image", action="store_true", help="list every image's error, not only the worst")
    parser.add_argument(
        "--plot",
        type=_plot_path,
        nargs="?",
        const=Path("error-curve.png"),
        metavar="FILE",
        help="draw the cumulative error curve as .png, .svg or .pdf (default: error-curve.png)",
    )
    add_method_options(parser)


def main(arguments: argparse.Namespace) -> int:
    labels = read_labels(arguments.dataset)
    if arguments.plot:
        from edge_eyes.measure.curves import is_error_curve, plot_error_curves

        _check_plot(arguments.plot, labels)
        refuse_other_kind(arguments.plot, is_error_curve)
    bundle = choose_bundle(arguments.method, arguments.model)
    options: dict[str, Any] = method_options(arguments) | {"model": bundle}
    leave_out = None
    if bundle.method == "clued":
        from edge_eyes.methods.clued.method import is_grey

        leave_out = is_grey
    answers = collect_answers(labels, lambda picture, n: locate(picture, max_faces=n, **options), leave_out)
    if not answers.scored.any():
        raise InputError(f"CLUED needs colour, and every picture of {arguments.dataset} is grey")
    report = {
        "dataset": str(arguments.dataset),
        "method": bundle.method,
        "model": bundle.version,
        "detector": arguments.detector,
        "unreadable": len(answers.unreadable),
        "grey_left_out": int((~answers.scored).sum()),
        **score(labels, answers),
        "per_image": _per_image(labels, answers, arguments.dataset),
    }
    print(json.dumps(report) if arguments.json else _as_text(report, arguments.per_image))
    if arguments.plot:
        errors = errors_of(labels, answers.faces)
        curve = {f"{bundle.method} {bundle.version}": errors[answers.scored & ~np.isnan(errors)]}
        with Replacement(arguments.plot, is_error_curve) as plot:
            plot_error_curves(plot.draft, arguments.dataset.resolve().name, curve)
    return 1 if answers.unreadable else 0


def _plot_path(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise argparse.ArgumentTypeError(f"{text!r} does not end in .png, .svg or .pdf")
    return Path(text)


def _check_plot(path: Path, labels: Labels) -> None:
    labels.pupils()  # there is no curve without them
    if not path.parent.is_dir():
        raise InputError(f"{path.parent}: no such folder")
    refuse_to_overwrite(labels.images, [path])


def _per_image(labels: Labels, answers: Answers, dataset: Path) -> list[dict[str, Any]]:
    folder = dataset if dataset.is_dir() else dataset.parent
    rows = zip(labels.images, answers.faces, errors_of(labels, answers.faces).tolist(), answers.scored, strict=True)
    return [
        {"image": os.path.relpath(image, folder), "found": bool(face), "error": error if np.isfinite(error) else None}
        for image, face, error, scored in rows
        if scored
    ]


def _as_text(report: dict[str, Any], every_image: bool) -> str:
    lines = [printable(f"{report['dataset']}: {report['method']} {report['model']}, {report['detector']} detector")]
    if report["grey_left_out"]:
        lines.append(f"{report['grey_left_out']} grey pictures are left out, for CLUED needs colour")
    if report["unreadable"]:
        lines.append(f"{report['unreadable']} pictures could not be read, and count as giving no face")
    groups = report.get("groups", {})
    columns = [column | column.get("percent_within", {}) for column in (report, *groups.values())]
    rows = [
        [title, *(figure(column.get(key), pattern) for column in columns)]
        for key, (title, pattern) in FIGURES.items()
        if key in columns[0]
    ]
    lines += ["", format_table(["", "all", *groups], rows)]
    images = report["per_image"]
    if not every_image:
        images = sorted(images, key=lambda row: (row["found"], -(row["error"] or 0)))[:WORST_SHOWN]
    if every_image or "percent_within" in report:
        title = "image" if every_image else "worst images (--per-image lists all)"
        rows = [[row["image"], figure(row["error"], ".4f") if row["found"] else "no face"] for row in images]
        lines += ["", format_table([title, "error"], rows)]
    return "\n".join(lines)
