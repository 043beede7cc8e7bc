"""What `edge-eyes model status --json` prints."""

import re
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from edge_eyes.device import device_id
from edge_eyes.errors import ModelError
from edge_eyes.models.bundle import builtin_path, load_bundle
from edge_eyes.updates.state import BarredRelease, State, UpdateError
from edge_eyes.updates.store import Store
from edge_eyes.updates.trial import TRIAL_FRAMES, judge


def model_status(method: str | None = None) -> dict[str, Any]:
    """The model that `run` would use now. It takes no lock and writes nothing."""
    method = method or "cascade"
    store, state, problems = Store(), State(), []
    try:
        state = store.read()
    except UpdateError as error:
        problems.append(str(error))
    slots = state.methods[method]
    usable = []
    for model in slots.installed:
        try:
            store.load(method, model)
            usable.append(model)
        except ModelError as error:
            problems.append(str(error))
    builtin = load_bundle(builtin_path(method))
    versions = [None, builtin.version, *(model.version for model in usable)]
    active = usable[-1] if usable else None
    trial = None
    if active and not active.proven:
        verdict = judge(store.trials, active.digest)
        trial = {"frames": verdict.frames, "needed": TRIAL_FRAMES, "kills": verdict.kills}
    return {
        "method": method,
        "active": versions[-1],
        "path": str(store.path(method, active) if active else builtin.path),
        "source": active.source if active else "built-in",
        "trial": trial,
        "previous": versions[-2],
        "builtin": builtin.version,
        "builtin_newer": active is not None and is_newer(builtin.version, active.version),
        "last_check": state.last_check and asdict(state.last_check),
        "rolled_back": slots.rolled_back and _describe(slots.rolled_back),
        "barred": [_describe(barred) for barred in slots.barred],
        "problems": problems,
        "device_id": device_id(),
    }


def is_newer(version: str, other: str) -> bool:
    """By leading numbers, with 2.0.0-rc1 before 2.0.0. A version without them is neither older nor newer."""
    with suppress(ValueError):
        return _order(version) > _order(other)
    return False


def _order(version: str) -> tuple[list[int], bool]:
    release, dash, _ = version.removeprefix("v").partition("+")[0].partition("-")
    return [int(number) for number in re.sub(r"(\.0+)+$", "", release).split(".")], not dash


def _describe(barred: BarredRelease) -> dict[str, str]:
    return {"version": barred.version, "kind": barred.kind, "cause": barred.cause, "time": barred.time}
