import os
import shutil
import zipfile
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def missing(reason):
    """Skip for outsiders; fail in .ci/run, which provides everything."""
    (pytest.fail if os.environ.get("EDGE_EYES_REQUIRE_ALL") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        missing("needs the test faces and clips in ../shared/data")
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
        return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or missing(f"needs the program {name}")

    return find


@pytest.fixture(scope="session")
def other_python():
    """The interpreter that a variable names, for a package that cannot share our environment."""
    return lambda variable, package: os.environ.get(variable) or missing(f"set {variable} to a Python with {package}")


@pytest.fixture(autouse=True)
def private_state_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_EYES_STATE_DIR", str(tmp_path / "state"))
