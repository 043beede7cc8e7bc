"""Doctor's checks of what tracking needs. Each says how to mend what is wrong."""

import argparse
import importlib.util
import os
import platform
import shutil
import subprocess
from collections.abc import Callable, Iterator
from importlib import metadata
from typing import Any

from packaging.requirements import Requirement

from edge_eyes.device import SERVICE_STATE_DIR, state_dir
from edge_eyes.errors import EdgeEyesError, ModelError, describe_os_error
from edge_eyes.service.run import calm_libraries

Finding = tuple[bool, str]  # whether all is well; what was seen, with the remedy if not
Check = Callable[[argparse.Namespace], Iterator[Finding]]

REINSTALL = "run `sudo deploy/install.sh` or `pip install .` in the checkout again"
MODULE_OF = {"ai-edge-litert": "ai_edge_litert.interpreter", "opencv-python-headless": "cv2", "pillow": "PIL"}


def findings(check: Check, settings: argparse.Namespace) -> Iterator[Finding]:
    """What the check finds, with any error that it raises as a last finding."""
    try:
        yield from check(settings)
    except EdgeEyesError as error:
        yield False, str(error)
    except OSError as error:
        yield False, describe_os_error(error)
    except Exception as error:  # a broken package must not hide the other checks
        yield False, f"{type(error).__name__}: {' '.join(str(error).split())}: {REINSTALL}"


def packages(settings: argparse.Namespace) -> Iterator[Finding]:
    calm_libraries()
    yield True, f"edge-eyes {metadata.version('edge-eyes')}, Python {platform.python_version()}, {platform.machine()}"
    for requirement in map(Requirement, metadata.requires("edge-eyes") or ()):
        if requirement.marker:  # an extra
            continue
        name = requirement.name
        module = importlib.import_module(MODULE_OF.get(name, name))
        version = getattr(module, "__version__", None) or metadata.version(name)
        fits = requirement.specifier.contains(version, prereleases=True)
        yield fits, f"{name} {version}" + ("" if fits else f" does not fit: run `pip install '{requirement}'`")


def xnnpack(settings: argparse.Namespace) -> Iterator[Finding]:
    from edge_eyes.runtime.network import xnnpack_active

    if xnnpack_active():
        yield True, "active"
    else:
        yield False, "off, so networks are slow: it needs ai-edge-litert 2, and to read /proc/cpuinfo"


def model(settings: argparse.Namespace) -> Iterator[Finding]:
    from edge_eyes.models.bundle import load_bundle
    from edge_eyes.tracking.tracker import Tracker
    from edge_eyes.updates.selftest_process import check_eyes
    from edge_eyes.updates.status import model_status

    folder, remedy = settings.model, "name another with `model =`"
    if folder is None:
        status = model_status(settings.method)
        folder = status["path"]
        remedy = REINSTALL if status["source"] == "built-in" else "run `sudo edge-eyes model rollback`"
        yield from _updates(status)
    tracker = Tracker(method=settings.method, detector=settings.detector, model=folder)
    name = f"{tracker.method} {tracker.model}"
    try:
        error = check_eyes(load_bundle(folder), settings.detector)
    except ModelError as fault:
        yield False, f"{name} fails: {fault}; {remedy}"
    else:
        yield True, f"{name} finds the demo's pupils within {error:.3f} eye distances"


def _updates(status: dict[str, Any]) -> Iterator[Finding]:
    from edge_eyes.models.bundle import load_bundle
    from edge_eyes.updates.status import outdated_note

    for problem in status["problems"]:
        yield False, f"{problem}: run `sudo edge-eyes model update` or `model install`"
    check, left = status["last_check"], status["rolled_back"]
    if check and check["result"] in ("failed", "barred"):
        by_choice = check["result"] == "barred" and left and left["kind"] == "rolled back"
        lead = "" if by_choice else "the last update failed: "
        yield bool(by_choice), f"{lead}{check['cause']} (see `edge-eyes model status`)"
    if status["builtin_newer"] and (note := outdated_note(load_bundle(status["path"]))):
        yield True, note


