"""Tables that the lab's commands print."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from edge_eyes.measure.scoring import THRESHOLD_TITLES, percent_within
from edge_eyes.measure.tables import format_table


def format_shares(title: str, errors: Mapping[str, NDArray[np.float64]]) -> str:
    """A table with a row for each named set of errors."""
    rows = [[name, *(f"{share:.1f}" for share in percent_within(values))] for name, values in errors.items()]
    return format_table([title, *THRESHOLD_TITLES], rows)
