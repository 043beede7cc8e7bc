"""The README's table, made from the tables in docs/benchmarks.md so that the two cannot disagree."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from benchmarks.report import Table, read_table

# The README's title, then the table and the start of the row that it comes from.
TIMES = [
    ("CPU time of a live frame at 30 fps", "live", "tracked frame at 30"),
    ("CPU time of a frame from a file, median", "back-to-back", "tracked frame, BGR"),
]
SHARES = [
    ("Pupils within 0.025 / 0.05 / 0.10 eye distances on BioID, %", "pupils", "`bioid`"),
    ("Blinks reported, %", "blinks", "% of the marked"),
    ("Yawns recognised / false yawns, %", "real-life", "`drivers`"),
    ("Faces found behind a mask, %", "real-life", "`masks`"),
    ("Eyes called hidden, with / without sunglasses, %", "real-life", "`sunglasses`"),
]


def headline(page: Path) -> Table:
    """A figure that the page lacks is left out."""
    cpu = read_table(page, "machine").get("CPU", {}).get("what", "one core")
    return Table("headline", [f"At 320x240, on {cpu}", "edge-eyes", "MediaPipe"], list(_rows(page)))


def _rows(page: Path) -> Iterator[list[str]]:
    row = partial(_row, page)
    for title, table, start in TIMES:
        with suppress(KeyError):
            _, ours, theirs, ratio, *_ = row(table, start).values()
            yield [title, f"{ours} us, **{ratio} cheaper**", f"{theirs} us"]
    with suppress(KeyError):
        _, plain, calibrated, _ = row("gaze", "edge-eyes").values()
        yield ["Gaze error in degrees, as it comes / calibrated", f"{plain} / {calibrated}", "no gaze angle"]
    for title, table, start in SHARES:
        with suppress(KeyError):
            cells = row(table, start)
            yield [title, [*cells.values()][1], cells["MediaPipe"]]


def _row(page: Path, table: str, start: str) -> dict[str, str]:
    for title, cells in read_table(page, table).items():
        if title.startswith(start):
            return cells
    raise KeyError(start)
