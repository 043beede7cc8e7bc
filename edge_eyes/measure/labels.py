"""Reads a labelled folder: a labels.csv, or BioID's .eye files, or FG-NET's .pts files."""

import csv
import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_eyes.errors import InputError
from edge_eyes.picture import PICTURE_SUFFIXES

PUPIL_COLUMNS = ("right_x", "right_y", "left_x", "left_y")
# A set with one of these needs no pupils.
SIGNAL_COLUMNS = {
    *("faces", "closed", "shut_eyes", "hidden", "yawn", "mouth_open"),
    *("yaw", "pitch", "gaze_yaw", "gaze_pitch", "box_width"),
}
_FLAG_COLUMN = re.compile(r"faces|closed|hidden|yawn|glasses|masked|rendered|(right|left)_(shut|hidden)")
_NUMERIC_COLUMN = re.compile(
    rf"{_FLAG_COLUMN.pattern}|{'|'.join(SIGNAL_COLUMNS)}|.*_(x|y|blink)|(gaze_)?doubt|jaw|(lip|right|left)_gap|box_height"
)
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_COUNTS = {"closed": (0, 1), "yawn": (0, 1), "shut_eyes": (0, 1, 2)}
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_PUPILS_IN_MARKUP = {68: [31, 36], 20: [0, 1]}  # FG-NET's, and its markup of BioID


@dataclass(frozen=True)
class Labels:
    """One row per labelled face, or per picture in a set without faces."""

    images: list[Path]
    numbers: dict[str, NDArray[np.float64]]  # the numeric columns by name; NaN where a cell is empty
    texts: dict[str, list[str]]  # every other column, such as group and subject

    def __len__(self) -> int:
        return len(self.images)

    def columns(self, *names: str) -> NDArray[np.float64]:
        """(rows, len(names))"""
        if absent := [name for name in names if name not in self.numbers]:
            raise InputError(f"the labels of {self.images[0].parent} have no column {', '.join(absent)}")
        return np.stack([self.numbers[name] for name in names], axis=1)

    def pupils(self) -> NDArray[np.float64]:
        """(rows, right and left, x and y)"""
        return self.columns(*PUPIL_COLUMNS).reshape(-1, 2, 2)

    def rows(self, chosen: slice) -> "Labels":
        return Labels(
            self.images[chosen],
            {name: values[chosen] for name, values in self.numbers.items()},
            {name: values[chosen] for name, values in self.texts.items()},
        )


def read_labels(dataset: str | os.PathLike[str]) -> Labels:
    """`dataset` is a folder, or the CSV file itself. Picture names count from the file's folder."""
    path = Path(dataset)
    if path.is_file():
        return _read_csv(path)
    if not path.is_dir():
        raise InputError(f"{path}: no such folder")
    if (path / "labels.csv").exists():
        return _read_csv(path / "labels.csv")
    files = sorted(file for file in path.rglob("*") if not file.name.startswith("."))
    for suffix in (".eye", ".pts"):
        if markups := [file for file in files if file.suffix.lower() == suffix]:
            return _read_markups(markups, files)
    raise InputError(f"{path} has no labels.csv, .eye or .pts files")


def _read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from error


def _read_csv(path: Path) -> Labels:
    cells, lines = read_table(path, key="image")
    images = [path.parent / name.replace("\\", "/") for name in cells.pop("image")]
    numeric = [name for name in cells if _NUMERIC_COLUMN.fullmatch(name)]
    decimal_comma = _uses_decimal_comma([cell for name in numeric for cell in cells[name]])
    numbers = {}
    for name in numeric:
        pairs = zip(lines, cells.pop(name), strict=True)
        numbers[name] = np.array([_number(cell, decimal_comma, path, line, name) for line, cell in pairs])
    # Another kind of space would silently split a group in two.
    labels = Labels(images, numbers, {name: [" ".join(cell.split()) for cell in cells[name]] for name in cells})
    _check_pupils(labels, path, lines)
    return labels


def read_table(path: Path, key: str) -> tuple[dict[str, list[str]], list[int]]:
    """A CSV file as a spreadsheet may save it: the cells by column, and each row's line. All rows fill `key`."""
    lines = _read_lines(path)
    try:
        start, delimiter, header = _find_header(lines, key, path)
        reader = csv.reader(
            (f"{line}\n" for line in lines[start + 1 :]), delimiter=delimiter, skipinitialspace=delimiter != "\t"
        )
        rows = {}
        for row in reader:
            if "".join(row).strip():
                rows[start + 1 + reader.line_num] = [cell.strip() for cell in row]
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file: {error}") from error
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]}")
    if not rows:
        raise InputError(f"{path} has no rows")
    for line, row in rows.items():
        if any(row[len(header) :]):
            raise InputError(f"{path}, line {line}: {len(row)} cells under {len(header)} column names")
        row += [""] * (len(header) - len(row))
        if not row[header.index(key)]:
            raise InputError(f"{path}, line {line}: the {key} cell is empty")
    return {name: [row[index] for row in rows.values()] for index, name in enumerate(header) if name}, list(rows)


