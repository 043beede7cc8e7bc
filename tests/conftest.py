import os
import shutil
import zipfile
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

pytest_plugins = ["clip_rig", "demo_set_rig", "mosquitto_rig"]  # fixtures of tests/support


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Outsiders may lack things. .ci/run provides them all, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("EDGE_EYES_REQUIRE_ALL"):
        report.outcome, report.longrepr = "failed", report.longrepr[-1]
    return report


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the test faces and clips in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def dataset(shared, tmp_path_factory):
    """dataset("bioid") is the folder of that set, unpacked once."""
    root = tmp_path_factory.mktemp("data")

    def unpack(name):
        if not (root / name).exists():
            with zipfile.ZipFile(shared / "data" / f"{name}.zip") as archive:
                archive.extractall(root)
        return root / name

    return unpack


@pytest.fixture(scope="session")
def program():
    """program("mosquitto") is the path of that system program."""

    def find(name):
        return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(f"needs the program {name}")

    return find


@pytest.fixture(scope="session")
def other_python():
    """The interpreter that a variable names, for a package that cannot share our environment."""
    return lambda variable, package: (
        os.environ.get(variable) or pytest.skip(f"set {variable} to a Python with {package}")
    )


@pytest.fixture(autouse=True)
def private_state_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_EYES_STATE_DIR", str(tmp_path / "state"))