def permissions(settings: argparse.Namespace) -> Iterator[Finding]:
    from edge_eyes.sources.v4l2 import DEV, forbidden

    nodes = [node for pattern in ("video*", "media*", "dma_heap/linux,cma") for node in sorted(DEV.glob(pattern))]
    denied = [node for node in nodes if not os.access(node, os.R_OK | os.W_OK)]
    yield not denied, forbidden(str(denied[0])) if denied else "no camera device is closed to this user"
    folder = state_dir()
    if folder == SERVICE_STATE_DIR:
        if folder.owner() != "edge-eyes":
            yield False, f"the service cannot write to {folder}: run `sudo chown -R edge-eyes: {folder}`"
    elif folder.exists() and not os.access(folder, os.W_OK):
        yield False, f"models cannot be installed in {folder}: make it yours, or set EDGE_EYES_STATE_DIR"
    if folder.exists() and shutil.disk_usage(folder).free < 20e6:
        yield False, f"the disk under {folder} is full: free some space, or updates and saved results will fail"


def service(settings: argparse.Namespace) -> Iterator[Finding]:
    unit = _service_unit()
    if unit.get("LoadState") != "loaded":
        yield True, "not installed (`sudo deploy/install.sh` does that)"
    elif unit["ActiveState"] == "inactive":
        yield True, "stopped (`sudo systemctl start edge-eyes` starts it)"
    elif unit["ActiveState"] == "active":
        yield not unit["StatusText"].startswith("waiting"), unit["StatusText"]
    else:
        starting = unit["SubState"] == "start" and unit["NRestarts"] == "0"
        yield starting, "starting" if starting else "failing to start: `journalctl -u edge-eyes -n 20` says why"


def _service_unit() -> dict[str, str]:
    if not shutil.which("systemctl"):
        return {}
    shown = subprocess.run(["systemctl", "show", "edge-eyes.service"], capture_output=True, text=True).stdout
    return dict(line.partition("=")[::2] for line in shown.splitlines())


def cameras(settings: argparse.Namespace) -> Iterator[Finding]:
    from edge_eyes.sources import ribbon
    from edge_eyes.sources.cameras import list_cameras, why_no_camera

    ribbon.prepare(settings.tuning_file)
    if ribbon.load_picamera2() is None:
        is_installed = importlib.util.find_spec("picamera2") is not None
        yield not is_installed, f"USB only; for a ribbon camera, {ribbon.why_no_picamera2()}"
    found = list_cameras()
    if not found:
        yield settings.video is not None or settings.demo, f"none found: {why_no_camera()}"
    for number, camera in enumerate(found):
        is_well, text = _try_camera(str(number), camera.name if camera.is_ribbon else "", settings)
        yield is_well, f"{number}: {camera.name} ({'ribbon' if camera.is_ribbon else camera.address}): {text}"
    if settings.camera is not None and settings.camera not in map(str, range(len(found))):
        is_well, text = _try_camera(settings.camera, "", settings)
        yield is_well, f"the config's camera: {text}"


def _try_camera(choice: str, sensor: str, settings: argparse.Namespace) -> Finding:
    from edge_eyes.sources.base import Capture
    from edge_eyes.sources.cameras import camera_name, open_camera
    from edge_eyes.sources.sensors import has_known_lens
    from edge_eyes.sources.v4l2 import BUSY
    from edge_eyes.tracking.setup import stored_distance_scale

    is_configured = choice == (settings.camera or "0")
    controls = dict(settings.control or ()) if is_configured else {}
    try:
        with open_camera(choice, Capture(controls=controls, tuning_file=settings.tuning_file)) as source:
            next(source.frames())
        state, lens = "gives frames", source.lens
    except EdgeEyesError as error:
        if BUSY not in str(error) or _service_unit().get("ActiveState") != "active":
            return False, str(error)
        state, lens = "in use, as the service is running", None
    if is_configured and settings.field_of_view is not None:
        return True, f"{state}; the config gives it {settings.field_of_view:g} degrees across"
    if stored_distance_scale(camera_name(choice)):
        return True, f"{state}; its distance was set on the preview page"
    if not has_known_lens(sensor):
        return True, f"{state}; its lens is unknown, so distance is a guess: set it on the preview page"
    return True, f"{state}; the official module's lens" + (f", {lens.field_of_view:.0f} degrees across" if lens else "")