def _find_header(lines: list[str], key: str, path: Path) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:20]):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != "\t"), [])
            names = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
            if key in names and len(names) > 1:
                return index, delimiter, names
    raise InputError(f"{path} has no header row with a column named {key}, split by commas, semicolons or tabs")


def _uses_decimal_comma(cells: list[str]) -> bool:
    """Only when no comma could be a thousands mark instead."""
    return not any("." in cell for cell in cells) and any(
        "," in cell and not _THOUSANDS.fullmatch(cell) for cell in cells
    )


def _number(cell: str, decimal_comma: bool, path: Path, line: int, column: str) -> float:
    if not cell:
        return math.nan
    is_flag = _FLAG_COLUMN.fullmatch(column)
    if is_flag and cell.lower() in _TRUTH_VALUES:
        return _TRUTH_VALUES[cell.lower()]
    with suppress(ValueError):
        value = float((cell.replace(",", ".") if decimal_comma else cell).replace("\N{MINUS SIGN}", "-"))
        if math.isfinite(value) and value in _COUNTS.get(column, [value]):
            return value
    wanted = "1, 0, TRUE or FALSE" if is_flag else "0, 1 or 2" if column in _COUNTS else "a plain number such as 1234.5"
    raise InputError(f"{path}, line {line}: {column} is {cell!r}, not {wanted}")


def _check_pupils(labels: Labels, path: Path, lines: list[int]) -> None:
    absent = [name for name in PUPIL_COLUMNS if name not in labels.numbers]
    if len(absent) == len(PUPIL_COLUMNS) and labels.numbers.keys() & SIGNAL_COLUMNS:
        return
    if absent:
        raise InputError(f"{path} has no column {', '.join(absent)}")
    pupils = labels.pupils()
    excused = np.zeros(len(labels), bool)
    for name, value in (("faces", 0), ("closed", 1), ("shut_eyes", 2), ("hidden", 1)):
        if name in labels.numbers:
            excused |= (labels.numbers[name] == value) & np.isnan(pupils).all(axis=(1, 2))
    for faulty, fault in (
        (np.isnan(pupils).any(axis=(1, 2)) & ~excused, "a pupil's cell is empty"),
        ((pupils[:, 0] == pupils[:, 1]).all(axis=1), "both pupils are at the same place"),
    ):
        if faulty.any():
            raise InputError(f"{path}, line {lines[int(faulty.argmax())]}: {fault}")


def _read_markups(markups: list[Path], files: list[Path]) -> Labels:
    # FG-NET keeps points/001a02.pts for images/001A02.JPG, so a picture beside its markup only has first claim.
    pictures = [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES]
    anywhere = {file.stem.lower(): file for file in pictures}
    beside = {(file.parent, file.stem.lower()): file for file in pictures}
    images = []
    for markup in markups:
        image = beside.get((markup.parent, markup.stem.lower())) or anywhere.get(markup.stem.lower())
        if image is None:
            raise InputError(f"{markup} has no picture of the same name")
        images.append(image)
    pupils = np.array([_read_markup(markup) for markup in markups]).reshape(-1, 4)
    subjects = [re.match(r"(\d{3})a\d\d", markup.stem.lower()) for markup in markups]
    texts = {"subject": [match[1] for match in subjects if match]} if all(subjects) else {}
    return Labels(images, dict(zip(PUPIL_COLUMNS, pupils.T, strict=True)), texts)


def _read_markup(path: Path) -> NDArray[np.float64]:
    words = [word for line in _read_lines(path) if re.match(r"\s*[-+.\d]", line) for word in line.split()]
    is_eye = path.suffix.lower() == ".eye"
    try:
        points = np.array(words, np.float64).reshape(-1, 2)
        # BioID lists the person's left first, and counts from a pixel's corner.
        pupils = points.reshape(2, 2)[::-1] - 0.5 if is_eye else points[_PUPILS_IN_MARKUP[len(points)]]
    except (ValueError, KeyError) as error:
        raise InputError(f"{path} should hold {'LX LY RX RY' if is_eye else '68 or 20 points'}") from error
    if not 0 < math.dist(*pupils) < math.inf:
        raise InputError(f"{path}: the pupils are not two different places")
    return pupils
