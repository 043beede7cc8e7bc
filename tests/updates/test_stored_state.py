"""The state folder and the fleet's repository: as an earlier release wrote them, damaged, or with a user's files."""

import copy
import json
import random
import shutil
import tarfile
from contextlib import suppress
from pathlib import Path

import pytest
from update_rig import Fleet, copy_of_builtin, edge_eyes, tracked_version

from edge_eyes.device import state_dir
from edge_eyes.models.bundle import load_bundle, save_bundle
from edge_eyes.updates.channel import parse_channel
from edge_eyes.updates.state import STATE_FILES, UpdateError
from edge_eyes.updates.status import model_status
from edge_eyes.updates.store import Store
from edge_eyes_fleet.cli import main as edge_eyes_fleet

ODD_VALUES = [None, True, 0, -1, 10**400, 1.5, float("nan"), "", "../../kept", "\0", "\ud800\x1b[2J", [], [None], {}]


@pytest.fixture
def released(tmp_path):
    """What stored/write.py left with release 1.0.0: repo/, keys/, state/ (the state folder) and status.json."""
    with tarfile.open(Path(__file__).parent / "stored/1.0.0.tar.xz") as archive:
        archive.extraction_filter = lambda member, folder: member  # Bookworm's Python has no filter argument
        archive.extractall(tmp_path)
    return tmp_path


def test_a_state_folder_of_release_1_opens_whole(released):
    record = (state_dir() / "state.json").read_bytes()
    for method, then in json.loads((released / "status.json").read_text()).items():
        now = model_status(method)
        for name in ("active", "source", "trial", "last_check", "rolled_back", "barred", "problems"):
            assert now[name] == then[name]
    assert (tracked_version(), model_status("clued")["previous"]) == ("1.1.0", "1.1.0")
    with Store().locked():
        assert (state_dir() / "state.json").read_bytes() == record


@pytest.mark.usefixtures("real_self_test")
def test_a_repository_of_release_1_serves_new_devices_and_takes_new_releases(released, capsys):
    assert edge_eyes_fleet(["status", str(released / "repo")]) == 0
    listing = capsys.readouterr().out
    assert all(word in listing for word in ["1.1.0", "1.2.0", "1.3.0", "1.4.0", "beta", "1.5.0", "withdrawn"])
    with Fleet(released) as fleet:
        assert fleet.update() == 0 and model_status()["last_check"]["result"] == "current"
        shutil.rmtree(state_dir())
        assert fleet.update() == 0
        assert (tracked_version(), model_status("clued")["active"]) == ("1.1.0", "1.3.0")
        fleet.publish("1.1.1", model=model_status()["path"])
        assert fleet.update() == 0 and tracked_version() == "1.1.1"
        fleet.publish("3.0.0")
        assert fleet.update() == 0 and tracked_version() == "3.0.0"


def test_the_store_deletes_only_what_it_put_there(fleet):
    names = ["models/mine/x", "models/cascade-mine-202701011200/x", "models/x", "trials/x.log", "trials/mine/x"]
    others = [state_dir() / name for name in [*names, "staging/x", "metadata/tmp.txt"]]
    for path in others:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    mine = copy_of_builtin(state_dir() / "models/tuned", "2.5.0")
    assert edge_eyes(["model", "install", str(mine)]) == 0
    installed = Path(model_status()["path"])
    fleet.publish("3.0.0")
    assert fleet.update() == edge_eyes(["model", "rollback", "--to-builtin"]) == 0
    assert all(path.exists() for path in [*others, mine / "manifest.json"]) and not installed.exists()


def spoilt(record, chance):
    """The record with one value, at any depth, replaced or taken out."""
    record = parent = copy.deepcopy(record)
    while True:
        key = chance.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (parent[key] and isinstance(parent[key], dict | list)) or chance.random() < 0.1:
            break
        parent = parent[key]
    if chance.random() < 0.1:
        del parent[key]
    else:
        parent[key] = chance.choice(ODD_VALUES)
    return json.dumps(record)


def test_a_null_digest_gives_way_to_the_copy(released):
    record = json.loads((state_dir() / "state.json").read_text())
    record["methods"]["cascade"]["installed"][0]["digest"] = None
    (state_dir() / "state.json").write_text(json.dumps(record))
    assert tracked_version() == model_status()["active"] == "1.1.0"


def test_no_damage_to_the_record_gives_a_traceback(released, capsys):
    record, chance = json.loads((state_dir() / "state.json").read_text()), random.Random(0)
    del record["methods"]["cascade"]
    models = shutil.copytree(Store().models, released / "models", ignore=shutil.ignore_patterns("cascade*"))
    for text in ["[" * 100_000, "9" * 5000, "null", "[]", *(spoilt(record, chance) for _ in range(250))]:
        shutil.copytree(models, Store().models, dirs_exist_ok=True)
        for name in STATE_FILES:
            (state_dir() / name).write_text(text)
        assert edge_eyes(["model", "status", "--method", "clued"]) == 0
        assert edge_eyes(["model", "rollback", "--method", "clued"]) in (0, 1)
        assert "\x1b" not in "".join(capsys.readouterr())


def test_no_damage_to_a_channel_gives_a_traceback(released):
    channel = max((released / "repo/targets/channels").iterdir(), key=lambda path: path.stat().st_size)
    record, chance, read = json.loads(channel.read_text()), random.Random(0), 0
    for text in ["[" * 100_000, *(spoilt(record, chance) for _ in range(500))]:
        with suppress(UpdateError):
            read += all(release.includes("cab-7") in (True, False) for release in parse_channel(text.encode()))
    assert 0 < read < 500


def test_after_an_upgrade_the_older_model_stays_and_the_administrator_is_told(released, caplog, builtin_version):
    older = load_bundle(model_status()["path"])
    save_bundle(released / "tuned", older.method, "7.0.0", older.settings, older.files)
    assert edge_eyes(["model", "install", str(released / "tuned")]) == 0
    assert tracked_version() == "7.0.0" and model_status()["builtin_newer"]
    assert "no gaze angle or mouth: `sudo edge-eyes model rollback --to-builtin`" in caplog.text
    assert edge_eyes(["model", "rollback", "--to-builtin"]) == 0
    assert tracked_version() == builtin_version
