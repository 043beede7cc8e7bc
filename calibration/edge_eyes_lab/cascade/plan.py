"""All that decides a training run's result, as the run's folder records it."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from edge_eyes.errors import InputError
from edge_eyes.methods.cascade.layout import Layout
from edge_eyes.methods.registry import choose_bundle
from edge_eyes.models.bundle import Bundle
from edge_eyes_lab.cascade.recipe import LAYOUT, RECIPES

RUN_FORMAT, RECORD = 3, "run.json"


@dataclass(frozen=True)
class Plan:
    faces: list[str]
    no_faces: list[str]
    base: str | None  # the bundle to fine-tune
    effort: float
    seed: int

    def base_bundle(self) -> Bundle | None:
        return choose_bundle("cascade", self.base) if self.base else None

    def layout(self) -> Layout:
        base = self.base_bundle()
        return Layout.from_settings(base.settings) if base else LAYOUT

    def networks(self) -> list[str]:
        layout = self.layout()
        return [*layout.finders, *layout.networks] if self.base else list(RECIPES)

    def check_folder(self, run: Path) -> None:
        """Raises InputError unless the folder is new, empty or this plan's."""
        if (run / RECORD).exists():
            if read_plan(run) != self:
                raise InputError(
                    f"{run} holds a run with other settings (see {run / RECORD}): repeat those, or use a new folder"
                )
        elif run.exists() and any(path.suffix != ".part" for path in run.iterdir()):
            raise InputError(f"{run} is not empty, and is not a training run")

    def record(self, run: Path) -> None:
        run.mkdir(parents=True, exist_ok=True)
        if not (run / RECORD).exists():
            unfinished = run / f"{os.getpid()}.part"  # two processes may start the run together
            unfinished.write_text(json.dumps({"format": RUN_FORMAT, **asdict(self)}, indent=1), encoding="utf-8")
            unfinished.replace(run / RECORD)


def read_plan(run: Path) -> Plan:
    try:
        stored = json.loads((run / RECORD).read_text(encoding="utf-8"))
        if stored.pop("format") != RUN_FORMAT:
            raise InputError(f"{run} was trained by another release: train again, into a new folder")
        return Plan(**stored)
    except (FileNotFoundError, json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{run} is not a training run: run edge-eyes-lab train first") from error
