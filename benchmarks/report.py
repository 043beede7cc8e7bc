"""A section's tables, the goals that they are held to, and their places in the docs."""

import operator
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_eyes.measure.scoring import percent_within
from edge_eyes.measure.tables import format_table

MISSED = "MISSED"
COMPARISONS = {"at least": operator.ge, "at most": operator.le, "above": operator.gt, "under": operator.lt}


class Table(NamedTuple):
    name: str  # the docs mark its place with <!-- name --> and <!-- end -->
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def __str__(self) -> str:
        return format_table(self.header, self.rows)


def goal(value: float, comparison: str, limit: float, unit: str = "") -> str:
    return verdict(f"{comparison} {limit:g}{unit}", COMPARISONS[comparison](value, limit))


def verdict(wanted: str, met: bool) -> str:
    return f"{wanted}: {'met' if met else MISSED}"


def shares(errors: NDArray[np.float64], thresholds: Sequence[float] = (0.025, 0.05, 0.10)) -> str:
    return " / ".join(f"{share:.1f}" for share in percent_within(errors, thresholds))


def rewrite_docs(pages: Iterable[Path], table: Table) -> None:
    place = re.compile(rf"(?<=<!-- {table.name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    for page in pages:
        text, found = place.subn(lambda _: f"{table}\n", page.read_text(encoding="utf-8"))
        if found:
            page.write_text(text, encoding="utf-8")
