"""A section's tables, and their places in the docs."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_eyes.measure.scoring import percent_within
from edge_eyes.measure.tables import figure, format_table


class Table(NamedTuple):
    name: str  # the docs mark its place with <!-- name --> and <!-- end -->
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def __str__(self) -> str:
        return format_table(self.header, self.rows)


def figures(values: Iterable[float | None], pattern: str = ".1f") -> str:
    """Several figures for one cell."""
    texts = [figure(value, pattern) for value in values]
    return "-" if set(texts) == {"-"} else " / ".join(texts)


def shares(errors: NDArray[np.float64] | None, thresholds: Sequence[float] = (0.025, 0.05, 0.10)) -> str:
    return "-" if errors is None else figures(percent_within(errors, thresholds))


def beside(ours: float, theirs: float | None, pattern: str = ",.0f") -> list[str]:
    """Our cost, the peer's, and how many times ours goes into it."""
    return [figure(ours, pattern), figure(theirs, pattern), f"{theirs / ours:.1f}x" if theirs else "-"]


def rewrite_docs(pages: Iterable[Path], table: Table) -> int:
    """Returns the number of places that the table went into."""
    places = 0
    for page in pages:
        text, found = _place(table.name).subn(lambda _: f"{table}\n", page.read_text(encoding="utf-8"), count=1)
        if found:
            page.write_text(text, encoding="utf-8")
        places += found
    return places


def read_table(page: Path, name: str) -> dict[str, dict[str, str]]:
    """The cells of a table in the docs, by the first cell of their row and then by their column's title."""
    found = _place(name).search(page.read_text(encoding="utf-8"))
    lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in (found[0] if found else "").splitlines()]
    return {cells[0]: dict(zip(lines[0], cells, strict=True)) for cells in lines[2:]}


def _place(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
