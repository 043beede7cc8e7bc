import json
import shutil

import pytest
from update_rig import Fleet, copy_of_builtin, edge_eyes_fleet, tracked_version

from edge_eyes.models.bundle import builtin_path
from edge_eyes.updates.status import model_status
from edge_eyes_fleet import repository


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_keys_are_owner_only_outside_the_repository_and_never_overwritten(fleet, tmp_path):
    assert [path.stat().st_mode & 0o777 for path in [fleet.keys, *fleet.keys.iterdir()]] == [0o700] + [0o600] * 4
    assert not any(b"PRIVATE" in content for content in contents(fleet.repository).values())
    before = contents(tmp_path)
    for folder, keys in [("new", "keys"), ("repo", "new-keys"), ("new", "new/keys")]:
        assert edge_eyes_fleet(["init", str(tmp_path / folder), "--keys", str(tmp_path / keys)]) == 1
    assert contents(tmp_path) == before


def test_only_the_roots_own_renewal_needs_the_root_key(fleet, tmp_path, capsys):
    offline = shutil.move(fleet.keys / "root.pem", tmp_path / "offline.pem")
    fleet.publish("2.0.0")
    assert fleet.operate("renew") == 0
    assert fleet.operate("renew", "--root") == fleet.operate("rotate", "targets") == 1
    assert "root key" in capsys.readouterr().err
    assert fleet.operate("renew", "--root-key", offline) == fleet.update() == 0
    assert tracked_version() == "2.0.0"


def test_status_lists_releases_and_fails_30_days_before_an_expiry(fleet, capsys):
    status = ["status", str(fleet.repository)]
    fleet.publish("2.0.0", "--rollout", "10")
    capsys.readouterr()
    assert edge_eyes_fleet(status) == 0
    printed = capsys.readouterr().out
    assert "cascade 2.0.0  10%" in printed and "in 365 days" in printed
    assert fleet.operate("renew", "--days", "31") == edge_eyes_fleet(status) == 0
    assert fleet.operate("renew", "--days", "29") == 0
    capsys.readouterr()
    assert edge_eyes_fleet([*status, "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["channels"]["stable"][0]["version"] == "2.0.0"


def test_a_version_always_means_one_model(fleet, tmp_path):
    fleet.publish("2.0.0", "--channel", "beta")
    before = contents(fleet.repository)
    other = copy_of_builtin(tmp_path / "other", "2.0.0", settings={})
    assert fleet.operate("publish", other) == 1
    assert fleet.operate("publish", builtin_path("cascade"), "--version", "../2") == 1
    assert contents(fleet.repository) == before


@pytest.mark.parametrize("role", ["root", "targets", "snapshot", "timestamp"])
def test_devices_follow_a_rotated_key_with_their_first_root(fleet, role):
    assert fleet.update() == fleet.operate("rotate", role) == 0
    (fleet.keys / f"{role}.pem").unlink()
    fleet.publish("2.0.0")
    assert fleet.operate("renew", "--root") == fleet.update() == 0
    assert tracked_version() == "2.0.0"


def test_a_lost_key_is_replaced_and_its_finder_is_refused(fleet, tmp_path, builtin_version):
    with Fleet(tmp_path / "finder") as finder:
        shutil.copytree(fleet.repository, finder.repository, dirs_exist_ok=True)
        shutil.rmtree(finder.keys)
        shutil.copytree(fleet.keys, finder.keys)
        for version in ["6.0.0", "6.0.1", "6.0.2"]:
            finder.publish(version)
    (fleet.keys / "targets.pem").unlink()
    assert fleet.operate("rotate", "targets") == fleet.update() == 0
    shutil.copytree(finder.repository, fleet.repository, dirs_exist_ok=True)
    assert fleet.update() == 1
    assert "wrong key" in model_status()["last_check"]["cause"]
    assert tracked_version() == builtin_version


def test_tampered_metadata_is_never_signed_on(fleet, capsys):
    targets = fleet.repository / "metadata" / "1.targets.json"
    targets.write_text(targets.read_text().replace("stable", "stolen"))
    assert fleet.operate("renew") == 1
    assert "tampered" in capsys.readouterr().err


@pytest.mark.parametrize("change", [("publish", builtin_path("cascade"), "--version", "2"), ("rotate", "timestamp")])
def test_a_device_may_read_between_any_two_writes(fleet, monkeypatch, tmp_path, change):
    results, write = [], repository.write_whole

    def write_then_update(path, content):
        write(path, content)
        for device in ["steady", f"new-{len(results)}"]:
            monkeypatch.setenv("EDGE_EYES_STATE_DIR", str(tmp_path / device))
            results.append(fleet.update())

    monkeypatch.setattr(repository, "write_whole", write_then_update)
    assert fleet.operate(*change) == 0
    assert results == [0] * 10


@pytest.mark.parametrize("writes", range(5))
def test_a_rotation_that_was_cut_short_can_be_repeated(fleet, monkeypatch, writes):
    room, write = iter(range(writes)), repository.write_whole
    (fleet.keys / "timestamp.pem").unlink()
    with monkeypatch.context() as patch, pytest.raises((StopIteration, RuntimeError)):
        patch.setattr(repository, "write_whole", lambda *arguments: (next(room), write(*arguments)))
        fleet.operate("rotate", "timestamp")
    assert fleet.operate("rotate", "timestamp") == fleet.update() == 0
