"""Writes labels.csv, and carries an existing one over."""

import csv
import io
import itertools
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from edge_eyes.files import write_whole
from edge_eyes.measure.labels import Labels, read_table


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Replaces the file in one step, so that a failure leaves the former labels."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns, *rows])
    write_whole(path, text.getvalue().encode())


def read_cells(path: Path, labels: Labels) -> dict[str, list[str]]:
    """The cells of the file that `labels` came from, by column, with decimal points as the added cells have."""
    cells, _ = read_table(path, key="image")
    return cells | {name: [cell.replace(",", ".") for cell in cells[name]] for name in labels.numbers}


def keep_a_copy(path: Path) -> Path:
    """Copies the file to the first free name of `labels.csv.1`, `labels.csv.2` and so on."""
    names = (path.with_name(f"{path.name}.{number}") for number in itertools.count(1))
    return Path(shutil.copy2(path, next(name for name in names if not os.path.lexists(name))))


def relocate(images: Iterable[Path], folder: Path) -> list[str]:
    """The image cells that lead from a labels.csv in `folder` to these pictures."""
    start = folder.resolve()
    return [as_text(os.path.relpath(image.parent.resolve() / image.name, start)) for image in images]


def as_text(name: str) -> str:
    """A spreadsheet would run a file name that starts like a formula."""
    return f"./{name}" if name[0] in "=+-@" else name
