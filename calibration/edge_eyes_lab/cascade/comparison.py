"""What `quantize` reports: how a bundle differs from its float networks, and from the model that it started from."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from edge_eyes.measure.evaluation import collect_answers, score
from edge_eyes.measure.labels import Labels
from edge_eyes.measure.tables import format_table
from edge_eyes.methods.cascade.layout import Layout
from edge_eyes.methods.locator import Locator
from edge_eyes.models.bundle import Bundle
from edge_eyes.single_image import faces_in
from edge_eyes_lab.cascade.outputs import graph_in, outputs_of, units_of
from edge_eyes_lab.cascade.trained import Trained

NOTICEABLE = 0.1 / 127  # a tenth of an int8 step


def changed_outputs(start: Bundle, bundle: Bundle, networks: Mapping[str, Trained]) -> str:
    """A table of each output's mean change over the run's samples, in its own units."""
    layout, rows = Layout.from_settings(bundle.settings), []
    for name, trained in networks.items():
        units, samples = units_of(outputs_of(layout, name)), [values[:512] for values in trained.samples]
        before, after = (graph_in(each, name).run(samples).clip(-1, 1) for each in (start, bundle))
        changes = np.abs(after - before).reshape(-1, len(units)).mean(axis=0)
        moved = zip(units.items(), changes, strict=True)
        rows += [[name, output, f"{change * unit:.4f}"] for (output, unit), change in moved if change > NOTICEABLE]
        rows.append([name, f"{(changes <= NOTICEABLE).sum()} others", "unchanged"])
    return format_table(["network", "output", f"mean change from {start.version}"], rows)


def scores_side_by_side(title: str, labels: Labels, locators: Mapping[str, Locator]) -> str:
    """A table of all that `eval` can score on the set, with a column for each model."""
    reports = [score(labels, collect_answers(labels, partial(faces_in, each))) for each in locators.values()]
    flat = [dict(_figures(report)) for report in reports]
    rows = [[name, *(f"{each[name]:.4g}" if name in each else "-" for each in flat)] for name in flat[-1]]
    return format_table([title, *locators], rows)


def _figures(report: Mapping[str, object]) -> list[tuple[str, float]]:
    figures = []
    for name, value in report.items():
        if isinstance(value, dict) and name != "groups":
            figures += [(f"{name.replace('_', ' ')} {key}", each) for key, each in value.items()]
        elif isinstance(value, int | float):
            figures.append((name.replace("_", " "), value))
    return figures
