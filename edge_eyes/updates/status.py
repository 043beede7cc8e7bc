"""What `edge-eyes model status --json` prints."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from packaging.version import InvalidVersion, Version

from edge_eyes.device import device_id
from edge_eyes.errors import ModelError
from edge_eyes.models.bundle import Bundle, builtin_path, format_of, load_bundle
from edge_eyes.updates.state import BarredRelease, Check, Slots, State, UpdateError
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
    usable, bundle = [], None
    for model in slots.installed:
        try:
            bundle = store.load(method, model)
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
        "builtin_newer": bundle is not None and _is_outdated(bundle, builtin),
        "last_check": state.last_check and asdict(_as_it_stands(state.last_check, slots)),
        "rolled_back": slots.rolled_back and _describe(slots.rolled_back),
        "barred": [_describe(barred) for barred in slots.barred],
        "problems": problems,
        "device_id": device_id(),
    }


def outdated_note(installed: Bundle) -> str | None:
    """What to tell an administrator whose installed model is older than the built-in one, as after an upgrade."""
    builtin = load_bundle(builtin_path(installed.method))
    if not _is_outdated(installed, builtin):
        return None
    lacks = "" if _format(installed) == _format(builtin) else ", and gives no gaze angle or mouth"
    return (
        f"the installed model {installed.version} is older than the built-in {builtin.version}{lacks}: "
        "`sudo edge-eyes model rollback --to-builtin` changes to that"
    )


def is_newer(version: str, other: str) -> bool:
    """As Python orders versions. A name such as site-a is neither older nor newer than anything."""
    with suppress(InvalidVersion):
        return Version(version) > Version(other)
    return False


def _is_outdated(installed: Bundle, builtin: Bundle) -> bool:
    """The format comes first, since users number their own models as they like."""
    return _format(builtin) > _format(installed) or is_newer(builtin.version, installed.version)


def _format(bundle: Bundle) -> int:
    return format_of(bundle.method, bundle.settings)


def _as_it_stands(check: Check, slots: Slots) -> Check:
    """The release that the last check took or found may have been left since."""
    if check.result in ("updated", "current") and slots.rolled_back:
        for barred in slots.barred:
            if [barred.digest] == slots.reached[-1:]:
                return Check(check.time, "barred", f"{barred.version} is left out: {barred.cause}")
    return check


def _describe(barred: BarredRelease) -> dict[str, str]:
    return {"version": barred.version, "kind": barred.kind, "cause": barred.cause, "time": barred.time}
