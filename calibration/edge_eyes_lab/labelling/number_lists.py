"""Lists of numbered pictures, such as FairFace's, written as ranges: `1-4 7 9-12`. `#` starts a comment."""

import re
from pathlib import Path

from edge_eyes.errors import InputError

MOST_NUMBERS = 1_000_000


def read_numbers(path: Path) -> set[str]:
    """The listed numbers, as the stems of file names.

    Raises:
        InputError: The file holds something else, or more than MOST_NUMBERS.
    """
    text = re.sub("#.*", "", path.read_text(encoding="utf-8-sig", errors="replace"))
    ranges = []
    for word in text.replace(",", " ").split():
        match = re.fullmatch(r"([0-9]{1,12})(?:-([0-9]{1,12}))?", word)
        if not match or not (numbers := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise InputError(f"{path}: {word[:30]!r} is neither a number nor a range such as 9-12")
        ranges.append(numbers)
    if sum(map(len, ranges)) > MOST_NUMBERS:
        raise InputError(f"{path} lists more than {MOST_NUMBERS:,} pictures")
    return {str(number) for numbers in ranges for number in numbers}
