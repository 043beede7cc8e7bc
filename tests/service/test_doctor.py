import pytest

from edge_eyes import InputError
from edge_eyes.cli import main
from edge_eyes.models.bundle import builtin_path
from edge_eyes.sources.cameras import Camera
from edge_eyes.sources.v4l2 import BUSY
from edge_eyes.tracking.setup import store_distance_scale
from edge_eyes.updates.state import Check
from edge_eyes.updates.store import Store


@pytest.fixture
def doctor(tmp_path, capsys, monkeypatch):
    """Gives the exit code and the output for a config, on a machine with no camera and no service."""
    monkeypatch.setattr("edge_eyes.sources.cameras.list_cameras", list)
    monkeypatch.setattr("edge_eyes.service.doctor._service_unit", dict)

    def run(settings):
        (tmp_path / "config.toml").write_text(settings)
        return main(["doctor", "--config", str(tmp_path / "config.toml")]), "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("folder", sorted(builtin_path("cascade").parent.iterdir()), ids=lambda folder: folder.name)
def test_every_built_in_model_passes(doctor, folder):
    code, said = doctor(f'demo = true\nmodel = "{folder}"')
    assert code == 0 and "finds the demo's pupils" in said, said


def test_the_other_detector_passes(doctor):
    code, said = doctor('demo = true\ndetector = "viola-jones"')
    assert code == 0, said


@pytest.mark.parametrize(
    "settings",
    [
        'camera = "rtsp://admin:SECRET@127.0.0.1/1"',
        'camera = " rtsp:/127.0.0.1/user=a&password=SECRET"',
        'camera = "rtsp://127.0.0.1/?user=me@example.org&pwd=SECRET"',
        'fps = "rtsp://admin:SECRET@127.0.0.1/1"',
        'demo = true\n[update]\nurl = "http://u:SECRET#1@127.0.0.1"\nroot = "/etc/passwd"',
        'demo = true\n[update]\nroot = "http://u:SECRET@127.0.0.1/root.json"',
    ],
)
def test_a_misplaced_or_mistyped_address_fails_without_its_password(doctor, settings):
    code, said = doctor(settings)
    assert code == 1 and "SECRET" not in said, said


def test_the_administrators_rollback_is_no_fault(doctor, monkeypatch):
    monkeypatch.setattr("edge_eyes.updates.selftest.self_test", lambda folder: None)
    assert main(["model", "install", str(builtin_path("cascade"))]) == main(["model", "rollback"]) == 0
    with Store().locked() as state:
        state.last_check = Check("today", "barred", "it is left out")
        Store().save(state)
    code, said = doctor("demo = true")
    assert code == 0 and "it is left out" in said


@pytest.mark.parametrize(
    ("sensor", "settings", "verdict"),
    [
        ("imx708_noir", "", "the official module's lens"),
        ("imx477", "", "distance is a guess"),
        ("imx296", "", "set on the preview page"),
        ("imx477", "field-of-view = 55", "55 degrees across"),
    ],
)
def test_a_camera_that_the_service_holds_is_well_and_an_unknown_lens_is_named(
    doctor, monkeypatch, sensor, settings, verdict
):
    def busy(*_):
        raise InputError(f"the ribbon camera {BUSY}")

    store_distance_scale("camera 0", 1.2 if sensor == "imx296" else None)
    unit = {"LoadState": "loaded", "ActiveState": "active", "StatusText": "tracking"}
    monkeypatch.setattr("edge_eyes.service.doctor._service_unit", lambda: unit)
    monkeypatch.setattr("edge_eyes.sources.cameras.list_cameras", lambda: [Camera(sensor, "/base/i2c", True)])
    monkeypatch.setattr("edge_eyes.sources.ribbon.RibbonCamera", busy)
    code, said = doctor(settings)
    assert code == 0 and verdict in said, said
