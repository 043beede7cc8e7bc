"""Tables as Markdown, padded so that they read well on a terminal too."""

from collections.abc import Iterable, Sequence

from edge_eyes.errors import printable


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[printable(" ".join(str(cell).split())).replace("|", r"\|") for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def figure(value: float | None, pattern: str = ".1f") -> str:
    return "-" if value is None else format(value, pattern)
